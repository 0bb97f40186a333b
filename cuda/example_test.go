package cuda_test

import (
	"fmt"
	"log"

	"github.com/gozarr/zarr/cuda"
	"github.com/gozarr/zarr/nd"
)

func Example() {
	gpu, err := cuda.Open(0)
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	memory, err := gpu.Alloc(2 * 3 * 4)
	if err != nil {
		log.Fatal(err)
	}
	defer memory.Close()

	onDevice, _ := memory.Buffer().View(nd.Float32, 2, 3)
	onHost, _ := nd.ViewOf([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	if err := nd.Copy(onDevice, onHost); err != nil {
		log.Fatal(err)
	}
	column, _ := onDevice.Slice(nd.Select(nd.All(), nd.At(1)))
	back, err := column.Clone()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(nd.Data[float32](back)) // [2 5] <nil>
}
