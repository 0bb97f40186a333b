package kernel

import (
	"fmt"
	"testing"
)

// BenchmarkInCache works on blocks of the sizes that Blosc uses.
func BenchmarkInCache(b *testing.B) {
	kernels := []struct {
		name string
		f    func(dst, src []byte, size int)
	}{{"Shuffle", Shuffle}, {"Unshuffle", Unshuffle}, {"BitShuffle", BitShuffle}, {"BitUnshuffle", BitUnshuffle}, {"Swap", Swap}}
	blocks := []struct{ size, kib int }{{2, 128}, {4, 128}, {4, 1024}, {8, 128}}
	for _, k := range kernels {
		for _, block := range blocks {
			b.Run(fmt.Sprintf("%s/%d/%dKiB", k.name, block.size, block.kib), func(b *testing.B) {
				src := random(block.kib << 10)
				dst := random(len(src))
				b.SetBytes(int64(len(src)))
				for b.Loop() {
					k.f(dst, src, block.size)
				}
			})
		}
	}
}

// BenchmarkGather packs narrow rows from a cached chunk, as a strided selection does.
func BenchmarkGather(b *testing.B) {
	src := random(256 << 10)
	dst := random(len(src))
	for _, c := range []struct{ width, stride int }{{1, 4}, {1, 64}, {2, 8}, {4, 16}, {8, 32}, {16, 64}, {32, 128}, {64, 256}} {
		b.Run(fmt.Sprint(c.width, "of", c.stride), func(b *testing.B) {
			rows := len(src) / c.stride
			b.SetBytes(int64(rows * c.width))
			for b.Loop() {
				CopyRows(dst, c.width, src, c.stride, rows, c.width)
			}
		})
	}
}

func BenchmarkTranspose(b *testing.B) {
	for _, size := range []int{1, 2, 4, 8} {
		for _, side := range []int{1000, 1024} {
			b.Run(fmt.Sprint(size, "/", side), func(b *testing.B) {
				src, dst := random(side*side*size), make([]byte, side*side*size)
				b.SetBytes(int64(len(src)))
				for b.Loop() {
					Transpose(dst, side*size, src, side*size, side, side, size)
				}
			})
		}
	}
}

// BenchmarkCopyRows moves chunks of 32 by 32 rows between a cached buffer and an array that is far larger than the cache.
func BenchmarkCopyRows(b *testing.B) {
	const rowBytes, planeRows, planes, side = 1024, 512, 256, 32
	array, chunk := random(rowBytes*planeRows*planes), make([]byte, side*side*rowBytes)
	for _, width := range []int{32, 64, 80, 256} {
		for _, direction := range []string{"scatter", "gather"} {
			b.Run(fmt.Sprint(direction, "/", width), func(b *testing.B) {
				b.SetBytes(int64(side * side * width))
				across := rowBytes / width
				for i := 0; b.Loop(); i++ {
					x, y, z := i%across*width, i/across*side%planeRows, i/across/(planeRows/side)*side%planes
					for p := range side {
						big, small := array[((z+p)*planeRows+y)*rowBytes+x:], chunk[p*side*width:]
						if direction == "scatter" {
							CopyRows(big, rowBytes, small, width, side, width)
						} else {
							CopyRows(small, width, big, rowBytes, side, width)
						}
					}
				}
			})
		}
	}
}
