package npy_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"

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

// A file can be read a row at a time.
func ExampleReadHeader() {
	file, err := os.Open("../../internal/format/npyfile/testdata/big.npy")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	h, err := npy.ReadHeader(file)
	if err != nil {
		log.Fatal(err)
	}
	stored := make([]byte, h.Shape[1]*h.StoredSize())
	for range h.Shape[0] {
		if _, err := io.ReadFull(file, stored); err != nil {
			log.Fatal(err)
		}
		native, _ := h.Decode(stored)
		row, _ := nd.HostBuffer(native).View(h.DType, h.Shape[1])
		fmt.Println(nd.Data[float64](row))
	}
	// Output:
	// [0 1 2] <nil>
	// [3 4 5] <nil>
}
