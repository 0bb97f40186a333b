package kernel

import (
	"fmt"
	"testing"
)

func BenchmarkInCache(b *testing.B) {
	src, dst := random(128<<10), make([]byte, 128<<10)
	for _, k := range []struct {
		name string
		f    func(dst, src []byte, size int)
	}{{"Shuffle", Shuffle}, {"Unshuffle", Unshuffle}, {"BitShuffle", BitShuffle}, {"BitUnshuffle", BitUnshuffle}, {"Swap", Swap}} {
		for _, size := range []int{2, 4, 8} {
			b.Run(fmt.Sprint(k.name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(src)))
				for b.Loop() {
					k.f(dst, src, size)
				}
			})
		}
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
