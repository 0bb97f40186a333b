package imagecodecs

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/whole"
)

func newZlib(o *adapter.Options) any {
	return builtin(o, "zlib", codec.Config{"level": o.Level("level", 6, -1, 9)})
}

func newDeflate(o *adapter.Options) any {
	if !o.Bool("raw", false) {
		return newZlib(o)
	}
	o.Value("level")
	o.PythonMisreads("a raw stream")
	return rawDeflate(o, 0)
}

// newISAL takes ISA-L's levels for zlib's fastest. Its level 0 compresses too.
func newISAL(o *adapter.Options) any {
	level := o.Level("level", 1, 1, 3)
	switch raw, gzip := o.Bool("raw", false), o.Flag("gzip", false); {
	case raw && gzip:
		o.Fail(o.Unsupported("gzip"))
		return nil
	case raw:
		return rawDeflate(o, level)
	case gzip:
		return builtin(o, "gzip", codec.Config{"level": level})
	}
	return builtin(o, "zlib", codec.Config{"level": level})
}

// newZopfli writes at zlib's highest level, whatever the settings of Zopfli's search.
func newZopfli(o *adapter.Options) any {
	const gzip, zlib, raw = 0, 1, 2
	o.Value("level")
	o.Value("blocksplitting")
	o.Value("blocksplittingmax")
	format := o.Int("format", zlib, gzip, raw)
	if format != zlib {
		o.PythonMisreads(`a "format" other than 1, which is zlib`)
	}
	if format == raw {
		return rawDeflate(o, 0)
	}
	return builtin(o, "zlib", codec.Config{"level": 9})
}

func rawDeflate(o *adapter.Options, level int) *adapter.Transform {
	return &adapter.Transform{
		Options: o,
		Bound:   deflate.Bound,
		Encoder: func(dst, src []byte) ([]byte, error) { return deflate.Encode(dst, src, deflate.Raw, level), nil },
		Decoder: func(dst, src []byte) ([]byte, error) {
			n, err := deflate.Decode(dst, src, deflate.Raw)
			return whole.First(dst, n, err)
		},
	}
}
