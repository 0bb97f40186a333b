package nd

import (
	"math"
	"strconv"
)

// BF16 is the Go type of a [BFloat16] element: the upper half of a float32's bits.
// Make one with [NewBF16], since a conversion from an integer sets the bits.
type BF16 uint16

// NewBF16 returns the nearest value, ties to even. A number beyond the range becomes infinite.
func NewBF16(x float32) BF16 {
	bits := math.Float32bits(x)
	if math.IsNaN(float64(x)) {
		const quiet = 1 << 6
		return BF16(bits>>16) | quiet
	}
	return BF16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 returns the exact value.
func (x BF16) Float32() float32 { return math.Float32frombits(uint32(x) << 16) }

// String returns the value in decimal.
func (x BF16) String() string { return strconv.FormatFloat(float64(x.Float32()), 'g', -1, 32) }
