package native

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/gozarr/zarr/internal/format/jpegxl"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// jxlDecoding is the decoding of one chunk.
type jxlDecoding struct {
	*jpegXL
	decoder uintptr
	// output is the type to which the samples are decoded.
	output nd.DType
	// unread is the end of the codestream that the decoder was last given.
	unread []byte
	header jpegxl.Image
	layout picture
	bits   int
	// packed counts the channels that libjxl interleaves. Each other one comes as a plane.
	packed int
}

func (c *jpegXL) decodeAs(output nd.DType, dst, src []byte) error {
	codestream, err := jpegxl.Codestream(src)
	if err != nil {
		return err
	}
	height, width, err := jpegxl.Size(codestream)
	if err != nil {
		return err
	}
	if height*width > int64(c.samples) {
		return fmt.Errorf("an image of %d by %d pixels is larger than the chunk", height, width)
	}
	// libjxl keeps pointers to its input and output between calls.
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(&codestream[0])
	pins.Pin(&dst[0])
	d := &jxlDecoding{jpegXL: c, decoder: jxl.createDecoder(0), output: output, unread: codestream}
	d.header.Height, d.header.Width = height, width
	if d.decoder == 0 {
		return errors.New("libjxl is out of memory")
	}
	defer jxl.destroyDecoder(d.decoder)
	if err := d.readHeader(); err != nil {
		return err
	}
	frameSize := len(dst) / d.layout.frames
	var planes []byte
	if !d.layout.planar && d.packed < d.layout.channels {
		planes = mem.Make[byte](frameSize)
		pins.Pin(&planes[0])
	}
	// The frames before an index are decoded over each other. Skipping them would also skip their checks.
	for i := range max(d.layout.frames, c.index+1) {
		if err := d.readFrame(dst[i%d.layout.frames*frameSize:][:frameSize], planes, i == 0); err != nil {
			return fmt.Errorf("frame %d: %w", i, err)
		}
	}
	if c.dtype.Kind() == nd.KindUint && d.bits < c.dtype.Bits() && jxl.setOutputDepth == nil {
		rescaleSamples(dst, dst, c.dtype.Size(), c.dtype.Bits(), d.bits)
	}
	if c.index >= 0 {
		return nil
	}
	return d.checkEnd()
}

// advance decodes up to the next event, which must be the expected one.
func (d *jxlDecoding) advance(expected int32) error {
	switch status := jxl.processInput(d.decoder); status {
	case expected:
		return nil
	case jxlNeedsInput:
		return jpegxl.ErrCut
	default:
		return fmt.Errorf("libjxl cannot decode the image (status %d)", status)
	}
}

// readHeader decodes all that comes before the first frame.
func (d *jxlDecoding) readHeader() error {
	if jxl.subscribe(d.decoder, jxlHasBasicInfo|jxlHasColorEncoding|jxlHasFullImage) != jxlSuccess ||
		jxl.keepOrientation(d.decoder, int32Of(d.keepOrientation)) != jxlSuccess ||
		jxl.setInput(d.decoder, &d.unread[0], len(d.unread)) != jxlSuccess {
		return errors.New("libjxl cannot start to decode")
	}
	if err := d.advance(jxlHasBasicInfo); err != nil {
		return err
	}
	var info jxlBasicInfo
	if jxl.basicInfo(d.decoder, &info) != jxlSuccess {
		return errors.New("libjxl cannot read the header of the image")
	}
	d.header.ExtraChannels, d.header.XYB = int(info.extraChannels), info.usesOriginalProfile == 0
	d.header.Animated, d.header.HasTimecodes = info.animated != 0, info.hasTimecodes != 0
	if info.hasPreview != 0 {
		d.header.PreviewHeight, d.header.PreviewWidth = int64(info.previewHeight), int64(info.previewWidth)
	}
	if err := d.chooseLayout(&info); err != nil {
		return err
	}
	if err := d.checkTypes(&info); err != nil {
		return err
	}
	return d.advance(jxlHasColorEncoding)
}

// chooseLayout finds how the image fills the chunk. imagecodecs reads gray with extra channels as planes, and
// otherwise drops all of them but alpha. If the chunk has room for them in each pixel, as in GDAL's tiles, they go there.
func (d *jxlDecoding) chooseLayout(info *jxlBasicInfo) error {
	const maxDropped = 4
	colors, extras := int(info.colorChannels), int(info.extraChannels)
	usual := picture{frames: 1, height: int(info.height), width: int(info.width), channels: colors}
	all := usual
	all.channels += extras
	d.packed = colors
	switch {
	case info.alphaBits > 0:
		usual.channels++
		d.packed++
	case colors == 1 && extras > 0:
		usual.channels, usual.planar = all.channels, true
	}
	if info.animated != 0 && d.index < 0 {
		usual.frames = max(d.samples/usual.pixels()/usual.channels, 1)
	}
	d.layout = usual
	if all.channels > d.packed && all.is(d.shape) && (!usual.is(d.shape) || d.interleaved) {
		d.layout, d.packed = all, colors
	}
	if !d.layout.fits(d.shape) || all.channels > d.layout.channels+maxDropped {
		return all.mismatch(d.shape)
	}
	return nil
}

func (d *jxlDecoding) checkTypes(info *jxlBasicInfo) error {
	d.bits = int(info.bits)
	kind := nd.KindUint
	if info.exponentBits > 0 {
		kind = nd.KindFloat
	}
	if err := checkSampleType(d.dtype, kind, d.bits); err != nil {
		return err
	}
	if d.dtype == nd.Float16 && info.exponentBits > 5 {
		return fmt.Errorf("an image of floats with exponents of %d bits is no chunk of float16", info.exponentBits)
	}
	for i := range d.layout.channels - d.packed {
		var extra jxlChannelInfo
		if jxl.channelInfo(d.decoder, i, &extra) != jxlSuccess || extra.bits != info.bits || extra.exponentBits != info.exponentBits {
			return fmt.Errorf("the JPEG XL image has channels of different types: %w", errors.ErrUnsupported)
		}
	}
	return nil
}

// dropRead cuts from unread what the decoder has used, and takes the rest back from it.
func (d *jxlDecoding) dropRead() { d.unread = d.unread[len(d.unread)-jxl.releaseInput(d.decoder):] }

// readFrame decodes the next picture. planes is nil, or holds the channels until they are interleaved.
func (d *jxlDecoding) readFrame(dst, planes []byte, first bool) error {
	d.dropRead()
	if err := d.header.CheckPicture(d.unread, first); err != nil {
		return err
	}
	jxl.setInput(d.decoder, &d.unread[0], len(d.unread))
	if err := d.advance(jxlNeedsImageBuffer); err != nil {
		return err
	}
	target := dst
	if planes != nil {
		target = planes
	}
	if !d.setBuffers(target) {
		return errors.New("libjxl refuses the memory for the image")
	}
	if err := d.advance(jxlHasFullImage); err != nil {
		return err
	}
	if planes != nil {
		d.interleave(dst, planes)
	}
	return nil
}

// setBuffers has the packed channels decoded to the start of dst, and each other one after them.
func (d *jxlDecoding) setBuffers(dst []byte) bool {
	plane := d.layout.pixels() * d.output.Size()
	ok := jxl.setImageBuffer(d.decoder, jxlFormat(d.output, d.packed), &dst[0], d.packed*plane) == jxlSuccess
	if ok && d.dtype.Kind() == nd.KindUint && jxl.setOutputDepth != nil {
		ok = jxl.setOutputDepth(d.decoder, &jxlBitDepth{source: jxlDepthOfCodestream}) == jxlSuccess
	}
	for i := d.packed; ok && i < d.layout.channels; i++ {
		ok = jxl.setChannelBuffer(d.decoder, jxlFormat(d.output, 1), &dst[i*plane], plane, uint32(i-d.packed)) == jxlSuccess
	}
	return ok
}

func (d *jxlDecoding) interleave(dst, planes []byte) {
	size := d.output.Size()
	stride := d.layout.channels * size
	for at, n := 0, d.packed*size; at < stride; at, n = at+n, size {
		for pixel := range d.layout.pixels() {
			copy(dst[pixel*stride+at:][:n], planes[pixel*n:])
		}
		planes = planes[d.layout.pixels()*n:]
	}
}

// checkEnd checks that the last frame has been read. The decoder gets no input, so it cannot start on another.
func (d *jxlDecoding) checkEnd() error {
	d.dropRead()
	if d.advance(jxlSuccess) != nil {
		return fmt.Errorf("the image has more frames than the %d of a chunk of shape %v", d.layout.frames, d.shape)
	}
	return jpegxl.CheckTail(d.unread)
}
