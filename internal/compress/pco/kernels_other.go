//go:build !amd64 || purego

package pco

// useAssembly exists for the tests, which run every path that the build has.
var useAssembly = false

func readSymbols(s *symbols, src *[batchReach]byte, pos, n int) int {
	return readSymbolsGo(s, src, pos, 0, n)
}

func readOffsets32(dst *[batchSize]uint32, s *symbols, src *[batchReach]byte, pos, n int) int {
	return readOffsets32Go(dst, s, src, pos, 0, n)
}

func readOffsets64(dst *[batchSize]uint64, s *symbols, src *[batchReach]byte, pos, n int, _ bool) int {
	return readOffsets64Go(dst, s, src, pos, 0, n)
}

func accumulate[L lane](dst, src *[batchSize]L, sum L) L { return accumulateGo(dst, src, sum) }

func joinIntMult32(dst, primary, secondary *[batchSize]uint32, base uint32) {
	joinIntMult(dst, primary, secondary, base)
}

func joinFloatQuant32(dst, primary, secondary *[batchSize]uint32, lowBits, bits int) {
	joinFloatQuantGo(dst, primary, secondary, lowBits, bits)
}

func joinFloatQuant64(dst, primary, secondary *[batchSize]uint64, lowBits int) {
	joinFloatQuantGo(dst, primary, secondary, lowBits, 64)
}

func joinFloatMult32(dst, primary, secondary *[batchSize]uint32, base uint32) {
	joinFloatMult32Go(dst, primary, secondary, base)
}

func joinFloatMult64(dst, primary, secondary *[batchSize]uint64, base uint64) {
	joinFloatMult64Go(dst, primary, secondary, base)
}

func store32(dst []byte, ordered *[batchSize]uint32, t Type) { store32Go(dst, ordered, t) }

func store64(dst []byte, ordered *[batchSize]uint64, t Type) { store64Go(dst, ordered, t) }
