package zstd

import "io"

// offsetBias is added to every offset that a sequence spells out, so that the
// values 1 to 4 are left to name the repeat offsets.
const offsetBias = 4

// copySlack is how far the bulk loops may read past the literals and write past a sequence.
const copySlack = 128

// sequenceDecoder decodes the sequences of a block and carries them out.
type sequenceDecoder struct {
	out      []byte // the frame's output, and room for more
	literals []byte // with copySlack bytes of spare capacity
	in       []byte // the block
	written  int
	used     int // of literals
	at       int // the unread bits of in end here
	left     int // sequences
	states   [fields]uint64
	repeats  [3]uint64

	// A sequence that a bulk loop decoded but left undone. Its offset is repeats[0].
	pendingLiterals, pendingLength uint64

	bulk   bulkState
	tables [fields]fseDecoder
}

var meanings = func() (m [fields][maxSymbols]meaning) {
	for field := range m {
		a := &alphabets[field]
		for s := range a.symbols {
			base := a.base[s]
			if field == fieldOffset && base > 3 {
				base += offsetBias - 3
			}
			m[field][s] = newMeaning(a.extraBits[s], base)
		}
	}
	return m
}()

// unusualSymbols are the repeat offsets and the lengths of more than 15 or 16 bytes.
var unusualSymbols = [fields]struct{ from, to int }{
	fieldLiterals: {16, maxSymbols},
	fieldOffset:   {0, 2},
	fieldMatch:    {14, maxSymbols},
}

func (t *fseDecoder) buildField(d *distribution, field int) {
	t.build(d, &meanings[field])
	t.unusual = 0
	for _, share := range d.share[unusualSymbols[field].from:unusualSymbols[field].to] {
		t.unusual += int(max(share, 0)) << (maxTableLog - d.log)
	}
}

var predefinedDecoders = func() (t [fields]fseDecoder) {
	for field := range t {
		t[field].buildField(&alphabets[field].predefined, field)
	}
	return t
}()

var errBadSequences = corrupt("bad sequences header")

// readTable sets up the table of a field and returns what follows its description.
func (t *fseDecoder) readTable(src []byte, field int, mode byte) (rest []byte, err error) {
	var d distribution
	a, size := &alphabets[field], 1
	switch mode {
	case modePredefined:
		p := &predefinedDecoders[field]
		copy(t.entries[:], p.entries[:1<<p.log])
		t.log, t.defined, t.unusual = p.log, true, p.unusual
		return src, nil
	case modeRepeat:
		if !t.defined {
			return nil, corrupt("no earlier table to repeat")
		}
		return src, nil
	case modeRLE:
		if len(src) == 0 || int(src[0]) >= a.symbols {
			return nil, errBadSequences
		}
		d.share[src[0]], d.symbols = 1, int(src[0])+1
	default:
		if size, err = d.read(src, a.symbols, a.maxLog); err != nil {
			return nil, err
		}
	}
	t.buildField(&d, field)
	return src[size:], nil
}

// readCount returns the number of sequences and what follows it.
func readCount(src []byte) (n int, rest []byte, err error) {
	switch {
	case len(src) >= 1 && src[0] < 0x80:
		return int(src[0]), src[1:], nil
	case len(src) >= 2 && src[0] < 0xFF:
		return int(src[0]&0x7F)<<8 | int(src[1]), src[2:], nil
	case len(src) >= 3:
		return int(le.Uint16(src[1:])) + longSequences, src[3:], nil
	}
	return 0, nil, errBadSequences
}

// run carries out the d.left sequences whose tables and bits are src, the end of d.in.
func (d *sequenceDecoder) run(src []byte) (err error) {
	if len(src) == 0 || src[0]&3 != 0 {
		return errBadSequences
	}
	modes, src := src[0], src[1:]
	for field := range fields {
		if src, err = d.tables[field].readTable(src, field, modes>>(6-2*field)&3); err != nil {
			return err
		}
	}
	if streamEnd(src) < 0 {
		return errBadStream
	}
	d.at, d.used = streamEnd(d.in), 0
	w := bitsBefore(d.in, d.at)
	for field := range fields {
		d.states[field], w = takeBits(w, d.tables[field].log)
		d.at -= int(d.tables[field].log)
	}
	if err := d.runAll(); err != nil {
		return err
	}
	if d.at != 8*(len(d.in)-len(src)) {
		return errBadStream
	}
	if copy(d.out[d.written:], d.literals[d.used:]) < len(d.literals)-d.used {
		return io.ErrShortBuffer
	}
	d.written += len(d.literals) - d.used
	return nil
}

// runAll lets a bulk loop run until it meets something that it leaves to runChecked
// or execute: the ends of the buffers, very wide fields, errors and the last sequence.
func (d *sequenceDecoder) runAll() error {
	// A branch beats straight-line code where one side is rare.
	const rare = 1 << maxTableLog / 6
	short := d.tables[fieldLiterals].unusual+d.tables[fieldMatch].unusual < rare
	fresh := d.tables[fieldOffset].unusual < rare
	for d.left > 1 && d.at >= 128 && len(d.out)-d.written > copySlack {
		var err error
		if runBulk(d, short, fresh) {
			err = d.execute(int(d.pendingLiterals), int(d.pendingLength))
		} else {
			err = d.runChecked(1)
		}
		if err != nil {
			return err
		}
	}
	return d.runChecked(d.left)
}

// runChecked decodes and carries out the next n sequences, whatever they are.
func (d *sequenceDecoder) runChecked(n int) error {
	const mask = 1<<maxTableLog - 1
	for range n {
		ll := &d.tables[fieldLiterals].entries[d.states[fieldLiterals]&mask]
		of := &d.tables[fieldOffset].entries[d.states[fieldOffset]&mask]
		ml := &d.tables[fieldMatch].entries[d.states[fieldMatch]&mask]

		at := d.at
		offset, w := takeBits(bitsBefore(d.in, at), of.extraBits())
		offset += of.base()
		at -= int(of.extraBits())
		literals, length := ll.base(), ml.base()
		if both := ml.extraBits() + ll.extraBits(); both > 0 || of.extraBits() > 30 {
			extra, _ := takeBits(bitsBefore(d.in, at), both)
			length += extra >> (ll.extraBits() & 63)
			literals += lowBits(extra, uint(ll.extraBits()))
			at -= int(both)
			w = bitsBefore(d.in, at)
		}
		if d.left--; d.left > 0 {
			a, w := takeBits(w, ll.stateBits())
			b, w := takeBits(w, ml.stateBits())
			c, _ := takeBits(w, of.stateBits())
			d.states[fieldLiterals], d.states[fieldMatch], d.states[fieldOffset] = ll.next()+a, ml.next()+b, of.next()+c
			at -= int(ll.stateBits() + ml.stateBits() + of.stateBits())
		}
		d.at = at

		r := &d.repeats
		if offset <= offsetBias && literals == 0 {
			offset++
		}
		switch {
		case offset > offsetBias:
			r[0], r[1], r[2] = offset-offsetBias, r[0], r[1]
		case offset == 2:
			r[0], r[1] = r[1], r[0]
		case offset == 3:
			r[0], r[1], r[2] = r[2], r[0], r[1]
		case offset == 4:
			r[0], r[1], r[2] = r[0]-1, r[0], r[1]
		}

		if err := d.execute(int(literals), int(length)); err != nil {
			return err
		}
	}
	return nil
}

// execute carries out any sequence whose offset is d.repeats[0].
func (d *sequenceDecoder) execute(literals, length int) error {
	at := d.written + literals
	switch {
	case literals > len(d.literals)-d.used:
		return corrupt("sequences use more literals than there are")
	case d.repeats[0]-1 >= uint64(at):
		return corrupt("a match starts outside the frame")
	case length > len(d.out)-at:
		return io.ErrShortBuffer
	}
	copy(d.out[d.written:at], d.literals[d.used:])
	d.written, d.used = at+length, d.used+literals
	for from := at - int(d.repeats[0]); at < d.written; {
		at += copy(d.out[at:d.written], d.out[from:at])
	}
	return nil
}
