package native

import (
	"encoding/binary"
	"errors"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/format/jpeg2k"
	"github.com/gozarr/zarr/nd"
)

func init() {
	adapter.Register("jpeg2k", newJPEG2K, adapter.Needs(loadOpenJPEG), codec.Lossy(jpeg2KIsLossy))
	adapter.Register("htj2k", newHTJ2K, adapter.Needs(loadOpenJPEG), adapter.ReadOnly, codec.Lossy(htj2KIsLossy))
}

// jpeg2K codes chunks as JPEG 2000 images, through OpenJPEG.
type jpeg2K struct {
	dtype   nd.DType
	shape   []int
	samples int
	// planar is the setting. If it is not given, mayBePlanar lets the shape of the image decide.
	planar, mayBePlanar bool
	encoding            jpeg2KEncoding
}

func newJPEG2KDecoder(o *adapter.Options) *jpeg2K {
	dtype := o.In.DType
	if kind := dtype.Kind(); kind != nd.KindUint && kind != nd.KindInt || dtype.Bits() < 8 || dtype.Size() > 4 {
		o.Fail(o.WrongChunk("integers of 8, 16 or 32 bits"))
	}
	return &jpeg2K{
		dtype: dtype, shape: o.In.Shape, samples: o.ChunkSize() / max(dtype.Size(), 1),
		planar: o.Bool("planar", false), mayBePlanar: o.Value("planar") == nil,
	}
}

func newJPEG2K(o *adapter.Options) any {
	c := newJPEG2KDecoder(o)
	o.Value("verbose")
	o.Value("numthreads")
	c.encoding = c.encodingOf(o)
	return bindPicture(o, c)
}

func newHTJ2K(o *adapter.Options) any {
	c := newJPEG2KDecoder(o)
	o.Int("skipres", 0, 0, 0)
	o.Value("resilient") // A damaged image is an error whatever it says.
	o.NoEncoder("level", "rgb", "tile", "resolutions", "reversible", "tlm", "tilepart", "block_size", "prog_order", "profile", "squeeze")
	return bindPicture(o, c)
}

func htj2KIsLossy(config codec.Config) bool {
	level, levelErr := config.Float("level", 0)
	reversible, err := config.Bool("reversible", level < 1e-5)
	return !reversible || err != nil || levelErr != nil
}

// WorkingMemory counts the image and its tile as 32-bit numbers, the coded blocks, and the codestream.
func (c *jpeg2K) WorkingMemory(_ int, encoding bool) int {
	if encoding {
		return c.samples*(12+2*c.dtype.Size()) + 2<<20
	}
	return c.samples*(8+2*c.dtype.Size()) + 2<<20
}

func (c *jpeg2K) decode(dst, src []byte) error {
	header, err := jpeg2k.Parse(src, c.samples)
	if err != nil {
		return err
	}
	layout, err := c.layoutOf(header)
	if err != nil {
		return err
	}
	call, err := newOpjCall(opj.createDecoder(opjCodecJ2K), header.Codestream, true)
	defer call.close()
	if err != nil {
		return err
	}
	var image *opjImage
	defer func() { opj.destroyImage(image) }()
	var parameters opjDecoderParameters
	opj.decoderDefaults(&parameters)
	if opj.setUpDecoder(call.codec, &parameters) == 0 || opj.setStrict(call.codec, 1) == 0 ||
		opj.readHeader(call.stream, call.codec, &image) == 0 || opj.decode(call.codec, call.stream, image) == 0 ||
		opj.endOfDecoding(call.codec, call.stream) == 0 || len(call.messages) > 0 {
		return call.failure("decode")
	}
	if !image.matches(header) {
		return errors.New("OpenJPEG decoded another image than the header describes")
	}
	c.store(dst, image.planes(), header, layout)
	return nil
}

// layoutOf returns how an image fills the chunk. Unless "planar" is set, imagecodecs guesses it from the
// shape when it writes, and otherwise when it reads. This follows the writer, whose values are the right ones.
func (c *jpeg2K) layoutOf(header *jpeg2k.Image) (picture, error) {
	kind := nd.KindUint
	if header.Signed {
		kind = nd.KindInt
	}
	layout := picture{frames: 1, height: header.Height, width: header.Width, channels: header.Components, planar: c.planar}
	if c.mayBePlanar && !layout.is(c.shape) {
		layout.planar = true
		layout.planar = layout.is(c.shape)
	}
	if !layout.fits(c.shape) {
		return layout, layout.mismatch(c.shape)
	}
	return layout, checkSampleType(c.dtype, kind, header.Bits)
}

func (m *opjImage) matches(header *jpeg2k.Image) bool {
	for i, plane := range m.planes() {
		height, width := header.Height, header.Width
		if i == 1 || i == 2 {
			height, width = (height-1)>>header.ChromaShiftY+1, (width-1)>>header.ChromaShiftX+1
		}
		if plane.data == nil || int(plane.height) != height || int(plane.width) != width {
			return false
		}
	}
	return int(m.count) == header.Components
}

// store copies decoded planes to a chunk, a row at a time so that interleaving stays in the cache.
func (c *jpeg2K) store(dst []byte, planes []opjComponent, header *jpeg2k.Image, layout picture) {
	size, width := c.dtype.Size(), layout.width
	var rgb []int32
	if header.YCbCr {
		rgb = make([]int32, 3*width)
	}
	for y := range layout.height {
		if header.YCbCr {
			convertYCbCrRow(rgb, planes, header, y)
		}
		for i := range planes {
			var row []int32
			if header.YCbCr && i < 3 {
				row = rgb[i*width:][:width]
			} else {
				row = planes[i].samples()[y*width:][:width]
			}
			first, step := layout.channel(i)
			storeRow(dst[(first+y*width*step)*size:], row, size, step*size)
		}
	}
}

// storeRow stores samples in size bytes each, stride bytes apart.
func storeRow(dst []byte, samples []int32, size, stride int) {
	switch size {
	case 1:
		for i, v := range samples {
			dst[i*stride] = byte(v)
		}
	case 2:
		for i, v := range samples {
			binary.LittleEndian.PutUint16(dst[i*stride:], uint16(v))
		}
	default:
		for i, v := range samples {
			binary.LittleEndian.PutUint32(dst[i*stride:], uint32(v))
		}
	}
}

// convertYCbCrRow sets rgb to the reds, greens and blues of row y. It gives the values
// of imagecodecs, which repeats the chroma, and truncates products with these short coefficients.
func convertYCbCrRow(rgb []int32, planes []opjComponent, header *jpeg2k.Image, y int) {
	width := header.Width
	middle, top := int32(1)<<(header.Bits-1), int64(1)<<header.Bits-1
	clamp := func(luma int32, change float64) int32 { return int32(min(max(int64(luma)+int64(change), 0), top)) }
	start := y >> header.ChromaShiftY * int(planes[1].width)
	blues, reds := planes[1].samples()[start:], planes[2].samples()[start:]
	for x, luma := range planes[0].samples()[y*width:][:width] {
		cb, cr := float64(blues[x>>header.ChromaShiftX]-middle), float64(reds[x>>header.ChromaShiftX]-middle)
		rgb[x] = clamp(luma, 1.402*cr)
		// The conversions forbid a fused multiply-add, which rounds differently.
		rgb[width+x] = clamp(luma, -(float64(0.344*cb) + float64(0.714*cr)))
		rgb[2*width+x] = clamp(luma, 1.772*cb)
	}
}
