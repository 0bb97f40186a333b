package zstd

import "math/bits"

const (
	probeBatches = 4
	probeSize    = probeBatches * maxBatch // positions
	probeHashLog = 12
	minProbed    = 32 << 10 // a shorter input would not repay the probe
	maxHint      = 1 << 10
)

// tune chooses from samples of a segment which positions to hash and how long
// a match must be, and forgets the previous segment.
func (m *matcher) tune(src []byte, elemSize int) {
	changes, unchanged, samples := sampleChanges(src)
	m.strideLog, m.lead, m.runs = laneLog(changes, samples), 0, unchanged > samples/4
	if elemSize > 0 {
		if m.runs {
			m.strideLog = 3 // runs hide the width, and leave little to find between elements
		}
		m.strideLog = min(m.strideLog, bits.TrailingZeros(uint(elemSize)))
	}
	if elemSize <= 0 || elemSize > maxHint {
		elemSize = 1 << m.strideLog
	}
	m.recent, m.runEnds, m.batch = [2]int{elemSize, 2 * elemSize}, allRunEnds, minBatch

	length := 5
	if len(src) >= minProbed {
		hits := m.probe(src)
		switch {
		case hits > probeSize*3/4 && m.strideLog <= 1:
			length = 8 // few distinct values: short matches would hide long ones
			if !m.runs {
				m.runEnds = 0
			}
		case hits*min(len(src)>>10, 512) > 2*probeSize:
			length = 6 // with all of src to look back on, most positions will have such a match
		}
		if hits < probeSize/10 && m.strideLog > 0 {
			m.lead = 1 // noise: the previous element's top byte lengthens a match for nothing
		}
	}
	m.setHash(length, min(max(highBit(uint32(len(src)>>m.strideLog))-1, 10), maxHashLog))
}

func (m *matcher) setHash(length, log int) {
	m.multiplier = hashPrime
	m.multiplier <<= 64 - 8*length
	m.hashShift = 64 - log
	m.threshold = uint64(0x80-8*length) * everyByte
	clear(m.table[:1<<log])
}

// probe counts the positions, of probeSize from the middle of src, that repeat six earlier bytes.
func (m *matcher) probe(src []byte) (hits int) {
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
