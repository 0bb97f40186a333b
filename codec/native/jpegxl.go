package native

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

func init() {
	adapter.Register("jpegxl", newJPEGXL, adapter.Needs(loadLibjxl), codec.Lossy(jpegXLIsLossy))
}

var jxlDataTypes = map[nd.DType]int32{nd.Uint8: jxlUint8, nd.Uint16: jxlUint16, nd.Float16: jxlFloat16, nd.Float32: jxlFloat}

// jpegXL codes chunks as JPEG XL images, through libjxl.
type jpegXL struct {
	dtype   nd.DType
	shape   []int
	samples int
	// index picks one frame, or is -1 for all.
	index           int
	keepOrientation bool
	// interleaved is true if the setting "planar" is false.
	interleaved bool
	encoding    jpegXLEncoding
}

func newJPEGXL(o *adapter.Options) any {
	c := &jpegXL{
		dtype: o.In.DType, shape: o.In.Shape, samples: o.ChunkSize() / max(o.In.DType.Size(), 1),
		index: -1, keepOrientation: o.Bool("keeporientation", false), interleaved: !o.Flag("planar", true),
	}
	if _, ok := jxlDataTypes[c.dtype]; !ok {
		o.Fail(o.WrongChunk("uint8, uint16, float16 or float32"))
	}
	if o.Value("index") != nil {
		c.index = o.Int("index", 0, 0, math.MaxInt16)
	}
	o.Value("numthreads")
	c.encoding = c.encodingOf(o)
	return bindPicture(o, c)
}

// WorkingMemory counts the planes of 32-bit numbers that libjxl holds of a frame, where even gray has three.
func (c *jpegXL) WorkingMemory(_ int, encoding bool) int {
	p := c.encoding.layout
	plane := 4 * p.pixels() * (p.channels + 2)
	if encoding {
		return 6*plane + 16<<20
	}
	return 2*plane + 4<<20
}

func jxlFormat(dtype nd.DType, channels int) *jxlPixelFormat {
	return &jxlPixelFormat{channels: uint32(channels), dataType: jxlDataTypes[dtype], endianness: jxlLittleEndian}
}

func (c *jpegXL) decode(dst, src []byte) error {
	if c.dtype != nd.Float16 || jxlIsAtLeast(12) {
		return c.decodeAs(c.dtype, dst, src)
	}
	wide := mem.Borrow(2 * len(dst))
	defer wide.Release()
	if err := c.decodeAs(nd.Float32, wide.B, src); err != nil {
		return err
	}
	for i := range c.samples {
		binary.LittleEndian.PutUint16(dst[2*i:], jxlHalf(binary.LittleEndian.Uint32(wide.B[4*i:])))
	}
	return nil
}

// jxlHalf narrows a float. Older versions of libjxl take the exponent of
// a float16's infinity and NaN for an ordinary one, and so decode them to 2¹⁶ and more.
func jxlHalf(single uint32) uint16 {
	const exponentOf65536, infinity = 127 + 16, 0x7c00
	if single>>23&0xff == exponentOf65536 {
		return uint16(single>>16&0x8000 | infinity | single>>13&0x3ff)
	}
	return float16.Fromfloat32(math.Float32frombits(single)).Bits()
}

// rescaleSamples maps the range of unsigned samples of one depth to that of another. They have 1 or 2 bytes.
func rescaleSamples(dst, src []byte, size, from, to int) {
	fromTop, toTop := uint32(1)<<from-1, uint32(1)<<to-1
	if size == 1 {
		for i, v := range src {
			dst[i] = byte((uint32(v)*toTop + fromTop/2) / fromTop)
		}
		return
	}
	for i := 0; i < len(src); i += 2 {
		v := binary.LittleEndian.Uint16(src[i:])
		binary.LittleEndian.PutUint16(dst[i:], uint16((uint32(v)*toTop+fromTop/2)/fromTop))
	}
}
