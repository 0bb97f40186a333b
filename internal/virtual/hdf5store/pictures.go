package hdf5store

import (
	"fmt"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// picture is the image that a filter takes a chunk's bytes for.
type picture struct {
	spec                    codec.Spec
	dtype                   nd.DType
	height, width, channels int
	// planar is true if the chunk holds one channel after another. The codec gives whole pixels.
	planar bool
}

// jpegLSPicture takes the parameters of EUMETSAT's FCIDECOMP.
func jpegLSPicture(value func(i, fallback int) int) picture {
	return picture{
		spec: codec.Spec{Name: "imagecodecs_jpegls"}, dtype: unsignedTypes[value(0, 0)],
		channels: value(1, 0), height: value(2, 0), width: value(3, 0), planar: value(6, 0) == 0,
	}
}

// htj2kPicture takes the parameters of H5Z-HTJ2K.
func htj2kPicture(value func(i, fallback int) int) picture {
	const signed = 0x80
	p := picture{
		spec: codec.Spec{Name: "imagecodecs_htj2k", Config: codec.Config{"planar": false}}, dtype: unsignedTypes[value(1, 0)],
		width: value(2, 0), height: value(3, 0), channels: value(4, 0),
	}
	if value(1, 0)&signed != 0 {
		p.dtype = signedTypes[value(1, 0)&^signed]
	}
	return p
}

func (p picture) filter(f hdf5.Filter) filter {
	return filter{Filter: f, spec: p.spec, decode: p.decode}
}

func (p picture) decode(dst, src []byte, values []int) ([]byte, error) {
	shape, sample := []int{p.height, p.width, p.channels}, p.dtype.Size()
	size, ok := mem.Product(sample, shape...)
	if !ok || size < 1 || min(p.height, p.width, p.channels) < 1 {
		return nil, fmt.Errorf("its parameters %v describe no image", values[:min(len(values), 7)])
	}
	dst, err := whole.Room(dst, size)
	if err != nil {
		return nil, err
	}
	bound, err := bind(p.spec, codec.Input{Format: 2, Shape: shape, DType: p.dtype, Encoded: true, Size: size})
	if err != nil {
		return nil, err
	}
	if !p.planar || p.channels == 1 {
		return bound.Decode(dst, src)
	}
	pixels, err := bound.Decode(make([]byte, size), src)
	if err != nil {
		return nil, err
	}
	kernel.Transpose(dst, size/p.channels, pixels, p.channels*sample, p.height*p.width, p.channels, sample)
	return dst, nil
}
