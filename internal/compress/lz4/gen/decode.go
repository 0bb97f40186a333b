//go:build generate

package main

import (
	"encoding/binary"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const stepsOffset = 33 * 32

// patterns has a shuffle mask for each distance up to 32. It says which of the first 16 bytes of a match's source
// each byte repeats, or has the top bit set where the source itself has the byte. After the masks comes, for each
// distance, its largest multiple up to 32.
func patterns() Mem {
	data := make([]byte, stepsOffset+40)
	for distance := 1; distance <= 32; distance++ {
		for i := range 32 {
			if data[32*distance+i] = byte(i % distance); i < distance {
				data[32*distance+i] = 0x80
			}
		}
		data[stepsOffset+distance] = byte(32 - 32%distance)
	}
	table := GLOBL("patterns", RODATA|NOPTR)
	for i := 0; i < len(data); i += 8 {
		DATA(i, U64(binary.LittleEndian.Uint64(data[i:])))
	}
	return table
}

// addLength adds the bytes of a long length at p to n.
func addLength(label string, n, p, limit Register) {
	b := GP64()
	Label(label)
	jumpIf(p, limit, JAE, "done")
	MOVBQZX(at(p, 0), b)
	INCQ(p)
	ADDQ(b, n)
	jumpIf(b, U32(255), JEQ, label)
}

// decodeBulk takes no branch that depends on the data for up to 14 literals and a match of up to 32 bytes,
// whatever its distance. in and out move only once a sequence is whole.
func decodeBulk() {
	data := patterns()
	TEXT("decodeBulk", NOSPLIT, "func(dst, src []byte) (di, si int)")
	dst, outLimit := bounds("dst", 64)
	in, inLimit := bounds("src", 40)
	out, table := moved(dst), address(data)
	literals, length, next, to, distance, row := GP64(), GP64(), GP64(), GP64(), GP64(), GP64()

	Label("sequence")
	jumpIf(in, inLimit, JAE, "done")
	jumpIf(out, outLimit, JAE, "done")
	MOVBLZX(at(in, 0), length.As32())
	MOVL(length.As32(), literals.As32())
	SHRL(U8(4), literals.As32())
	ANDL(U8(15), length.As32())
	jumpIf(literals, U8(15), JEQ, "longLiterals")
	x := XMM()
	VMOVDQU(at(in, 1), x)
	VMOVDQU(x, at(out, 0))
	LEAQ(at(in, 4), next)

	Label("match")
	Comment("next+literals is the end of the sequence if its match length has one more byte.")
	LEAQ(sum(out, literals, 0), to)
	ADDQ(literals, next)
	MOVWLZX(at(next, -3), distance.As32())
	extra := GP64()
	MOVBLZX(at(next, -1), extra.As32())
	ADDL(length.As32(), extra.As32())
	CMPL(length.As32(), U8(15))
	CMOVLEQ(extra.As32(), length.As32())
	SBBQ(U8(0), next)
	written := moved(to)
	SUBQ(dst, written)
	jumpIf(address(at(distance, -1)), written, JAE, "done")

	from := moved(to)
	SUBQ(distance, from)
	MOVL(U32(32), row.As32())
	CMPL(distance.As32(), row.As32())
	CMOVLCS(distance.As32(), row.As32())
	SHLL(U8(5), row.As32())
	v, mask := YMM(), YMM()
	VMOVDQU(sum(table, row, 0), mask)
	VBROADCASTI128(at(from, 0), v)
	VPSHUFB(mask, v, v)
	VPBLENDVB(mask, at(from, 0), v, v)
	VMOVDQU(v, at(to, 0))
	jumpIf(length, U8(28), JA, "longMatch")
	LEAQ(sum(to, length, 4), out)
	MOVQ(next, in)
	JMP(LabelRef("sequence"))

	Label("longLiterals")
	LEAQ(at(in, 1), next)
	addLength("literalLength", literals, next, inLimit)
	jumpIf(address(sum(next, literals, 0)), inLimit, JAE, "done")
	jumpIf(address(sum(out, literals, 0)), outLimit, JAE, "done")
	copyWild("copyLiterals", out, next, literals)
	ADDQ(U8(3), next)
	JMP(LabelRef("match"))

	Label("longMatch")
	jumpIf(length, U32(15+255), JNE, "haveLength")
	addLength("matchLength", length, next, inLimit)
	Label("haveLength")
	end := address(sum(to, length, 4))
	jumpIf(end, outLimit, JAE, "done")
	MOVQ(end, out)
	MOVQ(next, in)
	jumpIf(distance, U8(32), JA, "farMatch")
	MOVBLZX(sum(table, distance, stepsOffset), row.As32())
	ADDQ(row, to)
	Label("repeat")
	for range 2 {
		VMOVDQU(v, at(to, 0))
		ADDQ(row, to)
	}
	jumpIf(to, out, JB, "repeat")
	JMP(LabelRef("sequence"))

	Label("farMatch")
	Comment("A load that follows its store closely stalls, so a long overlapping match doubles its distance.")
	ADDQ(U8(32), to)
	Label("copyMatch")
	p := moved(to)
	SUBQ(distance, p)
	VMOVDQU(at(p, 0), v)
	VMOVDQU(v, at(to, 0))
	ADDQ(U8(32), to)
	jumpIf(to, out, JAE, "sequence")
	jumpIf(distance, U32(512), JAE, "copyMatch")
	SUBQ(from, p)
	CMPQ(p, distance)
	CMOVQCC(address(sum(distance, distance, 0)), distance)
	JMP(LabelRef("copyMatch"))

	Label("done")
	SUBQ(dst, out)
	SUBQ(Load(Param("src").Base(), GP64()), in)
	Store(out, Return("di"))
	Store(in, Return("si"))
	VZEROUPPER()
	RET()
}
