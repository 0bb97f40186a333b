package minifloat

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/x448/float16"
)

func TestEveryPatternRoundTrips(t *testing.T) {
	for name, largest := range map[string]float64{
		"float16": 65504, "bfloat16": 0x1.fep127, "float8_e3m4": 15.5, "float8_e4m3": 240, "float8_e5m2": 57344,
		"float8_e4m3fn": 448, "float8_e4m3fnuz": 240, "float8_e4m3b11fnuz": 30, "float8_e5m2fnuz": 57344,
		"float8_e8m0fnu": 0x1p127, "float6_e2m3fn": 7.5, "float6_e3m2fn": 28, "float4_e2m1fn": 6,
	} {
		f, _ := Named(name)
		if f.Max() != largest {
			t.Errorf("%s reaches %v, want %v", name, f.Max(), largest)
		}
		for bits := range 1 << f.Bits() {
			x := f.Decode(uint16(bits))
			if got, ok := f.Encode(x); !ok || got != uint16(bits) && !math.IsNaN(x) {
				t.Fatalf("%s: %#x is %v, which encodes to %#x", name, bits, x, got)
			}
		}
	}
}

func TestRoundsAsAnotherFloat16Does(t *testing.T) {
	f, _ := Named("float16")
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		x := float32(math.Ldexp(float64(r.IntN(1<<14)-1<<13), r.IntN(45)-40))
		want := float16.Fromfloat32(x)
		if got, ok := f.Encode(float64(x)); ok == want.IsInf(0) || ok && got != want.Bits() {
			t.Fatalf("%v encodes to %#x, %v; want %#x", x, got, ok, want.Bits())
		}
	}
}
