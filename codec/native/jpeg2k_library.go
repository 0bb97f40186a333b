package native

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gozarr/zarr/internal/sys/dylib"
)

// The constants of openjpeg.h.
const (
	opjCodecJ2K = 0
	opjCodecJP2 = 2

	opjUnspecified = 0
	opjSRGB        = 1
	opjGray        = 2
	opjSYCC        = 3
	opjEYCC        = 4
	opjCMYK        = 5

	opjRPCL           = 2
	opjMaxResolutions = 33
)

// opjImage is opj_image_t.
type opjImage struct {
	_, _, x1, y1 uint32
	count        uint32
	_            int32
	components   *opjComponent
	_            uintptr
	_            uint32
}

// opjComponent is opj_image_comp_t.
type opjComponent struct {
	opjComponentParameters
	_    [2]uint32
	data *int32
	_    uint16
}

// opjComponentParameters is opj_image_cmptparm_t.
type opjComponentParameters struct {
	dx, dy, width, height uint32
	_                     [2]uint32
	bits                  uint32
	_                     uint32
	signed                uint32
}

// opjEncoderParameters is opj_cparameters_t.
type opjEncoderParameters struct {
	_                  [5]int32
	byRate             int32
	_                  int32
	byQuality          int32
	_                  [2]uintptr
	style, progression int32
	_                  [32*148 + 4]byte
	layers             int32
	_                  [100]float32
	qualities          [100]float32
	resolutions        int32
	_                  [3]int32
	irreversible       int32
	_                  [2]int32
	precinctCount      int32
	precinctWidths     [opjMaxResolutions]int32
	precinctHeights    [opjMaxResolutions]int32
	_                  [3*4096 + 4*128 + 2]byte
	colorTransform     byte
	_                  int32
	_                  [2]uintptr
}

// opjDecoderParameters is opj_dparameters_t.
type opjDecoderParameters [2063]uint32

func (m *opjImage) planes() []opjComponent { return unsafe.Slice(m.components, m.count) }

func (c *opjComponent) samples() []int32 { return unsafe.Slice(c.data, int(c.width)*int(c.height)) }

// opj holds the functions of OpenJPEG, once loadOpenJPEG has succeeded. Most return 0 if they fail.
var opj struct {
	createDecoder, createEncoder func(format int32) uintptr
	destroyCodec, destroyStream  func(uintptr)
	setErrorHandler              func(codec, callback, id uintptr) int32
	setThreads                   func(codec uintptr, count int32) int32

	createStream                        func(bufferSize uintptr, isInput int32) uintptr
	setRead, setWrite, setSkip, setSeek func(stream, callback uintptr)
	setUserData                         func(stream, id, free uintptr)
	setLength                           func(stream uintptr, length uint64)

	createImage  func(count uint32, components *opjComponentParameters, colorSpace int32) *opjImage
	destroyImage func(*opjImage)

	decoderDefaults func(*opjDecoderParameters)
	setUpDecoder    func(codec uintptr, parameters *opjDecoderParameters) int32
	setStrict       func(codec uintptr, strict int32) int32
	readHeader      func(stream, codec uintptr, image **opjImage) int32
	decode          func(codec, stream uintptr, image *opjImage) int32

	encoderDefaults                    func(*opjEncoderParameters)
	setUpEncoder                       func(codec uintptr, parameters *opjEncoderParameters, image *opjImage) int32
	startEncoding                      func(codec uintptr, image *opjImage, stream uintptr) int32
	encode, endEncoding, endOfDecoding func(codec, stream uintptr) int32

	onError, onRead, onWrite, onSkip, onSeek uintptr
}

var loadOpenJPEG = sync.OnceValue(func() error {
	err := dylib.Library{
		Linux:   []string{"libopenjp2.so.7"},
		Darwin:  []string{"libopenjp2.7.dylib"},
		Install: "install OpenJPEG 2.5 or later: apt install libopenjp2-7, dnf install openjpeg2, or brew install openjpeg",
	}.Bind(map[string]any{
		"opj_create_decompress":              &opj.createDecoder,
		"opj_create_compress":                &opj.createEncoder,
		"opj_destroy_codec":                  &opj.destroyCodec,
		"opj_set_error_handler":              &opj.setErrorHandler,
		"opj_codec_set_threads":              &opj.setThreads,
		"opj_stream_create":                  &opj.createStream,
		"opj_stream_destroy":                 &opj.destroyStream,
		"opj_stream_set_read_function":       &opj.setRead,
		"opj_stream_set_write_function":      &opj.setWrite,
		"opj_stream_set_skip_function":       &opj.setSkip,
		"opj_stream_set_seek_function":       &opj.setSeek,
		"opj_stream_set_user_data":           &opj.setUserData,
		"opj_stream_set_user_data_length":    &opj.setLength,
		"opj_image_create":                   &opj.createImage,
		"opj_image_destroy":                  &opj.destroyImage,
		"opj_set_default_decoder_parameters": &opj.decoderDefaults,
		"opj_setup_decoder":                  &opj.setUpDecoder,
		"opj_decoder_set_strict_mode":        &opj.setStrict,
		"opj_read_header":                    &opj.readHeader,
		"opj_decode":                         &opj.decode,
		"opj_end_decompress":                 &opj.endOfDecoding,
		"opj_set_default_encoder_parameters": &opj.encoderDefaults,
		"opj_setup_encoder":                  &opj.setUpEncoder,
		"opj_start_compress":                 &opj.startEncoding,
		"opj_encode":                         &opj.encode,
		"opj_end_compress":                   &opj.endEncoding,
	})
	if err != nil {
		return err
	}
	opj.onError = dylib.Callback(func(message *byte, id uintptr) { opjCallOf(id).note(message) })
	opj.onRead = dylib.Callback(func(p *byte, n int, id uintptr) int { return opjCallOf(id).read(unsafe.Slice(p, n)) })
	opj.onWrite = dylib.Callback(func(p *byte, n int, id uintptr) int { return opjCallOf(id).write(unsafe.Slice(p, n)) })
	opj.onSkip = dylib.Callback(func(n int, id uintptr) int { return opjCallOf(id).skip(n) })
	opj.onSeek = dylib.Callback(func(to int, id uintptr) int { return opjCallOf(id).seek(to) })
	return nil
})

// opjCall is one use of a codec of OpenJPEG, with the memory that its stream reads or writes.
// C knows it only by a number, and so holds no pointer into Go's heap.
type opjCall struct {
	id, codec, stream uintptr
	data              []byte
	at                int
	messages          []string
}

var (
	opjCalls  sync.Map
	opjLastID atomic.Uintptr
)

func opjCallOf(id uintptr) *opjCall {
	call, _ := opjCalls.Load(id)
	return call.(*opjCall)
}

// newOpjCall takes over a codec. The caller closes the result, even if it comes with an error.
func newOpjCall(codec uintptr, data []byte, isInput bool) (*opjCall, error) {
	// Larger reads bypass the buffer.
	const bufferSize = 16 << 10
	c := &opjCall{id: opjLastID.Add(1), codec: codec, data: data}
	opjCalls.Store(c.id, c)
	c.stream = opj.createStream(bufferSize, int32Of(isInput))
	if c.codec == 0 || c.stream == 0 {
		return c, errors.New("OpenJPEG is out of memory")
	}
	opj.setErrorHandler(c.codec, opj.onError, c.id)
	// Otherwise it heeds OPJ_NUM_THREADS. This fails only in a build that has no threads.
	opj.setThreads(c.codec, 0)
	opj.setUserData(c.stream, c.id, 0)
	opj.setSkip(c.stream, opj.onSkip)
	opj.setSeek(c.stream, opj.onSeek)
	if isInput {
		opj.setRead(c.stream, opj.onRead)
		opj.setLength(c.stream, uint64(len(data)))
	} else {
		opj.setWrite(c.stream, opj.onWrite)
	}
	return c, nil
}

func int32Of(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func (c *opjCall) close() {
	opj.destroyStream(c.stream)
	opj.destroyCodec(c.codec)
	opjCalls.Delete(c.id)
}

// note keeps the first few messages, which name the cause.
func (c *opjCall) note(message *byte) {
	if len(c.messages) == 2 {
		return
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(message), n)) != 0 {
		n++
	}
	c.messages = append(c.messages, strings.TrimSpace(string(unsafe.Slice(message, n))))
}

func (c *opjCall) failure(action string) error {
	if len(c.messages) == 0 {
		return fmt.Errorf("OpenJPEG cannot %s the image", action)
	}
	return fmt.Errorf("OpenJPEG cannot %s the image: %s", action, strings.Join(c.messages, "; "))
}

// read returns -1 at the end.
func (c *opjCall) read(p []byte) int {
	if c.at >= len(c.data) {
		return -1
	}
	n := copy(p, c.data[c.at:])
	c.at += n
	return n
}

func (c *opjCall) write(p []byte) int {
	if gap := c.at - len(c.data); gap > 0 {
		c.data = append(c.data, make([]byte, gap)...)
	}
	n := copy(c.data[c.at:], p)
	c.data = append(c.data, p[n:]...)
	c.at += len(p)
	return len(p)
}

// skip returns -1 if it fails.
func (c *opjCall) skip(n int) int {
	if c.seek(c.at+n) == 0 {
		return -1
	}
	return n
}

// seek returns 0 if it fails.
func (c *opjCall) seek(to int) int {
	if to < 0 {
		return 0
	}
	c.at = to
	return 1
}
