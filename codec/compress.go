package codec

import (
	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/compress/zstd"
)

type zstdCodec struct {
	encodeCheck
	options zstd.Options
}

func newZstd(config Config, in Input) (any, error) {
	c := &zstdCodec{}
	// Metadata in v2 leaves the key out, since some readers refuse it.
	checksum, err := config.Bool("checksum", in.Format == 2)
	c.note(err)
	level := c.tuning(config, "level", 0, -1<<17, 22)
	c.options = zstd.Options{Level: level, Checksum: checksum, ElemSize: in.DType.Size()}
	if in.Encoded && in.Size != in.count()*in.DType.Size() {
		c.options.ElemSize = 1 // the bytes are no longer the elements
	}
	return c, nil
}

func (*zstdCodec) EncodedBound(n int) (int, bool) { return zstd.Bound(n), false }

func (*zstdCodec) DecodedSize(src []byte) (int, bool) { return zstd.DecodedSize(src) }

func (c *zstdCodec) Encode(dst, src []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return zstd.Encode(dst, src, c.options), nil
}

func (*zstdCodec) Decode(dst, src []byte) ([]byte, error) {
	n, err := zstd.Decode(dst, src)
	return whole.First(dst, n, err)
}

type deflateCodec struct {
	encodeCheck
	format deflate.Format
	level  int
}

type gzipCodec struct{ *deflateCodec }

// DecodedSize is too small for several members, and from 4 GiB on. Decode then asks for more room.
func (gzipCodec) DecodedSize(src []byte) (int, bool) { return deflate.SizeHint(src) }

func newGzip(config Config, _ Input) (any, error) {
	return gzipCodec{newDeflate(config, deflate.Gzip)}, nil
}

func newZlib(config Config, _ Input) (any, error) {
	c := newDeflate(config, deflate.Zlib)
	c.note(config.only("level"))
	return c, nil
}

func newDeflate(config Config, format deflate.Format) *deflateCodec {
	c := &deflateCodec{format: format}
	c.level = c.tuning(config, "level", 1, -1, 9)
	return c
}

func (*deflateCodec) EncodedBound(n int) (int, bool) { return deflate.Bound(n), false }

func (c *deflateCodec) Encode(dst, src []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return deflate.Encode(dst, src, c.format, c.level), nil
}

func (c *deflateCodec) Decode(dst, src []byte) ([]byte, error) {
	n, err := deflate.Decode(dst, src, c.format)
	return whole.First(dst, n, err)
}
