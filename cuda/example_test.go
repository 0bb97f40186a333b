package cuda_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cuda"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	a, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{1024, 1024}, DType: nd.Float32, Fill: 1.5})
	check(err)

	gpu, err := cuda.Open(0)
	check(err)
	defer gpu.Close()
	memory, err := gpu.Alloc(256 * 1024 * 4)
	check(err)
	rows, err := memory.Buffer().View(nd.Float32, 256, 1024)
	check(err)
	check(a.Read(ctx, nd.Select(nd.Span(0, 256)), rows))
	description, err := cuda.Describe(rows) // its Pointer is what a kernel takes
	check(err)

	corner, err := rows.Slice(nd.Select(nd.Span(0, 2), nd.At(0)))
	check(err)
	onHost, err := corner.Clone()
	check(err)
	values, err := nd.Data[float32](onHost)
	check(err)
	fmt.Println(description.Typestr, values) // <f4 [1.5 1.5]
}
