package imagecodecs_test

import (
	"bytes"
	"fmt"
	"image/png"
	"log"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs"
	"github.com/gozarr/zarr/nd"
)

// Each chunk is an image file that other programs can open.
func Example() {
	bound, err := codec.Bind(codec.Spec{Name: "imagecodecs_png"}, codec.Input{Format: 3, Shape: []int{2, 3}, DType: nd.Uint8})
	if err != nil {
		log.Fatal(err)
	}
	file, err := bound.(codec.ArrayToBytes).EncodeElements(nil, nd.Elements{Bytes: []byte{0, 50, 100, 150, 200, 250}})
	if err != nil {
		log.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(picture.Bounds(), picture.At(1, 1))
	// Output: (0,0)-(3,2) {200}
}
