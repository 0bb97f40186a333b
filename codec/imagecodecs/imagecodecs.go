package imagecodecs

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
)

func init() {
	for name, factory := range map[string]func(*adapter.Options) any{
		"apng":        newAPNG,
		"bfloat16":    newBFloat16,
		"bitorder":    newBitOrder,
		"bitshuffle":  newBitShuffle,
		"blosc":       newBlosc,
		"bmp":         newBMP,
		"brotli":      newBrotli,
		"byteshuffle": newByteShuffle,
		"bz2":         newBZ2,
		"checksum":    newChecksum,
		"deflate":     newDeflate,
		"delta":       newDelta,
		"float24":     newFloat24,
		"floatpred":   newFloatPred,
		"gif":         newGIF,
		"isal":        newISAL,
		"lz4":         newLZ4,
		"lz4f":        newLZ4Frame,
		"lz4h5":       newLZ4HDF5,
		"lzf":         newLZF,
		"lzma":        newLZMA,
		"lzw":         newLZW,
		"packbits":    newPackBits,
		"packints":    newPackInts,
		"pglz":        newPGLZ,
		"plio":        newPLIO,
		"png":         newPNG,
		"qoi":         newQOI,
		"rcomp":       newRice,
		"snappy":      newSnappy,
		"spng":        newSPNG,
		"xor":         newXor,
		"zlib":        newZlib,
		"zlibng":      newZlib,
		"zopfli":      newZopfli,
		"zstd":        newZstd,
	} {
		adapter.Register(name, factory)
	}
	adapter.Register("jpeg", newJPEG, codec.Lossy(func(codec.Config) bool { return true }))
	adapter.Register("webp", newWebP, codec.Lossy(webPIsLossy))
	adapter.Register("quantize", newQuantize, codec.Lossy(quantizeIsLossy))
	adapter.Register("chunked", newChunked, adapter.KeepsInV3("itemsize"))
	adapter.Register("zstd1", newZstd1, adapter.KeepsInV3("itemsize"))

	// imagecodecs has no encoder for these either.
	adapter.Register("ccittfax3", newFax3, adapter.ReadOnly)
	adapter.Register("ccittfax4", newFax4, adapter.ReadOnly)
	adapter.Register("dicomrle", newDICOMRLE, adapter.ReadOnly, adapter.KeepsInV3("dtype"))
	adapter.Register("eer", newEER, adapter.ReadOnly, adapter.KeepsInV3("shape"))
	adapter.Register("lzo", newLZO, adapter.ReadOnly)
}
