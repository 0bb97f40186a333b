package kernel

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

var sizes = []int{1, 2, 3, 4, 5, 8, 12, 16, 21, 70, 255}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(b)
	return b
}

// upTo returns the multiples of step from 0 to last, and then more.
func upTo(last, step int, more ...int) []int {
	var all []int
	for n := 0; n <= last; n += step {
		all = append(all, n)
	}
	return append(all, more...)
}

func TestShuffle(t *testing.T) {
	r := newRig(t)
	for _, size := range sizes {
		for _, n := range upTo(min(100, 1600/size), 1, 200, 1024, 1031) {
			src := random(n*size + n%size)
			shuffled := bytes.Clone(src)
			for i, b := range src[:n*size] {
				shuffled[i%size*n+i/size] = b
			}
			r.checkInverses(src, shuffled, size, Shuffle, Unshuffle)
		}
	}
}

func TestInterleave(t *testing.T) {
	r := newRig(t)
	for size := 1; size <= MaxPlanes; size++ {
		for _, n := range upTo(100, 1, 1031) {
			want := random(n * size)
			planes := make([][]byte, size)
			for i, b := range want {
				planes[i%size] = append(planes[i%size], b)
			}
			r.check(fmt.Sprint("Interleave ", n, size), want, planes, Interleave)
		}
	}
}

func TestBitShuffle(t *testing.T) {
	r := newRig(t)
	for _, size := range append(sizes, 2100) {
		for _, n := range upTo(min(800, 6400/size), 8, 8, 248, 256, 264, 40_000/size*8) {
			src := random(n*size + n%size)
			shuffled := bytes.Clone(src)
			clear(shuffled[:n*size])
			for bit := range 8 * n * size {
				to := bit%(8*size)*n + bit/(8*size)
				shuffled[to/8] |= src[bit/8] >> (bit % 8) & 1 << (to % 8)
			}
			r.checkInverses(src, shuffled, size, BitShuffle, BitUnshuffle)
		}
	}
}

func TestSwap(t *testing.T) {
	r := newRig(t)
	for _, size := range []int{2, 4, 8} {
		for _, n := range upTo(200, size) {
			src := random(n)
			want := bytes.Clone(src)
			for word := range slices.Chunk(want, size) {
				slices.Reverse(word)
			}
			r.checkOne(fmt.Sprint("Swap ", n, size), want, src, func(dst, src []byte) { Swap(dst, src, size) })
			r.checkOne(fmt.Sprint("Swap in place ", n, size), want, src, func(dst, src []byte) {
				copy(dst, src)
				Swap(dst, dst, size)
			})
		}
	}
}

func checkTranspose(r *rig, dstStride, srcStride, rows, cols, size int) {
	src := random((rows-1)*srcStride + cols*size)
	want := blank((cols-1)*dstStride + rows*size)
	for row := range rows {
		for col := range cols {
			copy(want[col*dstStride+row*size:][:size], src[row*srcStride+col*size:])
		}
	}
	r.checkOne(fmt.Sprint("Transpose ", dstStride, srcStride, rows, cols, size), want, src, func(dst, src []byte) {
		Transpose(dst, dstStride, src, srcStride, rows, cols, size)
	})
}

// TestTransposeSmall tries every shape up to a little more than two tiles each way.
func TestTransposeSmall(t *testing.T) {
	r := newRig(t)
	for _, size := range []int{1, 2, 4, 8} {
		h, w := tileShape(size)
		for rows := 1; rows <= 2*h+2; rows++ {
			for cols := 1; cols <= 2*w+2; cols++ {
				checkTranspose(r, rows*size, cols*size, rows, cols, size)
				checkTranspose(r, rows*size+3, cols*size+5, rows, cols, size)
			}
		}
	}
}

func TestTranspose(t *testing.T) {
	r := newRig(t)
	rng := rand.New(rand.NewPCG(1, 2))
	stride := func(width int) int {
		return []int{width, width + rng.IntN(9), width/crowdedStride*crowdedStride + crowdedStride}[rng.IntN(3)]
	}
	for range 1500 {
		size := sizes[rng.IntN(1+rng.IntN(len(sizes)-1))]
		rows, cols := 1+rng.IntN(10<<rng.IntN(5)), 1+rng.IntN(10<<rng.IntN(5))
		checkTranspose(r, stride(rows*size), stride(cols*size), rows, cols, size)
	}
}

type rowCopier func(dst []byte, dstStride int, src []byte, srcStride, rows, width int)

func checkRows(r *rig, f rowCopier, dstStride, srcStride, rows, width int) {
	src := random((rows-1)*srcStride + width)
	want := blank((rows-1)*dstStride + width)
	for row := range rows {
		copy(want[row*dstStride:][:width], src[row*srcStride:])
	}
	r.checkOne(fmt.Sprint("copying rows ", dstStride, srcStride, rows, width), want, src, func(dst, src []byte) {
		f(dst, dstStride, src, srcStride, rows, width)
	})
}

func TestCopyRows(t *testing.T) {
	r := newRig(t)
	for width := 1; width < 2*longRow; width += 1 + width/300*97 {
		counts := []int{1 + width%5}
		if width <= 65 {
			counts = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 13}
		}
		for _, rows := range counts {
			for _, srcStride := range []int{0, width, width + 3} {
				checkRows(r, CopyRows, width, srcStride, rows, width)
				checkRows(r, CopyRows, width+2, srcStride, rows, width)
			}
		}
	}
}

// TestStreamRows streams where the rig puts the target against a guard page, which aligns it.
func TestStreamRows(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct{ stride, width int }{{64, 64}, {512, 256}, {192, 128}, {96, 64}, {128, 96}} {
		checkRows(r, StreamRows, c.stride, c.width+3, 40, c.width)
	}
	checkRows(r, StreamRows, minStreamed, 0, 1, minStreamed)
}

func TestShortSlicesPanic(t *testing.T) {
	full, short := make([]byte, 1024), make([]byte, 1023, 2048)
	for name, f := range map[string]func(){
		"Shuffle":       func() { Shuffle(short, full, 4) },
		"BitUnshuffle":  func() { BitUnshuffle(short, full, 4) },
		"Interleave":    func() { Interleave(make([]byte, 2048), [][]byte{full, short}) },
		"Swap":          func() { Swap(short, full, 4) },
		"Transpose":     func() { Transpose(full, 32, short, 32, 32, 32, 1) },
		"CopyRows":      func() { CopyRows(short, 512, full, 0, 2, 512) },
		"huge stride":   func() { CopyRows(full, int(^uint(0)>>2)+1, full, 0, 5, 8) },
		"stride of -16": func() { CopyRows(full, -16, full, 0, 2, 8) },
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s did not panic", name)
				}
			}()
			f()
		}()
	}
}
