package blocks

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/compress/blosc"
)

// A piece is a run of frames. A frame is its length and its CRC-32C, as
// little-endian uint32s, and then a Blosc chunk of at most frameBytes. The
// checksum starts from the piece's number, so that no piece passes for another.
const (
	frameBytes      = 256 << 10
	frameHeadBytes  = 8
	writeBytes      = 64 << 10
	readBytes       = 1 << 20
	largestTypeSize = 255
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("it is damaged")
)

// frames is the buffers for writing or reading pieces.
type frames struct {
	out *bufio.Writer
	in  *bufio.Reader
	// plain holds what is yet to be encoded, or, from taken on, to be read.
	plain, encoded []byte
	taken          int
	number         uint32
	typeSize       int
}

var framePool = sync.Pool{New: func() any { return new(frames) }}

// begin starts a piece whose elements have the given size, or 0.
func (f *frames) begin(number, elementBytes int) {
	f.plain = f.plain[:0]
	f.taken = 0
	f.number = uint32(number)
	f.typeSize = 1
	if elementBytes > 0 && elementBytes <= largestTypeSize {
		f.typeSize = elementBytes
	}
}

func (f *frames) writeTo(w io.Writer) {
	if f.out == nil {
		f.out = bufio.NewWriterSize(nil, writeBytes)
	}
	f.out.Reset(w)
}

func (f *frames) readFrom(r io.Reader, length uint64) {
	if size := int(min(length, readBytes)); f.in == nil || f.in.Size() < size {
		f.in = bufio.NewReaderSize(nil, min(2*size, readBytes))
	}
	f.in.Reset(r)
}

func (f *frames) write(b []byte) error {
	for full := frameBytes / f.typeSize * f.typeSize; len(b) > 0; {
		n := min(len(b), full-len(f.plain))
		f.plain = append(f.plain, b[:n]...)
		b = b[n:]
		if len(f.plain) < full {
			break
		}
		if err := f.endFrame(); err != nil {
			return err
		}
	}
	return nil
}

func (f *frames) endFrame() error {
	if len(f.plain) == 0 {
		return nil
	}
	encoded, err := blosc.Encode(f.encoded, f.plain, blosc.Options{Compressor: "lz4", Level: 3, Shuffle: blosc.Byte, TypeSize: f.typeSize})
	f.plain = f.plain[:0]
	if err != nil {
		return err
	}
	f.encoded = encoded
	head := binary.LittleEndian.AppendUint32(f.out.AvailableBuffer(), uint32(len(encoded)))
	if _, err := f.out.Write(binary.LittleEndian.AppendUint32(head, crc32.Update(f.number, castagnoli, encoded))); err != nil {
		return err
	}
	_, err = f.out.Write(encoded)
	return err
}

// Read implements io.Reader.
func (f *frames) Read(p []byte) (int, error) {
	if f.taken == len(f.plain) {
		if err := f.nextFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.plain[f.taken:])
	f.taken += n
	return n, nil
}

func (f *frames) nextFrame() error {
	head, err := f.in.Peek(frameHeadBytes)
	if err != nil {
		return err
	}
	size, sum := binary.LittleEndian.Uint32(head), binary.LittleEndian.Uint32(head[4:])
	if uint64(size) > uint64(blosc.Bound(frameBytes)) {
		return errDamaged
	}
	f.encoded = slices.Grow(f.encoded[:0], frameHeadBytes+int(size))[:frameHeadBytes+size]
	if _, err := io.ReadFull(f.in, f.encoded); err != nil {
		return err
	}
	chunk := f.encoded[frameHeadBytes:]
	n, ok := blosc.DecodedSize(chunk)
	if !ok || n > frameBytes || crc32.Update(f.number, castagnoli, chunk) != sum {
		return errDamaged
	}
	f.plain, f.taken = slices.Grow(f.plain[:0], n)[:n], 0
	_, err = blosc.Decode(f.plain, chunk)
	return err
}
