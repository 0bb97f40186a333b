package codec

import (
	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/compress/zstd"
)

// compressor is a BytesToBytes made of functions on whole buffers.
type compressor struct {
	encodeCheck
	bound  func(n int) int
	encode func(dst, src []byte) ([]byte, error)
	// decode returns how many bytes of dst it wrote.
	decode func(dst, src []byte) (int, error)
	memory func(size int, encoding bool) int
}

func (c *compressor) EncodedBound(n int) (int, bool) { return c.bound(n), false }

func (c *compressor) WorkingMemory(size int, encoding bool) int { return c.memory(size, encoding) }

func (c *compressor) Encode(dst, src []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return c.encode(dst[:0], src)
}

func (c *compressor) Decode(dst, src []byte) ([]byte, error) {
	n, err := c.decode(dst, src)
	return whole.First(dst, n, err)
}

// sizedCompressor is a compressor that is a SizeReader.
type sizedCompressor struct {
	*compressor
	decodedSize func(src []byte) (int, bool)
}

func (c sizedCompressor) DecodedSize(src []byte) (int, bool) { return c.decodedSize(src) }

func newZstd(config Config, in Input) (any, error) {
	c := &compressor{bound: zstd.Bound, decode: zstd.Decode}
	// Metadata in v2 leaves the key out, since some readers refuse it.
	checksum, err := config.Bool("checksum", in.Format == 2)
	c.note(err)
	level := c.tuning(config, "level", 0, -1<<17, 22)
	options := zstd.Options{Level: level, Checksum: checksum, ElemSize: in.DType.Size()}
	if in.Encoded && in.Size != in.count()*in.DType.Size() {
		options.ElemSize = 1 // the bytes are no longer the elements
	}
	c.encode = func(dst, src []byte) ([]byte, error) { return zstd.Encode(dst, src, options), nil }
	c.memory = func(size int, encoding bool) int { return zstdMemory(zstd.Options{Level: level}, size, encoding) }
	return sizedCompressor{c, zstd.DecodedSize}, nil
}

func newGzip(config Config, _ Input) (any, error) {
	// The hint is too small for several members, and from 4 GiB on. Decode then asks for more room.
	return sizedCompressor{newDeflate(config, deflate.Gzip), deflate.SizeHint}, nil
}

func newZlib(config Config, _ Input) (any, error) {
	c := newDeflate(config, deflate.Zlib)
	c.note(config.only("level"))
	return c, nil
}

func newDeflate(config Config, format deflate.Format) *compressor {
	c := &compressor{bound: deflate.Bound, memory: deflateMemory}
	level := c.tuning(config, "level", 1, -1, 9)
	c.encode = func(dst, src []byte) ([]byte, error) { return deflate.Encode(dst, src, format, level), nil }
	c.decode = func(dst, src []byte) (int, error) { return deflate.Decode(dst, src, format) }
	return c
}
