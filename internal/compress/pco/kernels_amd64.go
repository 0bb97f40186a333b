//go:build !purego

package pco

import "golang.org/x/sys/cpu"

//go:generate go run gen/main.go gen/vector.go -out kernels_amd64.s

var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// inAssembly returns how many of n latents the assembly reads. It takes them four at a time.
func inAssembly(n int) int {
	if !useAssembly {
		return 0
	}
	return n &^ 3
}

func readSymbols(s *symbols, src *[batchReach]byte, pos, n int) int {
	done := inAssembly(n)
	if done > 0 {
		pos = readSymbolsAsm(&s.entries, s.table, &s.states, src, pos, done)
	}
	if done == n {
		return pos
	}
	return readSymbolsGo(s, src, pos, done, n)
}

func readOffsets32(dst *[batchSize]uint32, s *symbols, src *[batchReach]byte, pos, n int) int {
	done := inAssembly(n)
	if done > 0 {
		pos = readOffsets32Asm(dst, &s.entries, src, pos, done)
	}
	return readOffsets32Go(dst, s, src, pos, done, n)
}

// readOffsets64 must be told if an offset may be longer than wordBits.
func readOffsets64(dst *[batchSize]uint64, s *symbols, src *[batchReach]byte, pos, n int, long bool) int {
	done := inAssembly(n)
	if done > 0 && long {
		pos = readLongOffsetsAsm(dst, s.lowers, &s.entries, src, pos, done)
	} else if done > 0 {
		pos = readOffsets64Asm(dst, s.lowers, &s.entries, src, pos, done)
	}
	return readOffsets64Go(dst, s, src, pos, done, n)
}

func accumulate[L lane](dst, src *[batchSize]L, sum L) L {
	if !useAssembly {
		return accumulateGo(dst, src, sum)
	}
	if narrow, ok := any(dst).(*[batchSize]uint32); ok {
		return L(accumulate32Asm(narrow, any(src).(*[batchSize]uint32), uint32(sum)))
	}
	return L(accumulate64Asm(any(dst).(*[batchSize]uint64), any(src).(*[batchSize]uint64), uint64(sum)))
}

func joinIntMult32(dst, primary, secondary *[batchSize]uint32, base uint32) {
	if useAssembly {
		joinIntMult32Asm(dst, primary, secondary, base)
		return
	}
	joinIntMult(dst, primary, secondary, base)
}

func joinFloatQuant32(dst, primary, secondary *[batchSize]uint32, lowBits, bits int) {
	if useAssembly {
		joinFloatQuant32Asm(dst, primary, secondary, lowBits, 1<<(bits-1))
		return
	}
	joinFloatQuantGo(dst, primary, secondary, lowBits, bits)
}

func joinFloatQuant64(dst, primary, secondary *[batchSize]uint64, lowBits int) {
	if useAssembly {
		joinFloatQuant64Asm(dst, primary, secondary, lowBits, 1<<63)
		return
	}
	joinFloatQuantGo(dst, primary, secondary, lowBits, 64)
}

func joinFloatMult32(dst, primary, secondary *[batchSize]uint32, base uint32) {
	if useAssembly {
		joinFloatMult32Asm(dst, primary, secondary, base)
		return
	}
	joinFloatMult32Go(dst, primary, secondary, base)
}

func joinFloatMult64(dst, primary, secondary *[batchSize]uint64, base uint64) {
	if useAssembly {
		joinFloatMult64Asm(dst, primary, secondary, base)
		return
	}
	joinFloatMult64Go(dst, primary, secondary, base)
}

func store32(dst []byte, ordered *[batchSize]uint32, t Type) {
	always, ifLow := t.flips()
	dst = dst[:batchSize*t.Size]
	switch {
	case !useAssembly:
		store32Go(dst, ordered, t)
	case t.Size == 1:
		store8Asm(dst, ordered, always, ifLow)
	case t.Size == 2:
		store16Asm(dst, ordered, always, ifLow)
	default:
		store32Asm(dst, ordered, always, ifLow)
	}
}

func store64(dst []byte, ordered *[batchSize]uint64, t Type) {
	if useAssembly {
		always, ifLow := t.flips()
		store64Asm(dst[:batchSize*8], ordered, always, ifLow)
		return
	}
	store64Go(dst, ordered, t)
}

//go:noescape
func readSymbolsAsm(entries *[batchSize]entry, table []entry, states *[interleaved]uint, src *[batchReach]byte, pos, n int) int

//go:noescape
func readOffsets32Asm(dst *[batchSize]uint32, entries *[batchSize]entry, src *[batchReach]byte, pos, n int) int

//go:noescape
func readOffsets64Asm(dst *[batchSize]uint64, lowers []uint64, entries *[batchSize]entry, src *[batchReach]byte, pos, n int) int

//go:noescape
func readLongOffsetsAsm(dst *[batchSize]uint64, lowers []uint64, entries *[batchSize]entry, src *[batchReach]byte, pos, n int) int

//go:noescape
func accumulate32Asm(dst, src *[batchSize]uint32, sum uint32) uint32

//go:noescape
func accumulate64Asm(dst, src *[batchSize]uint64, sum uint64) uint64

//go:noescape
func store8Asm(dst []byte, ordered *[batchSize]uint32, always, ifLow uint64)

//go:noescape
func store16Asm(dst []byte, ordered *[batchSize]uint32, always, ifLow uint64)

//go:noescape
func store32Asm(dst []byte, ordered *[batchSize]uint32, always, ifLow uint64)

//go:noescape
func store64Asm(dst []byte, ordered *[batchSize]uint64, always, ifLow uint64)

//go:noescape
func joinIntMult32Asm(dst, primary, secondary *[batchSize]uint32, base uint32)

//go:noescape
func joinFloatQuant32Asm(dst, primary, secondary *[batchSize]uint32, lowBits int, sign uint32)

//go:noescape
func joinFloatQuant64Asm(dst, primary, secondary *[batchSize]uint64, lowBits int, sign uint64)

//go:noescape
func joinFloatMult32Asm(dst, primary, secondary *[batchSize]uint32, base uint32)

//go:noescape
func joinFloatMult64Asm(dst, primary, secondary *[batchSize]uint64, base uint64)
