// Package imagecodecs registers codecs of the Python package of that name,
// as "imagecodecs_png", "imagecodecs_lzw" and so on. Import it for that effect:
//
//	import _ "github.com/gozarr/zarr/codec/imagecodecs"
//
// A setting that is not implemented is refused: when the array is opened if it
// could change the decoded values, and otherwise when it is written.
//
// The package imports codec and what lies below it, and the image libraries that package zarr must not link.
package imagecodecs

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
)

func init() {
	for name, factory := range map[string]func(*adapter.Options) any{
		"bitorder":    newBitOrder,
		"bitshuffle":  newBitShuffle,
		"blosc":       newBlosc,
		"brotli":      newBrotli,
		"byteshuffle": newByteShuffle,
		"bz2":         newBZ2,
		"deflate":     newDeflate,
		"delta":       newDelta,
		"floatpred":   newFloatPred,
		"lz4":         newLZ4,
		"lz4f":        newLZ4Frame,
		"lzf":         newLZF,
		"lzma":        newLZMA,
		"lzw":         newLZW,
		"packbits":    newPackBits,
		"png":         newPNG,
		"qoi":         newQOI,
		"snappy":      newSnappy,
		"xor":         newXor,
		"zlib":        newZlib,
		"zlibng":      newZlib,
		"zstd":        newZstd,
	} {
		adapter.Register(name, factory)
	}
	adapter.Register("jpeg", newJPEG, codec.Lossy(func(codec.Config) bool { return true }))
	adapter.Register("webp", newWebP, codec.Lossy(webPIsLossy))
}
