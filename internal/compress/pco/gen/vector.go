//go:build ignore

package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// lanes are the instructions on vectors of one type of latent.
type lanes struct {
	bits, mantissa          int
	add, subtract, shift    func(...Op)
	broadcast               func(...Op)
	greater, equal, product func(...Op)
}

var (
	lanes32 = lanes{32, 23, VPADDD, VPSUBD, VPSLLD, VPBROADCASTD, VPCMPGTD, VPCMPEQD, VMULPS}
	lanes64 = lanes{64, 52, VPADDQ, VPSUBQ, VPSLLQ, VPBROADCASTQ, VPCMPGTQ, VPCMPEQQ, VMULPD}
)

// spread returns a vector with the low part of r in each lane.
func spread(broadcast func(...Op), r Register) VecVirtual {
	v := YMM()
	VMOVQ(r, v.AsX())
	broadcast(v.AsX(), v)
	return v
}

func (l lanes) constant(value uint64) VecVirtual {
	r := GP64()
	MOVQ(U64(value), r)
	return spread(l.broadcast, r)
}

// op returns the result of an instruction, in a new register.
func op(instruction func(...Op), operands ...Op) VecVirtual {
	v := YMM()
	instruction(append(operands, v)...)
	return v
}

// eachVector runs body with the offset of each 32 bytes of a batch of latents of that many bits.
func eachVector(bits int, body func(at func(base Register) Mem)) {
	offset := GP64()
	XORL(offset.As32(), offset.As32())
	Label("loop")
	body(func(base Register) Mem { return Mem{Base: base, Index: offset, Scale: 1} })
	ADDQ(U8(32), offset)
	CMPQ(offset, U32(batchSize*bits/8))
	JNE(LabelRef("loop"))
}

func finish() {
	VZEROUPPER()
	RET()
}

func accumulate(l lanes) {
	signature := fmt.Sprintf("func(dst, src *[256]uint%d, sum uint%[1]d) uint%[1]d", l.bits)
	TEXT(fmt.Sprintf("accumulate%dAsm", l.bits), NOSPLIT, signature)
	dst, src, sum := param("dst"), param("src"), spread(l.broadcast, word("sum", l.bits))
	lastLane := map[int]U8{32: 0xff, 64: 0xee}[l.bits]
	eachVector(l.bits, func(at func(Register) Mem) {
		v, moved := YMM(), YMM()
		VMOVDQU(at(src), v)
		sums := v
		for bytes := l.bits / 8; bytes < 16; bytes *= 2 {
			VPSLLDQ(U8(bytes), sums, moved)
			sums = op(l.add, moved, sums)
		}
		halves, swapped := YMM(), YMM()
		VPSHUFD(lastLane, sums, halves)
		VPERM2I128(U8(0x01), halves, halves, swapped)
		VPBLENDD(U8(0x0f), sum, op(l.add, swapped, sum), moved)
		VMOVDQU(op(l.add, moved, op(l.subtract, v, sums)), at(dst))
		l.add(op(l.add, halves, swapped), sum, sum)
	})
	total := GP64()
	VMOVQ(sum.AsX(), total)
	Store(map[int]Register{32: total.As32(), 64: total}[l.bits], ReturnIndex(0))
	finish()
}

// word loads a parameter of that many bits.
func word(name string, bits int) Register {
	if bits == 64 {
		return param(name)
	}
	r := GP64()
	Load(Param(name), r.As32())
	return r
}

// beginJoin starts a function of a mode that has two latents.
func beginJoin(name string, l lanes, parameters string) (dst, primary, secondary Register) {
	signature := fmt.Sprintf("func(dst, primary, secondary *[256]uint%d, %s uint%[1]d)", l.bits, parameters)
	TEXT(fmt.Sprintf("%s%dAsm", name, l.bits), NOSPLIT, signature)
	return param("dst"), param("primary"), param("secondary")
}

func joinIntMult() {
	dst, primary, secondary := beginJoin("joinIntMult", lanes32, "base")
	factor := spread(VPBROADCASTD, word("base", 32))
	eachVector(32, func(at func(Register) Mem) {
		v := YMM()
		VPMULLD(at(primary), factor, v)
		VMOVDQU(op(VPADDD, at(secondary), v), at(dst))
	})
	finish()
}

func joinFloatQuant(l lanes) {
	dst, primary, secondary := beginJoin("joinFloatQuant", l, "lowBits int, sign")
	lowBits := XMM()
	VMOVQ(param("lowBits"), lowBits)
	sign, zero, step := spread(l.broadcast, word("sign", l.bits)), l.constant(0), op(l.shift, lowBits, l.constant(1))
	eachVector(l.bits, func(at func(Register) Mem) {
		high := YMM()
		VMOVDQU(at(primary), high)
		l.shift(lowBits, high, high)
		negative := op(l.equal, zero, and(sign, high))
		l.add(xor(at(secondary), negative), high, high)
		VMOVDQU(op(l.add, and(step, negative), high), at(dst))
	})
	finish()
}

func joinFloatMult(l lanes) {
	dst, primary, secondary := beginJoin("joinFloatMult", l, "base")
	exact := uint64(2) << l.mantissa
	exactBits := math.Float64bits(float64(exact))
	if l.bits == 32 {
		exactBits = uint64(math.Float32bits(float32(exact)))
	}
	factor, ones, sign := spread(l.broadcast, word("base", l.bits)), l.constant(math.MaxUint64), l.constant(1<<(l.bits-1))
	limit, toFloat := l.constant(exact), l.constant(exactBits-exact)
	convert := l.converter()
	eachVector(l.bits, func(at func(Register) Mem) {
		latent := YMM()
		VMOVDQU(at(primary), latent)
		magnitude := andNot(sign, xor(op(l.greater, ones, latent), latent))
		float := op(l.add, toFloat, magnitude)
		VPBLENDVB(op(l.greater, magnitude, limit), convert(magnitude), float, float)
		product := op(l.product, factor, xor(andNot(latent, sign), float))
		// The sign bit is not flipped, which adds the middle of the range.
		flips := andNot(op(l.greater, ones, product), andNot(sign, ones))
		VMOVDQU(op(l.add, at(secondary), xor(flips, product)), at(dst))
	})
	finish()
}

// converter returns code that turns whole numbers to floats, if those hold them exactly.
func (l lanes) converter() func(VecVirtual) VecVirtual {
	if l.bits == 32 {
		return func(v VecVirtual) VecVirtual { return op(VCVTDQ2PS, v) }
	}
	// AVX2 has no such instruction for 64 bits. Each half becomes the mantissa of a power of two.
	lowPower, highPower := l.constant(math.Float64bits(1<<52)), l.constant(math.Float64bits(1<<84))
	powers := l.constant(math.Float64bits(1<<84 + 1<<52))
	return func(v VecVirtual) VecVirtual {
		low := YMM()
		VPBLENDD(U8(0xaa), lowPower, v, low)
		high := xor(highPower, op(VPSRLQ, U8(32), v))
		return op(VADDPD, low, op(VSUBPD, powers, high))
	}
}

// store generates the writing of numbers of size bytes.
func store(size int) {
	signature := fmt.Sprintf("func(dst []byte, ordered *[256]uint%d, always, ifLow uint64)", max(8*size, 32))
	TEXT(fmt.Sprintf("store%dAsm", 8*size), NOSPLIT, signature)
	broadcast := map[int]func(...Op){1: VPBROADCASTB, 2: VPBROADCASTW, 4: VPBROADCASTD, 8: VPBROADCASTQ}[size]
	greater := map[int]func(...Op){1: VPCMPGTB, 2: VPCMPGTW, 4: VPCMPGTD, 8: VPCMPGTQ}[size]
	dst, ordered := base("dst"), param("ordered")
	always, ifLow := spread(broadcast, param("always")), spread(broadcast, param("ifLow"))
	ones, kept := lanes64.constant(math.MaxUint64), lanes32.constant(1<<(8*size)-1)
	// narrowed returns the vector of latents of width bytes that begins at a vector of the source.
	var narrowed func(width, first int) VecVirtual
	narrowed = func(width, first int) VecVirtual {
		if width >= 4 {
			return and(Mem{Base: ordered, Disp: 32 * first}, kept)
		}
		pack := map[int]func(...Op){1: VPACKUSWB, 2: VPACKUSDW}[width]
		return op(VPERMQ, U8(0xd8), op(pack, narrowed(2*width, first+2/width), narrowed(2*width, first)))
	}
	eachVector(8*size, func(at func(Register) Mem) {
		v := narrowed(size, 0)
		ADDQ(U32(32*max(4/size, 1)), ordered)
		VMOVDQU(xor(and(ifLow, op(greater, ones, v)), xor(always, v)), at(dst))
	})
	finish()
}

func and(a, b Op) VecVirtual {
	v := YMM()
	VPAND(a, b, v)
	return v
}

// andNot returns b without the bits of a.
func andNot(a, b Op) VecVirtual {
	v := YMM()
	VPANDN(b, a, v)
	return v
}

func xor(a, b Op) VecVirtual {
	v := YMM()
	VPXOR(a, b, v)
	return v
}
