package blosc

import (
	"io"
	"slices"

	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/sys/sched"
)

// DecodedSize2 is DecodedSize for a chunk of either version.
func DecodedSize2(src []byte) (n int, ok bool) { return decodedSize(parseHeader2, src) }

// Decode2 is Decode for a chunk of either version.
func Decode2(dst, src []byte) (int, error) { return decode(parseHeader2, dst, src) }

// DecodeRange2 is DecodeRange for a chunk of either version.
func DecodeRange2(dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error {
	return decodeRange(parseHeader2, dst, off, src, srcSize, decodedSize)
}

// DecodeParallel2 is DecodeParallel for a chunk of either version.
func DecodeParallel2(loop sched.Loop, dst []byte, src io.ReaderAt, srcSize int) error {
	return decodeParallel(parseHeader2, loop, dst, src, srcSize)
}

// DecodeMemory2 estimates what decoding size bytes needs: five of the largest blocks that c-blosc2 chooses, and tables.
func DecodeMemory2(size int) int { return 5*min(size, 4<<20) + 1<<20 }

// context is what the blocks of a Blosc2 chunk need beside their own bytes.
type context struct {
	prepared bool
	// words is the dictionary, and first the first block under the delta filter.
	words, first []byte

	wordsRoom, firstRoom, afterWords scratch
	filtered                         [2]scratch
}

// prepare loads the context that the decoded bytes up to end need.
func (d *decoder) prepare(end int) error {
	if d.dictionary && !d.prepared {
		if err := d.loadDictionary(); err != nil {
			return err
		}
	}
	d.prepared = true
	isDelta := func(f filter) bool { return f.id == filterDelta }
	if d.first != nil || end <= d.blockSize || !slices.ContainsFunc(d.pipeline[:], isDelta) {
		return nil
	}
	first := d.firstRoom.take(d.blockSize)
	err := d.decodeBlocks(first, 0)
	d.first = first
	return err
}

func (d *decoder) loadDictionary() error {
	prefix, err := d.src.get(d.tableEnd(), wordSize, 0)
	if err != nil {
		return err
	}
	size := word(prefix)
	if size <= 0 || size > min(maxDictionary, d.size) {
		return corrupt("a dictionary of %d bytes", size)
	}
	words, err := d.src.get(d.tableEnd()+wordSize, size, 0)
	if err != nil {
		return err
	}
	d.words = d.wordsRoom.take(size)
	copy(d.words, words)
	return nil
}

// decodeWithDictionary fills dst from a stream.
func (d *decoder) decodeWithDictionary(dst, packed []byte) error {
	decodeStream := lz4.DecodeWithDictionary
	if d.format() == formatZstd {
		decodeStream = zstd.DecodeWithDictionary
	}
	out, err := decodeStream(d.afterWords.take(len(d.words)+len(dst)), packed, d.words, len(dst))
	if err != nil {
		return corrupt("a stream of %d bytes with a dictionary: %s", len(dst), err.Error())
	}
	copy(dst, out)
	return nil
}

// nextRun is nextStream for a run of one byte, which its size of 0 or less states. It fills dst.
func (d *decoder) nextRun(b *block, dst []byte, size int) ([]byte, error) {
	b.at += wordSize
	if size == 0 {
		clear(dst)
		return dst, nil
	}
	token, err := d.src.get(b.at, 1, readAhead)
	if err != nil {
		return nil, err
	}
	if size < -255 || token[0]&1 == 0 {
		return nil, corrupt("the stream at offset %d is of an unknown kind", b.at-wordSize)
	}
	b.at++
	repeat(dst, []byte{byte(-size)}, 0)
	return dst, nil
}

// decodeFiltered is decodeBlock for a pipeline, which is undone on the whole block.
func (d *decoder) decodeFiltered(dst []byte, b block, from int, isFirst bool) error {
	in := d.filtered[0].take(b.size)
	if err := d.decodePlain(in, b, 0); err != nil {
		return err
	}
	first := d.first
	if isFirst {
		first = nil
	}
	for i, f := range d.pipeline {
		isLast := i == maxFilters-1 || d.pipeline[i+1].id == filterNone
		if isLast && len(dst) == b.size {
			f.undo(dst, in, first)
			break
		}
		out := d.filtered[(i+1)%2].take(b.size)
		f.undo(out, in, first)
		in = out
		if isLast {
			copy(dst, in[from:])
			break
		}
	}
	return nil
}

// decodeSpecial fills dst with the bytes of a special chunk from off on.
func (d *decoder) decodeSpecial(dst []byte, off int) error {
	switch {
	case d.special == allValue:
		value, err := d.src.get(extendedSize, d.src.size-extendedSize, 0)
		if err != nil {
			return err
		}
		repeat(dst, value, off)
	case d.special == allNaN && d.typeSize == 4:
		repeat(dst, []byte{0, 0, 0xc0, 0x7f}, off)
	case d.special == allNaN:
		repeat(dst, []byte{0, 0, 0, 0, 0, 0, 0xf8, 0x7f}, off)
	default:
		clear(dst)
	}
	return nil
}

// repeat fills dst with the bytes from off on of endless copies of value.
func repeat(dst, value []byte, off int) {
	n := copy(dst, value[off%len(value):])
	copy(dst[n:], value)
	lz4.Repeat(dst, len(value))
}
