package codec

import (
	"github.com/gozarr/zarr/internal/compress/blosc"
	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/xz"
	"github.com/gozarr/zarr/internal/compress/zstd"
)

// These functions estimate the bytes that one call needs beside its source and its
// destination, for a chunk of size decoded bytes. A test holds them to what a first call allocates.

const (
	kib = 1 << 10
	mib = 1 << 20
	// unpooled scales the memory that a codec allocates for each call. The collector lets as much again lie as garbage.
	unpooled = 2
	// slack covers the rounding of allocations.
	slack = 64 * kib
)

func zstdMemory(options zstd.Options, size int, encoding bool) int {
	if encoding {
		return zstd.EncodeMemory(size, options) + slack
	}
	return 512 * kib
}

func deflateMemory(_ int, encoding bool) int {
	if encoding {
		return deflate.EncodeMemory() + slack
	}
	return 64 * kib
}

func lz4Memory(_ int, encoding bool) int {
	if encoding {
		return 512 * kib
	}
	return 0
}

// bloscMemory counts a block shuffled and compressed, and the inner compressor. Workers
// that share the encoding of a chunk each hold up to two more blocks until their places are known.
func bloscMemory(options blosc.Options, size int, encoding bool) int {
	block := min(size, max(options.BlockSize, mib))
	inner := 512 * kib
	switch options.Compressor {
	case "zlib":
		inner = deflateMemory(block, encoding)
	case "zstd":
		// Blosc's levels from 1 to 8 are zstd's odd ones, and 9 is its highest.
		inner = zstdMemory(zstd.Options{Level: 2*options.Level - 1}, block, encoding)
	}
	if encoding && size > block {
		return 5*block + inner
	}
	return 3*block + inner
}

// bz2Memory grows with the block, which has 100 kB for each level.
func bz2Memory(level int, encoding bool) int {
	block := level * 100_000
	if encoding {
		return unpooled * (32*block + mib)
	}
	return unpooled * (4*block + 512*kib)
}

// lzmaMemory grows with the dictionary, which is never larger than the chunk.
func lzmaMemory(chain xz.Chain, size int, encoding bool) int {
	if !encoding {
		return unpooled * (3*size + 256*kib)
	}
	memory := unpooled * (10*min(size, chain.DictSize) + mib)
	if len(chain.Deltas) > 0 {
		memory += size
	}
	return memory
}
