package native

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"github.com/x448/float16"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// jpegXLEncoding holds the settings of the encoder.
type jpegXLEncoding struct {
	layout                      picture
	colors                      jxlColorEncoding
	bits, effort, decodingSpeed int
	// distance is how far the image may stray, in just noticeable differences. 0 is lossless.
	distance  float64
	container bool
}

// jpegXLDistance returns the distance that the settings mean in a format.
// Unless "lossless" is false, imagecodecs heeds "level" and "distance" only in v3.
func jpegXLDistance(config codec.Config, format int) (float64, error) {
	level, levelErr := config.Float("level", 90)
	distance, distanceErr := config.Float("distance", 1)
	asksForLoss := level <= 100 && (config["level"] != nil || config["distance"] != nil)
	lossless, err := config.Bool("lossless", format == 2 || !asksForLoss)
	if err := errors.Join(levelErr, distanceErr, err); err != nil || lossless {
		return 0, err
	}
	if config["distance"] == nil && level <= 100 {
		distance = jxlDistanceOfQuality(math.Trunc(level))
	}
	if distance <= 0 || math.IsNaN(distance) {
		return 0, nil
	}
	return min(distance, 25), nil
}

// jxlDistanceOfQuality is libjxl's scale, which version 0.7 does not export.
func jxlDistanceOfQuality(q float64) float64 {
	switch {
	case q >= 100:
		return 0
	case q >= 30:
		return 0.1 + 0.09*(100-q)
	}
	return 53.0/3000*q*q - 1.15*q + 25
}

func jpegXLIsLossy(config codec.Config) bool {
	distance, err := jpegXLDistance(config, 3)
	return distance > 0 || err != nil
}

func (c *jpegXL) encodingOf(o *adapter.Options) jpegXLEncoding {
	const unstated = -1
	space := o.Enum("photometric", unstated, map[string]int{
		"rgb": jxlRGB, "rgba": jxlRGB, "gray": jxlGray,
		"minisblack": jxlGray, "blackiszero": jxlGray, "miniswhite": jxlGray, "whiteiszero": jxlGray,
	})
	e := jpegXLEncoding{
		layout: jpegXLPicture(o, space == jxlGray), container: o.Flag("usecontainer", false),
		effort: o.Level("effort", 5, 1, 10), decodingSpeed: o.Level("decodingspeed", 0, 0, 4),
	}
	e.colors = jxlColorEncoding{space: jxlGray, whitePoint: jxlWhiteD65, transfer: jxlTransferLinear, intent: jxlRelativeIntent}
	if !e.layout.planar && e.layout.channels >= 3 {
		e.colors.space = jxlRGB
	} else if space == jxlRGB {
		o.FailEncode(o.Unsupported("photometric"))
	}
	if c.dtype == nd.Uint8 {
		e.colors.transfer = jxlTransferSRGB
	}
	e.colors.primaries = int32(o.Enum("primaries", jxlPrimariesSRGB, jxlPrimaries))
	e.colors.transfer = int32(o.Enum("transfer", int(e.colors.transfer), jxlTransfers))

	o.Value("level")
	o.Value("distance")
	o.Value("lossless")
	var err error
	e.distance, err = jpegXLDistance(o.Config, o.In.Format)
	o.FailEncode(err)

	e.bits = o.Level("bitspersample", 0, 0, c.dtype.Bits())
	if e.bits == 0 || c.dtype.Kind() == nd.KindFloat {
		e.bits = c.dtype.Bits()
	}
	if checkSampleType(c.dtype, c.dtype.Kind(), e.bits) != nil {
		o.PythonMisreads(fmt.Sprintf(`%v with a "bitspersample" of %d`, c.dtype, e.bits))
	}
	if c.index > 0 || c.index == 0 && e.layout.frames > 1 {
		o.PythonMisreads(`a whole chunk with this "index"`)
	}
	refuseSwapped(o, e.distance > 0 || e.bits != c.dtype.Bits() || c.dtype.Kind() == nd.KindFloat)
	return e
}

// jpegXLPicture takes a last axis of up to 4 for the channels unless the image is gray, and all leading axes for frames.
func jpegXLPicture(o *adapter.Options, gray bool) picture {
	const maxPlanes, maxExtent = 257, 1 << 30
	shape := pictureShape(o)
	p := picture{channels: 1, planar: o.Flag("planar", false) && len(shape) > 2}
	pop := func() int {
		last := shape[len(shape)-1]
		shape = shape[:len(shape)-1]
		return last
	}
	if !p.planar && !gray && len(shape) > 2 && shape[len(shape)-1] <= 4 {
		p.channels = pop()
	}
	p.width = pop()
	p.height = pop()
	if p.planar {
		p.channels = pop()
	}
	p.frames, _ = mem.Product(1, shape...)
	if p.channels > maxPlanes || max(p.height, p.width) > maxExtent {
		o.FailEncode(o.WrongChunk("up to 257 planes of up to 2³⁰ rows and columns"))
	}
	return p
}

func (c *jpegXL) encode(dst, src []byte) ([]byte, error) {
	e := &c.encoding
	if err := c.checkValues(src); err != nil {
		return nil, err
	}
	samples := src
	if e.bits < c.dtype.Bits() && jxl.setInputDepth == nil {
		scaled := mem.Borrow(len(src))
		defer scaled.Release()
		samples = scaled.B
		rescaleSamples(samples, src, c.dtype.Size(), e.bits, c.dtype.Bits())
	}
	dst, err := c.encodeFrames(dst[:0], samples)
	if err != nil || e.distance > 0 {
		return dst, err
	}
	// Every version changes some floats, and 0.7 garbles some very small images.
	if (c.dtype.Kind() == nd.KindFloat || !jxlIsAtLeast(10)) && !decodesTo(c, dst, src) {
		return nil, fmt.Errorf("%w: this version of libjxl cannot store these values exactly; use another codec", nd.ErrType)
	}
	return dst, nil
}

// checkValues refuses integers that have too many bits, and floats that lossy coding would clamp.
func (c *jpegXL) checkValues(src []byte) error {
	// A decoded image strays a little below 0, and may be written again.
	const lowest, highest = -1.0 / 16, 1 << 16
	e, size := &c.encoding, c.dtype.Size()
	if e.bits < c.dtype.Bits() {
		for i := size - 1; i < len(src); i += size {
			if src[i]>>(e.bits%8) != 0 {
				return errTooDeep(c.dtype, e.bits)
			}
		}
	}
	if c.dtype.Kind() != nd.KindFloat || e.distance == 0 {
		return nil
	}
	for i := 0; i < len(src); i += size {
		var v float32
		if size == 2 {
			v = float16.Frombits(binary.LittleEndian.Uint16(src[i:])).Float32()
		} else {
			v = math.Float32frombits(binary.LittleEndian.Uint32(src[i:]))
		}
		if inRange := v >= lowest && v <= highest; !inRange {
			return fmt.Errorf("%w: lossy JPEG XL stores brightness, from 0 to %d, and cannot hold %v", nd.ErrType, highest, v)
		}
	}
	return nil
}

func (c *jpegXL) encodeFrames(dst, src []byte) ([]byte, error) {
	encoder := jxl.createEncoder(0)
	if encoder == 0 {
		return nil, errors.New("libjxl is out of memory")
	}
	defer jxl.destroyEncoder(encoder)
	settings := jxl.createSettings(encoder, 0)
	ok := settings != 0 && c.describeImage(encoder) && c.tune(settings)
	frameSize := len(src) / c.encoding.layout.frames
	// Each frame is coded before the next is added, since libjxl holds a copy of those that wait.
	for ; ok && len(src) > 0; src = src[frameSize:] {
		ok = c.addFrame(settings, src[:frameSize])
		if len(src) == frameSize {
			jxl.closeInput(encoder)
		}
		if ok {
			dst, ok = appendJXLOutput(dst, encoder)
		}
	}
	if !ok && c.dtype.Kind() == nd.KindFloat {
		return nil, fmt.Errorf("%w: libjxl cannot encode these floats, as happens with mixed signs or NaN; use another codec", nd.ErrType)
	}
	if !ok {
		return nil, fmt.Errorf("libjxl cannot encode the image (error %d)", jxl.encoderError(encoder))
	}
	return dst, nil
}

func (c *jpegXL) describeImage(encoder uintptr) bool {
	e := &c.encoding
	var info jxlBasicInfo
	jxl.initBasicInfo(&info)
	info.height, info.width = uint32(e.layout.height), uint32(e.layout.width)
	info.bits, info.exponentBits = uint32(e.bits), map[nd.DType]uint32{nd.Float16: 5, nd.Float32: 8}[c.dtype]
	info.usesOriginalProfile = int32Of(e.distance == 0)
	info.colorChannels = 1
	if e.colors.space == jxlRGB {
		info.colorChannels = 3
	}
	info.extraChannels = uint32(e.layout.channels) - info.colorChannels
	if !e.layout.planar && info.extraChannels > 0 {
		info.alphaBits, info.alphaExponentBits = info.bits, info.exponentBits
	}
	if e.layout.frames > 1 {
		info.animated, info.ticks, info.seconds = 1, 10, 1
	}
	ok := jxl.useContainer(encoder, int32Of(e.container)) == jxlSuccess &&
		jxl.setBasicInfo(encoder, &info) == jxlSuccess && jxl.setColorEncoding(encoder, &e.colors) == jxlSuccess
	if !e.layout.planar {
		return ok
	}
	var extra jxlChannelInfo
	jxl.initChannelInfo(jxlOptionalChannel, &extra)
	extra.bits, extra.exponentBits = info.bits, info.exponentBits
	for i := range e.layout.channels - 1 {
		ok = ok && jxl.setChannelInfo(encoder, i, &extra) == jxlSuccess
	}
	return ok
}

func (c *jpegXL) tune(settings uintptr) bool {
	e := &c.encoding
	effort := e.effort
	if !jxlIsAtLeast(10) {
		effort = min(effort, 9)
	}
	var header jxlFrameHeader
	jxl.initFrameHeader(&header)
	header.duration = uint32(int32Of(e.layout.frames > 1))
	ok := jxl.setFrameHeader(settings, &header) == jxlSuccess &&
		jxl.setDistance(settings, float32(e.distance)) == jxlSuccess &&
		jxl.setLossless(settings, int32Of(e.distance == 0)) == jxlSuccess &&
		jxl.setOption(settings, jxlOptionEffort, int64(effort)) == jxlSuccess &&
		jxl.setOption(settings, jxlOptionDecodingSpeed, int64(e.decodingSpeed)) == jxlSuccess &&
		// A last channel of 0 need not mean that the others do not matter.
		jxl.setOption(settings, jxlOptionKeepInvisible, 1) == jxlSuccess
	if ok && e.bits < c.dtype.Bits() && jxl.setInputDepth != nil {
		ok = jxl.setInputDepth(settings, &jxlBitDepth{source: jxlDepthOfCodestream}) == jxlSuccess
	}
	return ok
}

// addFrame gives libjxl a frame, which it copies.
func (c *jpegXL) addFrame(settings uintptr, frame []byte) bool {
	layout := c.encoding.layout
	if !layout.planar {
		return jxl.addFrame(settings, jxlFormat(c.dtype, layout.channels), &frame[0], len(frame)) == jxlSuccess
	}
	plane := len(frame) / layout.channels
	ok := jxl.addFrame(settings, jxlFormat(c.dtype, 1), &frame[0], plane) == jxlSuccess
	for i := 1; ok && i < layout.channels; i++ {
		ok = jxl.addChannel(settings, jxlFormat(c.dtype, 1), &frame[i*plane], plane, uint32(i-1)) == jxlSuccess
	}
	return ok
}

// appendJXLOutput codes the frames that wait.
func appendJXLOutput(dst []byte, encoder uintptr) ([]byte, bool) {
	// libjxl refuses less room than 32 bytes.
	const minRoom = 64
	var pins runtime.Pinner
	defer pins.Unpin()
	for {
		if cap(dst)-len(dst) < minRoom {
			dst = slices.Grow(dst, max(len(dst), 4<<10))
		}
		free := dst[len(dst):cap(dst)]
		pins.Pin(&free[0])
		// C moves next up to the end of dst, where a Go pointer may not point.
		next, room := uintptr(unsafe.Pointer(&free[0])), len(free)
		status := jxl.processOutput(encoder, &next, &room)
		dst = dst[:cap(dst)-room]
		if status != jxlNeedsOutput {
			return dst, status == jxlSuccess
		}
	}
}
