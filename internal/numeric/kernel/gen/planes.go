//go:build generate

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// bitMasks loads, for shifts of 1, 2 and 4, the bits of a byte whose numbers lack that bit.
func bitMasks() (masks [3]VecPhysical) {
	masks = [3]VecPhysical{Y12, Y13, Y14}
	for i, pattern := range []uint32{0x55555555, 0x33333333, 0x0f0f0f0f} {
		r := GP32()
		MOVL(U32(pattern), r)
		VMOVD(r, masks[i].AsX())
		VPBROADCASTD(masks[i].AsX(), masks[i])
	}
	return masks
}

// transposeBits swaps bit b of each byte of v[i] with bit i of that byte of v[b].
func transposeBits(v []VecPhysical, masks [3]VecPhysical) {
	for stage, mask := range masks {
		shift := 1 << stage
		for i := range v {
			if i&shift != 0 {
				continue
			}
			t := Y11
			VPSRLQ(U8(shift), v[i], t)
			VPXOR(v[i+shift], t, t)
			VPAND(mask, t, t)
			VPXOR(t, v[i+shift], v[i+shift])
			VPSLLQ(U8(shift), t, t)
			VPXOR(t, v[i], v[i])
		}
	}
}

// startPlanes begins split or join, and returns the elements' address, each plane's, and the count.
func startPlanes(name string, size int, bits bool) (elements Register, planes []Register, n Register, masks [3]VecPhysical) {
	TEXT(name, NOSPLIT, "func(elements *byte, planes *[8]*byte, n int)")
	list := argument("planes")
	for k := range size {
		planes = append(planes, moved(at(list, 8*k)))
	}
	if bits {
		masks = bitMasks()
	}
	return argument("elements"), planes, argument("n"), masks
}

// eachGroup runs body on groups of 32 elements. The last group overlaps the one before, so none is left over.
func eachGroup(elements, n Register, size int, body func(group, i Register)) {
	i, group := moved(U32(0)), GP64()
	SUBQ(U8(32), n)
	Label("group")
	LEAQ(Mem{Base: elements, Index: i, Scale: uint8(size)}, group)
	body(group, i)
	ADDQ(U8(32), i)
	CMPQ(i, n)
	JLE(LabelRef("group"))
	SUBQ(U8(32), i)
	CMPQ(i, n)
	MOVQ(n, i)
	JNE(LabelRef("group"))
	finish()
}

func split(name string, size int, bits bool) {
	run := 16 / size
	order := constant(name+"Order", func(i int) byte { return byte(i%run*size + i%16/run) })
	elements, planes, n, masks := startPlanes(name, size, bits)
	byPlane := Y15
	VMOVDQU(order, byPlane)
	eachGroup(elements, n, size, func(group, i Register) {
		for line := 0; line < 32*size; line += 64 {
			PREFETCHT0(at(group, 2048+line))
		}
		v := vectors(size)
		for k := range v {
			loadHalves(at(group, 16*k), at(group, 16*(size+k)), v[k])
			VPSHUFB(byPlane, v[k], v[k])
		}
		if v = weave(v, run); bits {
			transposeBits(v, masks)
		}
		for k := range v {
			VMOVDQU(v[k], sum(planes[k], i, 0))
		}
	})
}

func join(name string, size int, bits bool) {
	elements, planes, n, masks := startPlanes(name, size, bits)
	eachGroup(elements, n, size, func(group, i Register) {
		v := vectors(size)
		for k := range v {
			VMOVDQU(sum(planes[k], i, 0), v[k])
		}
		if bits {
			transposeBits(v, masks)
		}
		v = weave(v, 1)
		for half, selector := range []U8{0x20, 0x31} {
			for k := 0; k < size; k += 2 {
				out := Y11
				VPERM2I128(selector, v[k+1], v[k], out)
				VMOVDQU(out, at(group, 16*(half*size+k)))
			}
		}
	})
}

// transpose does a strip of tiles, each of 16 bytes across, and 16 rows for bytes or else 32 bytes' worth.
func transpose(size int) {
	TEXT(fmt.Sprint("transpose", size), NOSPLIT, "func(dst *byte, dstStride int, src *byte, srcStride, tiles int)")
	dst, dstStride := argument("dst"), argument("dstStride")
	src, srcStride, tiles := argument("src"), argument("srcStride"), argument("tiles")
	Label("tile")
	row := moved(src)
	v := vectors(min(8, 16/size))
	if size == 1 {
		// A pair of rows makes one row of words, with 8 columns in each half.
		for i := range v {
			odd := Y11
			VPMOVZXBW(at(row, 0), v[i])
			VPMOVZXBW(sum(row, srcStride, 0), odd)
			VPSLLW(U8(8), odd, odd)
			VPOR(odd, v[i], v[i])
			LEAQ(Mem{Base: row, Index: srcStride, Scale: 2}, row)
		}
		for _, out := range weave(v, 2) {
			VMOVDQU(out.AsX(), at(dst, 0))
			VEXTRACTI128(U8(1), out, Mem{Base: dst, Index: dstStride, Scale: 8})
			ADDQ(dstStride, dst)
		}
		LEAQ(Mem{Base: dst, Index: dstStride, Scale: 8}, dst)
	} else {
		for i := range v {
			loadHalves(at(row, 0), Mem{Base: row, Index: srcStride, Scale: uint8(len(v))}, v[i])
			ADDQ(srcStride, row)
		}
		for _, out := range weave(v, size) {
			VMOVDQU(out, at(dst, 0))
			ADDQ(dstStride, dst)
		}
	}
	ADDQ(U8(16), src)
	repeatWhileLeft("tile", tiles, 1)
	finish()
}

func permute() {
	TEXT("permute", NOSPLIT, "func(dst, src *byte, n int, order *[16]byte)")
	dst, src, n, order, v := argument("dst"), argument("src"), argument("n"), YMM(), YMM()
	VBROADCASTI128(at(argument("order"), 0), order)
	Label("vector")
	VMOVDQU(at(src, 0), v)
	VPSHUFB(order, v, v)
	VMOVDQU(v, at(dst, 0))
	ADDQ(U8(32), src)
	ADDQ(U8(32), dst)
	repeatWhileLeft("vector", n, 32)
	finish()
}
