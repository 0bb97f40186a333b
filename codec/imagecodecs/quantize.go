package imagecodecs

import (
	"fmt"
	"math"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// The modes of quantize, by netCDF's numbers.
const (
	noQuantize       = 0
	bitGroom         = 1
	granularBitRound = 2
	bitRound         = 3
	scaleRound       = 100
)

const (
	mantissaBits = 52
	bitsPerDigit = math.Ln10 / math.Ln2
	// netCDFFill is netCDF's default fill value for floats of both sizes, which it does not round.
	netCDFFill = 0x1.ep122
)

// quantizeIsLossy is false for the modes that leave a rounded value as it is, wherever it lies in a chunk.
func quantizeIsLossy(config codec.Config) bool {
	switch strings.ToLower(fmt.Sprint(config["mode"])) {
	case "noquantize", "bitround", "scale", "0", "3", "100":
		return false
	}
	return true
}

// newQuantize rounds floats when encoding, and decodes by copying. Unlike imagecodecs, it
// keeps the fill value, zeros, infinities and NaN, and a value that has no more digits than are asked for.
func newQuantize(o *adapter.Options) any {
	requireInV2(o, "mode", "nsd")
	mode := o.Enum("mode", bitGroom, map[string]int{
		"noquantize": noQuantize, "bitgroom": bitGroom, "granularbr": granularBitRound, "gbr": granularBitRound, "bitround": bitRound, "scale": scaleRound,
	})
	size := o.In.DType.Size()
	digits := o.Level("nsd", 8, -1, 8*size)
	if o.In.DType != nd.Float32 && o.In.DType != nd.Float64 || isBigEndian(o) || o.In.Encoded && o.In.Size != o.ChunkSize() {
		o.FailEncode(o.WrongChunk("the elements themselves, as little-endian float32 or float64"))
	}
	if digits < 0 || digits == 8*size || digits == 0 && (mode == bitGroom || mode == granularBitRound) {
		o.FailEncode(o.Unsupported("nsd"))
	}
	encode := quantizeAll[float64](o.In.Fill, rounder(mode, digits, mantissaBits))
	if size == 4 {
		encode = quantizeAll[float32](o.In.Fill, rounder(mode, digits, 23))
	}
	order := number.Order{Size: size}
	return o.SameSize(
		func(dst, src []byte) error {
			if len(src)%size != 0 {
				return o.WrongChunk("the elements themselves")
			}
			return number.Native(encode, dst, order, src, order)
		},
		func(dst, src []byte) error {
			copy(dst, src)
			return nil
		}).AsArrayToArray()
}

func quantizeAll[T float32 | float64](fillValue nd.Fill, round func(x float64, index int) float64) func(dst, src []byte) error {
	fill, _ := fillValue.Value().(T)
	return func(dst, src []byte) error {
		out := number.As[T](dst)
		for i, v := range number.As[T](src) {
			out[i] = v
			if v == 0 || v == fill || v == netCDFFill || !number.Finite(float64(v)) {
				continue
			}
			// Rounding must neither overflow nor make a value pass for a missing one.
			if rounded := T(round(float64(v), i)); number.Finite(float64(rounded)) && (rounded != fill || fill == 0) {
				out[i] = rounded
			}
		}
		return nil
	}
}

// rounder returns the function of a mode, for floats whose mantissa has so many stored bits.
func rounder(mode, digits, stored int) func(x float64, index int) float64 {
	// below returns the mask of the mantissa's bits after the first n.
	below := func(n int) uint64 { return 1<<(mantissaBits-min(n, stored)) - 1 }
	switch mode {
	case bitGroom:
		// The spare bits are cleared and set in turn, so that the errors cancel.
		spare := below(int(math.Ceil(float64(digits)*bitsPerDigit))+1) &^ below(stored)
		return func(x float64, index int) float64 {
			return math.Float64frombits(math.Float64bits(x)&^spare | spare*uint64(index&1))
		}
	case bitRound:
		spare := below(digits)
		return func(x float64, _ int) float64 {
			return math.Float64frombits((math.Float64bits(x) + (spare+1)/2) &^ spare)
		}
	case granularBitRound:
		return func(x float64, _ int) float64 {
			beforePoint := math.Floor(math.Log10(math.Abs(x))) + 1
			return roundToPower(x, int(math.Floor(bitsPerDigit*(beforePoint-float64(digits)))))
		}
	case scaleRound:
		power := -int(math.Ceil(float64(digits) * bitsPerDigit))
		return func(x float64, _ int) float64 { return roundToPower(x, power) }
	}
	return func(x float64, _ int) float64 { return x }
}

// roundToPower returns the nearest multiple of a power of two, with ties away from zero.
func roundToPower(x float64, power int) float64 {
	return math.Ldexp(math.Round(math.Ldexp(x, -power)), power)
}
