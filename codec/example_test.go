package codec_test

import (
	"fmt"
	"io"
	"log"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

// mask flips the same bits of every byte.
type mask byte

func (mask) EncodedBound(n int) (int, bool) { return n, true }

func (m mask) Encode(dst, src []byte) ([]byte, error) { return m.Decode(dst[:len(src)], src) }

func (m mask) Decode(dst, src []byte) ([]byte, error) {
	if len(dst) < len(src) {
		return nil, io.ErrShortBuffer
	}
	for i, b := range src {
		dst[i] = b ^ byte(m)
	}
	return dst[:len(src)], nil
}

func ExampleRegister() {
	codec.Register("example.mask", func(config codec.Config, _ codec.Input) (any, error) {
		bits, err := config.Int("bits", 0xff)
		return mask(bits), err
	})
	spec := codec.Spec{Name: "example.mask", Config: codec.Config{"bits": 0x20}}

	// An array does this when it is opened.
	bound, err := codec.Bind(spec, codec.Input{Format: 3, Shape: []int{4}, DType: nd.Uint8, Encoded: true, Size: 4})
	if err != nil {
		log.Fatal(err)
	}
	encoded, err := bound.(codec.BytesToBytes).Encode(make([]byte, 0, 4), []byte("zarr"))
	fmt.Println(string(encoded), err)
	// Output: ZARR <nil>
}
