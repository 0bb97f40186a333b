package zfp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr/internal/sys/mem"
)

func BenchmarkWaves(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	waves := make([]float32, 1<<16)
	for i := range waves {
		waves[i] = float32(10*math.Sin(float64(i)*math.Pi/128) + random.NormFloat64()/8)
	}
	values := mem.Bytes(waves)
	for _, shape := range [][]int{{1 << 16}, {256, 256}, {16, 16, 256}, {4, 8, 8, 256}} {
		f := Field{Float32, shape}
		for i, m := range []Mode{Reversible(), FixedAccuracy(0.01), FixedRate(8, f.Type, len(shape))} {
			name := fmt.Sprintf("%dD/%s/", len(shape), []string{"reversible", "accuracy", "rate"}[i])
			room, back := make([]byte, Bound(f, m)), make([]byte, len(values))
			stream, err := Encode(nil, values, f, m, NoHeader)
			run := func(direction string, call func()) {
				b.Run(name+direction, func(b *testing.B) {
					b.SetBytes(int64(len(values)))
					for b.Loop() {
						if call(); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
			run("encode", func() { _, err = Encode(room, values, f, m, NoHeader) })
			run("decode", func() { err = Decode(back, stream, 0, f, m) })
		}
	}
}
