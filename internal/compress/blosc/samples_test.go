package blosc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
)

var compressorNames = []string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"}

type sample struct {
	name     string
	typeSize int
	data     []byte
}

// samples are 2 MiB each, and differ in which of their bytes compress and how.
var samples = sync.OnceValue(func() []sample {
	rng := rand.New(rand.NewPCG(1, 2))
	le := binary.LittleEndian
	var all []sample
	add := func(name string, typeSize int, next func(b []byte, i int) []byte) {
		var b []byte
		for i := 0; len(b) < 2<<20; i++ {
			b = next(b, i)
		}
		all = append(all, sample{name, typeSize, b[:2<<20]})
	}
	add("field", 4, func(b []byte, i int) []byte {
		x, y := float64(i%720), float64(i/720%361)
		v := 288 - 35*math.Pow(math.Abs(y/180-1), 1.5) + 6*math.Sin(x/40)*math.Cos(y/25) + 0.3*rng.NormFloat64()
		return le.AppendUint32(b, math.Float32bits(float32(v)))
	})
	add("ramp", 2, func(b []byte, i int) []byte {
		x, y, z := i%128, i/128%128, i/128/128
		return le.AppendUint16(b, uint16(x+y*y/32+z*z*z))
	})
	add("counts", 4, func(b []byte, _ int) []byte {
		return le.AppendUint32(b, math.Float32bits(float32(rng.IntN(1000))))
	})
	position := 0.0
	add("walk", 8, func(b []byte, _ int) []byte {
		position += rng.NormFloat64()
		return le.AppendUint64(b, math.Float64bits(position))
	})
	add("labels", 1, func(b []byte, i int) []byte {
		return fmt.Appendf(b, "cell-%d of plate %d, %s\n", rng.IntN(1e6), i/96, compressorNames[rng.IntN(6)])
	})
	add("sparse", 4, func(b []byte, _ int) []byte {
		return le.AppendUint32(append(b, make([]byte, 4*rng.IntN(100))...), rng.Uint32())
	})
	add("mask", 1, func(b []byte, _ int) []byte {
		return append(append(b, make([]byte, rng.IntN(50))...), byte(1+rng.IntN(3)))
	})
	add("random", 4, func(b []byte, _ int) []byte { return le.AppendUint64(b, rng.Uint64()) })
	return all
})

// A testCase is a way to compress the start of a sample.
type testCase struct {
	Options
	Input  string
	Length int
	data   []byte
}

func (c testCase) String() string { return fmt.Sprintf("%+v on %s[:%d]", c.Options, c.Input, c.Length) }

// testCases cross all compressors, shuffles and kinds of type size with seeded lengths, levels and block sizes.
func testCases() []testCase {
	rng := rand.New(rand.NewPCG(3, 4))
	var cases []testCase
	for _, name := range compressorNames {
		for shuffle := range Bit + 1 {
			for _, typeSize := range []int{1, 2, 3, 4, 8, 12, 16, 17, 21, 255, 256} {
				for _, length := range []int{1 + rng.IntN(300), 8 * typeSize * (1 + rng.IntN(300)), rng.IntN(80_000)} {
					s := samples()[rng.IntN(len(samples()))]
					o := Options{name, rng.IntN(10), shuffle, typeSize, []int{0, 0, 1, 1000, 4096}[rng.IntN(5)]}
					if compressors[name].thorough && length > 2000 {
						o.Level = min(o.Level, 2) // to keep the tests quick
					}
					cases = append(cases, testCase{o, s.name, length, s.data[:length]})
				}
			}
			s := samples()[0]
			cases = append(cases, testCase{Options{name, 1, shuffle, 4, 0}, s.name, 300_001, s.data[:300_001]})
		}
	}
	return cases
}

func mustEncode(t testing.TB, data []byte, o Options) []byte {
	t.Helper()
	chunk, err := Encode(nil, data, o)
	if err != nil {
		t.Fatal(err)
	}
	return chunk
}

// guarded returns n bytes with spare capacity, and a function that reports whether that is untouched.
func guarded(n int) (b []byte, intact func() bool) {
	const guard = 64
	all := bytes.Repeat([]byte{0xa5}, n+2*guard)
	return all[guard : guard+n], func() bool {
		return bytes.Count(all[:guard], []byte{0xa5})+bytes.Count(all[guard+n:], []byte{0xa5}) == 2*guard
	}
}

// checkChunk decodes chunk whole and in ranges.
func checkChunk(t *testing.T, c testCase, chunk []byte) {
	t.Helper()
	want := c.data
	if n, ok := DecodedSize(chunk); !ok || n != len(want) {
		t.Fatalf("%v: DecodedSize = %d, %t", c, n, ok)
	}
	got, intact := guarded(len(want))
	if n, err := Decode(got, chunk); err != nil || !bytes.Equal(got[:n], want) || !intact() {
		t.Fatalf("%v: Decode = %d, %v; guards intact: %t", c, n, err, intact())
	}
	rng := rand.New(rand.NewPCG(uint64(len(want)), 5))
	for i := range 6 {
		n := rng.IntN(len(want)>>(2*i) + 1)
		off := rng.IntN(len(want) - n + 1)
		if i%3 == 2 {
			off = len(want) - n
		}
		got, intact := guarded(n)
		err := DecodeRange(got, off, bytes.NewReader(chunk), len(chunk), len(want))
		if err != nil || !bytes.Equal(got, want[off:off+n]) || !intact() {
			t.Fatalf("%v: DecodeRange of %d at %d: %v; guards intact: %t", c, n, off, err, intact())
		}
	}
}
