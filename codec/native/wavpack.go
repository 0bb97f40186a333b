package native

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/sys/dylib"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

func init() {
	adapter.Register("wavpack", newWavPack, adapter.Needs(loadWavPack), lossyUnlessZero("bitrate"))
	codec.Register("wavpack", adapter.Factory(newRecordingWavPack), adapter.Needs(loadWavPack), lossyUnlessZero("bps"), adapter.OnlyV2)
}

// wavpackConfig is WavpackConfig.
type wavpackConfig struct {
	bitrate, shapingWeight                        float32
	bitsPerSample, bytesPerSample                 int32
	qualifiers, flags, _, channels, floatExponent int32
	blockSamples, _, sampleRate, _                int32
	_                                             [17]byte
	_                                             int32
	_                                             uintptr
}

// The flags and qualifiers of a wavpackConfig.
const (
	wavpackHybrid        = 0x8
	wavpackFast          = 0x200
	wavpackHigh          = 0x800
	wavpackVeryHigh      = 0x1000
	wavpackShapeOverride = 0x8000
	wavpackPairChannels  = 0x20000000

	wavpackSignedBytes   = 0x2
	wavpackUnsignedWords = 0x4
)

const (
	wavpackMaxChannels = 4096
	// wavpackMaxFrame keeps any block under the format's limit of 1 MiB.
	wavpackMaxFrame = 1 << 15
	wavpackMinFrame = 16
	// wavpackMaxBitrate is where the library clamps the bits for a sample.
	wavpackMaxBitrate = 64
)

// libWavPack has the functions of wavpack.h. Those that write return 0 if they fail.
var libWavPack struct {
	message func(context uintptr) string
	close   func(context uintptr) uintptr

	verifyBlock func(block []byte, verifyChecksum int32) int32
	openFrame   func(frame []byte, size int32, correction []byte, correctionSize int32, version int16, message []byte, flags, normalization int32) uintptr
	channels    func(context uintptr) int32
	qualifiers  func(context uintptr) int32
	unpack      func(context uintptr, samples []int32, count uint32) uint32
	errorCount  func(context uintptr) int32

	openOutput func(writeBlock, output, correction uintptr) uintptr
	configure  func(context uintptr, config *wavpackConfig, count int64, channelIDs []byte) int32
	start      func(context uintptr) int32
	pack       func(context uintptr, samples []int32, count uint32) int32
	flush      func(context uintptr) int32

	// writeBlock is the address of writeWavPackBlock.
	writeBlock uintptr
}

var loadWavPack = sync.OnceValue(func() error {
	lib := &libWavPack
	err := dylib.Library{
		Linux: []string{"libwavpack.so.1"}, Darwin: []string{"libwavpack.1.dylib"},
		Install: "install WavPack 5: apt install libwavpack1, dnf install wavpack, or brew install wavpack",
	}.Bind(map[string]any{
		"WavpackGetErrorMessage": &lib.message, "WavpackCloseFile": &lib.close,
		"WavpackVerifySingleBlock": &lib.verifyBlock, "WavpackOpenRawDecoder": &lib.openFrame,
		"WavpackGetNumChannels": &lib.channels, "WavpackGetQualifyMode": &lib.qualifiers,
		"WavpackUnpackSamples": &lib.unpack, "WavpackGetNumErrors": &lib.errorCount,
		"WavpackOpenFileOutput": &lib.openOutput, "WavpackSetConfiguration64": &lib.configure,
		"WavpackPackInit": &lib.start, "WavpackPackSamples": &lib.pack, "WavpackFlushSamples": &lib.flush,
	})
	if err == nil {
		lib.writeBlock = dylib.Callback(writeWavPackBlock)
	}
	return err
})

// C may not keep a Go pointer, so each encoder's output, a *[]byte, is known by a number.
var (
	wavpackOutputs    sync.Map
	lastWavPackOutput atomic.Uintptr
)

func writeWavPackBlock(number uintptr, block *byte, size int32) int32 {
	output, ok := wavpackOutputs.Load(number)
	if !ok {
		return 0
	}
	stream := output.(*[]byte)
	*stream = append(*stream, unsafe.Slice(block, size)...)
	return 1
}

// wavPack codes a chunk as samples in time, each with a value for every channel.
type wavPack struct {
	numbers
	config wavpackConfig
	// statesSign is true if a stream tells whether its integers are signed.
	statesSign bool
}

func newWavPack(o *adapter.Options) any {
	o.Value("numthreads")
	n := numbersOf(o, o.In.Shape, nd.Int8, nd.Uint8, nd.Int16, nd.Uint16, nd.Int32, nd.Float32)
	channels := 1
	if o.Flag("channels", false) && len(n.shape) > 1 {
		channels = n.shape[len(n.shape)-1]
	}
	if channels > wavpackMaxChannels {
		o.FailEncode(o.WrongChunk("at most 4096 channels"))
	}
	c := &wavPack{numbers: n, statesSign: true, config: wavpackConfig{sampleRate: 44100}}
	switch n.dtype {
	case nd.Int8:
		c.config.qualifiers = wavpackSignedBytes
	case nd.Uint16:
		c.config.qualifiers = wavpackUnsignedWords
	}
	c.setBitrate(o, "bitrate", 0)
	return c.bind(o, channels, o.Level("level", 2, 1, 4))
}

// newRecordingWavPack is the codec of the Python package wavpack-numcodecs.
func newRecordingWavPack(o *adapter.Options) any {
	const minBitrate = 2.25
	for _, key := range []string{"num_encoding_threads", "num_decoding_threads", "num_encode_threads", "num_decode_threads"} {
		o.Value(key)
	}
	if o.In.Format != 2 {
		o.FailEncode(fmt.Errorf("%w for writing in Zarr v3, where wavpack-numcodecs reads no standard metadata", codec.ErrUnsupported))
	}
	n := numbersOf(o, o.In.Shape, nd.Int8, nd.Int16, nd.Int32, nd.Float32)
	channels := 1
	if len(n.shape) == 2 && n.shape[1] <= wavpackMaxChannels {
		channels = n.shape[1]
	}
	c := &wavPack{numbers: n, config: wavpackConfig{sampleRate: 32000}}
	c.setBitrate(o, "bps", minBitrate)
	weight := floatSetting(o, "shaping_weight", -1, 1)
	if !o.Flag("dynamic_noise_shaping", true) && c.config.bitrate > 0 {
		c.config.flags |= wavpackShapeOverride
		c.config.shapingWeight = float32(weight)
	}
	return c.bind(o, channels, o.Enum("level", 1, map[string]int{"1": 1, "2": 2, "3": 3, "4": 4}))
}

// setBitrate turns on the lossy mode, if the setting is more than 0.
func (c *wavPack) setBitrate(o *adapter.Options, key string, least float64) {
	bitrate := floatSetting(o, key, 0, math.MaxFloat64)
	if bitrate == 0 {
		return
	}
	c.refuseRounding(o, key)
	if c.dtype.Kind() == nd.KindUint {
		o.FailEncode(fmt.Errorf("%w: it takes unsigned numbers for signed ones, and would round 0 to the largest", o.Unsupported(key)))
	}
	c.config.flags |= wavpackHybrid
	c.config.bitrate = float32(min(max(bitrate, least), wavpackMaxBitrate))
}

func (c *wavPack) bind(o *adapter.Options, channels, level int) any {
	if o.Err != nil {
		return nil
	}
	length := c.count() / channels
	frames := (length + wavpackMaxFrame - 1) / wavpackMaxFrame
	frame := max((length+frames-1)/frames, wavpackMinFrame)
	c.config.channels = int32(channels)
	c.config.blockSamples = int32(frame)
	c.config.bytesPerSample = int32(c.dtype.Size())
	c.config.bitsPerSample = int32(c.dtype.Bits())
	c.config.flags |= wavpackPairChannels | [...]int32{1: wavpackFast, 3: wavpackHigh, 4: wavpackHigh | wavpackVeryHigh}[level]
	if c.isFloat() {
		c.config.floatExponent = 127
	}
	// A block is at most twice its samples, beside its header. The encoder holds one and a half frames of int32.
	const header, state = 1 << 10, 4 << 10
	fixed := channels*state + 4*wavpackBatch(channels)*channels + 2<<20
	return numberCoder{
		numbers: c.numbers, bound: 2*c.size + frames*channels*header, encode: c.encode, decode: c.decode,
		encodeMemory: 6*frame*channels + 2*c.size + fixed, decodeMemory: c.size + fixed,
	}.bind(o)
}

// wavpackBatch returns how many samples pass to or from the library at once, so that they stay in the cache.
func wavpackBatch(channels int) int { return max(1<<16/channels, 64) }

// encode stores a chunk exactly if the lossy mode would lose NaN, an infinity or the marker.
func (c *wavPack) encode(dst, src []byte) ([]byte, error) {
	stream, err := c.encodeWith(dst, src, c.config)
	needsCheck := c.config.bitrate > 0 && (c.isFloat() || c.marker != nil)
	if err != nil || !needsCheck || c.keeps(src, stream, math.MaxFloat64, c.decode) {
		return stream, err
	}
	exact := c.config
	exact.flags &^= wavpackHybrid | wavpackShapeOverride
	exact.bitrate = 0
	return c.encodeWith(stream[:0], src, exact)
}

func (c *wavPack) encodeWith(dst, src []byte, config wavpackConfig) ([]byte, error) {
	lib, number := &libWavPack, lastWavPackOutput.Add(1)
	wavpackOutputs.Store(number, &dst)
	defer wavpackOutputs.Delete(number)
	context := lib.openOutput(lib.writeBlock, number, 0)
	if context == 0 {
		return nil, errWavPackMemory
	}
	defer lib.close(context)

	channels, size := int(config.channels), c.dtype.Size()
	scratch := mem.Borrow(4 * min(wavpackBatch(channels)*channels, c.count()))
	defer scratch.Release()
	batch := viewAs[int32](scratch.B)
	ok := lib.configure(context, &config, int64(c.count()/channels), nil) != 0 && lib.start(context) != 0
	for ok && len(src) > 0 {
		batch = batch[:min(len(batch), len(src)/size)]
		toInt32(batch, src[:len(batch)*size])
		ok = lib.pack(context, batch, uint32(len(batch)/channels)) != 0
		src = src[len(batch)*size:]
	}
	if !ok || lib.flush(context) == 0 {
		return nil, fmt.Errorf("WavPack: %s", lib.message(context))
	}
	return dst, nil
}

// toInt32 takes unsigned numbers for signed ones, as the library does.
func toInt32(dst []int32, src []byte) {
	switch len(src) / len(dst) {
	case 1:
		convertInts(dst, viewAs[int8](src))
	case 2:
		convertInts(dst, viewAs[int16](src))
	default:
		copy(mem.Bytes(dst), src)
	}
}

func fromInt32(dst []byte, src []int32) {
	switch len(dst) / len(src) {
	case 1:
		convertInts(viewAs[int8](dst), src)
	case 2:
		convertInts(viewAs[int16](dst), src)
	default:
		copy(dst, mem.Bytes(src))
	}
}

func convertInts[To, From int8 | int16 | int32](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, sample := range src {
		dst[i] = To(sample)
	}
}
