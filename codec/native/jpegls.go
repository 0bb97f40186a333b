package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/dylib"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

func init() {
	adapter.Register("jpegls", newJPEGLS, adapter.Needs(loadCharLS), lossyUnlessZero("level"))
}

// charlsFrame is charls_frame_info.
type charlsFrame struct {
	width, height    uint32
	bits, components int32
}

// Values of charls_interleave_mode, charls_spiff_color_space and charls_spiff_resolution_units.
const (
	charlsByPlane, charlsByLine, charlsBySample = 0, 1, 2
	spiffGray, spiffRGB                         = 8, 10
	spiffDotsPerInch                            = 1
)

// charls has the functions of CharLS. An int32 result is 0 or the number of an error.
// A coder keeps the address of its stream between calls, so that must be pinned.
var charls struct {
	message func(status int32) string

	newDecoder    func() uintptr
	freeDecoder   func(decoder uintptr)
	setSource     func(decoder uintptr, stream []byte, size uintptr) int32
	readHeader    func(decoder uintptr) int32
	getFrame      func(decoder uintptr, frame *charlsFrame) int32
	getInterleave func(decoder uintptr, mode *int32) int32
	decode        func(decoder uintptr, samples []byte, size uintptr, stride uint32) int32

	newEncoder     func() uintptr
	freeEncoder    func(encoder uintptr)
	setFrame       func(encoder uintptr, frame *charlsFrame) int32
	setNear        func(encoder uintptr, near int32) int32
	setInterleave  func(encoder uintptr, mode int32) int32
	setDestination func(encoder uintptr, stream []byte, size uintptr) int32
	writeSPIFF     func(encoder uintptr, colorSpace, units int32, down, across uint32) int32
	encode         func(encoder uintptr, samples []byte, size uintptr, stride uint32) int32
	getWritten     func(encoder uintptr, size *uintptr) int32
}

var loadCharLS = sync.OnceValue(func() error {
	const decoder, encoder = "charls_jpegls_decoder_", "charls_jpegls_encoder_"
	return dylib.Library{
		Linux: []string{"libcharls.so.2", "libCharLS.so.2"}, Darwin: []string{"libcharls.2.dylib"},
		Install: "install CharLS 2: apt install libcharls2, dnf install CharLS, or brew install charls",
	}.Bind(map[string]any{
		"charls_get_error_message":              &charls.message,
		decoder + "create":                      &charls.newDecoder,
		decoder + "destroy":                     &charls.freeDecoder,
		decoder + "set_source_buffer":           &charls.setSource,
		decoder + "read_header":                 &charls.readHeader,
		decoder + "get_frame_info":              &charls.getFrame,
		decoder + "get_interleave_mode":         &charls.getInterleave,
		decoder + "decode_to_buffer":            &charls.decode,
		encoder + "create":                      &charls.newEncoder,
		encoder + "destroy":                     &charls.freeEncoder,
		encoder + "set_frame_info":              &charls.setFrame,
		encoder + "set_near_lossless":           &charls.setNear,
		encoder + "set_interleave_mode":         &charls.setInterleave,
		encoder + "set_destination_buffer":      &charls.setDestination,
		encoder + "write_standard_spiff_header": &charls.writeSPIFF,
		encoder + "encode_from_buffer":          &charls.encode,
		encoder + "get_bytes_written":           &charls.getWritten,
	})
})

// charlsRun makes calls until one fails.
func charlsRun(calls ...func() int32) error {
	for _, call := range calls {
		if status := call(); status != 0 {
			return fmt.Errorf("JPEG-LS: %s", charls.message(status))
		}
	}
	return nil
}

var errCharLSMemory = errors.New("JPEG-LS: out of memory")

type jpegLS struct {
	numbers
	frame charlsFrame
	// near is the most by which a sample may change.
	near int
}

func newJPEGLS(o *adapter.Options) any {
	const maxExtent = 100_000
	n := numbersOf(o, o.Squeezed(), nd.Uint8, nd.Uint16)
	shape := slices.Clone(n.shape)
	for len(shape) < 2 {
		shape = slices.Insert(shape, 0, 1)
	}
	if len(shape) == 2 {
		shape = append(shape, 1)
	}
	if len(shape) > 3 || !slices.Contains([]int{1, 3, 4}, shape[2]) || max(shape[0], shape[1]) > maxExtent {
		o.FailEncode(o.WrongChunk("up to 100,000 rows and columns of 1, 3 or 4 channels"))
	}
	c := &jpegLS{
		numbers: n, near: o.Level("level", 0, 0, 1<<16),
		frame: charlsFrame{uint32(shape[1]), uint32(shape[0]), int32(8 * n.dtype.Size()), int32(shape[2])},
	}
	if c.near > 255 || c.near > 127 && n.dtype == nd.Uint8 {
		o.FailEncode(o.Unsupported("level"))
	}
	if c.near > 0 {
		n.refuseRounding(o, "level")
	}
	// Little of the bound is ever touched. A decoder may need the chunk again for its planes, and two rows.
	return numberCoder{
		numbers: n, bound: c.bound(), encode: c.encode, decode: c.decode, encodeMemory: 3*n.size + 1<<20, decodeMemory: 2*n.size + 1<<20,
	}.bind(o)
}

// bound allows for the longest code, which has four times the bits of a sample, and for stuffed bits.
func (c *jpegLS) bound() int { return 5*c.size + 1024 }

// encode stores a chunk exactly if rounding would confuse its elements with the marker.
func (c *jpegLS) encode(dst, src []byte) ([]byte, error) {
	room := mem.Borrow(c.bound())
	defer room.Release()
	size, err := c.encodeNear(room.B, src, c.near)
	if err == nil && c.near > 0 && c.marker != nil && !c.keeps(src, room.B[:size], float64(c.near), c.decode) {
		size, err = c.encodeNear(room.B, src, 0)
	}
	if err != nil {
		return nil, err
	}
	return append(dst, room.B[:size]...), nil
}

// encodeNear writes the stream that imagecodecs does, and returns its size.
func (c *jpegLS) encodeNear(dst, src []byte, near int) (int, error) {
	const dotsPerInch = 300
	var interleave, colorSpace int32 = charlsByPlane, spiffGray
	switch c.frame.components {
	case 3:
		interleave, colorSpace = charlsBySample, spiffRGB
	case 4:
		interleave, colorSpace = charlsByLine, spiffRGB
	}
	var pinner runtime.Pinner
	pinner.Pin(&dst[0])
	defer pinner.Unpin()
	encoder := charls.newEncoder()
	if encoder == 0 {
		return 0, errCharLSMemory
	}
	defer charls.freeEncoder(encoder)
	var written uintptr
	frame := c.frame
	err := charlsRun(
		func() int32 { return charls.setFrame(encoder, &frame) },
		func() int32 { return charls.setNear(encoder, int32(near)) },
		func() int32 { return charls.setInterleave(encoder, interleave) },
		func() int32 { return charls.setDestination(encoder, dst, uintptr(len(dst))) },
		func() int32 {
			return charls.writeSPIFF(encoder, colorSpace, spiffDotsPerInch, dotsPerInch, dotsPerInch)
		},
		func() int32 { return charls.encode(encoder, src, uintptr(len(src)), 0) },
		func() int32 { return charls.getWritten(encoder, &written) },
	)
	return int(written), err
}

func (c *jpegLS) decode(dst, src []byte) error {
	if err := checkJPEGLSMarkers(src); err != nil {
		return err
	}
	var pinner runtime.Pinner
	pinner.Pin(&src[0])
	defer pinner.Unpin()
	decoder := charls.newDecoder()
	if decoder == 0 {
		return errCharLSMemory
	}
	defer charls.freeDecoder(decoder)
	var frame charlsFrame
	var interleave int32
	err := charlsRun(
		func() int32 { return charls.setSource(decoder, src, uintptr(len(src))) },
		func() int32 { return charls.readHeader(decoder) },
		func() int32 { return charls.getFrame(decoder, &frame) },
		func() int32 { return charls.getInterleave(decoder, &interleave) },
	)
	if err != nil {
		return err
	}
	size, components := c.dtype.Size(), int(frame.components)
	if int(frame.bits+7)/8 != size {
		return fmt.Errorf("the JPEG-LS stream has samples of %d bits, and the chunk is %v", frame.bits, c.dtype)
	}
	if err := c.checkShape(int(frame.height), int(frame.width), components); err != nil {
		return err
	}
	decode := func(samples []byte) error {
		return charlsRun(func() int32 { return charls.decode(decoder, samples, uintptr(len(samples)), 0) })
	}
	if components == 1 || interleave != charlsByPlane {
		return decode(dst)
	}
	planes := mem.Borrow(c.size)
	defer planes.Release()
	if err := decode(planes.B); err != nil {
		return err
	}
	kernel.Transpose(dst, components*size, planes.B, c.size/components, components, c.count()/components, size)
	return nil
}

// checkJPEGLSMarkers follows the markers to the end of the image, after which only zeros may pad a stream.
// Some versions of CharLS go on decoding a stream that is cut short.
func checkJPEGLSMarkers(src []byte) error {
	const firstMarker, firstRestart, startOfImage, endOfImage = 0x80, 0xd0, 0xd8, 0xd9
	if !bytes.HasPrefix(src, []byte{0xff, startOfImage}) {
		return errors.New("it is no JPEG-LS stream")
	}
	for {
		at := bytes.IndexByte(src, 0xff)
		if at < 0 || at+1 == len(src) {
			return errors.New("the JPEG-LS stream is truncated")
		}
		src = src[at+1:]
		switch code := src[0]; {
		case code == endOfImage:
			if len(bytes.TrimLeft(src[1:], "\x00")) > 0 {
				return errors.New("other bytes follow the JPEG-LS stream")
			}
			return nil
		case code < firstMarker, code == 0xff, code >= firstRestart && code <= startOfImage: // no segment follows
		case len(src) >= 3:
			src = src[min(1+int(binary.BigEndian.Uint16(src[1:])), len(src)):]
		}
	}
}
