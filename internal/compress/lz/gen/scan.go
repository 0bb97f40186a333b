//go:build ignore

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func listFresh() {
	TEXT("listFreshAsm", NOSPLIT, "func(p *byte, src []byte, base, size int, spread *byte)")
	p, here, before, i, size, out, spread, starts, equal, rounds := RDI, RSI, R8, R9, R10, R11, R12, R13, R14, R15
	next, fresh, t, left := RAX, RBX, RCX, RDX
	period, runNote, byteOf, bitOf, position, step, strideLog := Y15, Y14, Y13, Y12, Y11, Y10, Y9
	compare := func(disp int, into GPPhysical) {
		VMOVDQU(sum(here, i, disp), Y0)
		VPCMPEQB(sum(before, i, disp), Y0, Y0)
		VPMOVMSKB(Y0, into.As32())
	}
	Load(Param("p"), p)
	Load(Param("src").Base(), here)
	ADDQ(Load(Param("base"), RAX), here)
	Load(Param("size"), size)
	Load(Param("spread"), spread)
	MOVQ(here, before)
	SUBQ(plan(p, "period"), before)
	LEAQ(open(p, "at"), out)
	MOVL(plan(p, "starts"), starts.As32())
	VPBROADCASTD(plan(p, "period"), period)
	MOVL(U32(noted|mayGoOn|runLength), EAX)
	VMOVD(EAX, X0)
	VPBROADCASTB(X0, runNote)
	MOVQ(U64(0x8040201008040201), RAX)
	VMOVQ(RAX, X0)
	VPBROADCASTQ(X0, bitOf)
	MOVL(U32(0x03020100), EAX)
	VMOVD(EAX, X0)
	VPMOVZXBQ(X0, byteOf)
	MOVQ(U64(0x0808080808080808), RAX)
	VMOVQ(RAX, X1)
	VPSLLDQ(U8(8), X1, X1)
	VINSERTI128(U8(1), X1, Y1, Y1)
	VPSHUFB(Y1, byteOf, byteOf)
	MOVQ(plan(p, "strideLog"), t)
	VPBROADCASTD(plan(p, "strideLog"), strideLog)
	MOVL(U32(groupSize/8), rounds.As32())
	SHRXL(t.As32(), rounds.As32(), rounds.As32())
	MOVL(U32(8), EAX)
	SHLXL(t.As32(), EAX, EAX)
	VMOVD(EAX, X0)
	VPBROADCASTD(X0, step)
	VMOVQ(Load(Param("base"), RAX), X0)
	VPBROADCASTD(X0, position)
	XORL(i.As32(), i.As32())
	compare(0, equal)

	Label("group")
	Comment("Mark the positions from which eight bytes repeat.")
	compare(groupSize, next)
	MOVQ(next, fresh)
	SHLQ(U8(32), fresh)
	ORQ(equal, fresh)
	MOVQ(next, equal)
	for _, n := range []U8{1, 2, 4} {
		MOVQ(fresh, t)
		SHRQ(n, t)
		ANDQ(t, fresh)
	}
	ANDL(starts.As32(), fresh.As32())
	VMOVD(fresh.As32(), X0)
	VPBROADCASTD(X0, Y0)
	VPSHUFB(byteOf, Y0, Y0)
	VPAND(bitOf, Y0, Y0)
	VPCMPEQB(bitOf, Y0, Y0)
	VPAND(runNote, Y0, Y0)
	VMOVDQU(Y0, parser(p, "notes").Idx(i, 1))
	for k := range 4 {
		VMOVDQU(period, parser(p, "offsets").Idx(i, 4).Offset(32*k))
	}
	NOTL(fresh.As32())
	PEXTL(starts.As32(), fresh.As32(), fresh.As32())
	MOVL(rounds.As32(), left.As32())
	Label("eight")
	MOVBLZX(fresh.As8(), t.As32())
	SHRL(U8(8), fresh.As32())
	VPMOVZXBD(at(spread, 0).Idx(t, 8), Y0)
	VPSLLVD(strideLog, Y0, Y0)
	VPADDD(position, Y0, Y0)
	VMOVDQU(Y0, at(out, 0))
	VPADDD(step, position, position)
	POPCNTL(t.As32(), t.As32())
	LEAQ(at(out, 0).Idx(t, 4), out)
	DECL(left.As32())
	JNZ(to("eight"))
	ADDQ(U8(groupSize), i)
	CMPQ(i, size)
	JB(to("group"))

	VPXOR(Y0, Y0, Y0)
	VMOVDQU(Y0, parser(p, "notes").Idx(i, 1))
	VMOVDQU(Y0, parser(p, "notes").Idx(i, 1).Offset(groupSize))
	LEAQ(open(p, "at"), t)
	SUBQ(t, out)
	SHRQ(U8(2), out)
	MOVQ(out, open(p, "n"))
	VZEROUPPER()
	RET()
}

// inFours emits a loop over k from 0 to n, whose body takes four items or one. A load may have to wait
// for the address of every store before it, so a body that loads for all of its items first is quicker.
func inFours(k, n GPPhysical, body func(count int)) {
	XORL(k.As32(), k.As32())
	SUBQ(U8(3), n)
	JLE(to("rest"))
	Label("four")
	body(4)
	ADDQ(U8(4), k)
	CMPQ(k, n)
	JLT(to("four"))
	Label("rest")
	ADDQ(U8(3), n)
	Label("one")
	CMPQ(k, n)
	JGE(to("done"))
	body(1)
	INCQ(k)
	JMP(to("one"))
	Label("done")
}

func lookUp(name string, wide bool) {
	TEXT(name, NOSPLIT, "func(p, t *byte, src []byte)")
	p, near, far, k, n, slots, prime, shift, multiplier := RDI, R8, R9, R10, R11, R12, R13, R14, R15
	hashes, entry, old := []GPPhysical{RAX, RBX, RCX, RDX}, RSI, RBP
	t := RSI
	Load(Param("p"), p)
	Load(Param("t"), t)
	Load(Param("src").Base(), near)
	ADDQ(member(t, "(table_context+context_from)"), near)
	MOVQ(member(t, "(table_context+context_length)"), far)
	ADDQ(near, far)
	MOVQ(U64(farPrime), prime)
	MOVQ(member(t, "table_slots"), slots)
	MOVQ(member(t, "table_shift"), shift)
	MOVQ(member(t, "table_multiplier"), multiplier)
	MOVQ(open(p, "n"), n)
	round := func(hashes []GPPhysical) {
		position := func(i int) Mem { return open(p, "at").Idx(k, 4).Offset(4 * i) }
		for i, hash := range hashes {
			MOVL(position(i), entry.As32())
			MOVQ(sum(near, entry, 0), hash)
			IMULQ(multiplier, hash)
			if wide {
				MOVQ(sum(far, entry, -8), entry)
				IMULQ(prime, entry)
				ADDQ(entry, hash)
			}
			SHRXQ(shift, hash, hash)
		}
		for i, hash := range hashes {
			IMUL3L(U32(1<<positionBits), hash.As32(), entry.As32())
			SHRQ(U8(tagBits), hash)
			ADDL(position(i), entry.As32())
			MOVL(at(slots, 0).Idx(hash, 4), old.As32())
			MOVL(entry.As32(), at(slots, 0).Idx(hash, 4))
			SUBL(old.As32(), entry.As32())
			MOVL(entry.As32(), parser(p, "distances").Idx(k, 4).Offset(4*i))
		}
	}
	inFours(k, n, func(count int) { round(hashes[:count]) })
	RET()
}

// eachEight emits a loop over the open positions from index k. The body finds
// their distances in Y0, and ones in Y1 where those are within the window.
func eachEight(p, k, left GPPhysical, body func()) {
	VPBROADCASTD(plan(p, "window"), Y15)
	MOVQ(open(p, "n"), left)
	XORL(k.As32(), k.As32())
	Label("eight")
	VMOVDQU(parser(p, "distances").Idx(k, 4), Y0)
	VPMINUD(Y15, Y0, Y1)
	VPCMPEQD(Y0, Y1, Y1)
	body()
	ADDQ(U8(8), k)
	SUBQ(U8(8), left)
	JG(to("eight"))
	VZEROUPPER()
}

// compact emits the twin of keepFoundGo or of settleOthersGo.
func compact(name string, found bool) {
	TEXT(name, NOSPLIT, "func(p, spread *byte)")
	p, spread, k, left, out, n, mask, lanes := RDI, RSI, R8, R9, R10, R11, RAX, RCX
	Load(Param("p"), p)
	Load(Param("spread"), spread)
	if found {
		LEAQ(parser(p, "open"), out)
		XORL(n.As32(), n.As32())
	} else {
		LEAQ(parser(p, "settled"), out)
		MOVQ(member(out, "list_n"), n)
	}
	eachEight(p, k, left, func() {
		VMOVMSKPS(Y1, mask.As32())
		if !found {
			XORL(U32(0xFF), mask.As32())
			VMOVDQU(open(p, "offsets").Idx(k, 4), Y0)
		}
		MOVL(U32(8), lanes.As32())
		CMPQ(left, lanes)
		CMOVQLT(left, lanes)
		BZHIL(lanes.As32(), mask.As32(), mask.As32())
		VPMOVZXBD(at(spread, 0).Idx(mask, 8), Y1)
		VPERMD(open(p, "at").Idx(k, 4), Y1, Y2)
		VPERMD(Y0, Y1, Y0)
		VMOVDQU(Y2, member(out, "list_at").Idx(n, 4))
		VMOVDQU(Y0, member(out, "list_offsets").Idx(n, 4))
		POPCNTL(mask.As32(), mask.As32())
		ADDQ(mask, n)
	})
	MOVQ(n, member(out, "list_n"))
	RET()
}

func improve() {
	TEXT("improveAsm", NOSPLIT, "func(p *byte)")
	p, k, left := RDI, R8, R9
	Load(Param("p"), p)
	eachEight(p, k, left, func() {
		VMOVDQU(open(p, "offsets").Idx(k, 4), Y2)
		VPBLENDVB(Y1, Y0, Y2, Y2)
		VMOVDQU(Y2, open(p, "offsets").Idx(k, 4))
	})
	RET()
}

func measure(name string, words bool) {
	TEXT(name, NOSPLIT, "func(p, l *byte, src []byte, base int)")
	p, src, l, k, n, notes, offsets := RDI, RSI, R8, R9, R10, R11, R12
	results, position, offset, length, t := []GPPhysical{RAX, RBX, RCX, RDX}, R13, R14, R15, RBP
	Load(Param("p"), p)
	Load(Param("l"), l)
	Load(Param("src").Base(), src)
	NEGQ(Load(Param("base"), RAX))
	LEAQ(parser(p, "notes").Idx(RAX, 1), notes)
	LEAQ(parser(p, "offsets").Idx(RAX, 4), offsets)
	MOVQ(member(l, "list_n"), n)
	load := func(i int) {
		MOVL(member(l, "list_at").Idx(k, 4).Offset(4*i), position.As32())
		MOVL(member(l, "list_offsets").Idx(k, 4).Offset(4*i), offset.As32())
	}
	inFours(k, n, func(count int) {
		for i, note := range results[:count] {
			load(i)
			MOVQ(position, t)
			SUBQ(offset, t)
			VMOVDQU(sum(src, t, 0), X0)
			VPCMPEQB(sum(src, position, 0), X0, X0)
			VPMOVMSKB(X0, length.As32())
			INCL(length.As32())
			TZCNTL(length.As32(), length.As32())
			MOVL(prices(p, "noteOf").Idx(length, 4), note.As32())
			if words {
				MOVL(sum(src, t, -4), t.As32())
				XORL(sum(src, position, -4), t.As32())
				LZCNTL(t.As32(), t.As32())
				SHRL(U8(3), t.As32())
				ADDL(t.As32(), length.As32())
			}
			XORL(t.As32(), t.As32())
			CMPL(offset.As32(), prices(p, "reach").Idx(length, 4))
			CMOVLHI(t.As32(), note.As32())
		}
		for i, note := range results[:count] {
			load(i)
			MOVL(offset.As32(), at(offsets, 0).Idx(position, 4))
			if words {
				MOVL(note.As32(), sum(notes, position, 0))
			} else {
				MOVB(note.As8(), sum(notes, position, 0))
			}
		}
	})
	RET()
}
