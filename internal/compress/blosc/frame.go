package blosc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// A contiguous frame of Blosc2 is a header, chunks, one more chunk that lists where those start, and a
// trailer. The header is MessagePack whose fields have fixed places, and ends with named metalayers.

const frameMagic = "\xa8b2frame\x00"

// The offsets of the fields of a frame's header, which are big-endian.
const (
	atHeaderSize  = 0x0b
	atFrameSize   = 0x10
	atFrameFlags  = 0x19
	atFrameKind   = 0x1a
	atDecodedSize = 0x1e
	atChunksSize  = 0x27
	atItemSize    = 0x30
	atChunkSize   = 0x3a
	atLayerCount  = 0x5c
	atLayers      = 0x5e

	// offsetSize is the size of an entry of a frame's index.
	offsetSize = 8
)

// A Frame is a parsed contiguous frame. It refers to the bytes that it was parsed from, and serves one goroutine.
type Frame struct {
	// Size is what the frame decodes to, in bytes.
	Size int
	// ItemSize is the bytes per element.
	ItemSize int
	// Array is nil unless the frame holds an array.
	Array *Array

	chunks, index []byte
	// unread is how many bytes of chunks may yet be opened, so that an index cannot have one decoded again and again.
	unread    int
	chunkSize int // decoded, or 0 if it varies
}

// IsFrame tells a frame from a chunk.
func IsFrame(src []byte) bool { return len(src) > 0 && bytes.HasPrefix(src[1:], []byte(frameMagic)) }

// ParseFrame reads the header of a frame.
func ParseFrame(src []byte) (*Frame, error) {
	if !IsFrame(src) || len(src) < atLayers {
		return nil, corrupt("it does not begin with the header of a frame")
	}
	be := binary.BigEndian
	start, stored := uint64(be.Uint32(src[atHeaderSize:])), be.Uint64(src[atChunksSize:])
	size, itemSize := be.Uint64(src[atDecodedSize:]), be.Uint32(src[atItemSize:])
	switch stated := be.Uint64(src[atFrameSize:]); {
	case stated != uint64(len(src)):
		return nil, corrupt("the frame states %d stored bytes, but there are %d", stated, len(src))
	case start < atLayers || start > stated || stored > stated-start || size > mem.MaxBytes || int32(itemSize) <= 0:
		return nil, corrupt("the sizes in the frame's header are out of range")
	case src[atFrameKind]&15 != 0 || src[atFrameFlags]>>4&3 != 1:
		return nil, fmt.Errorf("%w frame: it is not contiguous, or its offsets do not have 64 bits", ErrUnsupported)
	}
	f := &Frame{Size: int(size), ItemSize: int(itemSize), chunks: src[start : start+stored], index: src[start+stored:]}
	f.chunkSize = max(int(int32(be.Uint32(src[atChunkSize:]))), 0)
	layer, err := arrayLayer(src[:start])
	if err == nil && layer != nil {
		err = f.readArray(layer)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// arrayLayer returns the bytes from the content of the metalayer that describes an array, or nil if there is none.
func arrayLayer(header []byte) ([]byte, error) {
	const tagged = 5 // a tag of MessagePack and 32 bits
	errLayers := corrupt("the frame's metalayers lie outside its header")
	rest := header[atLayers:]
	for range binary.BigEndian.Uint16(header[atLayerCount:]) {
		if len(rest) == 0 || len(rest) < 1+int(rest[0]&31)+tagged {
			return nil, errLayers
		}
		name := rest[1:][:rest[0]&31]
		at := uint64(binary.BigEndian.Uint32(rest[1+len(name)+1:])) + tagged
		rest = rest[1+len(name)+tagged:]
		if string(name) != "b2nd" && string(name) != "caterva" {
			continue
		}
		if at >= uint64(len(header)) {
			return nil, errLayers
		}
		return header[at:], nil
	}
	return nil, nil
}

// Decode decompresses the frame into dst[:f.Size], or returns io.ErrShortBuffer. An array is in C order.
func (f *Frame) Decode(dst []byte) error {
	if f.Size > len(dst) {
		return io.ErrShortBuffer
	}
	if f.Size == 0 {
		return nil
	}
	f.unread = len(f.chunks)
	index, err := f.readIndex()
	if err != nil {
		return err
	}
	defer index.Release()
	if f.Array != nil {
		return f.decodeArray(dst[:f.Size], index.B)
	}
	return f.decodeSeries(dst[:f.Size], index.B)
}

func (f *Frame) readIndex() (*mem.Scratch, error) {
	chunk, err := chunkAt(f.index, 0)
	if err != nil {
		return nil, err
	}
	h, err := parseHeader2(chunk, len(chunk))
	if err != nil {
		return nil, err
	}
	if h.size%offsetSize != 0 || h.size/offsetSize > f.Size {
		return nil, corrupt("an index of %d bytes does not suit a frame of %d", h.size, f.Size)
	}
	index := mem.Borrow(h.size)
	if _, err := Decode2(index.B, chunk); err != nil {
		index.Release()
		return nil, err
	}
	return index, nil
}

// chunkAt returns the chunk that starts at an offset of src.
func chunkAt(src []byte, at uint64) ([]byte, error) {
	if at+headerSize <= uint64(len(src)) {
		if size := word(src[at+12:]); size >= headerSize && size <= len(src[at:]) {
			return src[at:][:size], nil
		}
	}
	return nil, corrupt("a chunk lies outside its frame")
}

// open returns a decoder of the chunk that an entry of the index stands for. A special one is given size bytes.
func (f *Frame) open(entry []byte, size int) (*decoder, error) {
	var h header
	var chunk []byte
	var err error
	if last := entry[offsetSize-1]; last&0x80 != 0 {
		h = header{typeSize: f.ItemSize, size: size, extension: extension{special: special(last & 7)}}
		if h.special == notSpecial || size == 0 {
			return nil, corrupt("an entry of the frame's index is of an unknown kind or size")
		}
		err = h.checkSpecial(0)
	} else if chunk, err = chunkAt(f.chunks, binary.LittleEndian.Uint64(entry)); err == nil {
		h, err = parseHeader2(chunk, len(chunk))
	}
	if err != nil {
		return nil, err
	}
	f.unread -= len(chunk)
	if f.unread < 0 {
		return nil, corrupt("the frame's chunks overlap")
	}
	d := newDecoder(nil, chunk, len(chunk))
	d.header = h
	return d, nil
}

// decodeSeries fills dst with one chunk after the other.
func (f *Frame) decodeSeries(dst, index []byte) error {
	for entry := range slices.Chunk(index, offsetSize) {
		d, err := f.open(entry, min(f.chunkSize, len(dst)))
		if err != nil {
			return err
		}
		size := d.size
		if size > len(dst) {
			err = corrupt("the frame's chunks hold more than its %d bytes", f.Size)
		} else {
			err = d.decodeAt(dst[:size], 0)
		}
		d.close()
		if err != nil {
			return err
		}
		dst = dst[size:]
	}
	if len(dst) > 0 {
		return corrupt("the frame's chunks hold less than its %d bytes", f.Size)
	}
	return nil
}
