package native_test

import (
	"fmt"
	"log"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/native"
	"github.com/gozarr/zarr/nd"
)

// Each chunk is a JPEG 2000 file, lossless unless a setting says otherwise. This needs OpenJPEG.
func Example() {
	spec := codec.Spec{Name: "imagecodecs_jpeg2k", Config: codec.Config{"bitspersample": 4}}
	bound, err := codec.Bind(spec, codec.Input{Format: 3, Shape: []int{2, 3}, DType: nd.Uint8})
	if err != nil {
		log.Fatal(err) // It says what to install.
	}
	images := bound.(codec.ArrayToBytes)
	file, err := images.EncodeElements(nil, nd.Elements{Bytes: []byte{0, 3, 6, 9, 12, 15}})
	if err != nil {
		log.Fatal(err)
	}
	chunk := nd.Elements{Bytes: make([]byte, 6)}
	if err := images.DecodeElements(chunk, file); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d\n", chunk.Bytes)
}
