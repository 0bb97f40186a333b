package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// OpenJPEG keeps coefficients in 32 bits, with 6 after the point, and lets them overflow without a word.
const (
	// jpeg2KMaxBits is the depth that imagecodecs gives to 32-bit integers. Only some images survive it.
	jpeg2KMaxBits = 26
	// jpeg2KSafeBits is the depth that any image survives.
	jpeg2KSafeBits = 22
)

// jpeg2KEncoding holds the settings of the encoder.
type jpeg2KEncoding struct {
	layout                     picture
	format, colorSpace         int
	bits, resolutions          int
	reversible, colorTransform bool
	// quality is a peak signal-to-noise ratio in decibels, or 0 for no limit.
	quality int
}

func (e *jpeg2KEncoding) isLossless() bool { return e.reversible && e.quality == 0 }

// jpeg2KQuality returns the quality that a level means.
func jpeg2KQuality(level int) int {
	if level < 1 || level > 1000 {
		return 0
	}
	return level
}

func jpeg2KIsLossy(config codec.Config) bool {
	level, levelErr := config.Int("level", 0)
	reversible, err := config.Bool("reversible", true)
	return jpeg2KQuality(level) != 0 || !reversible || err != nil || levelErr != nil
}

func (c *jpeg2K) encodingOf(o *adapter.Options) jpeg2KEncoding {
	e := jpeg2KEncoding{layout: c.pictureOf(o), quality: jpeg2KQuality(o.Level("level", 0, 0, math.MaxInt32))}
	e.reversible = o.Flag("reversible", e.quality == 0)
	e.format = o.Enum("codecformat", opjCodecJP2, map[string]int{"jp2": opjCodecJP2, "j2k": opjCodecJ2K})
	o.EncoderLacks("tile")

	usual := opjUnspecified
	if e.layout.channels <= 2 {
		usual = opjGray
	} else if e.layout.channels <= 4 {
		usual = opjSRGB
	}
	e.colorSpace = o.Enum("colorspace", usual, map[string]int{
		"unspecified": opjUnspecified, "unknown": opjUnspecified, "srgb": opjSRGB, "rgb": opjSRGB, "rgba": opjSRGB,
		"gray": opjGray, "grayscale": opjGray, "minisblack": opjGray, "miniswhite": opjGray,
		"sycc": opjSYCC, "eycc": opjEYCC, "cmyk": opjCMYK,
	})
	if e.colorSpace == opjSYCC && e.format == opjCodecJP2 && e.layout.channels >= 3 {
		o.PythonMisreads(`the "colorspace" SYCC, which it turns into RGB`)
	}
	e.colorTransform = o.Flag("mct", true) && e.layout.channels == 3 && e.colorSpace == opjSRGB

	// The lowest resolution keeps at least 8 rows and columns.
	most := max(bits.Len(uint(min(e.layout.height, e.layout.width)))-3, 1)
	e.resolutions = min(o.Level("resolutions", 6, 1, opjMaxResolutions), most)

	// A depth that would be read back as a smaller type is ignored, as in imagecodecs.
	whole := 8 * c.dtype.Size()
	e.bits = o.Level("bitspersample", whole, 0, whole)
	if checkSampleType(c.dtype, c.dtype.Kind(), e.bits) != nil || e.bits == 0 {
		e.bits = whole
	}
	e.bits = min(e.bits, jpeg2KMaxBits)
	if e.bits > jpeg2KSafeBits && !e.isLossless() {
		o.FailEncode(fmt.Errorf(`%w for writing: lossy coding of %v needs a "bitspersample" from 17 to %d`, codec.ErrUnsupported, c.dtype, jpeg2KSafeBits))
	}
	refuseSwapped(o, !e.isLossless() || e.bits != whole)
	return e
}

func (c *jpeg2K) pictureOf(o *adapter.Options) picture {
	const maxComponents = 16384
	shape := pictureShape(o)
	p := picture{frames: 1, height: shape[0], width: shape[1], channels: 1}
	if len(shape) == 3 {
		p.channels = shape[2]
		if c.planar {
			p = picture{frames: 1, channels: shape[0], height: shape[1], width: shape[2], planar: true}
		} else if c.mayBePlanar && shape[0] <= 4 && shape[2] > 4 {
			o.PythonMisreads(fmt.Sprintf(`chunks of shape %v unless "planar" is set`, o.In.Shape))
		}
	}
	if len(shape) > 3 || p.channels > maxComponents || c.samples > math.MaxInt32/4 {
		o.FailEncode(o.WrongChunk("up to 2²⁹ samples, in rows and columns of up to 16,384 components"))
	}
	return p
}

func (c *jpeg2K) encode(dst, src []byte) ([]byte, error) {
	e := c.encoding
	components := make([]opjComponentParameters, e.layout.channels)
	for i := range components {
		components[i] = opjComponentParameters{
			dx: 1, dy: 1, width: uint32(e.layout.width), height: uint32(e.layout.height),
			bits: uint32(e.bits), signed: uint32(int32Of(c.dtype.Kind() == nd.KindInt)),
		}
	}
	image := opj.createImage(uint32(len(components)), &components[0], int32(e.colorSpace))
	if image == nil {
		return nil, errors.New("OpenJPEG is out of memory")
	}
	defer opj.destroyImage(image)
	image.x1, image.y1 = uint32(e.layout.width), uint32(e.layout.height)
	if err := c.load(image.planes(), src); err != nil {
		return nil, err
	}
	if e.bits > jpeg2KSafeBits {
		e.bits = fitDepth(image.planes())
	}
	if e.colorTransform && e.reversible && chromaMayOverflow(image.planes(), e.bits) {
		e.colorTransform = false
	}

	call, err := newOpjCall(opj.createEncoder(int32(e.format)), dst[:0], false)
	defer call.close()
	if err != nil {
		return nil, err
	}
	if opj.setUpEncoder(call.codec, e.parameters(), image) == 0 || opj.startEncoding(call.codec, image, call.stream) == 0 ||
		opj.encode(call.codec, call.stream) == 0 || opj.endEncoding(call.codec, call.stream) == 0 {
		return nil, call.failure("encode")
	}
	// With very few bits, the rounding in the wavelet transform can exceed the guard bits.
	if e.isLossless() && (e.bits > jpeg2KSafeBits || e.bits < 8) && !decodesTo(c, call.data, src) {
		return nil, fmt.Errorf("%w: OpenJPEG cannot store these values exactly at a depth of %d bits", nd.ErrType, e.bits)
	}
	return call.data, nil
}

// fitDepth lowers the depth of 32-bit samples as far as their values allow, and returns it.
// Unsigned samples are stored less half of their range, so under a great depth even small ones overflow.
func fitDepth(planes []opjComponent) int {
	const least = 17 // A lower depth is read back as a smaller type.
	var used int32
	for i := range planes {
		for _, v := range planes[i].samples() {
			used |= max(v, ^v)
		}
	}
	depth := max(bits.Len32(uint32(used))+int(planes[0].signed), least)
	for i := range planes {
		planes[i].bits = uint32(depth)
	}
	return depth
}

// decodesTo reports whether an image holds exactly the elements of a chunk.
func decodesTo(c pictureCoder, image, chunk []byte) bool {
	back := mem.Borrow(len(chunk))
	defer back.Release()
	return c.decode(back.B, image) == nil && bytes.Equal(back.B, chunk)
}

// parameters are those that imagecodecs uses.
func (e *jpeg2KEncoding) parameters() *opjEncoderParameters {
	const statesPrecincts, precinctSize = 1, 256
	p := new(opjEncoderParameters)
	opj.encoderDefaults(p)
	p.layers, p.resolutions = 1, int32(e.resolutions)
	p.irreversible = int32Of(!e.reversible)
	p.colorTransform = byte(int32Of(e.colorTransform))
	if e.quality == 0 {
		p.byRate = 1
		return p
	}
	p.byQuality, p.qualities[0] = 1, float32(e.quality)
	p.style, p.progression, p.precinctCount = statesPrecincts, opjRPCL, p.resolutions
	for i := range e.resolutions {
		p.precinctWidths[i], p.precinctHeights[i] = precinctSize, precinctSize
	}
	return p
}

// load copies a chunk to the planes of an image, and refuses a value that has too many bits.
func (c *jpeg2K) load(planes []opjComponent, src []byte) error {
	e, size, signed := &c.encoding, c.dtype.Size(), c.dtype.Kind() == nd.KindInt
	lowest := -int32Of(signed) << (e.bits - 1)
	for y := range e.layout.height {
		for i := range planes {
			row := planes[i].samples()[y*e.layout.width:][:e.layout.width]
			first, step := e.layout.channel(i)
			loadRow(row, src[(first+y*len(row)*step)*size:], size, step*size, signed)
			if e.bits == 8*size {
				continue
			}
			for _, v := range row {
				if uint32(v-lowest)>>e.bits != 0 {
					return errTooDeep(c.dtype, e.bits)
				}
			}
		}
	}
	return nil
}

func errTooDeep(dtype nd.DType, bits int) error {
	return fmt.Errorf("%w: a value of %v does not fit the %d bits of the image's samples", nd.ErrType, dtype, bits)
}

// loadRow loads samples of size bytes each, stride bytes apart.
func loadRow(samples []int32, src []byte, size, stride int, signed bool) {
	// Flipping the sign bit and subtracting it extends the sign.
	sign := int32Of(signed) << (8*size - 1)
	switch size {
	case 1:
		for i := range samples {
			samples[i] = int32(src[i*stride]) ^ sign - sign
		}
	case 2:
		for i := range samples {
			samples[i] = int32(binary.LittleEndian.Uint16(src[i*stride:])) ^ sign - sign
		}
	default:
		for i := range samples {
			samples[i] = int32(binary.LittleEndian.Uint32(src[i*stride:]))
		}
	}
}

// chromaMayOverflow reports whether the reversible colour transform is unsafe. Its differences from green have
// one more bit than the samples, for which OpenJPEG makes no room, so a pattern of opposite colours decodes wrongly.
// A coefficient is at most the largest difference plus their span, and must stay below twice the range of a sample.
func chromaMayOverflow(planes []opjComponent, depth int) bool {
	greens := planes[1].samples()
	for _, i := range []int{0, 2} {
		var low, high int32
		for at, v := range planes[i].samples() {
			low, high = min(low, v-greens[at]), max(high, v-greens[at])
		}
		if float64(max(high, -low)+high-low) > math.Ldexp(1.95, depth) {
			return true
		}
	}
	return false
}
