package zstd

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/lz"
)

// codedSequence is a sequence as the format spells it.
type codedSequence struct {
	extra  uint64 // the extra bits of all three fields, in the order of writing
	symbol [fields]uint8
	bits   uint8 // in extra: at most 16+16+23
}

// sequenceEncoder codes the sequences of a block.
type sequenceEncoder struct {
	repeats           [3]uint32
	counts            [fields][maxSymbols]uint32
	tables            [fields]fseEncoder
	distributions     [fields]distribution // of the tables, if the decoder has those
	states            [fields]uint32
	literals, matches lengthSymbols
	coded             [lz.MaxSequences]codedSequence
}

type lengthSymbol struct{ symbol, bits uint8 }

// tabledLengths is where the symbols of both kinds of length come to depend on the highest bit alone.
const tabledLengths = 128

// lengthSymbols is indexed by lengthIndex of a length less the least that its field allows.
type lengthSymbols [tabledLengths + 32]lengthSymbol

func lengthIndex(v uint32) int {
	if v < tabledLengths {
		return int(v)
	}
	return tabledLengths + bits.LeadingZeros32(v)
}

func newLengthSymbols(a *alphabet) (t lengthSymbols) {
	for s := range a.symbols {
		for i := range uint32(min(1<<a.extraBits[s], tabledLengths)) {
			t[lengthIndex(a.base[s]-a.base[0]+i)] = lengthSymbol{uint8(s), a.extraBits[s]}
		}
	}
	return t
}

// codeSequencesGo fills e.coded, adds to e.counts and advances e.repeats.
func codeSequencesGo(e *sequenceEncoder, sequences []lz.Sequence) {
	r0, r1, r2 := e.repeats[0], e.repeats[1], e.repeats[2]
	for i, s := range sequences {
		// Without literals the latest offset has no name, and the others move up.
		value, some := s.Offset+3, min(s.Literals, 1)
		switch {
		case s.Offset == r0 && some == 1:
			value = 1
		case s.Offset == r1:
			value, r0, r1 = 1+some, r1, r0
		case s.Offset == r2:
			value, r0, r1, r2 = 2+some, r2, r0, r1
		default:
			r0, r1, r2 = s.Offset, r0, r1
		}
		ll := e.literals[lengthIndex(s.Literals)]
		ml := e.matches[lengthIndex(s.Length-minMatch)]
		of := uint8(highBit(value))
		extra := lowBits(uint64(value), uint(of))<<(ml.bits&63) | lowBits(uint64(s.Length-minMatch), uint(ml.bits))
		extra = extra<<(ll.bits&63) | lowBits(uint64(s.Literals), uint(ll.bits))
		c := &e.coded[i]
		c.extra, c.bits = extra, ll.bits+ml.bits+of
		c.symbol[fieldLiterals], c.symbol[fieldOffset], c.symbol[fieldMatch] = ll.symbol, of, ml.symbol
		e.counts[fieldLiterals][ll.symbol%maxSymbols]++
		e.counts[fieldOffset][of%maxSymbols]++
		e.counts[fieldMatch][ml.symbol%maxSymbols]++
	}
	e.repeats = [3]uint32{r0, r1, r2}
}

// write writes a sequences section to buf and returns its size.
func (e *sequenceEncoder) write(buf []byte, sequences []lz.Sequence) int {
	n, at := len(sequences), 0
	switch {
	case n == 0:
		buf[0] = 0
		return 1
	case n < 0x80:
		buf[0], at = byte(n), 1
	case n < longSequences:
		buf[0], buf[1], at = byte(n>>8|0x80), byte(n), 2
	default:
		buf[0], at = 0xFF, 3
		le.PutUint16(buf[1:], uint16(n-longSequences))
	}
	e.counts = [fields][maxSymbols]uint32{}
	codeSequences(e, sequences)

	modes, last := &buf[at], &e.coded[n-1]
	*modes = 0
	at++
	for field := range fields {
		mode, size := e.chooseTable(buf[at:], field, n)
		*modes |= byte(mode << (6 - 2*field))
		at += size
		e.states[field] = e.tables[field].first(last.symbol[field])
	}
	w := bitWriter{at: at}.add(last.extra, uint(last.bits)).flush(buf)
	writeSequences(&w, buf, e, n-1)
	for _, field := range [...]int{fieldMatch, fieldOffset, fieldLiterals} {
		log := e.tables[field].log
		w = w.add(lowBits(uint64(e.states[field]), log), log)
	}
	return w.finish(buf)
}

var predefinedEncoders = func() (t [fields]fseEncoder) {
	for field := range t {
		t[field].build(&alphabets[field].predefined)
	}
	return t
}()

// chooseTable sets up the cheapest table for a field and describes it in buf.
func (e *sequenceEncoder) chooseTable(buf []byte, field, n int) (mode, size int) {
	a, counts := &alphabets[field], trimCounts(e.counts[field][:])
	d, current := distribution{symbols: len(counts)}, &e.distributions[field]
	if last := len(counts) - 1; int(counts[last]) == n {
		d.share[last] = 1
		buf[0] = byte(last)
		mode, size = modeRLE, 1
	} else {
		d.normalize(counts, n, a.maxLog)
		mode, size = modeDescribed, d.describe(buf)
	}
	own, predefined := d.cost(counts)+8*size, a.predefined.cost(counts)
	switch {
	case current.cost(counts) <= min(own, predefined):
		return modeRepeat, 0
	case predefined <= own:
		*current, e.tables[field] = a.predefined, predefinedEncoders[field]
		return modePredefined, 0
	}
	*current = d
	e.tables[field].build(&d)
	return mode, size
}

// writeSequencesGo writes the first n of e.coded, last first, and advances e.states.
func writeSequencesGo(state *bitWriter, buf []byte, e *sequenceEncoder, n int) {
	w := *state
	ll, of, ml := e.states[fieldLiterals], e.states[fieldOffset], e.states[fieldMatch]
	for i := n - 1; i >= 0; i-- {
		c := &e.coded[i]
		next, k := e.tables[fieldOffset].step(of, c.symbol[fieldOffset])
		w, of = w.add(lowBits(uint64(of), k), k), next
		next, k = e.tables[fieldMatch].step(ml, c.symbol[fieldMatch])
		w, ml = w.add(lowBits(uint64(ml), k), k), next
		next, k = e.tables[fieldLiterals].step(ll, c.symbol[fieldLiterals])
		w, ll = w.add(lowBits(uint64(ll), k), k), next
		if w.count+uint(c.bits) > 63 {
			w = w.flush(buf)
		}
		w = w.add(c.extra, uint(c.bits)).flush(buf)
	}
	e.states[fieldLiterals], e.states[fieldOffset], e.states[fieldMatch] = ll, of, ml
	*state = w
}
