package npy_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/nd/npy"
)

func Example() {
	v, err := nd.ViewOf([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := npy.Write(&file, v); err != nil {
		log.Fatal(err)
	}
	back, err := npy.Read(&file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(back)
	// Output: [2 3] float32 in host memory
}
