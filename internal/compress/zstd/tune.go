package zstd

import "math/bits"

const (
	probeBatches = 4
	probeSize    = probeBatches * maxBatch // positions
	probeHashLog = 12
	minProbed    = 32 << 10 // a shorter input would not repay the probe
	safeLength   = 5        // of the shortest match: never far from the best
	maxHint      = 1 << 10
)

// strategy says how to search a segment.
type strategy struct {
	strideLog, lead, element int  // as in matcher
	runs                     bool // as in matcher
	length                   int  // of the shortest match taken from the table: minFound to 8
	noRepeats                bool // leave the recent offsets untried
}

// choose picks a strategy from samples of src.
func (m *matcher) choose(src []byte, elemSize int) strategy {
	changes, unchanged, samples := sampleChanges(src)
	s := strategy{strideLog: laneLog(changes, samples), element: elemSize, runs: unchanged > samples/8, length: safeLength}
	if elemSize > 0 {
		if unchanged > samples*3/5 {
			s.strideLog = 3 // runs hide the width, and leave little to find between elements
		}
		s.strideLog = min(s.strideLog, bits.TrailingZeros(uint(elemSize)))
	}
	if elemSize <= 0 || elemSize > maxHint {
		s.element = 1 << s.strideLog
	}
	if len(src) >= minProbed && !s.runs {
		s.adapt(m.probe(src, s.strideLog), len(src))
	}
	return s
}

// adapt lengthens the shortest match as far as the probe's hits allow. That
// means fewer sequences, which are what takes the time.
func (s *strategy) adapt(hits, size int) {
	switch {
	case hits > probeSize*4/5:
		// There are few distinct values, so short matches would hide long ones.
		s.length, s.noRepeats = 8, s.strideLog <= 1
	case hits > probeSize/4:
		s.length = 6
	case s.strideLog > 0:
		if hits < probeSize/10 {
			s.lead = 1 // in noise, the previous element's top byte lengthens a match for nothing
		}
		// With all of the input to look back on, will most positions have six bytes to match?
		if hits*min(size>>10, 512) > 2*probeSize {
			s.length = 6
		}
	}
}

// alternatives returns s and the strategies that most often beat it.
func (s strategy) alternatives() [6]strategy {
	with := func(strideLog, lead, length int, noRepeats bool) strategy {
		return strategy{strideLog, min(lead, strideLog), s.element, s.runs, length, noRepeats}
	}
	return [...]strategy{
		s,
		with(0, 0, safeLength, false),
		with(min(s.strideLog, 1), 0, 7, false),
		with(s.strideLog, 0, minFound, false),
		with(s.strideLog, 1, safeLength, false),
		with(s.strideLog, 0, 8, true),
	}
}

// reset forgets the previous segment, and prepares for one of this size.
func (m *matcher) reset(s strategy, size int) {
	m.strideLog, m.lead, m.element, m.runs = s.strideLog, s.lead, s.element, s.runs
	m.recent, m.runEnds, m.batch = [2]int{s.element, s.element}, allRunEnds, minBatch
	if s.noRepeats {
		m.runEnds = 0
	}
	m.setHash(s.length, min(max(highBit(uint32(size>>s.strideLog))-1, 10), maxHashLog))
}

func (m *matcher) setHash(length, log int) {
	m.multiplier = hashPrime
	m.multiplier <<= 64 - 8*length
	m.hashShift = 64 - log
	m.threshold = uint64(0x80-8*length) * everyByte
	clear(m.table[:1<<log])
}

// probe counts the positions, of probeSize from the middle of src, that repeat six earlier bytes.
func (m *matcher) probe(src []byte, strideLog int) (hits int) {
	m.strideLog, m.runs = strideLog, false
	m.setHash(6, probeHashLog)
	for batch := range probeBatches {
		m.scan(src, len(src)/2&^7+batch*maxBatch<<m.strideLog, maxBatch)
		for i := 0; i < maxBatch; i += 8 {
			hits += bits.OnesCount64((le.Uint64(m.notes[i:]) + m.threshold) & (0x80 * everyByte))
		}
	}
	return hits
}

const laneSamples = 128

// sampleChanges counts, in each byte of the result, how often that byte of an
// aligned word of src differs in the next word. It also counts the words that do not differ at all.
func sampleChanges(src []byte) (changes uint64, unchanged, samples int) {
	words := len(src)/8 - 1
	samples = min(words, laneSamples)
	if samples <= 0 {
		return 0, 0, 0
	}
	// An odd step does not stay in one column of the array.
	step := (words/samples - 1) | 1
	for i := range samples {
		const low = 0x7F * everyByte
		pair := (*[16]byte)(src[8*i*step:])
		x := le.Uint64(pair[:]) ^ le.Uint64(pair[8:])
		changes += (x&low + low | x) >> 7 & everyByte
		unchanged += bits.TrailingZeros64(x) / 64
	}
	return changes, unchanged, samples
}

// laneLog returns the logarithm of the width of the numbers sampled, up to 8
// bytes, or 0 if they show none. The bytes of a number differ in how often they
// change from one number to the next; those of text or shuffled data do not.
func laneLog(changes uint64, samples int) int {
	for log := 3; log > 0; log-- {
		turned := bits.RotateLeft64(changes, 4<<log)
		for lane := 0; lane < 64; lane += 8 {
			if int(uint8(changes>>lane))-int(uint8(turned>>lane)) > samples/4 {
				return log
			}
		}
	}
	return 0
}
