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

// check holds that f, with and without assembly, does to n bytes between guards what the definition does.
func check(t *testing.T, name string, n int, f, definition func(dst []byte)) {
	t.Helper()
	const guard = 67
	want := bytes.Repeat([]byte{0xa5}, n+2*guard)
	blank := bytes.Clone(want)
	definition(want[guard : guard+n])
	defer func(old bool) { useAssembly = old }(useAssembly)
	for _, useAssembly = range []bool{useAssembly, false} {
		got := bytes.Clone(blank)
		if f(got[guard : guard+n]); !bytes.Equal(got, want) {
			t.Fatalf("%s is wrong (assembly: %t)", name, useAssembly)
		}
	}
}

// checkInverses checks f against its definition, and that undo restores src.
func checkInverses(t *testing.T, src []byte, size int, f, undo func(dst, src []byte, size int), definition func(dst []byte)) {
	t.Helper()
	name := fmt.Sprintf("%d bytes of size %d", len(src), size)
	shuffled := bytes.Clone(src)
	definition(shuffled)
	check(t, "shuffling "+name, len(src), func(dst []byte) { f(dst, src, size) }, func(dst []byte) { copy(dst, shuffled) })
	check(t, "restoring "+name, len(src), func(dst []byte) { undo(dst, shuffled, size) }, func(dst []byte) { copy(dst, src) })
}

func TestShuffle(t *testing.T) {
	for _, size := range sizes {
		for _, n := range []int{0, 1, 15, 31, 32, 33, 63, 64, 65, 200, 1024, 1031} {
			src := random(n*size + n%size)
			checkInverses(t, src, size, Shuffle, Unshuffle, func(dst []byte) {
				for i, b := range src[:n*size] {
					dst[i%size*n+i/size] = b
				}
			})
			if size <= MaxPlanes {
				planes := make([][]byte, size)
				for i, b := range src[:n*size] {
					planes[i%size] = append(planes[i%size], b)
				}
				check(t, "Interleave", n*size, func(dst []byte) { Interleave(dst, planes) }, func(dst []byte) { copy(dst, src) })
			}
		}
	}
}

func TestBitShuffle(t *testing.T) {
	for _, size := range append(sizes, 2100) {
		for _, n := range []int{0, 8, 248, 256, 264, 1000, 40_000 / size * 8} {
			src := random(n*size + n%size)
			checkInverses(t, src, size, BitShuffle, BitUnshuffle, func(dst []byte) {
				clear(dst[:n*size])
				for bit := range 8 * n * size {
					to := bit%(8*size)*n + bit/(8*size)
					dst[to/8] |= src[bit/8] >> (bit % 8) & 1 << (to % 8)
				}
			})
		}
	}
}

func TestSwap(t *testing.T) {
	for _, size := range []int{2, 4, 8} {
		for n := 0; n < 200; n += size {
			src := random(n)
			definition := func(dst []byte) {
				for word := range slices.Chunk(dst[:copy(dst, src)], size) {
					slices.Reverse(word)
				}
			}
			check(t, "Swap", n, func(dst []byte) { Swap(dst, src, size) }, definition)
			check(t, "Swap in place", n, func(dst []byte) { copy(dst, src); Swap(dst, dst, size) }, definition)
		}
	}
}

func TestTranspose(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	stride := func(width int) int {
		return []int{width, width + rng.IntN(9), width/crowdedStride*crowdedStride + crowdedStride}[rng.IntN(3)]
	}
	for range 1500 {
		size := sizes[rng.IntN(1+rng.IntN(len(sizes)-1))]
		rows, cols := 1+rng.IntN(10<<rng.IntN(5)), 1+rng.IntN(10<<rng.IntN(5))
		dstStride, srcStride := stride(rows*size), stride(cols*size)
		src := random((rows-1)*srcStride + cols*size)
		check(t, fmt.Sprint("Transpose ", dstStride, srcStride, rows, cols, size), (cols-1)*dstStride+rows*size,
			func(dst []byte) { Transpose(dst, dstStride, src, srcStride, rows, cols, size) },
			func(dst []byte) {
				for i := range rows * cols {
					r, c := i/cols, i%cols
					copy(dst[c*dstStride+r*size:][:size], src[r*srcStride+c*size:])
				}
			})
	}
}

func TestCopyRows(t *testing.T) {
	for width := 1; width < 2*longRow; width += 1 + width/300*97 {
		for _, srcStride := range []int{0, width, width + 3} {
			rows, dstStride := 1+width%5, width+width%3
			src := random((rows-1)*srcStride + width)
			check(t, fmt.Sprint("CopyRows ", dstStride, srcStride, rows, width), (rows-1)*dstStride+width,
				func(dst []byte) { CopyRows(dst, dstStride, src, srcStride, rows, width) },
				func(dst []byte) {
					for r := range rows {
						copy(dst[r*dstStride:][:width], src[r*srcStride:])
					}
				})
		}
	}
}

func TestStreamRows(t *testing.T) {
	const rows, size = 40, 1 << 16 // an allocation of this size begins on a page
	src := random(size)
	for _, c := range []struct{ start, stride, width int }{
		{64, 64, 64}, {128, 512, 256}, {0, 192, 128}, {32, 128, 64}, {64, 96, 64}, {64, 128, 96},
	} {
		got, want := make([]byte, size), make([]byte, size)
		StreamRows(got[c.start:], c.stride, src[1:], c.width+3, rows, c.width)
		copyRowsGo(want[c.start:], c.stride, src[1:], c.width+3, rows, c.width)
		if !bytes.Equal(got, want) {
			t.Errorf("%+v differs from the plain copy", c)
		}
	}
}

func TestShortSlicesPanic(t *testing.T) {
	full, short := make([]byte, 1024), make([]byte, 1023, 2048)
	for name, f := range map[string]func(){
		"Shuffle":       func() { Shuffle(short, full, 4) },
		"BitUnshuffle":  func() { BitUnshuffle(short, full, 4) },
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
