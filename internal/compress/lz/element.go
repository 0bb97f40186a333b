package lz

import "math/bits"

// layout is what a sample shows of an input.
type layout struct {
	element  int // bytes from one element to the next
	widthLog int // of the numbers in an element, up to 8 bytes
	calmByte int // which of a pair of bytes changes less often
	varied   int // about the most bytes that lie outside runs
}

// sampleLayout takes the size of an element as a hint, or 0.
func sampleLayout(src []byte, hint int) layout {
	const maxHint = 1 << 10
	changes, unchanged, samples := sampleChanges(src)
	widthLog := laneLog(changes, samples)
	if hint > 0 {
		if unchanged > samples*3/5 {
			widthLog = 3 // runs hide the width, and leave little to find between elements
		}
		widthLog = min(widthLog, bits.TrailingZeros(uint(hint)))
	}
	if hint <= 0 || hint > maxHint {
		hint = 1 << widthLog
	}
	const doubt = laneSamples / 16
	varied := len(src) / laneSamples * min(laneSamples-unchanged+doubt, laneSamples)
	l := layout{element: hint, widthLog: widthLog, varied: varied}
	if uint8(changes>>8) < uint8(changes) {
		l.calmByte = 1
	}
	return l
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
