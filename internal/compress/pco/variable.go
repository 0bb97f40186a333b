package pco

import (
	"math/bits"
	"slices"
)

const (
	maxTableLog = 14
	// interleaved is how many tANS decoders take turns.
	interleaved = 4
	// wordBits is how many bits one load gives at any position.
	wordBits = 57
)

// An entry says what a state of tANS stands for. From its low end it holds the bits to read for the next
// state (8 bits), the bits of the offset (8), the least next state (16), and the bin's lower bound (32).
// If latents have 64 bits, the last is an index into their lower bounds.
type entry uint64

func (e entry) stateBits() uint  { return uint(uint8(e)) }
func (e entry) offsetBits() uint { return uint(uint8(e >> 8)) }
func (e entry) nextState() uint  { return uint(uint32(e) >> 16) }
func (e entry) lower() uint32    { return uint32(e >> 32) }

type bin struct {
	entry  entry // without what depends on the state
	weight uint32
}

// symbols is the tANS decoder of one variable.
type symbols struct {
	entries [batchSize]entry // of the batch
	states  [interleaved]uint
	table   []entry
	lowers  []uint64
}

// A variable decodes one sequence of latents.
type variable[L lane] struct {
	symbols
	bins       []bin
	bits       int // of a latent
	tableLog   int
	offsetBits int // the most of any bin
	// stored are the latents of the batch, before the delta encoding is undone.
	stored [batchSize]L
	predictor[L]
}

// readBins reads a variable's part of the chunk's metadata, and builds its table.
func (v *variable[L]) readBins(d *decoder, latentBits int, delta *delta) error {
	v.bits = latentBits
	v.delta = delta
	v.tableLog = d.readInt(4)
	count := d.readInt(15)
	if v.tableLog > maxTableLog || count > 1<<v.tableLog || count <= 1 && v.tableLog > 0 {
		return corrupt("%d bins do not suit a table of %d states", count, 1<<v.tableLog)
	}
	d.tableBudget -= 1 << v.tableLog
	if d.tableBudget < 0 {
		return corrupt("its tables are far larger than its chunks")
	}
	v.bins = slices.Grow(v.bins[:0], count)
	v.lowers = v.lowers[:0]
	v.offsetBits = 0
	total := 0
	for i := range count {
		weight := d.readInt(v.tableLog) + 1
		lower := d.read(latentBits)
		offsetBits := d.readInt(bits.Len(uint(latentBits)))
		if offsetBits > latentBits || d.overrun() {
			return corrupt("a bin's offsets have %d bits", offsetBits)
		}
		if delta.kind != none {
			lower += 1 << (latentBits - 1) // differences are stored about the middle of the range
		}
		if latentBits > 32 {
			v.lowers = append(v.lowers, lower)
			lower = uint64(i)
		}
		v.bins = append(v.bins, bin{entry(lower<<32) | entry(offsetBits)<<8, uint32(weight)})
		v.offsetBits = max(v.offsetBits, offsetBits)
		total += weight
	}
	switch {
	case count > 0 && total != 1<<v.tableLog:
		return corrupt("the weights of bins add up to %d instead of %d", total, 1<<v.tableLog)
	case count == 1:
		v.repeatOnlyBin()
	case count > 1:
		v.buildTable()
	}
	return nil
}

// repeatOnlyBin sets what is the same in every batch.
func (v *variable[L]) repeatOnlyBin() {
	only := v.bins[0].entry
	lower := L(only.lower())
	if v.bits > 32 {
		lower = L(v.lowers[0])
	}
	for i := range batchSize {
		v.entries[i] = only
		v.stored[i] = lower
	}
}

// buildTable deals the states out to the bins, in steps of an odd number near three fifths of the table.
// Every state leads to another, whatever bits are read.
func (v *variable[L]) buildTable() {
	size := 1 << v.tableLog
	table := slices.Grow(v.table[:0], size)[:size]
	state, step := 0, 3*size/5|1
	for i, b := range v.bins {
		for range b.weight {
			table[state] = entry(i)
			state = (state + step) & (size - 1)
		}
	}
	for state, i := range table {
		b := &v.bins[i]
		stateBits := v.tableLog + 1 - bits.Len32(b.weight)
		table[state] = b.entry | entry(int(b.weight)<<stateBits-size)<<16 | entry(stateBits)
		b.weight++
	}
	v.table = table
}

// readState reads a variable's part of the metadata of a page of count numbers.
func (v *variable[L]) readState(r *reader, count int) {
	v.readFirst(r, v.bits, count)
	for i := range v.states {
		v.states[i] = uint(r.read(v.tableLog))
	}
}

// next returns the latents of the next batch, given how many the page has left. They must not be changed.
func (v *variable[L]) next(r *reader, left int, lookbacks *[batchSize]uint32) (*[batchSize]L, error) {
	// The first latents are in the page's metadata, so that many fewer are stored at its end.
	n := min(max(left-v.delta.stateSize, 0), batchSize)
	if n > 0 {
		if err := v.readStored(r, n); err != nil {
			return nil, err
		}
	}
	return v.restore(&v.stored, n, lookbacks)
}

func (v *variable[L]) readStored(r *reader, n int) error {
	if len(v.bins) == 0 {
		return corrupt("there are numbers, but no bins")
	}
	src, pos, err := r.batch()
	if err != nil {
		return err
	}
	if len(v.bins) > 1 {
		pos = readSymbols(&v.symbols, src, pos, n)
	}
	if len(v.bins) > 1 || v.offsetBits > 0 {
		switch stored := any(&v.stored).(type) {
		case *[batchSize]uint32:
			pos = readOffsets32(stored, &v.symbols, src, pos, n)
		case *[batchSize]uint64:
			pos = readOffsets64(stored, &v.symbols, src, pos, n, v.offsetBits > wordBits)
		}
	}
	r.endBatch(pos)
	return nil
}
