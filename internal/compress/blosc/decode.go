package blosc

import (
	"fmt"
	"io"
	"sync"

	"github.com/gozarr/zarr/internal/numeric/kernel"
)

const (
	// readAhead is added to a small read, since it costs little and often saves the next one.
	readAhead = 1 << 10
	// smallRead is the size up to which one read of everything is cheaper than several of the parts needed.
	smallRead = 64 << 10
	// cachedRead is the size up to which blocks are read together, so that they are decoded while in the cache.
	cachedRead = 256 << 10
)

// DecodedSize returns the size that the header of src states, if that header is plausible.
func DecodedSize(src []byte) (n int, ok bool) { return decodedSize(parseHeader, src) }

func decodedSize(parse parser, src []byte) (n int, ok bool) {
	h, err := parse(src, len(src))
	if err != nil {
		return 0, false
	}
	return h.size, true
}

// Decode decompresses the chunk src into dst and returns its size, or io.ErrShortBuffer if it does not fit.
func Decode(dst, src []byte) (int, error) { return decode(parseHeader, dst, src) }

func decode(parse parser, dst, src []byte) (int, error) {
	h, err := parse(src, len(src))
	switch {
	case err != nil:
		return 0, err
	case h.size > len(dst):
		return 0, io.ErrShortBuffer
	}
	d := newDecoder(nil, src, len(src))
	defer d.close()
	d.header = h
	if err := d.decodeAt(dst[:h.size], 0); err != nil {
		return 0, err
	}
	return h.size, nil
}

// DecodeRange fills dst with the decoded bytes from off on. The chunk must have srcSize bytes and decode to
// decodedSize. Only what the range needs is read, decoded and checked. That takes up to two small reads per byte of
// the element in a block of which little is needed, so a src that is slow to answer should read ahead.
func DecodeRange(dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error {
	return decodeRange(parseHeader, dst, off, src, srcSize, decodedSize)
}

func decodeRange(parse parser, dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error {
	if off < 0 || off > decodedSize || len(dst) > decodedSize-off {
		return fmt.Errorf("blosc: %d bytes at offset %d lie outside the %d decoded", len(dst), off, decodedSize)
	}
	d := newDecoder(src, nil, srcSize)
	defer d.close()
	ahead := readAhead
	if srcSize <= smallRead || srcSize <= cachedRead && len(dst) > decodedSize/2 {
		ahead = srcSize
	}
	b, err := d.src.get(0, min(extendedSize, srcSize), ahead)
	if err != nil {
		return err
	}
	switch d.header, err = parse(b, srcSize); {
	case err != nil:
		return err
	case d.size != decodedSize:
		return corrupt("the header states %d decoded bytes instead of %d", d.size, decodedSize)
	}
	return d.decodeAt(dst, off)
}

// decodeAt fills dst with the decoded bytes from off on.
func (d *decoder) decodeAt(dst []byte, off int) error {
	switch {
	case len(dst) == 0:
		return nil
	case d.special != notSpecial:
		return d.decodeSpecial(dst, off)
	case !d.stored():
		if err := d.prepare(off + len(dst)); err != nil {
			return err
		}
		return d.decodeBlocks(dst, off)
	case len(d.src.window) < d.src.size:
		return readFull(d.src.reader, dst, d.length()+off)
	}
	copy(dst, d.src.window[d.length()+off:])
	return nil
}

type decoder struct {
	header
	context
	src               source
	planes            [maxStreams][]byte
	shuffled, rounded scratch
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(reader io.ReaderAt, window []byte, size int) *decoder {
	d := decoders.Get().(*decoder)
	d.src = source{reader: reader, window: window, size: size, arena: d.src.arena}
	d.prepared = false
	d.first = nil
	return d
}

// close returns d to the pool, without its hold on the caller's memory.
func (d *decoder) close() {
	d.src.reader, d.src.window = nil, nil
	clear(d.planes[:])
	decoders.Put(d)
}

// A block is where the streams of a block that are yet to be read lie.
type block struct {
	at      int // in the chunk
	size    int // decoded
	streams int
}

// decodeBlocks fills dst, which is not empty, with the decoded bytes from off on.
func (d *decoder) decodeBlocks(dst []byte, off int) error {
	first, last := off/d.blockSize, (off+len(dst)-1)/d.blockSize
	table, err := d.src.get(d.length()+first*wordSize, (min(last+2, d.blocks())-first)*wordSize, 0)
	mark := d.src.used
	for i := first; i <= last && err == nil; i++ {
		b := block{at: word(table), size: min(d.blockSize, d.size-i*d.blockSize)}
		if b.streams = d.streams(b.size); b.at < d.tableEnd() || b.at > d.src.size {
			return corrupt("block %d starts at offset %d, outside the blocks", i, b.at)
		}
		table = table[wordSize:]
		from := max(off-i*d.blockSize, 0)
		n := min(len(dst), b.size-from)
		if d.src.reader != nil {
			if err = d.readBlock(b, table, len(dst), n, mark); err != nil {
				break
			}
		}
		if d.pipeline[0].id == filterNone {
			err = d.decodeBlock(dst[:n], b, from)
		} else {
			err = d.decodeFiltered(dst[:n], b, from, i == 0)
		}
		dst = dst[n:]
	}
	return err
}

// readBlock reads all of b at once, unless it is large and the n bytes needed of it are a small part. If b is small,
// it reads on towards the wanted bytes that remain. The rest of the table hints at where b ends.
func (d *decoder) readBlock(b block, table []byte, wanted, n, mark int) error {
	extent := min(d.src.size-b.at, b.size+b.streams*wordSize)
	if len(table) > 0 && word(table) > b.at {
		extent = min(extent, word(table)-b.at)
	}
	if d.src.holds(b.at, extent) {
		return nil
	}
	if d.src.release(mark); extent > smallRead && n <= b.size/2 {
		return nil
	}
	ahead := 0
	if extent <= smallRead && n < wanted {
		ahead = extent * min((wanted-n)/d.blockSize+1, cachedRead/(extent+1))
	}
	_, err := d.src.get(b.at, extent, ahead)
	return err
}

// decodeBlock fills dst with the bytes of b from the offset from on.
func (d *decoder) decodeBlock(dst []byte, b block, from int) error {
	shuffle, unit := d.shuffle(b.size), d.typeSize
	if shuffle == None {
		return d.decodePlain(dst, b, from)
	}
	if shuffle == Bit {
		unit *= 8
	}
	// Shuffles are undone in whole units.
	to := from + len(dst)
	lo, hi := from-from%unit, to+min((unit-to%unit)%unit, b.size-to)
	out := dst
	if hi-lo > len(dst) {
		out = d.rounded.take(hi - lo)
	}
	var err error
	if shuffle == Byte && b.streams > 1 && b.streams <= kernel.MaxPlanes {
		err = d.decodePlanes(out, b, lo/unit, hi/unit)
	} else {
		err = d.decodeShuffled(out, b, shuffle, lo/unit, unit)
	}
	if err == nil && len(out) > len(dst) {
		copy(dst, out[from-lo:])
	}
	return err
}

// decodePlanes decodes the elements from lo up to hi of a block that has a stream for each byte of the element.
// A stored stream is used where it lies.
func (d *decoder) decodePlanes(dst []byte, b block, lo, hi int) (err error) {
	const skew = 5 * 64 // keeps the planes in different sets of the cache
	size := b.size / b.streams
	room := d.shuffled.take(b.streams * (size + skew))
	for i := range b.streams {
		if d.planes[i], err = d.nextStream(&b, room[i*(size+skew):][:size], lo, hi); err != nil {
			return err
		}
	}
	kernel.Interleave(dst, d.planes[:b.streams])
	return nil
}

// decodeShuffled decodes all of a block's streams, and unshuffles into dst from the first-th unit on.
func (d *decoder) decodeShuffled(dst []byte, b block, shuffle Shuffle, first, unit int) error {
	shuffled := d.shuffled.take(b.size)
	if err := d.decodePlain(shuffled, b, 0); err != nil {
		return err
	}
	stride, units := b.size/unit, len(dst)/unit
	if shuffle == Bit {
		kernel.BitInterleave(dst[:units*unit], shuffled[first:], stride, d.typeSize)
	} else {
		kernel.Transpose(dst, unit, shuffled[first:], stride, unit, units, 1)
	}
	copy(dst[units*unit:], shuffled[stride*unit:])
	return nil
}

// decodePlain fills dst with the bytes of b's streams from the offset from on.
func (d *decoder) decodePlain(dst []byte, b block, from int) error {
	size := b.size / b.streams
	for len(dst) > 0 {
		lo := min(from, size)
		n := min(len(dst), size-lo)
		room := dst
		if n < size {
			room = d.shuffled.take(size)
		}
		part, err := d.nextStream(&b, room[:size], lo, lo+n)
		if err != nil {
			return err
		}
		if n > 0 && &part[0] != &dst[0] {
			copy(dst, part)
		}
		dst, from = dst[n:], from-lo
	}
	return nil
}

// nextStream steps over the next stream of b, which decodes to len(room) bytes, and returns those from lo up to hi.
// They lie in room or in the source.
func (d *decoder) nextStream(b *block, room []byte, lo, hi int) ([]byte, error) {
	prefix, err := d.src.get(b.at, wordSize, readAhead)
	if err != nil {
		return nil, err
	}
	at, size := b.at+wordSize, word(prefix)
	if size <= 0 && d.blosc2 {
		return d.nextRun(b, room[lo:hi], size)
	}
	if size <= 0 || size > d.src.size-at {
		return nil, corrupt("a stream of %d bytes at offset %d does not fit the chunk's %d", size, at, d.src.size)
	}
	b.at = at + size
	switch {
	case lo == hi:
		return nil, nil
	case size == len(room):
		return d.src.get(at+lo, hi-lo, wordSize)
	}
	packed, err := d.src.get(at, size, readAhead)
	if err != nil {
		return nil, err
	}
	if d.dictionary {
		return room[lo:hi], d.decodeWithDictionary(room, packed)
	}
	return room[lo:hi], d.format().decode(room, packed, hi)
}
