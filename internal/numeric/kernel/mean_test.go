package kernel

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// meanCase is a type, with a model that works in float64.
type meanCase struct {
	name string
	size int
	mean func([]byte, [4][]byte)
	get  func(b []byte) float64
}

var meanCases = []meanCase{
	{"uint8", 1, MeanUint8, func(b []byte) float64 { return float64(b[0]) }},
	{"int8", 1, MeanInt8, func(b []byte) float64 { return float64(int8(b[0])) }},
	{"uint16", 2, MeanUint16, func(b []byte) float64 { return float64(binary.LittleEndian.Uint16(b)) }},
	{"int16", 2, MeanInt16, func(b []byte) float64 { return float64(int16(binary.LittleEndian.Uint16(b))) }},
	{"float32", 4, MeanFloat32, func(b []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b))) }},
}

func (c meanCase) model(rows [][]byte) (want []byte) {
	for i := 0; i < len(rows[0]); i += 2 * c.size {
		column := func(at int) float64 {
			return (c.get(rows[0][at:]) + c.get(rows[1][at:])) + (c.get(rows[2][at:]) + c.get(rows[3][at:]))
		}
		mean := (column(i) + column(i+c.size)) / 8
		bits := math.Float32bits(float32(mean))
		if c.size < 4 {
			bits = uint32(int32(math.RoundToEven(mean)))
		} else if math.IsNaN(mean) {
			bits = 0x7fc00000
		}
		want = append(want, binary.LittleEndian.AppendUint32(nil, bits)[:c.size]...)
	}
	return want
}

func TestMean(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	// The second kind of bytes makes the ends of each range, infinities and NaNs.
	kinds := []func() byte{
		func() byte { return byte(random.Uint32()) },
		func() byte { return []byte{0, 0x7f, 0x80, 0xff}[random.IntN(4)] },
		func() byte { return 0xff },
		func() byte { return 0x7f },
		func() byte { return 0x80 },
	}
	for _, c := range meanCases {
		for n := range 100 {
			rows := make([][]byte, 4)
			for k := range rows {
				for range 2 * n * c.size {
					rows[k] = append(rows[k], kinds[n%len(kinds)]())
				}
			}
			name, want := fmt.Sprint(n, " means of ", c.name), c.model(rows)
			r.check(name, want, rows, func(dst []byte, rows [][]byte) { c.mean(dst, [4][]byte(rows)) })
			c.mean(rows[0][:len(want)], [4][]byte(rows))
			if !bytes.Equal(rows[0][:len(want)], want) {
				t.Fatalf("%s are wrong in place", name)
			}
		}
	}
}

func BenchmarkMean(b *testing.B) {
	const n = 4096
	dst, rows := make([]byte, n), [4][]byte{make([]byte, 2*n), make([]byte, 2*n), make([]byte, 2*n), make([]byte, 2*n)}
	for _, c := range meanCases {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(8 * n)
			for b.Loop() {
				c.mean(dst, rows)
			}
		})
	}
}
