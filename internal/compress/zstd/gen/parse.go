//go:build ignore

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// parser emits the twin of parseGo for one stride.
//
// Every position scanned lies tailMargin bytes before the end of src, and every
// match starts at most 12 bytes after one, so loads of 16 bytes stay inside src.
type parser struct {
	shift                   U8
	stride                  int
	m, src, cursor, anchor  GPPhysical
	toIndex                 GPPhysical // stride-1 less the batch's base
	recent0, recent1        GPPhysical // src less the offset
	literals, sequences, at GPPhysical
	size, end, stop, high   Mem
	spareSlot               Mem
}

func parse(strideLog int) {
	TEXT(fmt.Sprint("parseStride", 1<<strideLog), NOSPLIT, "func(m *byte, src []byte, start int) int")
	p := parser{
		shift: U8(strideLog), stride: 1 << strideLog,
		m: RDI, src: RSI, cursor: R8, anchor: R9, toIndex: R10, recent0: R11, recent1: R12,
		literals: R13, sequences: R14, at: R15,
		size: AllocLocal(8), end: AllocLocal(8), stop: AllocLocal(8), high: AllocLocal(8), spareSlot: AllocLocal(8),
	}
	p.enter()
	p.scan()
	p.pick()
	p.emit()
	p.nextBatch()
	p.pickRepeat()
	p.extend()
	p.leave()
}

func (p parser) field(name string) Mem { return member(p.m, "matcher_"+name) }

func (p parser) enter() {
	Load(Param("m"), p.m)
	Load(Param("src").Base(), p.src)
	MOVQ(Load(Param("src").Len(), RAX), p.size)
	Load(Param("start"), p.anchor)
	MOVQ(U64(0x8080808080808080), RAX)
	MOVQ(RAX, p.high)
	MOVQ(U32(1<<maxHashLog), p.spareSlot)
	LEAQ(p.field("literals"), p.literals)
	LEAQ(p.field("sequences"), p.sequences)
	MOVL(U32(firstSearched), p.cursor.As32())
	CMPQ(p.anchor, p.cursor)
	CMOVQGT(p.anchor, p.cursor)
	VPBROADCASTB(p.field("threshold"), Y2)
	for i, r := range []Register{p.recent0, p.recent1} {
		MOVQ(p.field("recent").Offset(8*i), RAX)
		CMPQ(RAX, p.cursor)
		CMOVQGT(RAX, p.cursor)
		MOVQ(p.src, r)
		SUBQ(RAX, r)
	}
}

func (p parser) scan() {
	Label("batch")
	LEAQ(at(p.cursor, p.stride-1), p.at)
	ADDQ(p.field("lead"), p.at)
	ANDQ(I8(-p.stride), p.at)
	SUBQ(p.field("lead"), p.at)
	MOVQ(p.size, RAX)
	SUBQ(U8(tailMargin), RAX)
	SUBQ(p.at, RAX)
	SARQ(p.shift, RAX)
	CMPQ(RAX, p.field("batch"))
	CMOVQGT(p.field("batch"), RAX)
	ANDQ(I8(-4), RAX)
	JLE(to("done"))
	MOVQ(U32(0), p.field("notes").Idx(RAX, 1))
	LEAQ(at(p.at, 0).Idx(RAX, uint8(p.stride)), RAX)
	MOVQ(RAX, p.end)
	SUBQ(U8(p.stride-1), RAX)
	MOVQ(RAX, p.stop)

	i := RBX
	XORL(i.As32(), i.As32())
	MOVQ(p.field("multiplier"), RBP)
	MOVQ(p.field("hashShift"), p.toIndex)
	CMPB(p.field("runs"), U8(0))
	JE(to("scan"))
	p.scanLoop("scanRuns", true)
	JMP(to("scanned"))
	p.scanLoop("scan", false)
	Label("scanned")
	MOVQ(i, p.toIndex)
	SHLQ(p.shift, p.toIndex)
	ADDQ(U8(p.stride-1), p.toIndex)
	SUBQ(p.at, p.toIndex)

	Comment("By now the candidates are on their way into the cache.")
	LEAQ(at(p.src, p.stride-1), RBP)
	SUBQ(p.toIndex, RBP)
	XORL(ECX, ECX)
	Label("compare")
	for k := range 4 {
		MOVL(p.field("candidates").Idx(RCX, 4).Offset(4*k), EAX)
		MOVQ(sum(p.src, RAX, 0), RAX)
		XORQ(at(RBP, k*p.stride).Idx(RCX, uint8(p.stride)), RAX)
		TZCNTQ(RAX, RAX)
		MOVB(AL, p.field("notes").Idx(RCX, 1).Offset(k))
	}
	ADDQ(U8(4), RCX)
	CMPQ(RCX, i)
	JB(to("compare"))
}

func (p parser) scanLoop(label string, runs bool) {
	i, value, slot, candidate, multiplier, shift := RBX, RAX, RCX, RDX, RBP, p.toIndex
	Label(label)
	for k := range 4 {
		MOVQ(sum(p.src, p.at, 0), slot)
		if runs {
			MOVQ(slot, value)
		}
		IMULQ(multiplier, slot)
		SHRXQ(shift, slot, slot)
		MOVL(p.field("table").Idx(slot, 4), candidate.As32())
		if runs {
			CMPQ(value, sum(p.src, p.at, -max(p.stride, 4)))
			CMOVQEQ(p.spareSlot, slot)
		}
		MOVL(p.at.As32(), p.field("table").Idx(slot, 4))
		MOVL(candidate.As32(), p.field("candidates").Idx(i, 4).Offset(4*k))
		PREFETCHT0(sum(p.src, candidate, 0))
		ADDQ(U8(p.stride), p.at)
	}
	ADDQ(U8(4), i)
	CMPQ(p.at, p.end)
	JB(to(label))
}

// pick leaves a match's start in p.at, its end in p.cursor and its source in p.recent0.
func (p parser) pick() {
	i, notes, skip, runs, t := RBX, RAX, RCX, RDX, RBP
	Label("pick")
	LEAQ(sum(p.cursor, p.toIndex, 0), i)
	if p.stride > 1 {
		SHRQ(p.shift, i)
	}
	MOVQ(p.field("notes").Idx(i, 1), notes)
	MOVQ(p.field("threshold"), skip)
	ADDQ(notes, skip)
	ANDQ(p.high, skip)
	TZCNTQ(skip, skip)
	ANDL(I8(-8), skip.As32())
	SHRXQ(skip, notes, notes)
	SHRL(U8(3), skip.As32())
	ADDQ(skip, i)
	MOVL(U32(p.stride-1), p.at.As32())
	SUBQ(p.toIndex, p.at)
	LEAQ(at(p.at, 0).Idx(i, uint8(p.stride)), p.at)

	Comment("Mark the ends of runs of four equal bytes, for each recent offset in its own half.")
	VBROADCASTI128(sum(p.src, p.cursor, 0), Y0)
	VMOVDQU(sum(p.recent0, p.cursor, 0), X1)
	VINSERTI128(U8(1), sum(p.recent1, p.cursor, 0), Y1, Y1)
	VPCMPEQB(Y0, Y1, Y0)
	VPMOVMSKB(Y0, runs.As32())
	LEAL(sum(runs, runs, 0), t.As32())
	ANDL(t.As32(), runs.As32())
	IMUL3L(U8(4), runs.As32(), t.As32())
	ANDL(p.field("runEnds"), runs.As32())
	ANDL(t.As32(), runs.As32())
	JNZ(to("repeat"))

	Label("noted")
	CMPL(skip.As32(), U8(lookahead))
	JE(to("miss"))
	MOVBLZX(notes.As8(), notes.As32())
	if p.stride == 1 {
		MOVBLZX(p.field("notes").Idx(i, 1).Offset(1), skip.As32())
		ORL(U8(7), notes.As32())
		CMPL(notes.As32(), skip.As32())
		CMOVLCS(skip.As32(), notes.As32())
		SBBQ(t, t)
		SUBQ(t, i)
		SUBQ(t, p.at)
	}
	SHRL(U8(3), notes.As32())
	LEAQ(sum(p.at, notes, 0), p.cursor)
	MOVQ(p.recent0, p.recent1)
	MOVL(p.field("candidates").Idx(i, 4), p.recent0.As32())
	ADDQ(p.src, p.recent0)
	SUBQ(p.at, p.recent0)
	CMPL(notes.As32(), U8(8))
	JE(to("forward"))
}

func (p parser) emit() {
	Label("backward")
	LEAQ(sum(p.recent0, p.at, -8), RAX)
	CMPQ(RAX, p.src)
	JB(to("backwardByte"))
	MOVQ(at(RAX, 0), RAX)
	XORQ(sum(p.src, p.at, -8), RAX)
	JZ(to("backwardWord"))
	LZCNTQ(RAX, RAX)
	SHRL(U8(3), EAX)
	SUBQ(RAX, p.at)
	Label("clamp")
	CMPQ(p.at, p.anchor)
	CMOVQLT(p.anchor, p.at)

	Label("emit")
	VMOVDQU(sum(p.src, p.anchor, 0), X0)
	VMOVDQU(X0, at(p.literals, 0))
	MOVL(p.cursor.As32(), EAX)
	SUBL(p.at.As32(), EAX)
	MOVL(EAX, member(p.sequences, "sequence_length"))
	MOVQ(p.src, RAX)
	SUBQ(p.recent0, RAX)
	MOVL(EAX, member(p.sequences, "sequence_offset"))
	SUBQ(p.anchor, p.at)
	MOVL(p.at.As32(), member(p.sequences, "sequence_literals"))
	CMPQ(p.at, U8(16))
	JA(to("manyLiterals"))
	Label("emitted")
	ADDQ(p.at, p.literals)
	LEAQ(member(p.sequences, "sequence__size"), p.sequences)
	MOVQ(p.cursor, p.anchor)
	CMPQ(p.cursor, p.stop)
	JB(to("pick"))
}

func (p parser) nextBatch() {
	Label("nextBatch")
	MOVQ(p.field("batch"), RAX)
	ADDL(EAX, EAX)
	MOVL(U32(maxBatch), ECX)
	CMPL(EAX, ECX)
	CMOVLHI(ECX, EAX)
	MOVL(U32(minBatch), ECX)
	LEAQ(at(p.cursor, -longOvershoot), RDX)
	CMPQ(RDX, p.end)
	CMOVLGT(ECX, EAX)
	MOVQ(RAX, p.field("batch"))
	MOVQ(p.cursor, RAX)
	SUBQ(p.anchor, RAX)
	SHRQ(U8(8), RAX)
	SHLQ(U8(5), RAX)
	ADDQ(RAX, p.cursor)
	SHRQ(U8(8), RAX)
	SHLQ(U8(10), RAX)
	ADDQ(RAX, p.cursor)
	JMP(to("batch"))

	Label("miss")
	MOVQ(p.src, p.recent1)
	SUBQ(p.field("element"), p.recent1)
	Comment("Go on to the next long enough note. Stale ones lie beyond the stop.")
	VPADDB(p.field("notes").Idx(RBX, 1), Y2, Y0)
	VPMOVMSKB(Y0, EAX)
	TZCNTL(EAX, EAX)
	ADDQ(RAX, RBX)
	LEAQ(at(p.at, 0).Idx(RAX, uint8(p.stride)), p.at)
	MOVQ(p.end, p.cursor)
	CMPQ(p.at, p.stop)
	JAE(to("nextBatch"))
	CMPL(EAX, U8(32))
	JE(to("miss"))
	MOVQ(p.at, p.cursor)
	JMP(to("pick"))
}

// pickRepeat takes a run at a recent offset if it starts no later than the noted match.
func (p parser) pickRepeat() {
	runs, t := RDX, RBP
	Label("repeat")
	MOVWLZX(runs.As16(), t.As32())
	TZCNTL(t.As32(), t.As32())
	JC(to("secondRepeat"))
	LEAQ(sum(p.cursor, t, -4), t)
	CMPQ(t, p.at)
	JGT(to("secondRepeat"))
	LEAQ(at(t, 1), p.at)
	LEAQ(at(t, 1+minFound), p.cursor)
	JMP(to("forward"))
	Label("secondRepeat")
	SHRL(U8(16), runs.As32())
	JZ(to("noted"))
	TZCNTL(runs.As32(), t.As32())
	LEAQ(sum(p.cursor, t, -3), t)
	CMPQ(t, p.at)
	JGT(to("noted"))
	MOVQ(t, p.at)
	LEAQ(at(t, minFound), p.cursor)
	XCHGQ(p.recent0, p.recent1)
}

func (p parser) extend() {
	Label("forward")
	LEAQ(at(p.cursor, 32), RCX)
	CMPQ(RCX, p.size)
	JA(to("forwardByte"))
	VMOVDQU(sum(p.src, p.cursor, 0), Y0)
	VPCMPEQB(sum(p.recent0, p.cursor, 0), Y0, Y0)
	VPMOVMSKB(Y0, EAX)
	INCL(EAX)
	JZ(to("forwardWide"))
	TZCNTL(EAX, EAX)
	ADDQ(RAX, p.cursor)
	JMP(to("backward"))

	Label("forwardWide")
	MOVQ(RCX, p.cursor)
	ADDQ(U8(64), RCX)
	CMPQ(RCX, p.size)
	JA(to("forward"))
	for half, r := range []Register{EAX, EDX} {
		VMOVDQU(sum(p.src, p.cursor, 32*half), Y0)
		VPCMPEQB(sum(p.recent0, p.cursor, 32*half), Y0, Y0)
		VPMOVMSKB(Y0, r)
	}
	SHLQ(U8(32), RDX)
	ORQ(RDX, RAX)
	INCQ(RAX)
	JZ(to("forwardWide"))
	TZCNTQ(RAX, RAX)
	ADDQ(RAX, p.cursor)
	JMP(to("backward"))

	Label("forwardByte")
	CMPQ(p.cursor, p.size)
	JAE(to("backward"))
	MOVBLZX(sum(p.src, p.cursor, 0), EAX)
	CMPB(AL, sum(p.recent0, p.cursor, 0))
	JNE(to("backward"))
	INCQ(p.cursor)
	JMP(to("forwardByte"))

	Label("backwardWord")
	SUBQ(U8(8), p.at)
	CMPQ(p.at, p.anchor)
	JGT(to("backward"))
	JMP(to("clamp"))

	Label("backwardByte")
	LEAQ(sum(p.recent0, p.at, 0), RAX)
	CMPQ(RAX, p.src)
	JBE(to("emit"))
	CMPQ(p.at, p.anchor)
	JBE(to("emit"))
	MOVBLZX(at(RAX, -1), EAX)
	CMPB(AL, sum(p.src, p.at, -1))
	JNE(to("emit"))
	DECQ(p.at)
	JMP(to("backwardByte"))

	Label("manyLiterals")
	LEAQ(sum(p.src, p.anchor, 0), RCX)
	MOVL(U32(16), EAX)
	Label("copyLiterals")
	VMOVDQU(sum(RCX, RAX, 0), X0)
	VMOVDQU(X0, sum(p.literals, RAX, 0))
	ADDQ(U8(16), RAX)
	CMPQ(RAX, p.at)
	JB(to("copyLiterals"))
	JMP(to("emitted"))
}

func (p parser) leave() {
	Label("done")
	for i, r := range []Register{p.recent0, p.recent1} {
		MOVQ(p.src, RAX)
		SUBQ(r, RAX)
		MOVQ(RAX, p.field("recent").Offset(8*i))
	}
	LEAQ(p.field("literals"), RAX)
	SUBQ(RAX, p.literals)
	MOVQ(p.literals, p.field("copied"))
	LEAQ(p.field("sequences"), RAX)
	SUBQ(RAX, p.sequences)
	MOVQ(p.sequences, RAX)
	XORL(EDX, EDX)
	LEAQ(member(RDX, "sequence__size"), RCX)
	DIVL(ECX)
	MOVQ(RAX, p.field("found"))
	Store(p.anchor, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
