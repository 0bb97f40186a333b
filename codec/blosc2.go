package codec

import (
	"fmt"

	"github.com/gozarr/zarr/internal/compress/blosc"
	"github.com/gozarr/zarr/internal/format/registry"
)

func init() {
	entry := registry.Entry{Factory: Factory(newBlosc2), Kind: registry.Compressor, Writing: registry.NotWritten}
	// The Python package ocf_blosc2 stores chunks under this id, and python-blosc2 refers to frames with it.
	registry.Add("blosc2", entry)
	entry.Settings = []string{}
	registry.Add("hdf5_blosc2", entry) // HDF5's filter 32026
}

// newBlosc2 ignores its settings, since each chunk's header has all that decoding needs.
func newBlosc2(Config, Input) (any, error) {
	c := &compressor{bound: blosc.Bound2, decode: decodeBlosc2}
	c.note(fmt.Errorf("%w for writing, since numcodecs lacks it; use imagecodecs_blosc2", ErrUnsupported))
	c.memory = func(size int, _ bool) int { return blosc.DecodeMemory2(size) }
	return sizedCompressor{c, blosc2DecodedSize}, nil
}

func blosc2DecodedSize(src []byte) (int, bool) {
	if !blosc.IsFrame(src) {
		return blosc.DecodedSize2(src)
	}
	frame, err := blosc.ParseFrame(src)
	if err != nil {
		return 0, false
	}
	return frame.Size, true
}

// decodeBlosc2 decodes a chunk or a frame.
func decodeBlosc2(dst, src []byte) (int, error) {
	if !blosc.IsFrame(src) {
		return blosc.Decode2(dst, src)
	}
	frame, err := blosc.ParseFrame(src)
	if err != nil {
		return 0, err
	}
	return frame.Size, frame.Decode(dst)
}
