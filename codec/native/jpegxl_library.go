package native

import (
	"sync"

	"github.com/gozarr/zarr/internal/sys/dylib"
)

// The constants of libjxl's headers. They and the structs are the same from version 0.7 to 0.12.
const (
	jxlFloat   = 0
	jxlUint8   = 2
	jxlUint16  = 3
	jxlFloat16 = 5

	jxlLittleEndian      = 1
	jxlDepthOfCodestream = 1
	jxlOptionalChannel   = 16

	jxlSuccess = 0

	jxlNeedsInput       = 2
	jxlNeedsImageBuffer = 5
	jxlHasBasicInfo     = 0x40
	jxlHasColorEncoding = 0x100
	jxlHasFullImage     = 0x1000

	jxlNeedsOutput         = 2
	jxlOptionEffort        = 0
	jxlOptionDecodingSpeed = 1
	jxlOptionKeepInvisible = 12

	jxlRGB            = 0
	jxlGray           = 1
	jxlWhiteD65       = 1
	jxlPrimariesSRGB  = 1
	jxlTransferLinear = 8
	jxlTransferSRGB   = 13
	jxlRelativeIntent = 1
)

// These give libjxl's numbers for imagecodecs' names.
var (
	jxlPrimaries = map[string]int{"srgb": jxlPrimariesSRGB, "bt2100": 9, "p3": 11}
	jxlTransfers = map[string]int{"bt709": 1, "linear": jxlTransferLinear, "srgb": jxlTransferSRGB, "pq": 16, "dci": 17, "hlg": 18}
)

// jxlBasicInfo is JxlBasicInfo.
type jxlBasicInfo struct {
	_                            int32
	width, height                uint32
	bits, exponentBits           uint32
	_                            [4]uint32
	usesOriginalProfile          int32
	hasPreview, animated         int32
	_                            int32
	colorChannels, extraChannels uint32
	alphaBits, alphaExponentBits uint32
	_                            int32
	previewWidth, previewHeight  uint32
	ticks, seconds               uint32
	_                            uint32
	hasTimecodes                 int32
	_                            [108]byte
}

// jxlPixelFormat is JxlPixelFormat.
type jxlPixelFormat struct {
	channels             uint32
	dataType, endianness int32
	_                    uintptr
}

// jxlBitDepth is JxlBitDepth, which came with version 0.8.
type jxlBitDepth struct {
	source int32
	_      [2]uint32
}

// jxlChannelInfo is JxlExtraChannelInfo.
type jxlChannelInfo struct {
	_                  int32
	bits, exponentBits uint32
	_                  [8]uint32
}

// jxlFrameHeader is JxlFrameHeader.
type jxlFrameHeader struct {
	duration uint32
	_        [13]uint32
}

// jxlColorEncoding is JxlColorEncoding.
type jxlColorEncoding struct {
	space, whitePoint int32
	_                 [2]float64
	primaries         int32
	_                 [6]float64
	transfer          int32
	_                 float64
	intent            int32
}

// jxl holds the functions of libjxl, once loadLibjxl has succeeded. Most return jxlSuccess unless they fail.
var jxl struct {
	version                        func() uint32
	createDecoder, createEncoder   func(memoryManager uintptr) uintptr
	destroyDecoder, destroyEncoder func(uintptr)

	subscribe, keepOrientation func(decoder uintptr, value int32) int32
	setInput                   func(decoder uintptr, data *byte, size int) int32
	releaseInput               func(decoder uintptr) (unread int)
	processInput               func(decoder uintptr) int32
	basicInfo                  func(decoder uintptr, info *jxlBasicInfo) int32
	channelInfo                func(decoder uintptr, index int, info *jxlChannelInfo) int32
	setImageBuffer             func(decoder uintptr, format *jxlPixelFormat, data *byte, size int) int32
	setChannelBuffer           func(decoder uintptr, format *jxlPixelFormat, data *byte, size int, index uint32) int32

	initBasicInfo    func(*jxlBasicInfo)
	initChannelInfo  func(kind int32, info *jxlChannelInfo)
	initFrameHeader  func(*jxlFrameHeader)
	useContainer     func(encoder uintptr, use int32) int32
	setBasicInfo     func(encoder uintptr, info *jxlBasicInfo) int32
	setChannelInfo   func(encoder uintptr, index int, info *jxlChannelInfo) int32
	setColorEncoding func(encoder uintptr, colors *jxlColorEncoding) int32
	createSettings   func(encoder, source uintptr) uintptr
	setOption        func(settings uintptr, option int32, value int64) int32
	setLossless      func(settings uintptr, lossless int32) int32
	setDistance      func(settings uintptr, distance float32) int32
	setFrameHeader   func(settings uintptr, header *jxlFrameHeader) int32
	addFrame         func(settings uintptr, format *jxlPixelFormat, data *byte, size int) int32
	addChannel       func(settings uintptr, format *jxlPixelFormat, data *byte, size int, index uint32) int32
	closeInput       func(encoder uintptr)
	processOutput    func(encoder uintptr, next *uintptr, room *int) int32
	encoderError     func(encoder uintptr) int32

	// These are nil in version 0.7, which scales integers to the whole range of their type.
	setOutputDepth, setInputDepth func(owner uintptr, depth *jxlBitDepth) int32
}

// jxlIsAtLeast reports whether the library's version is 0.minor or later.
func jxlIsAtLeast(minor uint32) bool { return jxl.version() >= 1000*minor }

var loadLibjxl = sync.OnceValue(func() error {
	library := dylib.Library{Install: "install libjxl 0.7 to 0.12: apt install libjxl-dev, dnf install libjxl, or brew install jpeg-xl"}
	for _, version := range []string{"0.12", "0.11", "0.10", "0.9", "0.8", "0.7"} {
		library.Linux = append(library.Linux, "libjxl.so."+version)
		library.Darwin = append(library.Darwin, "libjxl."+version+".dylib")
	}
	err := library.Bind(map[string]any{
		"JxlDecoderVersion":                &jxl.version,
		"JxlDecoderCreate":                 &jxl.createDecoder,
		"JxlDecoderDestroy":                &jxl.destroyDecoder,
		"JxlDecoderSubscribeEvents":        &jxl.subscribe,
		"JxlDecoderSetKeepOrientation":     &jxl.keepOrientation,
		"JxlDecoderSetInput":               &jxl.setInput,
		"JxlDecoderReleaseInput":           &jxl.releaseInput,
		"JxlDecoderProcessInput":           &jxl.processInput,
		"JxlDecoderGetBasicInfo":           &jxl.basicInfo,
		"JxlDecoderGetExtraChannelInfo":    &jxl.channelInfo,
		"JxlDecoderSetImageOutBuffer":      &jxl.setImageBuffer,
		"JxlDecoderSetExtraChannelBuffer":  &jxl.setChannelBuffer,
		"JxlEncoderCreate":                 &jxl.createEncoder,
		"JxlEncoderDestroy":                &jxl.destroyEncoder,
		"JxlEncoderInitBasicInfo":          &jxl.initBasicInfo,
		"JxlEncoderInitExtraChannelInfo":   &jxl.initChannelInfo,
		"JxlEncoderInitFrameHeader":        &jxl.initFrameHeader,
		"JxlEncoderUseContainer":           &jxl.useContainer,
		"JxlEncoderSetBasicInfo":           &jxl.setBasicInfo,
		"JxlEncoderSetExtraChannelInfo":    &jxl.setChannelInfo,
		"JxlEncoderSetColorEncoding":       &jxl.setColorEncoding,
		"JxlEncoderFrameSettingsCreate":    &jxl.createSettings,
		"JxlEncoderFrameSettingsSetOption": &jxl.setOption,
		"JxlEncoderSetFrameLossless":       &jxl.setLossless,
		"JxlEncoderSetFrameDistance":       &jxl.setDistance,
		"JxlEncoderSetFrameHeader":         &jxl.setFrameHeader,
		"JxlEncoderAddImageFrame":          &jxl.addFrame,
		"JxlEncoderSetExtraChannelBuffer":  &jxl.addChannel,
		"JxlEncoderCloseInput":             &jxl.closeInput,
		"JxlEncoderProcessOutput":          &jxl.processOutput,
		"JxlEncoderGetError":               &jxl.encoderError,
	})
	if err != nil || !jxlIsAtLeast(8) {
		return err
	}
	return library.Bind(map[string]any{
		"JxlDecoderSetImageOutBitDepth": &jxl.setOutputDepth,
		"JxlEncoderSetFrameBitDepth":    &jxl.setInputDepth,
	})
})
