// Package xz compresses whole buffers in the three formats of liblzma: .xz,
// .lzma and a raw chain of filters.
//
// LZMA itself comes from github.com/ulikunitz/xz. The containers are here
// because that library lacks the delta filter, and allocates whatever
// dictionary a header asks for. None need be larger than the output.
//
// Of the project it imports only package whole and the memory pools.
package xz

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ulikunitz/xz/lzma"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// ErrCorrupt is wrapped by the errors that blame the compressed bytes.
var ErrCorrupt = errors.New("lzma: corrupt input")

func corrupt(why string) error { return fmt.Errorf("%w: %s", ErrCorrupt, why) }

// The numbers by which liblzma knows the filters.
const (
	FilterDelta = 3
	FilterLZMA2 = 0x21
	FilterLZMA1 = 0x4000000000000001
)

// Chain is up to three delta filters and then LZMA.
type Chain struct {
	// Deltas are distances from 1 to 256.
	Deltas []int
	// LZMA1 is true for the first version, and false for LZMA2.
	LZMA1      bool
	DictSize   int
	LC, LP, PB int
}

// Preset returns the chain of a level from 0 to 9.
func Preset(level int) Chain {
	dictBits := [...]int{18, 20, 21, 22, 22, 23, 23, 24, 25, 26}
	return Chain{DictSize: 1 << dictBits[level], LC: 3, PB: 2}
}

// Bound returns the most bytes that n bytes are taken to compress to.
func Bound(n int) int { return n + n/3 + 256 }

func (c Chain) properties() *lzma.Properties { return &lzma.Properties{LC: c.LC, LP: c.LP, PB: c.PB} }

// dictFor returns a dictionary size that serves n bytes and is no larger than stated.
func dictFor(n int, stated uint64) int {
	return int(max(min(uint64(n), stated, 1<<31-1), lzma.MinDictCap))
}

// EncodeRaw appends the compressed src to dst with no container.
func EncodeRaw(dst, src []byte, c Chain) ([]byte, error) {
	if len(c.Deltas) > 0 {
		scratch := mem.Borrow(len(src))
		defer scratch.Release()
		copy(scratch.B, src)
		src = scratch.B
		for _, distance := range c.Deltas {
			for i := len(src) - 1; i >= distance; i-- {
				src[i] -= src[i-distance]
			}
		}
	}
	if c.LZMA1 {
		out, err := EncodeAlone(dst, src, c)
		if err != nil {
			return nil, err
		}
		return slices.Delete(out, len(dst), len(dst)+lzma.HeaderLen), nil
	}
	config := lzma.Writer2Config{Properties: c.properties(), DictCap: dictFor(len(src), uint64(c.DictSize))}
	return whole.Append(dst, src, config.NewWriter2)
}

// EncodeAlone appends src to dst in the .lzma format, which has no delta filter.
func EncodeAlone(dst, src []byte, c Chain) ([]byte, error) {
	dict := dictFor(len(src), uint64(c.DictSize))
	out, err := whole.Append(dst, src, lzma.WriterConfig{Properties: c.properties(), DictCap: dict, EOSMarker: true}.NewWriter)
	if err != nil {
		return nil, err
	}
	// When liblzma guesses the format, it accepts round dictionary sizes only.
	binary.LittleEndian.PutUint32(out[len(dst)+1:], uint32(dictSize(dictCode(dict))))
	return out, nil
}

// DecodeRaw decompresses a stream with no container into dst and returns its
// size, or [io.ErrShortBuffer] if it does not fit.
func DecodeRaw(dst, src []byte, c Chain) (n int, err error) {
	if c.LZMA1 {
		header := bytes.Repeat([]byte{0xff}, lzma.HeaderLen)
		header[0] = c.properties().Code()
		n, err = decodeLZMA1(dst, header, src)
	} else {
		var used int
		if n, used, err = decodeLZMA2(dst, src); err == nil && used < len(src) {
			err = corrupt("bytes follow the end")
		}
	}
	if err != nil {
		return 0, err
	}
	undoDeltas(dst[:n], c.Deltas)
	return n, nil
}

func undoDeltas(b []byte, distances []int) {
	for _, distance := range slices.Backward(distances) {
		for i := distance; i < len(b); i++ {
			b[i] += b[i-distance]
		}
	}
}

// Decode is DecodeRaw for the .xz and .lzma formats, which it tells apart.
func Decode(dst, src []byte) (int, error) {
	if bytes.HasPrefix(src, []byte(streamMagic)) {
		return decodeStreams(dst, src)
	}
	if len(src) < lzma.HeaderLen {
		return 0, corrupt("the header is cut short")
	}
	return decodeLZMA1(dst, bytes.Clone(src[:lzma.HeaderLen]), src[lzma.HeaderLen:])
}

// decodeLZMA1 overwrites the dictionary size in header.
func decodeLZMA1(dst, header, body []byte) (int, error) {
	// One byte more than fits must be decodable, to learn that it does not fit.
	dict := dictFor(len(dst)+1, uint64(binary.LittleEndian.Uint32(header[1:])))
	binary.LittleEndian.PutUint32(header[1:], uint32(dict))
	in := bytes.NewReader(slices.Concat(header, body))
	r, err := lzma.ReaderConfig{DictCap: dict}.NewReader(in)
	if err != nil {
		return 0, corrupt(err.Error())
	}
	n, err := whole.Read(dst, r)
	switch {
	case errors.Is(err, io.ErrShortBuffer):
		return 0, err
	case err != nil:
		return 0, corrupt(err.Error())
	case in.Len() > 0:
		return 0, corrupt("bytes follow the end")
	}
	return n, nil
}

// decodeLZMA2 decodes the stream at the start of src, and also returns its length.
func decodeLZMA2(dst, src []byte) (n, used int, err error) {
	size, used, ok := measureLZMA2(src)
	if !ok {
		return 0, 0, corrupt("the stream is cut short")
	}
	if size > uint64(len(dst)) {
		return 0, 0, io.ErrShortBuffer
	}
	r, err := lzma.Reader2Config{DictCap: dictFor(len(dst), size)}.NewReader2(bytes.NewReader(src[:used]))
	if err == nil {
		n, err = whole.Read(dst[:size], r)
	}
	if err != nil {
		return 0, 0, corrupt(err.Error())
	}
	if uint64(n) != size {
		return 0, 0, corrupt("a chunk is not of its stated size")
	}
	return n, used, nil
}

// measureLZMA2 walks the chunk headers up to the end marker.
func measureLZMA2(src []byte) (decoded uint64, used int, ok bool) {
	for used < len(src) {
		control := src[used]
		if control == 0 {
			return decoded, used + 1, true
		}
		if len(src)-used < 5 {
			break
		}
		size := int(binary.BigEndian.Uint16(src[used+1:])) + 1
		if control < 0x80 {
			used += 3 + size
		} else {
			size += int(control&0x1f) << 16
			used += 5 + int(binary.BigEndian.Uint16(src[used+3:])) + 1
			if control >= 0xc0 {
				used++ // new properties
			}
		}
		decoded += uint64(size)
	}
	return 0, 0, false
}

func dictSize(code byte) uint64 { return uint64(2|code&1) << (code/2 + 11) }

// dictCode returns the code of the least dictionary that holds n bytes.
func dictCode(n int) byte {
	var code byte
	for dictSize(code) < uint64(n) {
		code++
	}
	return code
}
