// Package sample makes seeded data of the kinds that arrays hold, and guarded
// buffers, for testing and timing compressors.
package sample

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
)

// Kind is one sort of data.
type Kind struct {
	Name     string
	ElemSize int
	element  func(b []byte, i int, r *rand.Rand) []byte
}

var le = binary.LittleEndian

func appendFloat32(b []byte, v float64) []byte {
	return le.AppendUint32(b, math.Float32bits(float32(v)))
}

func noise(mean, swing float64) func([]byte, int, *rand.Rand) []byte {
	return func(b []byte, i int, r *rand.Rand) []byte {
		signal := mean + swing*math.Sin(float64(i%64)/23)*math.Cos(float64(i/64%64)/31)
		return le.AppendUint16(b, uint16(max(signal+r.NormFloat64()*math.Sqrt(signal), 0)))
	}
}

// Kinds lists every sort of data.
var Kinds = []Kind{
	{"ramp", 2, func(b []byte, i int, _ *rand.Rand) []byte {
		x, y, z := i%128, i/128%128, i/128/128
		return le.AppendUint16(b, uint16(x+y*y/32+z*z*z))
	}},
	{"counter", 8, func(b []byte, i int, _ *rand.Rand) []byte { return le.AppendUint64(b, uint64(i)+1e9) }},
	{"dim", 2, noise(3, 1)},
	{"noisy", 2, noise(40, 30)},
	{"bright", 2, noise(1000, 800)},
	{"field", 4, func(b []byte, i int, r *rand.Rand) []byte {
		return appendFloat32(b, 280+6*math.Sin(float64(i)/40)+0.3*r.NormFloat64())
	}},
	{"rounded", 4, func(b []byte, _ int, r *rand.Rand) []byte { return appendFloat32(b, float64(r.IntN(1000))) }},
	{"records", 21, func(b []byte, i int, r *rand.Rand) []byte {
		b = le.AppendUint64(le.AppendUint64(b, uint64(i)), math.Float64bits(float64(r.IntN(4096))/8))
		return append(appendFloat32(b, float64(r.IntN(256))), byte(r.Uint32()))
	}},
	{"text", 1, func(b []byte, _ int, r *rand.Rand) []byte {
		word := uint64(math.Exp(9*r.Float64())) * 0x9E3779B97F4A7C15
		return fmt.Appendf(b, "%x ", word>>(28+word>>8%28))
	}},
	{"labels", 4, func(b []byte, i int, _ *rand.Rand) []byte {
		x, y, z := i%64, i/64%64, i/64/64
		return le.AppendUint32(b, uint32((x+y/3)/17+5*((y+z/2+x/5)/23))*0x9E3779B1>>8)
	}},
	{"sparse", 4, func(b []byte, _ int, r *rand.Rand) []byte {
		return appendFloat32(b, max(r.Float64()-0.97, 0))
	}},
	{"mask", 1, func(b []byte, _ int, r *rand.Rand) []byte { return append(b, byte(r.IntN(5)/4)) }},
	{"zeros", 8, func(b []byte, _ int, _ *rand.Rand) []byte { return le.AppendUint64(b, 0) }},
	{"random", 8, func(b []byte, _ int, r *rand.Rand) []byte { return le.AppendUint64(b, r.Uint64()) }},
}

// Bytes returns the first n bytes of the kind's data.
func (k Kind) Bytes(n int) []byte {
	r := rand.New(rand.NewPCG(1, 2))
	b := make([]byte, 0, n+32)
	for i := 0; len(b) < n; i++ {
		b = k.element(b, i, r)
	}
	return b[:n:n]
}

// Patchwork returns n bytes of literals and copies. The seed also chooses the
// alphabet, its skew, and the scales of lengths and offsets.
func Patchwork(seed uint64, n int) []byte {
	r := rand.New(rand.NewPCG(seed, 3))
	upTo := func(log int) int { return r.IntN(1 << r.IntN(log+1)) }
	alphabet, skewed := 1+r.IntN(256), r.IntN(2) == 0
	literalsLog, lengthLog, offsetLog := upTo(4)+r.IntN(3), upTo(4)+r.IntN(3), r.IntN(23)
	offsets := [4]int{1, 2, 3, 4}
	b := make([]byte, 1, n+1)
	for len(b) < n {
		for range min(upTo(literalsLog), n-len(b)) {
			c := r.IntN(alphabet)
			if skewed {
				c = int(r.ExpFloat64() * float64(alphabet) / 16)
			}
			b = append(b, byte(c))
		}
		offset := &offsets[r.IntN(len(offsets))]
		if r.IntN(2) == 0 {
			*offset = 1 + upTo(offsetLog)
		}
		for range min(3+upTo(lengthLog), n-len(b)) {
			b = append(b, b[max(len(b)-*offset, 0)])
		}
	}
	return b[:n:n]
}

// Damage returns a copy of data with a few bytes changed, mostly near the start, where the tables are.
func Damage(data []byte, r *rand.Rand) []byte {
	data = append([]byte(nil), data...)
	for range 1 + r.IntN(3) {
		data[r.IntN(min(len(data), 8<<r.IntN(16)))] ^= byte(1 + r.IntN(255)>>r.IntN(8))
	}
	return data
}

// Thin returns one in every Step of the cases.
func Thin[T any](cases []T) (kept []T) {
	for i := 0; i < len(cases); i += Step {
		kept = append(kept, cases[i])
	}
	return kept
}
