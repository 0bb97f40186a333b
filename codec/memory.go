package codec

// The WorkingMemory methods estimate the bytes that one call needs beside its source and its
// destination, for a chunk of size decoded bytes. A test holds them to what a first call allocates.

const (
	kib = 1 << 10
	mib = 1 << 20
)

func (c *zstdCodec) WorkingMemory(size int, encoding bool) int {
	return zstdMemory(c.options.Level, size, encoding)
}

func zstdMemory(level, size int, encoding bool) int {
	switch {
	case !encoding:
		return 512 * kib
	case level < 10:
		return 2 * mib
	case level < 16:
		return 56 * mib
	}
	return 34*mib + 9*min(size, 8*mib)
}

func (*deflateCodec) WorkingMemory(_ int, encoding bool) int { return deflateMemory(encoding) }

func deflateMemory(encoding bool) int {
	if encoding {
		return 1536 * kib
	}
	return 64 * kib
}

func (*lz4Codec) WorkingMemory(_ int, encoding bool) int {
	if encoding {
		return 512 * kib
	}
	return 0
}

// WorkingMemory counts a block shuffled and compressed, and the inner compressor.
func (c *bloscCodec) WorkingMemory(size int, encoding bool) int {
	block := min(size, max(c.options.BlockSize, mib))
	inner := 512 * kib
	switch c.options.Compressor {
	case "zlib":
		inner = deflateMemory(encoding)
	case "zstd":
		// Blosc's levels from 1 to 8 are zstd's odd ones, and 9 is its highest.
		inner = zstdMemory(2*c.options.Level-1, block, encoding)
	}
	return 3*block + inner
}

// WorkingMemory grows with the block, which has 100 kB for each level.
func (c *bz2Codec) WorkingMemory(_ int, encoding bool) int {
	block := c.level * 100_000
	if encoding {
		return 32*block + mib
	}
	return 4*block + 512*kib
}

// WorkingMemory grows with the dictionary, which is never larger than the chunk.
func (c *lzmaCodec) WorkingMemory(size int, encoding bool) int {
	if !encoding {
		return 3*size + 256*kib
	}
	memory := 10*min(size, c.chain.DictSize) + mib
	if len(c.chain.Deltas) > 0 {
		memory += size
	}
	return memory
}
