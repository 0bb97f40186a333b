//go:build generate

// Command gen writes the amd64 assembly of package kernel.
package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	for _, size := range []int{2, 4, 8} {
		split(fmt.Sprint("split", size), size, false)
		join(fmt.Sprint("join", size), size, false)
	}
	split("splitBits", 8, true)
	join("joinBits", 8, true)
	for _, size := range []int{1, 2, 4, 8} {
		transpose(size)
	}
	permute()
	copyRows()
	streamRows()
	meanInts("meanBytes", 1)
	meanInts("meanWords", 2)
	meanFloats()
	Generate()
}

func at(base Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func sum(base, index Register, offset int) Mem {
	return Mem{Base: base, Index: index, Scale: 1, Disp: offset}
}

func argument(name string) Register { return Load(Param(name), GP64()) }

func moved(v Op) GPVirtual {
	r := GP64()
	MOVQ(v, r)
	return r
}

func finish() {
	VZEROUPPER()
	RET()
}

// repeatWhileLeft counts n down by step and jumps to label while it is positive.
func repeatWhileLeft(label string, n Register, step int) {
	SUBQ(U32(step), n)
	JGT(LabelRef(label))
}

// constant declares a vector whose i-th byte is f(i).
func constant(name string, f func(i int) byte) Mem {
	var b [32]byte
	for i := range b {
		b[i] = f(i)
	}
	data := GLOBL(name, RODATA|NOPTR)
	for i := 0; i < len(b); i += 8 {
		DATA(i, U64(binary.LittleEndian.Uint64(b[i:])))
	}
	return data
}

// vectors returns n of the registers up to Y7. Those that weave handles are chosen by hand, because avo would run
// over into the ones that only AVX-512 has.
func vectors(n int) []VecPhysical { return []VecPhysical{Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7}[:n] }

// loadHalves loads 16 bytes into each half of a vector.
func loadHalves(low, high Mem, v VecPhysical) {
	VMOVDQU(low, v.AsX())
	VINSERTI128(U8(1), high, v, v)
}

// weave interleaves the size-byte elements of a power of two of vectors, in each 16-byte half by itself.
// Where a half has as many elements as there are vectors, that transposes them.
func weave(v []VecPhysical, size int) []VecPhysical {
	low := map[int]func(...Op){1: VPUNPCKLBW, 2: VPUNPCKLWD, 4: VPUNPCKLDQ, 8: VPUNPCKLQDQ}[size]
	high := map[int]func(...Op){1: VPUNPCKHBW, 2: VPUNPCKHWD, 4: VPUNPCKHDQ, 8: VPUNPCKHQDQ}[size]
	free := Y8
	for n := len(v); n > 1; n /= 2 {
		var next []VecPhysical
		for i, a := range v[:len(v)/2] {
			b := v[len(v)/2+i]
			low(b, a, free)
			high(b, a, a)
			next, free = append(next, free, a), b
		}
		v = next
	}
	return v
}
