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
	m.strideLog, m.lead = laneLog(src), 0
	if elemSize > 0 {
		m.strideLog = min(m.strideLog, bits.TrailingZeros(uint(elemSize)))
	}
	if elemSize <= 0 || elemSize > maxHint {
		elemSize = 1 << m.strideLog
	}
	m.recent, m.batch = [2]int{elemSize, 2 * elemSize}, minBatch

	length := 5
	if len(src) >= minProbed {
		hits := m.probe(src)
		switch {
		case hits > probeSize*3/4 && m.strideLog <= 1:
			length = 8 // few distinct values: short matches would hide long ones
		case hits > probeSize/200:
			length = 6
		}
		if hits < probeSize/10 && m.strideLog > 0 {
			m.lead = 1 // noise: the previous element's top byte lengthens a match for nothing
		}
	}
	m.setHash(length, min(max(highBit(uint32(len(src)>>m.strideLog)), 8), maxHashLog))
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

// laneLog returns the logarithm of the width of the numbers in src, up to 8
// bytes, or 0 if it shows none. The bytes of a number differ in how often they
// change from one number to the next; those of text or shuffled data do not.
func laneLog(src []byte) int {
	const (
		samples   = 128
		tolerance = samples / 4
	)
	step := (len(src) - 8) / samples &^ 7
	if step <= 0 {
		step = 8
	}
	var changes uint64 // a counter in each byte
	for i, at := 0, 0; i < samples && at+16 <= len(src); i, at = i+1, at+step {
		from := at + i*8%step // drifts, so as not to stay in one column
		if from+16 <= len(src) {
			const low = 0x7F * everyByte
			x := le.Uint64(src[from:]) ^ le.Uint64(src[from+8:])
			changes += (x&low + low | x) >> 7 & everyByte
		}
	}
	for log := 3; log > 0; log-- {
		turned := bits.RotateLeft64(changes, 4<<log)
		for lane := 0; lane < 64; lane += 8 {
			if int(uint8(changes>>lane))-int(uint8(turned>>lane)) > tolerance {
				return log
			}
		}
	}
	return 0
}
