//go:build ignore

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// picker emits the twin of pickGreedilyGo. Every match starts less than
// groupSize bytes after the batch, so loads of 32 bytes from there stay inside src.
type picker struct {
	p, src, cursor, anchor  GPPhysical
	notes                   GPPhysical // indexed by a position in src
	recent0, recent1        GPPhysical // src less the offset
	literals, sequences, at GPPhysical
	size, stop, offsets     Mem
}

func pickGreedily() {
	TEXT("pickGreedilyAsm", NOSPLIT, "func(p *byte, src []byte, base, stop int)")
	k := picker{
		p: RDI, src: RSI, cursor: R8, anchor: R9, notes: R10, recent0: R11, recent1: R12,
		literals: R13, sequences: R14, at: R15,
		size: AllocLocal(8), stop: AllocLocal(8), offsets: AllocLocal(8),
	}
	k.enter()
	k.pick()
	k.emit()
	k.leave()
	k.pickRepeat()
	k.extend()
}

func (k picker) enter() {
	Load(Param("p"), k.p)
	Load(Param("src").Base(), k.src)
	MOVQ(Load(Param("src").Len(), RAX), k.size)
	MOVQ(Load(Param("stop"), RAX), k.stop)
	Load(Param("base"), RAX)
	NEGQ(RAX)
	LEAQ(parser(k.p, "notes").Idx(RAX, 1), k.notes)
	LEAQ(parser(k.p, "offsets").Idx(RAX, 4), RAX)
	MOVQ(RAX, k.offsets)
	MOVQ(picking(k.p, "anchor"), k.anchor)
	MOVQ(picking(k.p, "cursor"), k.cursor)
	MOVQ(picking(k.p, "copied"), RAX)
	LEAQ(parser(k.p, "literals").Idx(RAX, 1), k.literals)
	IMUL3Q(U8(sequenceSize), picking(k.p, "found"), RAX)
	LEAQ(parser(k.p, "sequences").Idx(RAX, 1), k.sequences)
	for i, r := range []Register{k.recent0, k.recent1} {
		MOVQ(k.src, r)
		SUBQ(picking(k.p, "recent").Offset(8*i), r)
	}
}

// pick leaves a match's start in k.at, its end in k.cursor and its source in k.recent0.
func (k picker) pick() {
	note, skip, runs, t, next := RAX, RCX, RDX, RBP, k.at
	Label("pick")
	Comment("Each match waits for this search, and words answer sooner than a vector.")
	MOVQ(sum(k.notes, k.cursor, 0), note)
	MOVQ(sum(k.notes, k.cursor, 1), next)
	XORL(skip.As32(), skip.As32())
	MOVL(U32(8), t.As32())
	TESTQ(note, note)
	CMOVQEQ(sum(k.notes, k.cursor, 8), note)
	CMOVQEQ(sum(k.notes, k.cursor, 9), next)
	CMOVLEQ(t.As32(), skip.As32())
	TZCNTQ(note, t)
	JCS(to("far"))
	ANDL(I8(-8), t.As32())
	SHRXQ(t, note, note)
	SHRXQ(t, next, next)
	SHRL(U8(3), t.As32())
	ADDL(t.As32(), skip.As32())

	Label("found")
	Comment("Mark where enough bytes repeat, for each recent offset in its own half.")
	VBROADCASTI128(sum(k.src, k.cursor, 0), Y0)
	VMOVDQU(sum(k.recent0, k.cursor, 0), X1)
	VINSERTI128(U8(1), sum(k.recent1, k.cursor, 0), Y1, Y1)
	VPCMPEQB(Y0, Y1, Y0)
	VPMOVMSKB(Y0, EBX)
	RORXL(U8(1), EBX, runs.As32())
	ANDL(EBX, runs.As32())
	RORXL(U8(2), runs.As32(), t.As32())
	ANDL(plan(k.p, "repeatStarts"), runs.As32())
	ANDL(t.As32(), runs.As32())
	JNZ(to("repeat"))

	Label("noted")
	CMPL(skip.As32(), U8(noteSpan))
	JE(to("miss"))
	CMPB(note.As8(), next.As8())
	CMOVLCS(next.As32(), note.As32())
	MOVQ(k.cursor, k.at)
	ADCQ(skip, k.at)
	MOVQ(k.recent0, k.recent1)
	MOVQ(plan(k.p, "roundDown"), t)
	ANDQ(k.at, t)
	MOVQ(k.offsets, RBX)
	MOVL(at(RBX, 0).Idx(t, 4), t.As32())
	MOVQ(k.src, k.recent0)
	SUBQ(t, k.recent0)
	MOVL(note.As32(), k.cursor.As32())
	ANDL(U8(mayGoOn-1), k.cursor.As32())
	ADDQ(k.at, k.cursor)
	TESTL(U32(mayGoOn), note.As32())
	JNZ(to("forward"))
}

func (k picker) emit() {
	Label("backward")
	LEAQ(sum(k.recent0, k.at, -8), RAX)
	CMPQ(RAX, k.src)
	JB(to("backwardByte"))
	MOVQ(at(RAX, 0), RAX)
	XORQ(sum(k.src, k.at, -8), RAX)
	JZ(to("backwardWord"))
	LZCNTQ(RAX, RAX)
	SHRL(U8(3), EAX)
	SUBQ(RAX, k.at)
	Label("clamp")
	CMPQ(k.at, k.anchor)
	CMOVQLT(k.anchor, k.at)

	Label("emit")
	MOVL(k.cursor.As32(), EAX)
	SUBL(k.at.As32(), EAX)
	CMPL(EAX, plan(k.p, "maxLength"))
	JA(to("tooLong"))
	VMOVDQU(sum(k.src, k.anchor, 0), Y0)
	VMOVDQU(Y0, at(k.literals, 0))
	MOVL(EAX, member(k.sequences, "Sequence_Length"))
	MOVQ(k.src, RAX)
	SUBQ(k.recent0, RAX)
	MOVL(EAX, member(k.sequences, "Sequence_Offset"))
	SUBQ(k.anchor, k.at)
	MOVL(k.at.As32(), member(k.sequences, "Sequence_Literals"))
	CMPQ(k.at, U8(32))
	JA(to("manyLiterals"))
	Label("emitted")
	ADDQ(k.at, k.literals)
	ADDQ(U8(sequenceSize), k.sequences)
	MOVQ(k.cursor, k.anchor)
	CMPQ(k.cursor, k.stop)
	JB(to("pick"))
}

func (k picker) leave() {
	Label("done")
	for i, r := range []Register{k.recent0, k.recent1} {
		MOVQ(k.src, RAX)
		SUBQ(r, RAX)
		MOVQ(RAX, picking(k.p, "recent").Offset(8*i))
	}
	LEAQ(parser(k.p, "literals"), RAX)
	SUBQ(RAX, k.literals)
	MOVQ(k.literals, picking(k.p, "copied"))
	LEAQ(parser(k.p, "sequences"), RAX)
	SUBQ(RAX, k.sequences)
	MOVL(U32(1<<32/sequenceSize+1), EAX)
	IMULQ(k.sequences, RAX)
	SHRQ(U8(32), RAX)
	MOVQ(RAX, picking(k.p, "found"))
	MOVQ(k.anchor, picking(k.p, "anchor"))
	MOVQ(k.cursor, picking(k.p, "cursor"))
	VZEROUPPER()
	RET()

	Label("far")
	VMOVDQU(sum(k.notes, k.cursor, 0), Y0)
	VPMOVMSKB(Y0, ECX)
	TZCNTL(ECX, ECX)
	LEAQ(sum(k.cursor, RCX, 0), RBP)
	MOVBLZX(sum(k.notes, RBP, 0), EAX)
	MOVBLZX(sum(k.notes, RBP, 1), k.at.As32())
	JMP(to("found"))

	Label("miss")
	MOVQ(k.src, k.recent1)
	SUBQ(plan(k.p, "element"), k.recent1)
	ADDQ(U8(noteSpan), k.cursor)
	CMPQ(k.cursor, k.stop)
	JB(to("pick"))
	MOVQ(k.stop, k.cursor)
	JMP(to("done"))
}

// pickRepeat takes a match at a recent offset if its rating reaches the bar.
func (k picker) pickRepeat() {
	skip, runs, equal, first, bar, t := RCX, RDX, RBX, RBP, k.at, RAX
	Label("repeat")
	MOVL(EAX, bar.As32())
	ANDL(U8(mayGoOn-1), bar.As32())
	ADDL(skip.As32(), bar.As32())
	MOVL(U32(repeatSpan), t.As32())
	CMPL(bar.As32(), t.As32())
	CMOVLHI(t.As32(), bar.As32())
	LEAL(at(skip, repeatBonus).Idx(skip, 2), t.As32())
	SUBL(t.As32(), bar.As32())
	// The rating is the length of the stretch less twice its start.
	compare := func() {
		MOVWLZX(runs.As16(), first.As32())
		TZCNTQ(first, first)
		MOVWLZX(equal.As16(), t.As32())
		SHRXQ(first, t, t)
		INCL(t.As32())
		TZCNTL(t.As32(), t.As32())
		SUBL(first.As32(), t.As32())
		SUBL(first.As32(), t.As32())
		CMPL(t.As32(), bar.As32())
	}
	compare()
	JGE(to("repeated"))
	SHRL(U8(repeatSpan), runs.As32())
	SHRL(U8(repeatSpan), equal.As32())
	compare()
	JGE(to("second"))
	LEAQ(sum(k.cursor, skip, 0), first)
	MOVBLZX(sum(k.notes, first, 0), EAX)
	MOVBLZX(sum(k.notes, first, 1), k.at.As32())
	JMP(to("noted"))
	Label("second")
	XCHGQ(k.recent0, k.recent1)
	Label("repeated")
	LEAQ(sum(k.cursor, first, 0), k.at)
	ADDL(first.As32(), t.As32())
	LEAL(at(t, 0).Idx(first, 2), t.As32())
	ADDQ(t, k.cursor)
	CMPL(t.As32(), U8(repeatSpan))
	JB(to("backward"))
}

func (k picker) extend() {
	limit := RBX
	Label("forward")
	MOVQ(plan(k.p, "maxLength"), limit)
	ADDQ(k.at, limit)
	CMPQ(limit, k.size)
	CMOVQGT(k.size, limit)
	Label("forwardNarrow")
	LEAQ(at(k.cursor, 32), RCX)
	CMPQ(RCX, limit)
	JA(to("forwardEnd"))
	VMOVDQU(sum(k.src, k.cursor, 0), Y0)
	VPCMPEQB(sum(k.recent0, k.cursor, 0), Y0, Y0)
	VPMOVMSKB(Y0, EAX)
	INCL(EAX)
	JZ(to("forwardWide"))
	TZCNTL(EAX, EAX)
	ADDQ(RAX, k.cursor)
	JMP(to("backward"))

	Label("forwardWide")
	MOVQ(RCX, k.cursor)
	ADDQ(U8(64), RCX)
	CMPQ(RCX, limit)
	JA(to("forwardNarrow"))
	for half, r := range []Register{EAX, EDX} {
		VMOVDQU(sum(k.src, k.cursor, 32*half), Y0)
		VPCMPEQB(sum(k.recent0, k.cursor, 32*half), Y0, Y0)
		VPMOVMSKB(Y0, r)
	}
	SHLQ(U8(32), RDX)
	ORQ(RDX, RAX)
	INCQ(RAX)
	JZ(to("forwardWide"))
	TZCNTQ(RAX, RAX)
	ADDQ(RAX, k.cursor)
	JMP(to("backward"))

	Label("forwardEnd")
	CMPQ(RCX, k.size)
	JA(to("forwardByte"))
	VMOVDQU(sum(k.src, k.cursor, 0), Y0)
	VPCMPEQB(sum(k.recent0, k.cursor, 0), Y0, Y0)
	VPMOVMSKB(Y0, EAX)
	INCL(EAX)
	TZCNTL(EAX, EAX)
	ADDQ(RAX, k.cursor)
	CMPQ(k.cursor, limit)
	CMOVQGT(limit, k.cursor)
	JMP(to("backward"))

	Label("forwardByte")
	CMPQ(k.cursor, limit)
	JAE(to("backward"))
	MOVBLZX(sum(k.src, k.cursor, 0), EAX)
	CMPB(AL, sum(k.recent0, k.cursor, 0))
	JNE(to("backward"))
	INCQ(k.cursor)
	JMP(to("forwardByte"))

	Label("backwardWord")
	SUBQ(U8(8), k.at)
	CMPQ(k.at, k.anchor)
	JGT(to("backward"))
	JMP(to("clamp"))

	Label("backwardByte")
	LEAQ(sum(k.recent0, k.at, 0), RAX)
	CMPQ(RAX, k.src)
	JBE(to("emit"))
	CMPQ(k.at, k.anchor)
	JBE(to("emit"))
	MOVBLZX(at(RAX, -1), EAX)
	CMPB(AL, sum(k.src, k.at, -1))
	JNE(to("emit"))
	DECQ(k.at)
	JMP(to("backwardByte"))

	Label("tooLong")
	MOVQ(k.cursor, k.at)
	SUBQ(plan(k.p, "maxLength"), k.at)
	JMP(to("emit"))

	Label("manyLiterals")
	LEAQ(sum(k.src, k.anchor, 0), RCX)
	MOVL(U32(32), EAX)
	Label("copyLiterals")
	VMOVDQU(sum(RCX, RAX, 0), Y0)
	VMOVDQU(Y0, sum(k.literals, RAX, 0))
	ADDQ(U8(32), RAX)
	CMPQ(RAX, k.at)
	JB(to("copyLiterals"))
	JMP(to("emitted"))
}
