package nd_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/gozarr/zarr/internal/numeric/minifloat"
	"github.com/gozarr/zarr/nd"
)

func TestBF16AgreesWithTheGeneralFormat(t *testing.T) {
	format, _ := minifloat.Named("bfloat16")
	for upper := range uint32(1 << 16) {
		for _, lower := range []uint32{0, 1, 0x7fff, 0x8000, 0x8001, 0xffff} {
			x := math.Float32frombits(upper<<16 | lower)
			got := float64(nd.NewBF16(x).Float32())
			bits, fits := format.Encode(float64(x))
			want := format.Decode(bits)
			if !fits {
				want = math.Copysign(math.Inf(1), float64(x))
			}
			if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Fatalf("%v became %v, want %v", x, got, want)
			}
		}
	}
}

func ExampleBF16() {
	view, _ := nd.ViewOf([]nd.BF16{nd.NewBF16(1), nd.NewBF16(math.Pi)}, 2)
	_ = view.Set(nd.NewBF16(-2), 0)
	values, _ := nd.Data[nd.BF16](view)
	fmt.Println(view.DType(), values)
	// Output: bfloat16 [-2 3.140625]
}
