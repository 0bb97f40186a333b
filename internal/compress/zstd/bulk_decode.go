package zstd

import (
	"math"
	"unsafe"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

const (
	// mostStateBits is the most that a sequence reads to move its three states on.
	mostStateBits = 9 + 9 + 8
	// mostSequenceBits is the most that it reads in all.
	mostSequenceBits = 31 + 16 + 16 + mostStateBits

	entrySize = uint64(len(fseEntry{}))
)

// bulkState holds what runRounds has no registers for.
type bulkState struct {
	start, outEnd, literalsEnd unchecked.Cursor

	rounds    int         // how many more sequences the input surely holds
	resolveTo uint64      // offset values up to this one take the path of the repeat offsets
	masks     [256]uint64 // of so many low bits; a global table would cost a register
}

func newBulkState() (b bulkState) {
	for n := range 32 {
		b.masks[n] = 1<<n - 1
	}
	return b
}

// runBulkGo decodes and carries out sequences, and returns before the last. It
// reports whether it left one pending. The output must have more than copySlack bytes of room.
func runBulkGo(d *sequenceDecoder, fresh bool) (pending bool) {
	b := &d.bulk
	b.start = unchecked.At(d.out, 0)
	b.outEnd = unchecked.At(d.out, len(d.out)-copySlack)
	b.literalsEnd = unchecked.At(d.literals, len(d.literals))
	b.resolveTo = math.MaxUint64
	if fresh {
		b.resolveTo = offsetBias
	}
	for !pending {
		// A refill reads up to 63 bits before the position.
		b.rounds = min(d.left-1, (d.at-64)/mostSequenceBits)
		if b.rounds <= 0 {
			break
		}
		d.left -= b.rounds
		pending = d.runRounds()
		d.left += b.rounds
	}
	b.start, b.outEnd, b.literalsEnd = unchecked.Cursor{}, unchecked.Cursor{}, unchecked.Cursor{}
	return pending
}

// entry returns the entry at a byte offset, which is entrySize times a state.
// No bits lead outside a table: see [fseDecoder].
func (d *sequenceDecoder) entry(field int, at uint64) *fseEntry {
	return (*fseEntry)(unsafe.Add(unsafe.Pointer(&d.tables[field].entries), at))
}

// runRounds checks every bound of a sequence before it writes.
//
// Its shape is for the compiler. It makes no calls. It passes values through d,
// since the stores keep later loads from being hoisted, which would spill registers.
func (d *sequenceDecoder) runRounds() (pending bool) {
	out, from := unchecked.At(d.out, d.written), unchecked.At(d.literals, d.used)
	ll := d.states[fieldLiterals] * entrySize
	of := d.states[fieldOffset] * entrySize
	ml := d.states[fieldMatch] * entrySize

	var window uint64
	in, unread := unchecked.At(d.in, d.at>>3), uint(d.at&7)
	// refill moves the window down, so that 56 to 63 of its low bits are unread.
	refill := func() {
		in = in.Add(int(unread>>3) - 7)
		unread |= 56
		window = in.Load64(0)
	}
	take := func(n uint8) uint64 {
		unread -= uint(n)
		return window >> (unread & 63) & d.bulk.masks[n]
	}
	value := func(e *fseEntry) uint64 { return take(e.extraBits()) + e.base() }
	follow := func(e *fseEntry) uint64 { return (take(e.stateBits()) + e.next()) * entrySize }
	// resolve puts a sequence's offset first among the repeat offsets. The names 1 to 3 stand for those,
	// 4 for the first less one, and any other for the offset given. Each if becomes a conditional move.
	resolve := func(name, offset uint64) {
		first, second, third := d.repeats[0], d.repeats[1], d.repeats[2]
		if name == 4 {
			offset = first - 1
		}
		if name == 3 {
			offset = third
		}
		if name == 2 {
			offset = second
		}
		if name > 2 {
			third = second
		}
		if name > 1 {
			second = first
		}
		if name > 1 {
			first = offset
		}
		d.repeats[0], d.repeats[1], d.repeats[2] = first, second, third
	}

	for d.bulk.rounds > 0 {
		d.bulk.rounds--
		refill()
		if v := value(d.entry(fieldOffset, of)); v > d.bulk.resolveTo {
			d.repeats[2] = d.repeats[1]
			d.repeats[1] = d.repeats[0]
			d.repeats[0] = v - offsetBias
		} else {
			noLiterals := (d.entry(fieldLiterals, ll).base() - 1) >> 63
			resolve(v+noLiterals, v-offsetBias)
		}
		d.pendingLength = value(d.entry(fieldMatch, ml))
		if unread < mostStateBits+uint(d.entry(fieldLiterals, ll).extraBits()) {
			refill()
		}
		d.pendingLiterals = value(d.entry(fieldLiterals, ll))
		ll = follow(d.entry(fieldLiterals, ll))
		ml = follow(d.entry(fieldMatch, ml))
		of = follow(d.entry(fieldOffset, of))

		literals := int(d.pendingLiterals)
		if literals > d.bulk.literalsEnd.Sub(from) || literals+int(d.pendingLength) > d.bulk.outEnd.Sub(out) {
			pending = true
			break
		}
		match := out.Add(literals)
		if d.repeats[0]-1 >= uint64(match.Sub(d.bulk.start)) {
			pending = true
			break
		}
		out.Copy16(0, from)
		if literals > 16 {
			out.Add(16).Copy(match, from.Add(16))
		}
		out, from = match.Add(int(d.pendingLength)), from.Add(literals)
		if d.repeats[0] < 16 {
			match.Fill(out, match.Pattern(int(d.repeats[0])))
			continue
		}
		source := match.Add(-int(d.repeats[0]))
		match.Copy16(0, source)
		match.Copy16(16, source)
		if d.pendingLength > 32 {
			match.Add(32).Copy(out, source.Add(32))
		}
	}
	d.written = out.Sub(d.bulk.start)
	d.used = from.Sub(unchecked.At(d.literals, 0))
	d.at = 8*in.Sub(unchecked.At(d.in, 0)) + int(unread)
	d.states[fieldLiterals] = ll / entrySize
	d.states[fieldOffset] = of / entrySize
	d.states[fieldMatch] = ml / entrySize
	return pending
}
