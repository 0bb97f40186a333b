//go:build generate

package main

import (
	"encoding/binary"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// repeated loads a vector that has the low size bytes of word in each of its elements.
func repeated(name string, word uint64, size int, v VecPhysical) {
	b := binary.LittleEndian.AppendUint64(nil, word)
	VMOVDQU(constant(name, func(i int) byte { return b[i%size] }), v)
}

// meanLoop has body make the next step bytes of dst, until n are done.
func meanLoop(step int, body func(dst Mem, rows []Mem)) {
	dst, list, n := argument("dst"), argument("rows"), argument("n")
	done := GP64()
	XORQ(done, done)
	var rows []Mem
	for k := range 4 {
		rows = append(rows, Mem{Base: moved(at(list, 8*k)), Index: done, Scale: 2})
	}
	Label("loop")
	body(sum(dst, done, 0), rows)
	ADDQ(U8(step), done)
	CMPQ(done, n)
	JLT(LabelRef("loop"))
	finish()
}

// meanInts sums pairs by a multiplication with ones, which takes bytes as unsigned and words as signed.
// The other two types are flipped into that range and back. The distance is even, so ties round alike.
func meanInts(name string, size int) {
	TEXT(name, NOSPLIT, "func(dst *byte, rows *[4]*byte, n int, flip uint64)")
	pairs, add, shift, pack := VPMADDUBSW, VPADDW, VPSRLW, VPACKUSWB
	if size == 2 {
		pairs, add, shift, pack = VPMADDWD, VPADDD, VPSRAD, VPACKSSDW
	}
	flip, ones, one, three, part := Y7, Y6, Y5, Y4, Y3
	VMOVQ(argument("flip"), flip.AsX())
	VPBROADCASTQ(flip.AsX(), flip)
	repeated(name+"Ones", 1, size, ones)
	repeated(name+"One", 1, 2*size, one)
	repeated(name+"Three", 3, 2*size, three)
	meanLoop(32, func(dst Mem, rows []Mem) {
		for half, total := range vectors(2) {
			VPXOR(rows[0].Offset(32*half), flip, total)
			pairs(ones, total, total)
			for _, row := range rows[1:] {
				VPXOR(row.Offset(32*half), flip, part)
				pairs(ones, part, part)
				add(part, total, total)
			}
			shift(U8(3), total, part)
			VPAND(one, part, part)
			add(three, total, total)
			add(part, total, total)
			shift(U8(3), total, total)
		}
		pack(Y1, Y0, Y0)
		VPERMQ(U8(0b11011000), Y0, Y0)
		VPXOR(flip, Y0, Y0)
		VMOVDQU(Y0, dst)
	})
}

// meanFloats adds in the order of meanFloatsGo.
func meanFloats() {
	TEXT("meanFloats", NOSPLIT, "func(dst *byte, rows *[4]*byte, n int)")
	eighth, nan := Y7, Y6
	repeated("eighth", math.Float64bits(0.125), 8, eighth)
	repeated("nan", 0x7fc00000, 4, nan)
	meanLoop(16, func(dst Mem, rows []Mem) {
		for half, total := range vectors(2) {
			for k, v := range []VecPhysical{total, Y2, Y3, Y4} {
				VCVTPS2PD(rows[k].Offset(16*half), v)
			}
			VADDPD(Y2, total, total)
			VADDPD(Y4, Y3, Y3)
			VADDPD(Y3, total, total)
		}
		VHADDPD(Y1, Y0, Y0)
		VPERMPD(U8(0b11011000), Y0, Y0)
		VMULPD(eighth, Y0, Y0)
		VCVTPD2PSY(Y0, X0)
		const unordered = 3
		VCMPPS(U8(unordered), X0, X0, X1)
		VBLENDVPS(X1, nan.AsX(), X0, X0)
		VMOVDQU(X0, dst)
	})
}
