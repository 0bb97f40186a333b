//go:build generate

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// move copies n bytes, a power of two and at least 8.
func move(n int, dst, src Mem) {
	if n > 32 {
		move(n/2, dst, src)
		move(n/2, dst.Offset(n/2), src.Offset(n/2))
		return
	}
	r, x, y := GP64(), XMM(), YMM()
	switch n {
	case 8:
		MOVQ(src, r)
		MOVQ(r, dst)
	case 16:
		VMOVDQU(src, x)
		VMOVDQU(x, dst)
	case 32:
		VMOVDQU(src, y)
		VMOVDQU(y, dst)
	}
}

// copyRows has a loop for each class of width. A row is copied as a head and a tail that may overlap.
func copyRows() {
	TEXT("copyRows", NOSPLIT, "func(dst *byte, dstStride int, src *byte, srcStride, rows, width, ahead int)")
	dst, dstStride, src, srcStride := argument("dst"), argument("dstStride"), argument("src"), argument("srcStride")
	rows, width := argument("rows"), argument("width")
	dstAhead, srcAhead := argument("ahead"), argument("ahead")
	IMULQ(dstStride, dstAhead)
	IMULQ(srcStride, srcAhead)
	prefetch := func(d, s Register, offset int) {
		PREFETCHT0(sum(s, srcAhead, offset))
		PREFETCHT0(sum(d, dstAhead, offset))
	}
	nextRow := func(label string) {
		ADDQ(dstStride, dst)
		ADDQ(srcStride, src)
		repeatWhileLeft(label, rows, 1)
		finish()
	}
	ends := func() (d, s GPVirtual) {
		d, s = GP64(), GP64()
		LEAQ(sum(dst, width, 0), d)
		LEAQ(sum(src, width, 0), s)
		return d, s
	}
	halves := []int{8, 16, 32}
	for _, half := range halves {
		CMPQ(width, U8(2*half))
		JLE(LabelRef(fmt.Sprint("upTo", 2*half)))
	}

	Label("wide")
	d, s := moved(dst), moved(src)
	dstEnd, srcEnd := ends()
	SUBQ(U8(64), dstEnd)
	Label("line")
	prefetch(d, s, 0)
	move(64, at(d, 0), at(s, 0))
	ADDQ(U8(64), d)
	ADDQ(U8(64), s)
	CMPQ(d, dstEnd)
	JB(LabelRef("line"))
	prefetch(d, s, 0)
	PREFETCHT0(sum(srcEnd, srcAhead, -1))
	PREFETCHT0(sum(dstEnd, dstAhead, 63))
	move(64, at(dstEnd, 0), at(srcEnd, -64))
	nextRow("wide")

	for _, half := range halves {
		label := fmt.Sprint("upTo", 2*half)
		Label(label)
		dstEnd, srcEnd := ends()
		prefetch(dst, src, 0)
		prefetch(dstEnd, srcEnd, -1)
		move(half, at(dst, 0), at(src, 0))
		move(half, at(dstEnd, -half), at(srcEnd, -half))
		nextRow(label)
	}
}

// streamRows writes rows of whole cache lines past the cache, and then makes them visible to other cores.
func streamRows() {
	TEXT("streamRows", NOSPLIT, "func(dst *byte, dstStride int, src *byte, srcStride, rows, width int)")
	dst, dstStride, src, srcStride := argument("dst"), argument("dstStride"), argument("src"), argument("srcStride")
	rows, width, done := argument("rows"), argument("width"), GP64()
	Label("row")
	XORQ(done, done)
	Label("line")
	low, high := YMM(), YMM()
	VMOVDQU(sum(src, done, 0), low)
	VMOVDQU(sum(src, done, 32), high)
	VMOVNTDQ(low, sum(dst, done, 0))
	VMOVNTDQ(high, sum(dst, done, 32))
	ADDQ(U8(64), done)
	CMPQ(done, width)
	JB(LabelRef("line"))
	ADDQ(dstStride, dst)
	ADDQ(srcStride, src)
	repeatWhileLeft("row", rows, 1)
	SFENCE()
	finish()
}
