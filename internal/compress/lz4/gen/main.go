//go:build generate

// Command gen writes the assembly of package lz4.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	decodeBulk()
	writeBulk()
	sparseBulk()
	denseBulk()
	Generate()
}

func at(base Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func sum(base, index Register, offset int) Mem {
	return Mem{Base: base, Index: index, Scale: 1, Disp: offset}
}

// moved returns a new register that holds a copy of v.
func moved(v Op) GPVirtual {
	r := GP64()
	MOVQ(v, r)
	return r
}

func address(m Mem) GPVirtual {
	r := GP64()
	LEAQ(m, r)
	return r
}

func argument(name string) Register { return Load(Param(name), GP64()) }

// bounds returns the start of a slice argument, and the address margin bytes before its end, or 0 if it is shorter.
func bounds(name string, margin int) (start Register, limit GPVirtual) {
	start, limit = Load(Param(name).Base(), GP64()), GP64()
	Load(Param(name).Len(), limit)
	zero := moved(U32(0))
	SUBQ(U8(margin), limit)
	LEAQ(sum(start, limit, 0), limit)
	CMOVQCS(zero, limit)
	return start, limit
}

// jumpIf compares a with b and takes the jump to label.
func jumpIf(a, b Op, jump func(Op), label string) {
	CMPQ(a, b)
	jump(LabelRef(label))
}

// copyWild copies n bytes, rounded up to 32.
func copyWild(label string, dst, src, n Register) {
	i, v := moved(U32(0)), YMM()
	Label(label)
	VMOVDQU(sum(src, i, 0), v)
	VMOVDQU(v, sum(dst, i, 0))
	ADDQ(U8(32), i)
	jumpIf(i, n, JB, label)
}
