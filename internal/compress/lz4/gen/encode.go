//go:build generate

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These mirror find.go and encode.go, and a test holds that the assembly and the Go code agree.
const (
	tableBits    = 12
	sparseBatch  = 64
	sparseShift  = 6
	denseShift   = 3
	closeProbes  = 2
	laneCount    = 4
	laneMatches  = 8<<10/4 + 1
	lastLiterals = 5
	lastMatch    = 12

	matchAt, matchLength, matchDistance, matchSize    = 0, 4, 8, 12
	writerSize, writerAnchor                          = 0, 8
	laneAt, laneEnd, laneMisses, laneFound, laneBytes = 0, 8, 16, 24, 32

	scanAt, scanAnchor, scanMisses, scanCount, scanBaseStride, scanMultiplier = 0, 8, 16, 24, 32, 40
)

// swap is table.swap for the table at the given offset.
func swap(tables Register, offset int, src Register, pos GPVirtual, multiplier Op) GPVirtual {
	hash := moved(sum(src, pos, 0))
	IMULQ(multiplier, hash)
	SHRQ(U8(64-tableBits), hash)
	entry := Mem{Base: tables, Index: hash, Scale: 2, Disp: offset}
	distance := moved(pos)
	SUBW(entry, distance.As16())
	MOVW(pos.As16(), entry)
	MOVWLZX(distance.As16(), distance.As32())
	return distance
}

// compare sets n to the number of leading bytes that are equal at a and b, or jumps to allEqual if 32 are.
func compare(a, b Mem, n GPVirtual, allEqual string) {
	v := YMM()
	VMOVDQU(a, v)
	VPCMPEQB(b, v, v)
	VPMOVMSKB(v, n.As32())
	INCL(n.As32())
	JZ(LabelRef(allEqual))
	TZCNTL(n.As32(), n.As32())
}

func sparseBulk() {
	TEXT("sparseBulk", NOSPLIT, "func(s, t, matches *byte, src []byte)")
	s, table, match := argument("s"), argument("t"), argument("matches")
	src, limit := Load(Param("src").Base(), GP64()), Load(Param("src").Len(), GP64())
	SUBQ(U8(32+lastLiterals), limit)
	pos, misses := moved(at(s, scanAt)), moved(at(s, scanMisses))

	Label("probe")
	jumpIf(pos, limit, JGT, "done")
	distance := swap(table, 0, src, pos, at(s, scanMultiplier))
	earlier, word := moved(src), GP32()
	SUBQ(distance, earlier)
	MOVL(sum(src, pos, 0), word)
	CMPL(word, sum(earlier, pos, 0))
	JEQ(LabelRef("hit"))
	Label("miss")
	INCQ(misses)
	stride := moved(at(s, scanBaseStride))
	ADDQ(misses, stride)
	SHRQ(U8(sparseShift), stride)
	one := moved(U32(1))
	CMPQ(misses, U8(closeProbes))
	CMOVQLS(one, stride)
	ADDQ(stride, pos)
	JMP(LabelRef("probe"))

	Label("hit")
	jumpIf(distance, U8(0), JEQ, "miss")
	end, n := moved(pos), GP64()
	Label("forward")
	compare(sum(src, end, 0), sum(earlier, end, 0), n, "further")
	ADDQ(n, end)

	Label("backward")
	floor, b := moved(at(s, scanAnchor)), GP64()
	CMPQ(floor, distance)
	CMOVQCS(distance, floor)
	Label("backwardByte")
	jumpIf(pos, floor, JBE, "record")
	MOVBLZX(sum(src, pos, -1), b.As32())
	CMPB(b.As8(), sum(earlier, pos, -1))
	JNE(LabelRef("record"))
	DECQ(pos)
	JMP(LabelRef("backwardByte"))

	Label("record")
	length := moved(end)
	SUBQ(pos, length)
	MOVL(pos.As32(), at(match, matchAt))
	MOVL(length.As32(), at(match, matchLength))
	MOVL(distance.As32(), at(match, matchDistance))
	ADDQ(U8(matchSize), match)
	INCQ(at(s, scanCount))
	MOVQ(end, at(s, scanAnchor))
	MOVQ(end, pos)
	XORL(misses.As32(), misses.As32())
	jumpIf(pos, address(at(limit, 32+lastLiterals-lastMatch)), JGT, "done")
	swap(table, 0, src, address(at(pos, -2)), at(s, scanMultiplier))
	jumpIf(at(s, scanCount), U8(sparseBatch), JB, "probe")

	Label("done")
	MOVQ(pos, at(s, scanAt))
	MOVQ(misses, at(s, scanMisses))
	VZEROUPPER()
	RET()

	Label("further")
	ADDQ(U8(32), end)
	jumpIf(end, limit, JLE, "forward")
	Label("forwardByte")
	jumpIf(end, address(at(limit, 32)), JGE, "backward")
	MOVBLZX(sum(src, end, 0), b.As32())
	CMPB(b.As8(), sum(earlier, end, 0))
	JNE(LabelRef("backward"))
	INCQ(end)
	JMP(LabelRef("forwardByte"))
}

func denseBulk() {
	TEXT("denseBulk", NOSPLIT, "func(lanes, tables, matches, src *byte, multiplier uint64)")
	tables, src := argument("tables"), argument("src")
	multiplier := NewParamAddr("multiplier", 32)
	state := AllocLocal(laneCount * laneBytes) // on the stack, to spare a register
	field := func(lane, offset int) Mem { return state.Offset(lane*laneBytes + offset) }
	label := func(name string, lane int) string { return fmt.Sprint(name, lane) }
	var pos, match, length, earlier [laneCount]GPVirtual
	for i := range laneCount {
		lanes := argument("lanes")
		pos[i] = moved(at(lanes, i*laneBytes+laneAt))
		MOVQ(moved(at(lanes, i*laneBytes+laneEnd)), field(i, laneEnd))
		MOVQ(U32(0), field(i, laneMisses))
		match[i] = address(at(argument("matches"), i*laneMatches*matchSize))
		MOVQ(match[i], field(i, laneFound))
	}

	Label("round")
	for i := range laneCount {
		Comment("Every probe writes a match, and only a hit keeps it.")
		jumpIf(pos[i], field(i, laneEnd), JAE, label("idle", i))
		distance := swap(tables, i*2<<tableBits, src, pos[i], multiplier)
		MOVL(pos[i].As32(), at(match[i], matchAt))
		MOVL(distance.As32(), at(match[i], matchDistance))
		earlier[i], length[i] = moved(src), GP64()
		SUBQ(distance, earlier[i])
		compare(sum(src, pos[i], 0), sum(earlier[i], pos[i], 0), length[i], label("long", i))
		Label(label("measured", i))
		MOVL(length[i].As32(), at(match[i], matchLength))
		misses := moved(field(i, laneMisses))
		stride := address(at(misses, 1<<denseShift))
		SHRQ(U8(denseShift), stride)
		CMPQ(length[i], U8(4))
		CMOVQCS(stride, length[i])
		missed := stride
		SBBQ(missed, missed)
		ADDQ(length[i], pos[i])
		INCQ(misses)
		ANDQ(missed, misses)
		MOVQ(misses, field(i, laneMisses))
		ANDQ(I8(-matchSize), missed)
		LEAQ(sum(match[i], missed, matchSize), match[i])
		Label(label("idle", i))
	}
	for i := range laneCount {
		jumpIf(pos[i], field(i, laneEnd), JB, "round")
	}
	for i := range laneCount {
		SUBQ(field(i, laneFound), match[i])
		IMUL3Q(U32(1<<20/matchSize+1), match[i], match[i]) // divides exactly in this range
		SHRQ(U8(20), match[i])
		MOVQ(match[i], at(argument("lanes"), i*laneBytes+laneFound))
	}
	VZEROUPPER()
	RET()

	for i := range laneCount {
		Label(label("long", i))
		Comment("At distance 0 the length stays 0.")
		jumpIf(earlier[i], src, JEQ, label("measured", i))
		end := moved(pos[i])
		Label(label("further", i))
		ADDQ(U8(32), end)
		jumpIf(end, field(i, laneEnd), JAE, label("ended", i))
		compare(sum(src, end, 0), sum(earlier[i], end, 0), length[i], label("further", i))
		Label(label("ended", i))
		ADDQ(end, length[i])
		SUBQ(pos[i], length[i])
		JMP(LabelRef(label("measured", i)))
	}
}

// writeLength is appendLength.
func writeLength(label string, out Register, length GPVirtual) {
	rest := moved(length)
	SUBQ(U8(15), rest)
	JCS(LabelRef(label + "Done"))
	Label(label)
	MOVB(U8(255), at(out, 0))
	INCQ(out)
	SUBQ(U32(255), rest)
	JCC(LabelRef(label))
	DECQ(rest) // the same low byte as adding 255 back
	MOVB(rest.As8(), at(out, -1))
	Label(label + "Done")
}

func writeBulk() {
	TEXT("writeBulk", NOSPLIT, "func(w *byte, dst, src []byte, matches []byte) (written int)")
	w := argument("w")
	out, outLimit := bounds("dst", 48)
	anchor, srcLimit := bounds("src", 32)
	src := moved(anchor)
	ADDQ(at(w, writerSize), out)
	ADDQ(at(w, writerAnchor), anchor)
	match, left := Load(Param("matches").Base(), GP64()), Load(Param("matches").Len(), GP64())
	jumpIf(left, U8(0), JEQ, "done")

	Label("sequence")
	start, length := GP64(), GP64()
	MOVL(at(match, matchAt), start.As32())
	ADDQ(src, start)
	jumpIf(start, srcLimit, JAE, "done")
	jumpIf(out, outLimit, JAE, "done")
	literals := moved(start)
	SUBQ(anchor, literals)
	MOVL(at(match, matchLength), length.As32())
	SUBQ(U8(4), length)
	token := moved(U32(15))
	CMPQ(length, token)
	CMOVQCS(length, token)
	jumpIf(literals, U8(15), JAE, "long")
	jumpIf(length, U32(15+255), JAE, "long")
	high, x, tail := moved(literals), XMM(), GP64()
	SHLL(U8(4), high.As32())
	ORL(high.As32(), token.As32())
	MOVB(token.As8(), at(out, 0))
	VMOVDQU(at(anchor, 0), x)
	VMOVDQU(x, at(out, 1))
	Comment("The distance, and a byte of length that stays only if it is needed.")
	LEAQ(at(length, -15), tail)
	SHLL(U8(16), tail.As32())
	ORL(at(match, matchDistance), tail.As32())
	MOVL(tail.As32(), sum(out, literals, 1))
	CMPQ(length, U8(15))
	SBBQ(I8(-4), literals)
	ADDQ(literals, out)
	Label("next")
	LEAQ(sum(start, length, 4), anchor)
	ADDQ(U8(matchSize), match)
	DECQ(left)
	JNZ(LabelRef("sequence"))

	Label("done")
	SUBQ(Load(Param("dst").Base(), GP64()), out)
	SUBQ(src, anchor)
	MOVQ(out, at(argument("w"), writerSize))
	MOVQ(anchor, at(argument("w"), writerAnchor))
	written := Load(Param("matches").Len(), GP64())
	SUBQ(left, written)
	Store(written, Return("written"))
	VZEROUPPER()
	RET()

	Label("long")
	reach := address(sum(literals, length, 0))
	SHRQ(U8(7), reach)
	ADDQ(literals, reach)
	ADDQ(out, reach)
	jumpIf(reach, outLimit, JAE, "done")
	high = moved(U32(15))
	CMPQ(literals, high)
	CMOVQCS(literals, high)
	SHLL(U8(4), high.As32())
	ORL(high.As32(), token.As32())
	MOVB(token.As8(), at(out, 0))
	INCQ(out)
	writeLength("literalLength", out, literals)
	copyWild("copyLiterals", out, anchor, literals)
	MOVL(at(match, matchDistance), tail.As32())
	MOVW(tail.As16(), sum(out, literals, 0))
	LEAQ(sum(out, literals, 2), out)
	writeLength("matchLength", out, length)
	JMP(LabelRef("next"))
}
