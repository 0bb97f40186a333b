package zstd

import (
	"math"

	"github.com/gozarr/zarr/internal/compress/entropy"
)

// fseEncoder is the table that codes the symbols of one distribution.
// States run from 1<<log to 2<<log.
type fseEncoder struct {
	symbols [maxSymbols]fseSymbol
	next    [1 << maxTableLog]uint16
	log     uint
}

type fseSymbol struct {
	deltaBits uint32 // (state+deltaBits)>>16 is how many low bits of the state are written
	deltaNext int32  // what is left of the state, plus this, indexes next
}

func (t *fseEncoder) build(d *distribution) {
	var (
		symbolOf [1 << maxTableLog]uint8
		slot     [maxSymbols]uint16
	)
	d.spread(&symbolOf)
	t.log = uint(d.log)
	total := 0
	for s, signed := range d.share[:d.symbols] {
		share := int(max(signed, -signed))
		most := d.log - highBit(uint32(max(share, 1)))
		t.symbols[s] = fseSymbol{uint32(most<<16 - share<<most), int32(total - share)}
		slot[s] = uint16(total)
		total += share
	}
	for i, s := range symbolOf[:total] {
		t.next[slot[s%maxSymbols]%(1<<maxTableLog)] = uint16(total + i)
		slot[s%maxSymbols]++
	}
}

// first returns the state for the first symbol coded, the last decoded. It is
// one from which a decoder would read bits, which is how weights find their end.
func (t *fseEncoder) first(symbol uint8) uint32 {
	s := t.symbols[symbol]
	most := (s.deltaBits + 0xFFFF) >> 16
	share := (most<<16 - s.deltaBits) >> most
	return uint32(t.next[int32(share)+s.deltaNext])
}

// step returns the state that also holds symbol, and how many low bits of the old one to write.
func (t *fseEncoder) step(state uint32, symbol uint8) (next uint32, n uint) {
	s := t.symbols[symbol%maxSymbols]
	n = uint(state+s.deltaBits) >> 16
	return uint32(t.next[(state>>(n&31)+uint32(s.deltaNext))%(1<<maxTableLog)]), n
}

// normalize shares out states among at least two symbols, of which counts ends with the last.
func (d *distribution) normalize(counts []uint32, total, maxLog int) {
	d.symbols = len(counts)
	d.log = min(max(highBit(uint32(total))-2, highBit(uint32(min(total, len(counts))))+1, minTableLog), maxLog)
	left, largest := 1<<d.log, 0
	scale := uint64(left) << 32 / uint64(total)
	for s, c := range counts {
		share := max(int((uint64(c)*scale+1<<31)>>32), int(min(c, 1)))
		d.share[s] = int16(share)
		left -= share
		if c > counts[largest] {
			largest = s
		}
	}
	// Rounding errors go to the symbols that feel them least.
	for left < 0 && -left > int(d.share[largest])/8 {
		take := max(int(d.share[largest])/8, 1)
		d.share[largest] -= int16(take)
		left += take
		for s, share := range d.share[:d.symbols] {
			if share > d.share[largest] {
				largest = s
			}
		}
	}
	d.share[largest] += int16(left)
}

// cost returns the bits that d spends on symbols with these counts, or a very large number if it lacks one.
func (d *distribution) cost(counts []uint32) int {
	var sum int64
	for s, c := range counts {
		share := d.share[s]
		if c > 0 && share == 0 {
			return math.MaxInt32
		}
		sum += int64(c) * int64(d.log*entropy.Unit-entropy.Log2(uint32(max(share, 1))))
	}
	return int(sum / entropy.Unit)
}

// describe writes d to buf (RFC 8878, 4.1.1) and returns the bytes used.
func (d *distribution) describe(buf []byte) int {
	w := bitWriter{}.add(uint64(d.log-minTableLog), 4)
	for s, left := 0, 1<<d.log; left > 0; {
		share := int(d.share[s])
		s++
		n := highBit(uint32(left + 1))
		short := 2<<n - 2 - left // values below this take a bit less
		switch v := share + 1; {
		case v < short:
			w = w.add(uint64(v), uint(n))
		case v < 1<<n:
			w = w.add(uint64(v), uint(n+1))
		default:
			w = w.add(uint64(v+short), uint(n+1))
		}
		left -= share
		for more := share == 0; more; {
			zeros := 0
			for ; zeros < 3 && d.share[s] == 0; s++ {
				zeros++
			}
			w, more = w.add(uint64(zeros), 2).flush(buf), zeros == 3
		}
		w = w.flush(buf)
	}
	return w.end()
}

// trimCounts drops the unused symbols at the end.
func trimCounts(counts []uint32) []uint32 {
	for len(counts) > 1 && counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	return counts
}
