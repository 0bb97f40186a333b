package codec

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

func newAsType(config Config, in Input) (any, error) {
	f, err := newFilter(config, in, "decode_dtype", "encode_dtype")
	if err = cmp.Or(err, config.require("encode_dtype")); err != nil {
		return nil, err
	}
	if f.decoded.DType == f.encoded.DType {
		f.encode = copyElements
		f.decode = copyElements
		f.exact = true
		return f.bind(in), nil
	}
	decoded, encoded, _, err := f.numbers(true)
	// NumPy converts between units of time, which a cast of the counts would not.
	if err != nil || isTime(decoded.DType) && isTime(encoded.DType) {
		return nil, f.wrongTypes()
	}
	f.exact, f.fragile = !decoded.Float && !encoded.Float, !decoded.Float && encoded.Float
	f.encode, f.decode = number.NumPyCast(decoded, encoded, true).Run, number.NumPyCast(encoded, decoded, false).Run
	return f.bind(in), nil
}

func isTime(t nd.DType) bool { return t.Kind() == nd.KindDatetime || t.Kind() == nd.KindTimedelta }

// formula applies a function to each number, and stores the results through a cast.
type formula struct {
	from  number.Type
	to    *number.Cast
	apply affineStep
	affine
}

type affineStep int

const (
	shiftAndScale      affineStep = iota // (x - offset) * scale
	shiftScaleAndRound                   // the same, to the nearest integer
	unscaleAndShift                      // x / scale + offset
	snap                                 // x * scale, to the nearest integer, / scale
)

// affine is a scale and an offset, for arithmetic in one float type.
type affine struct {
	math          number.Type
	scale, offset float64
	// finite makes it an error for a finite number to give an infinity or a NaN.
	finite bool
}

// affineFor returns the arithmetic that NumPy does on an array of type t and
// Python numbers: in t itself if that is a float, and else in float64.
func affineFor(t number.Type, scale, offset float64, finite bool) affine {
	if !t.Float {
		t = float64Type()
	}
	return affine{t, t.Nearest(scale), t.Nearest(offset), finite}
}

func (f *formula) run(dst, src []byte) error {
	var block [number.Block]float64
	t := &f.math
	for i := 0; i*f.from.Size < len(src); i += number.Block {
		values := f.from.Floats(&block, f.from.Part(src, i))
		for j, x := range values {
			var y float64
			switch f.apply {
			case shiftAndScale:
				y = t.Nearest(t.Nearest(x-f.offset) * f.scale)
			case shiftScaleAndRound:
				y = math.RoundToEven(t.Nearest(t.Nearest(x-f.offset) * f.scale))
			case unscaleAndShift:
				y = t.Nearest(t.Nearest(x/f.scale) + f.offset)
			case snap:
				// What is too large to be scaled has no digits to lose.
				y = t.Nearest(math.RoundToEven(t.Nearest(x*f.scale)) / f.scale)
				if !number.Finite(y) {
					y = x
				}
			}
			if f.finite && !number.Finite(y) && number.Finite(x) {
				return fmt.Errorf("scaling %v: %w", x, t.Unfit("the result"))
			}
			values[j] = y
		}
		if err := f.to.PutFloats(f.to.To.Part(dst, i), values); err != nil {
			return fmt.Errorf("after scaling: %w", err)
		}
	}
	return nil
}

func newFixedScaleOffset(config Config, in Input) (any, error) {
	f, err := newFilter(config, in, "dtype", "astype")
	if err = cmp.Or(err, config.require("scale", "offset")); err != nil {
		return nil, err
	}
	decoded, encoded, _, typeErr := f.numbers(false)
	scale, scaleErr := config.Float("scale", 1)
	offset, offsetErr := config.Float("offset", 0)
	if err := cmp.Or(typeErr, scaleErr, offsetErr); err != nil {
		return nil, err
	}
	if scale == 0 || !number.Finite(scale) {
		return nil, badSetting("scale", config["scale"], "a finite number other than 0")
	}
	encode := formula{decoded, number.NumPyCast(float64Type(), encoded, true), shiftScaleAndRound, affineFor(decoded, scale, offset, true)}
	decode := formula{encoded, number.NumPyCast(float64Type(), decoded, false), unscaleAndShift, affineFor(encoded, scale, offset, false)}
	f.encode = encode.run
	f.decode = decode.run
	f.fragile = !decoded.Float
	if !decoded.Float && integersDrift(scale, offset) {
		f.note(config.require("dtype")) // scalingIsLossy needs it
	}
	return f.bind(in), nil
}

// scalingIsLossy is true for integers that may drift.
func scalingIsLossy(settings map[string]any) bool {
	config := Config(settings)
	stored, _ := config.storedType("dtype", storedType{})
	t, isNumber := number.Of(stored.DType)
	scale, _ := config.Float("scale", 1)
	offset, _ := config.Float("offset", 0)
	return isNumber && !t.Float && integersDrift(scale, offset)
}

// integersDrift reports false only if a decoded integer is sure to be stored as it was.
// Decoding drops a fraction. That is harmless if there is none, or if it is less than half a stored step.
func integersDrift(scale, offset float64) bool {
	isExact := scale == math.Trunc(scale) && offset == math.Trunc(offset)
	return !isExact && math.Abs(scale) > 0.5
}

func newQuantize(config Config, in Input) (any, error) {
	f, err := newFilter(config, in, "dtype", "astype")
	if err != nil {
		return nil, err
	}
	decoded, encoded, _, err := f.numbers(false)
	if err != nil || !decoded.Float || !encoded.Float {
		return nil, f.wrongTypes()
	}
	f.note(config.require("digits"))
	if encoded.DType != decoded.DType {
		f.note(in.onlyV2())
	}
	digits := f.tuning(config, "digits", 0, -300, 300)
	scale := math.Ldexp(1, int(math.Ceil(float64(digits)*math.Log2(10))))
	encode := formula{decoded, number.NumPyCast(float64Type(), encoded, true), snap, affineFor(decoded, scale, 0, false)}
	f.encode, f.decode = encode.run, number.NumPyCast(encoded, decoded, false).Run
	f.spareFill(in)
	return f.bind(in), nil
}
