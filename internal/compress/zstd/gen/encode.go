//go:build ignore

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func codeSequences() {
	TEXT("codeSequencesAsm", NOSPLIT, "func(e *byte, sequences []struct{ a, b, c uint32 })")
	e, in, out, left := RDI, RSI, R8, RBX
	r0, r1, r2 := R9L, R10L, R11L
	literals, offset, value, bits, t, u, v := R12, R13, R14, R15, RAX, RCX, RDX
	field := func(name string) Mem { return member(e, "sequenceEncoder_"+name) }
	record := func(f int, symbol GPPhysical) {
		MOVB(symbol.As8(), member(out, "codedSequence_symbol").Offset(f))
		INCL(field("counts").Offset(4*maxSymbols*f).Idx(symbol, 4))
	}
	length := func(f int, table string, x GPPhysical) {
		LZCNTL(x.As32(), t.As32())
		SUBL(I8(-tabledLengths), t.As32())
		CMPL(x.As32(), U8(tabledLengths-1))
		CMOVLLS(x.As32(), t.As32())
		MOVBLZX(field(table).Idx(t, 2).Offset(1), u.As32())
		MOVBLZX(field(table).Idx(t, 2), t.As32())
		record(f, t)
		BZHIL(u.As32(), x.As32(), x.As32())
		SHLXQ(u, value, value)
		ORQ(x, value)
		ADDL(u.As32(), bits.As32())
	}
	Load(Param("e"), e)
	Load(Param("sequences").Base(), in)
	Load(Param("sequences").Len(), left)
	LEAQ(field("coded"), out)
	for i, r := range []Register{r0, r1, r2} {
		MOVL(field("repeats").Offset(4*i), r)
	}
	MOVL(U32(1), EBP)

	Label("loop")
	MOVL(at(in, 0), literals.As32())
	MOVL(at(in, 8), offset.As32())
	LEAL(at(offset, 3), value.As32())
	Comment("Without literals the latest offset has no name, and the others move up.")
	MOVL(U32(2), t.As32())
	MOVL(r0, u.As32())
	TESTL(literals.As32(), literals.As32())
	CMOVLEQ(EBP, t.As32())
	CMOVLEQ(literals.As32(), u.As32())
	LEAL(at(t, 1), v.As32())
	CMPL(offset.As32(), r2)
	CMOVLEQ(v.As32(), value.As32())
	MOVL(r1, v.As32())
	CMPL(offset.As32(), r1)
	CMOVLEQ(t.As32(), value.As32())
	CMOVLEQ(r2, v.As32())
	CMPL(offset.As32(), u.As32())
	CMOVLEQ(EBP, value.As32())
	CMOVLNE(v.As32(), r2)
	CMOVLNE(r0, r1)
	MOVL(offset.As32(), r0)

	LZCNTL(value.As32(), bits.As32())
	XORL(U8(31), bits.As32())
	record(fieldOffset, bits)
	BZHIL(bits.As32(), value.As32(), value.As32())
	MOVL(at(in, 4), v.As32())
	SUBL(U8(minMatch), v.As32())
	length(fieldMatch, "matches", v)
	length(fieldLiterals, "literals", literals)
	MOVQ(value, member(out, "codedSequence_extra"))
	MOVB(bits.As8(), member(out, "codedSequence_bits"))
	LEAQ(at(in, 12), in)
	LEAQ(member(out, "codedSequence__size"), out)
	DECQ(left)
	JNZ(to("loop"))

	for i, r := range []Register{r0, r1, r2} {
		MOVL(r, field("repeats").Offset(4*i))
	}
	RET()
}

// writer is a bitWriter in registers, from the parameters w and buf. It does
// not check for room: the buffer holds the largest block that can be coded.
type writer struct{ pending, count, out GPPhysical }

func (w writer) load() {
	Load(Param("w"), RAX)
	MOVQ(member(RAX, "bitWriter_pending"), w.pending)
	MOVQ(member(RAX, "bitWriter_count"), w.count)
	Load(Param("buf").Base(), w.out)
	ADDQ(member(RAX, "bitWriter_at"), w.out)
}

func (w writer) store() {
	Load(Param("w"), RAX)
	MOVQ(w.pending, member(RAX, "bitWriter_pending"))
	MOVQ(w.count, member(RAX, "bitWriter_count"))
	SUBQ(Load(Param("buf").Base(), RCX), w.out)
	MOVQ(w.out, member(RAX, "bitWriter_at"))
}

// add overwrites v.
func (w writer) add(v, n GPPhysical) {
	SHLXQ(w.count, v, v)
	ORQ(v, w.pending)
	ADDL(n.As32(), w.count.As32())
}

// flush overwrites AX.
func (w writer) flush() {
	MOVQ(w.pending, at(w.out, 0))
	MOVL(w.count.As32(), EAX)
	ANDL(U8(7), w.count.As32())
	ANDL(U8(56), EAX)
	SHRXQ(RAX, w.pending, w.pending)
	SHRL(U8(3), EAX)
	ADDQ(RAX, w.out)
}

func writeSequences() {
	TEXT("writeSequencesAsm", NOSPLIT, "func(w *byte, buf []byte, e *byte, n int)")
	w := writer{R8, R9, R10}
	e, in, first, states := RDI, RSI, RBX, []GPPhysical{R11, R12, R13}
	symbol, n, v := RAX, RCX, RDX
	w.load()
	Load(Param("e"), e)
	LEAQ(member(e, "sequenceEncoder_coded"), first)
	Load(Param("n"), in)
	XORL(EAX, EAX)
	LEAQ(member(RAX, "codedSequence__size"), RAX)
	IMULQ(RAX, in)
	ADDQ(first, in)
	for f, state := range states {
		MOVL(member(e, "sequenceEncoder_states").Offset(4*f), state.As32())
	}

	Label("loop")
	LEAQ(member(in, "-codedSequence__size"), in)
	for _, f := range []int{fieldOffset, fieldMatch, fieldLiterals} {
		table := func(name string) Mem {
			return member(e, fmt.Sprintf("(sequenceEncoder_tables+%d*fseEncoder__size+fseEncoder_%s)", f, name))
		}
		state := states[f].As32()
		MOVBLZX(member(in, "codedSequence_symbol").Offset(f), symbol.As32())
		MOVL(table("symbols").Idx(symbol, 8), n.As32())
		ADDL(state, n.As32())
		SHRL(U8(16), n.As32())
		BZHIL(n.As32(), state, v.As32())
		SHRXL(n.As32(), state, state)
		ADDL(table("symbols").Idx(symbol, 8).Offset(4), state)
		MOVWLZX(table("next").Idx(states[f], 2), state)
		w.add(v, n)
	}
	MOVBLZX(member(in, "codedSequence_bits"), n.As32())
	MOVQ(member(in, "codedSequence_extra"), v)
	CMPL(n.As32(), U8(63-7-26))
	JA(to("wide"))
	Label("extra")
	w.add(v, n)
	w.flush()
	CMPQ(in, first)
	JA(to("loop"))

	for f, state := range states {
		MOVL(state.As32(), member(e, "sequenceEncoder_states").Offset(4*f))
	}
	w.store()
	RET()

	Label("wide")
	w.flush()
	JMP(to("extra"))
}

func writeGroups() {
	TEXT("writeGroupsAsm", NOSPLIT, "func(w *byte, buf, src []byte, c *byte)")
	w := writer{R8, R9, R10}
	codes, src, left, group, n, code := RDI, RSI, RBX, RDX, R11, RCX
	w.load()
	Load(Param("c"), codes)
	Load(Param("src").Base(), src)
	ADDQ(src, Load(Param("src").Len(), left))
	Label("loop")
	for i := range huffmanGroup {
		MOVBLZX(at(left, -1-i), EAX)
		if i == 0 {
			MOVQ(at(codes, 0).Idx(RAX, 8), group)
			MOVL(group.As32(), n.As32())
			continue
		}
		MOVQ(at(codes, 0).Idx(RAX, 8), code)
		SHRXQ(code, group, group)
		ORQ(code, group)
		ADDL(code.As32(), n.As32())
	}
	MOVL(n.As32(), EAX)
	NEGL(EAX)
	SHRXQ(RAX, group, group)
	w.add(group, n)
	w.flush()
	SUBQ(U8(huffmanGroup), left)
	CMPQ(left, src)
	JA(to("loop"))
	w.store()
	RET()
}
