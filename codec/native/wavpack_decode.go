package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// wavpackHeader begins each block, which holds one or two channels. The blocks of all channels make a frame.
type wavpackHeader struct {
	Magic                            [4]byte
	Size                             uint32 // of all that follows this field
	Version                          uint16
	IndexHigh, TotalHigh             uint8
	Total, Index, Length, Flags, CRC uint32
}

// The flags of a block.
const (
	wavpackBytesLessOne = 0x3
	wavpackMono         = 0x4
	wavpackFloat        = 0x80
	wavpackFirstBlock   = 0x800
	wavpackLastBlock    = 0x1000
)

var (
	errWavPackMemory = errors.New("WavPack: out of memory")
	errWavPackCut    = errors.New("the WavPack stream is truncated")
)

// wavpackFrame holds length samples of all channels.
type wavpackFrame struct {
	data             []byte
	length, channels int
}

// decode follows the blocks itself, since the library skips those that are damaged and gives silence for them.
func (c *wavPack) decode(dst, src []byte) error {
	position, channels := 0, 0
	for len(src) > 0 {
		frame, err := c.nextFrame(src, position)
		if err != nil {
			return err
		}
		src = src[len(frame.data):]
		if frame.length == 0 {
			continue
		}
		size := frame.length * frame.channels * c.dtype.Size()
		if size > len(dst) || !c.suitsChannels(frame.channels) || position > 0 && frame.channels != channels {
			return fmt.Errorf("a WavPack stream with %d or more samples of %d channels is no chunk of shape %v", position+frame.length, frame.channels, c.shape)
		}
		if err := c.decodeFrame(dst[:size], frame); err != nil {
			return err
		}
		dst = dst[size:]
		position += frame.length
		channels = frame.channels
	}
	if len(dst) > 0 {
		return fmt.Errorf("%w: its %d samples of %d channels are no chunk of shape %v", errWavPackCut, position, channels, c.shape)
	}
	return nil
}

// suitsChannels allows the first axis too, which is Python's last for a chunk in order F.
func (c *wavPack) suitsChannels(n int) bool {
	return n == 1 || len(c.shape) > 0 && (n == c.shape[0] || n == c.shape[len(c.shape)-1])
}

// nextFrame returns the frame that src begins with, which must start at a position. A block of metadata is a frame of length 0.
func (c *wavPack) nextFrame(src []byte, position int) (wavpackFrame, error) {
	var frame wavpackFrame
	for {
		h, block, err := nextWavPackBlock(src[len(frame.data):])
		if err != nil {
			return frame, err
		}
		isFirst := len(frame.data) == 0
		frame.data = src[:len(frame.data)+len(block)]
		if isFirst && h.Length == 0 {
			return frame, nil
		}
		if isFirst {
			frame.length = int(h.Length)
		}
		frame.channels += 2
		if h.Flags&wavpackMono != 0 {
			frame.channels--
		}
		if isFirst != (h.Flags&wavpackFirstBlock != 0) || int(h.Length) != frame.length || int(h.Index) != position || h.IndexHigh != 0 ||
			frame.channels > wavpackMaxChannels || len(frame.data) > math.MaxInt32 {
			return frame, errors.New("the blocks of the WavPack stream are out of order, or some are missing")
		}
		// Three bytes are read as int32.
		size, isFloat := int(h.Flags&wavpackBytesLessOne)+1, h.Flags&wavpackFloat != 0
		if isFloat != c.isFloat() || size != c.dtype.Size() && (size != 3 || c.dtype != nd.Int32) {
			return frame, c.otherType()
		}
		if h.Flags&wavpackLastBlock != 0 {
			return frame, nil
		}
	}
}

func (c *wavPack) otherType() error {
	return fmt.Errorf("the samples of the WavPack stream are not %v", c.dtype)
}

// nextWavPackBlock returns the block that src begins with, once its checksum has passed.
func nextWavPackBlock(src []byte) (h wavpackHeader, block []byte, err error) {
	// The library takes a header beyond these limits for other bytes, and searches on.
	const sizeEnd, maxSize, maxLength, oldest, newest = 8, 1<<20 - 1, 3<<16 - 1, 0x402, 0x410
	headerSize, err := binary.Decode(src, binary.LittleEndian, &h)
	if err != nil {
		return h, nil, errWavPackCut
	}
	size := sizeEnd + int(h.Size)
	if string(h.Magic[:]) != "wvpk" || size < headerSize || h.Size > maxSize || h.Size%2 != 0 || h.Length > maxLength || h.Version < oldest || h.Version > newest {
		return h, nil, errors.New("it is no WavPack stream, or the header of a block is invalid")
	}
	if size > len(src) {
		return h, nil, errWavPackCut
	}
	if libWavPack.verifyBlock(src[:size], 1) == 0 {
		return h, nil, errors.New("a block of the WavPack stream fails its checksum")
	}
	return h, src[:size], nil
}

func (c *wavPack) decodeFrame(dst []byte, frame wavpackFrame) error {
	const withQualifiers, messageRoom = 0x400, 256
	var pinner runtime.Pinner // the library reads the frame in later calls
	pinner.Pin(&frame.data[0])
	defer pinner.Unpin()
	lib, message := &libWavPack, make([]byte, messageRoom)
	context := lib.openFrame(frame.data, int32(len(frame.data)), nil, 0, 0, message, withQualifiers, 0)
	if context == 0 {
		text, _, _ := bytes.Cut(message, []byte{0})
		return fmt.Errorf("WavPack: %s", text)
	}
	defer lib.close(context)
	if int(lib.channels(context)) != frame.channels {
		return errors.New("the WavPack stream states other channels than it has")
	}
	if !c.suitsSign(lib.qualifiers(context)) {
		return c.otherType()
	}
	size := c.dtype.Size()
	scratch := mem.Borrow(4 * min(wavpackBatch(frame.channels), frame.length) * frame.channels)
	defer scratch.Release()
	batch := viewAs[int32](scratch.B)
	for len(dst) > 0 {
		batch = batch[:min(len(batch), len(dst)/size)]
		length := uint32(len(batch) / frame.channels)
		if lib.unpack(context, batch, length) != length || lib.errorCount(context) != 0 {
			return errors.New("the samples of the WavPack stream are invalid, or fail their checksum")
		}
		fromInt32(dst[:len(batch)*size], batch)
		dst = dst[len(batch)*size:]
	}
	return nil
}

func (c *wavPack) suitsSign(qualifiers int32) bool {
	mask := map[int]int32{1: wavpackSignedBytes, 2: wavpackUnsignedWords}[c.dtype.Size()]
	return !c.statesSign || qualifiers&mask == c.config.qualifiers
}
