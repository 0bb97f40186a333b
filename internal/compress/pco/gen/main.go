//go:build ignore

// This program generates the package's assembly. Each function's twin is in kernels.go.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const batchSize = 256

func main() {
	ConstraintExpr("!purego")
	readSymbols()
	readOffsets("readOffsets32Asm", 4, false)
	readOffsets("readOffsets64Asm", 8, false)
	readOffsets("readLongOffsetsAsm", 8, true)
	joinIntMult()
	for _, l := range []lanes{lanes32, lanes64} {
		accumulate(l)
		joinFloatQuant(l)
		joinFloatMult(l)
	}
	for _, size := range []int{1, 2, 4, 8} {
		store(size)
	}
	Generate()
}

func param(name string) GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

func base(slice string) Register { return Load(Param(slice).Base(), GP64()) }

// bitsAt returns 57 bits or more from a position in src, or 64 if long.
func bitsAt(src, pos Register, long bool) GPVirtual {
	at, shift, word := GP64(), GP64(), GP64()
	MOVQ(pos, at)
	SHRQ(U8(3), at)
	MOVQ(pos, shift)
	ANDL(U8(7), shift.As32())
	SHRXQ(shift, Mem{Base: src, Index: at, Scale: 1}, word)
	if long {
		NEGL(shift.As32())
		ADDL(U8(8), shift.As32())
		SHLXQ(shift, Mem{Base: src, Index: at, Scale: 1, Disp: 1}, at)
		ORQ(at, word)
	}
	return word
}

// readSymbols generates a loop that begins in the first byte of src.
func readSymbols() {
	TEXT("readSymbolsAsm", NOSPLIT, "func(entries *[256]uint64, table []uint64, states *[4]uint, src *byte, pos, n int) int")
	entries, table, src, pos, n := param("entries"), base("table"), param("src"), param("pos"), param("n")
	var states [4]GPVirtual
	saved := param("states")
	for i := range states {
		states[i] = GP64()
		MOVQ(Mem{Base: saved, Disp: 8 * i}, states[i])
	}
	Comment("The next load does not wait for this round's entries. Only the low six bits of count matter.")
	word, count := GP64(), GP64()
	SHRXQ(pos, Mem{Base: src}, word)
	MOVL(U32(56), count.As32())
	SUBL(pos.As32(), count.As32())
	ADDQ(U8(7), src)
	Label("loop")
	next := GP64()
	SHLXQ(count, Mem{Base: src}, next)
	ORQ(next, word)
	MOVL(count.As32(), next.As32())
	NOTL(next.As32())
	ANDL(U8(56), next.As32())
	SHRL(U8(3), next.As32())
	ADDQ(next, src)
	ORL(U8(56), count.As32())
	for i, state := range states {
		e := GP64()
		MOVQ(Mem{Base: table, Index: state, Scale: 8}, e)
		MOVQ(e, Mem{Base: entries, Disp: 8 * i})
		BZHIQ(e, word, state)
		SHRXQ(e, word, word)
		SUBL(e.As32(), count.As32())
		SHRL(U8(16), e.As32())
		ADDL(e.As32(), state.As32())
	}
	ADDQ(U8(32), entries)
	SUBQ(U8(4), n)
	JNZ(LabelRef("loop"))
	saved = param("states")
	for i, state := range states {
		MOVQ(state, Mem{Base: saved, Disp: 8 * i})
	}
	SUBQ(param("src"), src)
	SHLQ(U8(3), src)
	ANDL(U8(63), count.As32())
	SUBQ(count, src)
	Store(src, ReturnIndex(0))
	RET()
}

// readOffsets generates the loop for latents that are held in size bytes.
func readOffsets(name string, size int, long bool) {
	var lowers Register
	if size == 4 {
		TEXT(name, NOSPLIT, "func(dst *[256]uint32, entries *[256]uint64, src *byte, pos, n int) int")
	} else {
		TEXT(name, NOSPLIT, "func(dst *[256]uint64, lowers []uint64, entries *[256]uint64, src *byte, pos, n int) int")
		lowers = base("lowers")
	}
	dst, entries, src, pos, n := param("dst"), param("entries"), param("src"), param("pos"), param("n")
	Label("loop")
	for i := range 4 {
		bits, lower := GP64(), Mem{Base: entries, Disp: 8*i + 4}
		MOVBLZX(Mem{Base: entries, Disp: 8*i + 1}, bits.As32())
		word := bitsAt(src, pos, long)
		ADDQ(bits, pos)
		BZHIQ(bits, word, word)
		if size == 4 {
			ADDL(lower, word.As32())
			MOVL(word.As32(), Mem{Base: dst, Disp: 4 * i})
			continue
		}
		MOVL(lower, bits.As32())
		ADDQ(Mem{Base: lowers, Index: bits, Scale: 8}, word)
		MOVQ(word, Mem{Base: dst, Disp: 8 * i})
	}
	ADDQ(U8(32), entries)
	ADDQ(U8(4*size), dst)
	SUBQ(U8(4), n)
	JNZ(LabelRef("loop"))
	Store(pos, ReturnIndex(0))
	RET()
}
