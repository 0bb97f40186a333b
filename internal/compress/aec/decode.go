package aec

import (
	"io"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Decode fills dst from a stream that holds no more than the blocks of its samples.
func (p Params) Decode(dst, src []byte) error {
	if err := p.checkWhole(dst); err != nil {
		return err
	}
	d := p.newDecoder(src)
	defer d.release()
	if err := d.fill(dst, p.span()); err != nil {
		return err
	}
	if !d.isDone() {
		return errTrailing
	}
	return nil
}

// DecodeAll decodes a stream of unknown length, and returns the bytes that it has put in dst.
// They end with the samples that pad the last block or run. It fails with [io.ErrShortBuffer] if dst is too small.
func (p Params) DecodeAll(dst, src []byte) (n int, err error) {
	d := p.newDecoder(src)
	defer d.release()
	for !d.isDone() {
		if err := d.readInterval(p.span()); err != nil {
			return 0, err
		}
		size := d.done * p.SampleSize()
		if size > len(dst)-n {
			return 0, io.ErrShortBuffer
		}
		d.emit(dst[n:], d.done)
		n += size
	}
	return n, nil
}

type decoder struct {
	Params
	reader
	idBits  uint
	values  *[]uint32
	scratch *mem.Scratch
	// done counts the values of the current interval that have been read.
	done int
}

func (p Params) newDecoder(src []byte) *decoder {
	scratch := mem.Borrow(len(src) + overrun)
	clear(scratch.B[copy(scratch.B, src):])
	stream := reader{data: scratch.B, end: 8 * uint64(len(src))}
	return &decoder{Params: p, reader: stream, idBits: uint(p.IDBits()), values: p.borrowInterval(), scratch: scratch}
}

func (d *decoder) release() {
	intervals.Put(d.values)
	d.scratch.Release()
}

// fill fills dst with the first line samples of each interval.
func (d *decoder) fill(dst []byte, line int) error {
	size := d.SampleSize()
	for left := len(dst) / size; left > 0; left -= line {
		count := min(line, left)
		if err := d.readInterval(count); err != nil {
			return err
		}
		if d.done < count {
			return io.ErrUnexpectedEOF
		}
		d.emit(dst, count)
		dst = dst[count*size:]
	}
	return nil
}

// emit stores the first samples of the interval that has been read.
func (d *decoder) emit(dst []byte, count int) {
	values := (*d.values)[:count]
	bias := d.bias()
	if d.Predict && count > 0 {
		values[0] ^= bias
		restore(values[1:], values[0], d.largest())
	}
	for i := 0; bias != 0 && i < len(values); i++ {
		values[i] -= bias
	}
	d.store(dst, values)
}

// readInterval starts an interval, and calls readBlocks.
func (d *decoder) readInterval(count int) error {
	if d.PadIntervals && d.at&7 != 0 && d.take(uint(-d.at&7)) != 0 {
		return errPadding
	}
	d.done = 0
	return d.readBlocks(count)
}

// readBlocks reads until the interval has count values, or the stream ends between two blocks.
func (d *decoder) readBlocks(count int) error {
	values, width := *d.values, uint(d.Bits)
	for d.done < count && !d.isDone() {
		block := values[d.done : d.done+d.Block]
		id := d.take(d.idBits)
		if id == 1<<d.idBits-1 {
			clear(block)
			d.appendFields(block, width)
		} else if err := d.readCoded(block, uint(id)); err != nil {
			return err
		}
		if d.at > d.end {
			return io.ErrUnexpectedEOF
		}
		d.done += len(block)
	}
	return nil
}

// readCoded reads a block that is not stored as it is. The ID 0 is followed by a bit
// that chooses between pairs and zeros. Any other is one more than the low bits of each value.
func (d *decoder) readCoded(block []uint32, id uint) error {
	isPairs := id == 0 && d.take(1) == 1
	if d.Predict && d.done == 0 {
		block[0] = d.take(uint(d.Bits))
		block = block[1:]
	}
	switch {
	case isPairs:
		return d.readPairs(block)
	case id == 0:
		return d.readZeros(block)
	}
	start, low := d.at, id-1
	if !d.unary(block) {
		return io.ErrUnexpectedEOF
	}
	// No value's high bits can be too large unless those of all together are.
	if limit := d.largest() >> low; d.at-start-uint64(len(block)) > uint64(limit) && union(block) > limit {
		return errValue
	}
	if low > 0 {
		d.appendFields(block, low)
	}
	if low > uint(d.Bits) && union(block) > d.largest() {
		return errValue
	}
	return nil
}

// union returns the bits that any of the values has.
func union(values []uint32) (seen uint32) {
	for _, v := range values {
		seen |= v
	}
	return seen
}

// pairs lists the pairs of the second extension in the order of their codes.
var pairs = func() (list [(maxPairSum + 1) * (maxPairSum + 2) / 2][2]uint8) {
	for sum := range uint32(maxPairSum + 1) {
		for second := range sum + 1 {
			list[pairCode(sum-second, second)] = [2]uint8{uint8(sum - second), uint8(second)}
		}
	}
	return list
}()

func pairCode(first, second uint32) uint32 { return (first+second)*(first+second+1)/2 + second }

// readPairs reads the second extension. Of an odd number of values, the first is the second of a pair.
func (d *decoder) readPairs(block []uint32) error {
	// The codes are read into the later half, which the pairs reach only after them.
	odd := len(block) & 1
	codes := block[len(block)/2:]
	if !d.unary(codes) {
		return io.ErrUnexpectedEOF
	}
	var seen uint8
	for i, code := range codes {
		if code >= uint32(len(pairs)) {
			return errValue
		}
		pair := pairs[code]
		block[max(2*i-odd, 0)] = uint32(pair[0])
		block[2*i+1-odd] = uint32(pair[1])
		seen |= pair[0] | pair[1]
	}
	if uint32(seen) > d.largest() {
		return errValue
	}
	return nil
}

// readZeros reads a run of blocks of zeros, and counts all but the first as done.
func (d *decoder) readZeros(first []uint32) error {
	if !d.unary(first[:1]) {
		return io.ErrUnexpectedEOF
	}
	blocks, after := int(min(first[0], MaxInterval+1)), d.done+d.Block
	switch {
	case blocks < restOfSegment:
		blocks++
	case blocks == restOfSegment:
		before := d.done / d.Block
		blocks = min(d.Interval-before, segmentBlocks-before%segmentBlocks)
	}
	d.done += (blocks - 1) * d.Block
	if d.done >= d.span() {
		return errRun
	}
	clear((*d.values)[after-len(first) : d.done+d.Block])
	return nil
}
