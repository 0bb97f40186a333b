//go:build ignore

package main

import (
	"fmt"
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// lane addresses a field of one of the streams that RDX points at.
func lane(i int, name string) Mem {
	return member(RDX, fmt.Sprintf("(%d*huffmanStream__size+huffmanStream_%s)", i, name))
}

// decodeSingles checks nothing: huffmanStream.rounds allows for the most that a round can read and write.
// Its speed is that of the chain from one length to the next, so nothing else is put on that chain.
func decodeSingles() {
	TEXT("decodeSinglesAsm", NOSPLIT, "func(h *byte, dst, src []byte, lanes *byte, rounds int)")
	table, left, seven := RDX, AllocLocal(8), AllocLocal(8)
	windows := []GPPhysical{R8, R9, R10, R11}
	outs := []GPPhysical{RBX, RSI, RDI, RBP}
	positions := []GPPhysical{R12, R13, R14, R15} // the address, in bits, of the 57th unread bit
	groups := []VecPhysical{X0, X1, X2, X3}
	origin := func() GPPhysical {
		SHLQ(U8(3), Load(Param("src").Base(), RCX))
		SUBQ(U8(57), RCX)
		return RCX
	}
	MOVQ(Load(Param("rounds"), RAX), left)
	MOVQ(U32(7), seven)
	Load(Param("lanes"), RDX)
	for i, position := range positions {
		Load(Param("dst").Base(), outs[i])
		ADDQ(lane(i, "out"), outs[i])
		MOVQ(lane(i, "at"), position)
		ADDQ(origin(), position)
	}
	Load(Param("h"), table)
	MOVL(U32(64-maxCodeLength), ECX)

	Label("loop")
	for i, w := range windows {
		MOVQ(positions[i], w)
		SHRQ(U8(3), w)
		ANDNL(seven, positions[i].As32(), EAX)
		SHLXQ(RAX, at(w, 0), w)
	}
	for k := range huffmanGroup {
		for i, w := range windows {
			SHRXQ(RCX, w, RAX)
			VPINSRB(U8(k), member(table, "huffmanDecoder_symbols").Idx(RAX, 1), groups[i], groups[i])
			MOVBLZX(member(table, "huffmanDecoder_lengths").Idx(RAX, 1), EAX)
			if k < huffmanGroup-1 {
				SHLXQ(RAX, w, w)
			}
			SUBQ(RAX, positions[i])
		}
	}
	for i, out := range outs {
		VMOVQ(groups[i], at(out, 0))
		ADDQ(U8(huffmanGroup), out)
	}
	DECQ(left)
	JNZ(to("loop"))

	Load(Param("lanes"), RDX)
	for i, position := range positions {
		SUBQ(Load(Param("dst").Base(), RAX), outs[i])
		MOVQ(outs[i], lane(i, "out"))
		SUBQ(origin(), position)
		MOVQ(position, lane(i, "at"))
	}
	RET()
}

// decodePairs checks nothing, like decodeSingles.
func decodePairs() {
	TEXT("decodePairsAsm", NOSPLIT, "func(h *byte, dst, src []byte, lanes *byte, rounds int)")
	table, left := RDX, AllocLocal(8)
	windows := []GPPhysical{R8, R9, R10, R11}
	outs := []GPPhysical{RBX, RSI, RDI, RBP}
	ins := []GPPhysical{R12, R13, R14, R15}
	// The trailing zeros of a window count the bits consumed of the eight bytes at in.
	MOVQ(Load(Param("rounds"), RAX), left)
	Load(Param("lanes"), RDX)
	for i, w := range windows {
		Load(Param("dst").Base(), outs[i])
		ADDQ(lane(i, "out"), outs[i])
		MOVQ(lane(i, "at"), RCX)
		LEAQ(at(RCX, -57), RAX)
		SHRQ(U8(3), RAX)
		Load(Param("src").Base(), ins[i])
		ADDQ(RAX, ins[i])
		NEGL(ECX)
		ANDL(U8(7), ECX)
		XORL(w.As32(), w.As32())
		BTSQ(RCX, w)
	}
	Load(Param("h"), table)

	Label("loop")
	for i, w := range windows {
		TZCNTQ(w, RAX)
		MOVL(EAX, ECX)
		SHRL(U8(3), EAX)
		ANDL(U8(7), ECX)
		SUBQ(RAX, ins[i])
		MOVL(U32(1), w.As32())
		ORQ(at(ins[i], 0), w)
		SHLXQ(RCX, w, w)
	}
	entry := member(table, "huffmanDecoder_pairs").Idx(RAX, 4)
	for range huffmanGroup {
		for i, w := range windows {
			MOVQ(w, RAX)
			SHRQ(U8(64-maxCodeLength), RAX)
			MOVL(entry, ECX)
			SHLXQ(RCX, w, w)
			RORXL(U8(8), ECX, EAX)
			MOVW(AX, at(outs[i], 0))
			SHRL(U8(24), ECX)
			ADDQ(RCX, outs[i])
		}
	}
	DECQ(left)
	JNZ(to("loop"))

	Load(Param("lanes"), RDX)
	for i, w := range windows {
		SUBQ(Load(Param("dst").Base(), RAX), outs[i])
		MOVQ(outs[i], lane(i, "out"))
		SUBQ(Load(Param("src").Base(), RAX), ins[i])
		SHLQ(U8(3), ins[i])
		ADDQ(U8(64), ins[i])
		TZCNTQ(w, w)
		SUBQ(w, ins[i])
		MOVQ(ins[i], lane(i, "at"))
	}
	RET()
}

// periods serves matches that overlap within 16 bytes. For each offset it has 32 bytes:
// the shuffle that repeats so many bytes, then their greatest multiple up to 16.
var periods = sync.OnceValue(func() Mem {
	table := GLOBL("periods", RODATA|NOPTR)
	for offset := 1; offset < 16; offset++ {
		var row [17]byte
		for i := range 16 {
			row[i] = byte(i % offset)
		}
		row[16] = byte(16 - 16%offset)
		DATA(32*offset, String(row[:]))
	}
	return table
})

// runner emits a loop over sequences. It needs at least two to be left and 16
// bytes of input before the position, and returns before the last.
type runner struct {
	short, fresh                     bool // long lengths, and repeat offsets, are rare
	d, in, unread, window            GPPhysical
	out, literals, repeat0, repeat1  GPPhysical
	count, length, t, n              GPPhysical
	states                           [3]GPPhysical
	inLimit, outLimit, literalsLimit Mem
}

func runSequences(name string, short, fresh bool) {
	TEXT(name, NOSPLIT, "func(d *byte) (pending bool)")
	r := runner{
		short: short, fresh: fresh,
		d: RDI, in: RSI, unread: RBX, window: RBP, out: R8, literals: R9, repeat0: R10, repeat1: R11,
		count: R12, length: RDX, t: RAX, n: RCX, states: [3]GPPhysical{R13, R14, R15},
		inLimit: AllocLocal(8), outLimit: AllocLocal(8), literalsLimit: AllocLocal(8),
	}
	r.enter()
	r.decode()
	r.execute()
	r.leave()
	r.decodeRarely()
	r.executeRarely()
}

func (r runner) field(name string) Mem { return member(r.d, "sequenceDecoder_"+name) }

func (r runner) repeat2() Mem { return r.field("repeats").Offset(16) }

// Offsets within an fseEntry.
const (
	stateBits = 0
	extraBits = 1
	nextState = 2
	baseValue = 4
)

func (r runner) entry(f, part int) Mem {
	name := fmt.Sprintf("(sequenceDecoder_tables+%d*fseDecoder__size+fseDecoder_entries)", f)
	return member(r.d, name).Idx(r.states[f], 8).Offset(part)
}

func (r runner) enter() {
	Load(Param("d"), r.d)
	for f, state := range r.states {
		MOVQ(r.field("states").Offset(8*f), state)
	}
	MOVQ(r.field("repeats"), r.repeat0)
	MOVQ(r.field("repeats").Offset(8), r.repeat1)
	MOVQ(r.field("out"), r.out)
	MOVQ(r.field("out").Offset(8), RAX)
	LEAQ(sum(r.out, RAX, -copySlack), RAX)
	MOVQ(RAX, r.outLimit)
	ADDQ(r.field("written"), r.out)
	MOVQ(r.field("literals"), r.literals)
	MOVQ(r.field("literals").Offset(8), RAX)
	ADDQ(r.literals, RAX)
	MOVQ(RAX, r.literalsLimit)
	ADDQ(r.field("used"), r.literals)
	MOVQ(r.field("in"), r.in)
	LEAQ(at(r.in, 8), RAX)
	MOVQ(RAX, r.inLimit)
	MOVQ(r.field("at"), r.unread)
	DECQ(r.field("left"))
}

// refill moves the window down, so that 56 to 63 of its low bits are unread.
func (r runner) refill() {
	MOVQ(r.unread, r.n)
	SHRQ(U8(3), r.n)
	LEAQ(sum(r.in, r.n, -7), r.in)
	ORL(U8(56), r.unread.As32())
}

func (r runner) take(f, part int, v GPPhysical) {
	MOVBLZX(r.entry(f, part), r.n.As32())
	SUBL(r.n.As32(), r.unread.As32())
	SHRXQ(r.unread, r.window, v)
	BZHIL(r.n.As32(), v.As32(), v.As32())
}

func (r runner) value(f int, v GPPhysical) {
	r.take(f, extraBits, v)
	if f == fieldOffset { // the largest does not fit in 32 bits
		MOVL(r.entry(f, baseValue), r.n.As32())
		ADDQ(r.n, v)
		return
	}
	ADDL(r.entry(f, baseValue), v.As32())
}

func (r runner) decode() {
	r.refill()
	ANDL(U8(63), r.unread.As32())
	JMP(to("window"))
	Label("loop")
	r.refill()
	Label("window")
	CMPQ(r.in, r.inLimit)
	JB(to("stop"))
	MOVQ(at(r.in, 0), r.window)
	r.value(fieldOffset, r.t)
	if r.short {
		MOVL(r.entry(fieldMatch, baseValue), r.length.As32())
		MOVL(r.entry(fieldLiterals, baseValue), r.count.As32())
		MOVBLZX(r.entry(fieldMatch, extraBits), r.n.As32())
		ORB(r.entry(fieldLiterals, extraBits), r.n.As8())
		JNZ(to("lengthBits"))
	} else {
		r.value(fieldMatch, r.length)
		r.value(fieldLiterals, r.count)
	}
	Label("haveValues")
	CMPL(r.unread.As32(), U8(26))
	JLT(to("fewBits"))
	Label("resolve")
	if r.fresh {
		SUBQ(U8(offsetBias), r.t)
		JBE(to("repeated"))
		MOVQ(r.repeat1, r.repeat2())
		MOVQ(r.repeat0, r.repeat1)
		MOVQ(r.t, r.repeat0)
	} else {
		r.resolve()
	}
	Label("resolved")
	for _, f := range []int{fieldLiterals, fieldMatch, fieldOffset} {
		r.take(f, stateBits, r.t)
		MOVWLZX(r.entry(f, nextState), r.states[f].As32())
		ADDL(r.t.As32(), r.states[f].As32())
	}
}

// resolve turns the offset value in t into repeat0 without a branch for the common cases.
func (r runner) resolve() {
	name := r.n
	MOVQ(r.t, name)
	SUBQ(U8(offsetBias), r.t)
	CMPL(r.count.As32(), U8(1))
	ADCQ(U8(0), name)
	CMPQ(name, U8(4))
	JE(to("lessOne"))
	Label("named")
	CMPQ(name, U8(3))
	CMOVQEQ(r.repeat2(), r.t)
	CMPQ(name, U8(2))
	MOVQ(r.repeat2(), name)
	CMOVQHI(r.repeat1, name)
	MOVQ(name, r.repeat2())
	CMOVQEQ(r.repeat1, r.t)
	CMOVQCC(r.repeat0, r.repeat1)
	CMOVQCC(r.t, r.repeat0)
}

func (r runner) decodeRarely() {
	if r.short {
		Label("lengthBits")
		r.value(fieldMatch, r.length)
		r.value(fieldLiterals, r.count)
		JMP(to("haveValues"))
	}
	Label("fewBits")
	Comment("Values of up to 56 bits were read rightly. Wider ones are left to Go.")
	TESTL(r.unread.As32(), r.unread.As32())
	JS(to("tooWide"))
	r.refill()
	MOVQ(at(r.in, 0), r.window)
	JMP(to("resolve"))
	Label("tooWide")
	for f := range r.states {
		MOVBLZX(r.entry(f, extraBits), r.n.As32())
		ADDL(r.n.As32(), r.unread.As32())
	}
	JMP(to("stop"))

	if r.fresh {
		Label("repeated")
		ADDQ(U8(offsetBias), r.t)
		r.resolve()
		JMP(to("resolved"))
	}
	Label("lessOne")
	LEAQ(at(r.repeat0, -1), r.t)
	JMP(to("named"))
}

// move copies size bytes in order, so that it serves any overlap of at least one vector.
func move(from, into Mem, size int, vector VecPhysical) {
	for i := 0; i < size; i += int(vector.Size()) {
		VMOVDQU(from.Offset(i), vector)
		VMOVDQU(vector, into.Offset(i))
	}
}

// firstCopy returns how many bytes of literals, and of a match, are copied before their length is looked at.
func (r runner) firstCopy() (size int, literals VecPhysical) {
	if r.short {
		return 16, X0
	}
	return 32, Y0
}

// execute checks every bound before it writes. It overwrites the window.
func (r runner) execute() {
	match, source, end := r.t, r.n, r.window
	size, vector := r.firstCopy()
	LEAQ(sum(r.literals, r.count, 0), end)
	CMPQ(end, r.literalsLimit)
	JA(to("pending"))
	LEAQ(sum(r.out, r.count, 0), match)
	MOVQ(match, source)
	SUBQ(r.repeat0, source)
	CMPQ(source, r.field("out"))
	JLT(to("pending"))
	LEAQ(sum(match, r.length, 0), end)
	CMPQ(end, r.outLimit)
	JA(to("pending"))

	move(at(r.literals, 0), at(r.out, 0), size, vector)
	CMPL(r.count.As32(), U8(size))
	JA(to("manyLiterals"))
	Label("copyMatch")
	CMPQ(r.repeat0, U8(16))
	JB(to("near"))
	move(at(source, 0), at(match, 0), size, X0)
	CMPL(r.length.As32(), U8(size))
	JA(to("longMatch"))
	Label("copied")
	ADDQ(r.count, r.literals)
	MOVQ(end, r.out)
	DECQ(r.field("left"))
	JNZ(to("loop"))
}

func (r runner) executeRarely() {
	match, source, end := r.t, r.n, r.window
	size, _ := r.firstCopy()
	Label("manyLiterals")
	MOVL(U32(size), r.n.As32())
	Label("literalsLoop")
	move(sum(r.literals, r.n, 0), sum(r.out, r.n, 0), 64, Y0)
	ADDL(U8(64), r.n.As32())
	CMPL(r.n.As32(), r.count.As32())
	JB(to("literalsLoop"))
	MOVQ(match, source)
	SUBQ(r.repeat0, source)
	JMP(to("copyMatch"))

	loop := func(label string, vector VecPhysical) {
		Label(label)
		move(at(source, 0), at(match, 0), 32, vector)
		ADDQ(U8(32), source)
		ADDQ(U8(32), match)
		CMPQ(match, end)
		JB(to(label))
		JMP(to("copied"))
	}
	Label("longMatch")
	ADDQ(U8(size), source)
	ADDQ(U8(size), match)
	CMPQ(r.repeat0, U8(32))
	JB(to("narrowLoop"))
	loop("wideLoop", Y0)
	loop("narrowLoop", X0)

	Label("near")
	Comment("An offset of zero is an error, which Go reports. Only literals have been written.")
	TESTQ(r.repeat0, r.repeat0)
	JZ(to("pending"))
	VMOVDQU(at(source, 0), X0)
	MOVQ(r.repeat0, r.length)
	SHLL(U8(5), r.length.As32())
	LEAQ(periods(), source)
	VPSHUFB(sum(source, r.length, 0), X0, X0)
	MOVBLZX(sum(source, r.length, 16), source.As32())
	Label("periodLoop")
	for range 4 {
		VMOVDQU(X0, at(match, 0))
		ADDQ(source, match)
	}
	CMPQ(match, end)
	JB(to("periodLoop"))
	JMP(to("copied"))
}

func (r runner) leave() {
	Label("stop")
	INCQ(r.field("left"))
	XORL(EAX, EAX)
	JMP(to("save"))
	Label("pending")
	MOVQ(r.count, r.field("pendingLiterals"))
	MOVQ(r.length, r.field("pendingLength"))
	MOVL(U32(1), EAX)
	Label("save")
	Store(AL, ReturnIndex(0))
	for f, state := range r.states {
		MOVQ(state, r.field("states").Offset(8*f))
	}
	MOVQ(r.repeat0, r.field("repeats"))
	MOVQ(r.repeat1, r.field("repeats").Offset(8))
	SUBQ(r.field("out"), r.out)
	MOVQ(r.out, r.field("written"))
	SUBQ(r.field("literals"), r.literals)
	MOVQ(r.literals, r.field("used"))
	SUBQ(r.field("in"), r.in)
	LEAQ(at(r.unread, 0).Idx(r.in, 8), RAX)
	MOVQ(RAX, r.field("at"))
	VZEROUPPER()
	RET()
}
