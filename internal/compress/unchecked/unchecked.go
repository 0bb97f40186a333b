// Package unchecked reads, writes and copies bytes without checking bounds, for
// the inner loops of decoders. The caller must prove that every byte touched
// lies inside its buffer, and that no [Cursor] ever leaves one. Words are
// little-endian and need no alignment, whatever the processor.
package unchecked

import (
	"encoding/binary"
	"unsafe"
)

var le = binary.LittleEndian

// A Cursor points at a byte of a buffer. It may not point just past the end.
type Cursor struct{ p unsafe.Pointer }

// At returns a cursor at b[i].
func At(b []byte, i int) Cursor { return Cursor{unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i)} }

// Add returns the cursor n bytes further.
func (c Cursor) Add(n int) Cursor { return Cursor{unsafe.Add(c.p, n)} }

// Sub returns how many bytes c lies after other, which is in the same buffer.
func (c Cursor) Sub(other Cursor) int { return int(uintptr(c.p) - uintptr(other.p)) }

// Before reports whether c lies before other, which is in the same buffer.
func (c Cursor) Before(other Cursor) bool { return uintptr(c.p) < uintptr(other.p) }

// Load64 returns the word that starts i bytes after c.
func (c Cursor) Load64(i int) uint64 { return le.Uint64((*[8]byte)(unsafe.Add(c.p, i))[:]) }

// Store8 writes a byte i bytes after c.
func (c Cursor) Store8(i int, v byte) { *(*byte)(unsafe.Add(c.p, i)) = v }

// Store16 writes two bytes from i bytes after c.
func (c Cursor) Store16(i int, v uint16) { le.PutUint16((*[2]byte)(unsafe.Add(c.p, i))[:], v) }

// Store64 writes eight bytes from i bytes after c.
func (c Cursor) Store64(i int, v uint64) { le.PutUint64((*[8]byte)(unsafe.Add(c.p, i))[:], v) }

// Copy16 copies the 16 bytes that start i bytes after src to i bytes after c.
func (c Cursor) Copy16(i int, src Cursor) {
	*(*[16]byte)(unsafe.Add(c.p, i)) = *(*[16]byte)(unsafe.Add(src.p, i))
}

// Copy copies from src to the bytes from c up to end, and at least once. It may read and
// write 32 bytes too many, and the byte after those must be in the buffer. If src
// lies before c in one buffer, it must do so by 16 bytes or more.
func (c Cursor) Copy(end, src Cursor) {
	for {
		c.Copy16(0, src)
		c.Copy16(16, src)
		c.p, src.p = unsafe.Add(c.p, 32), unsafe.Add(src.p, 32)
		if uintptr(c.p) >= uintptr(end.p) {
			return
		}
	}
}

// A period says how to repeat a pattern of fewer than 16 bytes with two words.
type period struct {
	mask, times uint64 // turn the pattern's first word into one that is full of it
	long        uint64 // all ones if the pattern reaches into a second word
	gap         int    // where the second word goes
	step        int    // the whole patterns that the two words hold, in bytes
}

var periods = func() (t [16]period) {
	for n := 1; n <= 8; n++ {
		whole := 8 - 8%n
		t[n] = period{mask: 1<<(8*n) - 1, gap: whole, step: 2 * whole}
		for i := 0; i < 8; i += n {
			t[n].times |= 1 << (8 * i)
		}
	}
	for n := 9; n < len(t); n++ {
		t[n] = period{mask: 1<<64 - 1, times: 1, long: 1<<64 - 1, gap: 8, step: n}
	}
	return t
}()

// A Pattern is a few bytes, laid out to be written again and again.
type Pattern struct {
	first, second uint64
	*period
}

// Pattern returns the n bytes before c, for n from 1 to 15. It may also read the 15 bytes from c on.
func (c Cursor) Pattern(n int) Pattern {
	p := &periods[n&15]
	first := (c.Load64(-n) & p.mask) * p.times
	return Pattern{first, first&^p.long | c.Load64(8-n)&p.long, p}
}

// Fill writes p over the bytes from c up to end. It may write 15 bytes too many, and
// the byte after those must be in the buffer.
func (c Cursor) Fill(end Cursor, p Pattern) {
	for c.Before(end) {
		c.Store64(0, p.first)
		c.Store64(p.gap, p.second)
		c = c.Add(p.step)
	}
}
