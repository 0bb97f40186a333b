//go:build ignore

// This program generates the package's assembly.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	. "github.com/mmcloughlin/avo/reg"
)

// Constants of the package. The tests that compare the twins fail if they differ.
const (
	lengthBits    = 11
	offsetBits    = 8
	minMatch      = 3
	entryOther    = 1 << 13
	entryLedBit   = 14
	entrySpecial  = 1 << 15
	entrySubtable = 1 << 14
)

func main() {
	ConstraintExpr("!purego")
	decodeBulk()
	adlerSums()
	pass.Compile = pass.Concat(pass.Func(func(f *ir.File) error {
		f.Includes = append(f.Includes, "go_asm.h")
		return nil
	}), pass.Compile)
	Generate()
}

// The registers of decodeBulk.
var (
	z, in, out       = RDI, RSI, R8
	inEnd, outEnd    = R9, R10
	window, count    = R11, R12 // only the low six bits of count matter
	entry, t, saved  = RAX, RCX, RDX
	length, offset   = RBX, R13
	outStart, source = R14, R15
)

func field(name string) Mem { return Mem{Symbol: Symbol{Name: "inflater_" + name}, Base: z} }

// refill makes all 64 bits of the window valid, and counts 56 to 63 of them.
func refill() {
	SHLXQ(count, Mem{Base: in}, t)
	ORQ(t, window)
	MOVL(count.As32(), t.As32())
	NOTL(t.As32())
	ANDL(U8(56), t.As32())
	SHRL(U8(3), t.As32())
	ADDQ(t, in)
	ORL(U8(56), count.As32())
}

func consume() {
	SHRXQ(entry, window, window)
	SUBL(entry.As32(), count.As32())
}

func lookup(table string, bits int) {
	MOVL(window.As32(), t.As32())
	ANDL(U32(1<<bits-1), t.As32())
	MOVL(field(table).Idx(t, 4), entry.As32())
}

func lookupSubtable(table string, bits int) {
	RORXQ(U8(bits), window, t)
	BZHIL(entry.As32(), t.As32(), t.As32())
	SHRL(U8(16), entry.As32())
	ADDL(entry.As32(), t.As32())
	MOVL(field(table).Idx(t, 4), entry.As32())
}

// takeValue consumes a code with its extra bits, and leaves what they spell in v.
func takeValue(v GPPhysical, baseShift U8, least int) {
	BZHIL(entry.As32(), window.As32(), saved.As32())
	consume()
	RORXL(U8(8), entry.As32(), v.As32())
	SHRXL(v.As32(), saved.As32(), v.As32())
	SHRL(baseShift, entry.As32())
	LEAL(Mem{Base: entry, Index: v, Scale: 1, Disp: least}, v.As32())
}

// decodeBulk starts a round only inside in and out, which end a margin before
// the real buffers do. A round takes at most 48 bits, so the next entry can be
// looked up before the refill.
func decodeBulk() {
	TEXT("decodeBulkAsm", NOSPLIT, "func(z *byte, in, out []byte) bool")
	Load(Param("z"), z)
	Load(Param("in").Base(), in)
	ADDQ(in, Load(Param("in").Len(), inEnd))
	Load(Param("out").Base(), outStart)
	ADDQ(outStart, Load(Param("out").Len(), outEnd))
	MOVQ(field("written"), out)
	ADDQ(outStart, out)
	MOVQ(field("at"), entry)
	MOVQ(entry, t)
	SHRQ(U8(3), t)
	ADDQ(t, in)
	ANDL(U8(7), entry.As32())
	XORL(window.As32(), window.As32())
	XORL(count.As32(), count.As32())
	refill()
	consume()
	lookup("lengths", lengthBits)

	Label("round")
	CMPQ(in, inEnd)
	JAE(LabelRef("stop"))
	CMPQ(out, outEnd)
	JAE(LabelRef("stop"))
	refill()
	TESTL(U32(entryOther), entry.As32())
	JNZ(LabelRef("match"))
	for i := range 4 {
		BEXTRQ(entry, window, t) // the next index, without waiting for the shift
		consume()
		SHRL(U8(16), entry.As32())
		MOVB(entry.As8(), Mem{Base: out})
		INCQ(out)
		MOVL(field("lengths").Idx(t, 4), entry.As32())
		if i < 3 {
			TESTL(U32(entryOther), entry.As32())
			JNZ(LabelRef("afterLiterals"))
		}
	}
	JMP(LabelRef("round"))

	Label("afterLiterals")
	refill()
	Label("match")
	TESTL(U32(entrySpecial), entry.As32())
	JNZ(LabelRef("specialLength"))
	Comment("Write a leading literal, and keep it if there is one.")
	RORXL(U8(16), entry.As32(), t.As32())
	MOVB(t.As8(), Mem{Base: out})
	BTL(U8(entryLedBit), entry.As32())
	ADCQ(U8(0), out)
	takeValue(length, 24, minMatch)
	lookup("offsets", offsetBits)
	TESTL(U32(entrySpecial), entry.As32())
	JNZ(LabelRef("specialOffset"))
	Label("haveOffset")
	takeValue(offset, 16, 0)
	lookup("lengths", lengthBits)
	copyMatch()

	Label("specialLength")
	TESTL(U32(entrySubtable), entry.As32())
	JZ(LabelRef("stop"))
	lookupSubtable("lengths", lengthBits)
	JMP(LabelRef("round"))
	Label("specialOffset")
	TESTL(U32(entrySubtable), entry.As32())
	JZ(LabelRef("badOffset"))
	lookupSubtable("offsets", offsetBits)
	TESTL(U32(entrySpecial), entry.As32())
	JZ(LabelRef("haveOffset"))
	Label("badOffset")
	XORL(EAX, EAX)
	JMP(LabelRef("save"))

	Label("stop")
	MOVL(U32(1), EAX)
	Label("save")
	Store(AL, ReturnIndex(0))
	SUBQ(outStart, out)
	MOVQ(out, field("written"))
	SUBQ(field("in"), in)
	SHLQ(U8(3), in)
	ANDL(U8(63), count.As32())
	SUBQ(count, in)
	MOVQ(in, field("at"))
	RET()
}

// copyMatch may write 31 bytes too many.
func copyMatch() {
	MOVQ(out, source)
	SUBQ(offset, source)
	CMPQ(source, outStart)
	JLT(LabelRef("badOffset"))
	MOVQ(out, t)
	ADDQ(length, out)
	VMOVDQU(Mem{Base: source}, X0)
	CMPL(offset.As32(), U8(16))
	JB(LabelRef("overlap"))
	VMOVDQU(X0, Mem{Base: t})
	CMPL(length.As32(), U8(16))
	JBE(LabelRef("round"))
	Label("copy")
	for _, disp := range []int{16, 32} {
		VMOVDQU(Mem{Base: source, Disp: disp}, X0)
		VMOVDQU(X0, Mem{Base: t, Disp: disp})
	}
	ADDQ(U8(32), source)
	ADDQ(U8(32), t)
	SUBL(U8(32), length.As32())
	CMPL(length.As32(), U8(16))
	JGT(LabelRef("copy"))
	JMP(LabelRef("round"))

	// For each offset: the shuffle that repeats so many bytes, and their greatest multiple up to 16.
	periods := GLOBL("periods", RODATA|NOPTR)
	for n := 1; n < 16; n++ {
		var pattern [2]U64
		for i := range 16 {
			pattern[i/8] |= U64(i%n) << (i % 8 * 8)
		}
		DATA(24*n, pattern[0])
		DATA(24*n+8, pattern[1])
		DATA(24*n+16, U64(16-16%n))
	}
	Label("overlap")
	LEAQ(periods, source)
	IMUL3L(U8(24), offset.As32(), offset.As32())
	VPSHUFB(Mem{Base: source, Index: offset, Scale: 1}, X0, X0)
	MOVQ(Mem{Base: source, Index: offset, Scale: 1, Disp: 16}, offset)
	Label("repeat")
	for range 2 {
		VMOVDQU(X0, Mem{Base: t})
		ADDQ(offset, t)
	}
	CMPQ(t, out)
	JB(LabelRef("repeat"))
	JMP(LabelRef("round"))
}

func adlerSums() {
	weights := GLOBL("weights", RODATA|NOPTR)
	for i := range 32 {
		DATA(i, U8(32-i))
	}
	TEXT("adlerSumsAsm", NOSPLIT, "func(data []byte) (plain, weighted uint32)")
	data, left := Load(Param("data").Base(), GP64()), Load(Param("data").Len(), GP64())
	plain, earlier, weighted, zero, ones, bytes, v := YMM(), YMM(), YMM(), YMM(), YMM(), YMM(), YMM()
	for _, r := range []Register{plain, earlier, weighted, zero} {
		VPXOR(r, r, r)
	}
	VPCMPEQW(zero, zero, ones)
	VPSRLW(U8(15), ones, ones)
	Label("loop")
	VMOVDQU(Mem{Base: data}, bytes)
	VPADDD(plain, earlier, earlier)
	VPSADBW(zero, bytes, v)
	VPADDD(v, plain, plain)
	VPMADDUBSW(weights, bytes, v)
	VPMADDWD(ones, v, v)
	VPADDD(v, weighted, weighted)
	ADDQ(U8(32), data)
	SUBQ(U8(32), left)
	JNZ(LabelRef("loop"))
	VPSLLD(U8(5), earlier, earlier)
	VPADDD(earlier, weighted, weighted)
	for i, r := range []VecVirtual{plain, weighted} {
		VEXTRACTI128(U8(1), r, v.AsX())
		VPADDD(v.AsX(), r.AsX(), r.AsX())
		VPHADDD(r.AsX(), r.AsX(), r.AsX())
		VPHADDD(r.AsX(), r.AsX(), r.AsX())
		total := GP32()
		VMOVD(r.AsX(), total)
		Store(total, ReturnIndex(i))
	}
	VZEROUPPER()
	RET()
}
