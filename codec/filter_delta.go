package codec

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

func newDelta(config Config, in Input) (any, error) {
	f, err := newFilter(config, in, "dtype", "astype")
	if err != nil {
		return nil, err
	}
	f.note(config.require("dtype"))
	values, steps, parts, err := f.numbers(true)
	if err != nil || values.DType == nd.Bool {
		return nil, f.wrongTypes()
	}
	if !values.Float && !steps.Float {
		d := &intDelta{values, steps}
		f.encode = d.encode
		f.decode = d.decode
		f.exact = true
		return f.bind(in), nil
	}
	d := &floatDelta{
		values: values, steps: steps, sums: sumType(values, steps), parts: parts,
		toSteps: number.NumPyCast(float64Type(), steps, true), toValues: number.NumPyCast(float64Type(), values, false),
	}
	if !values.Float {
		f.note(f.wrongTypes())
	}
	f.encode, f.decode = d.encode, d.decode
	return f.bind(in), nil
}

// deltaIsLossy is true for floats, whose differences and sums are rounded anew by each encoding.
func deltaIsLossy(config map[string]any) bool {
	return slices.ContainsFunc([]string{"dtype", "astype"}, func(key string) bool {
		stored, _ := Config(config).storedType(key, storedType{})
		t, _, ok := number.OfParts(stored.DType)
		return ok && t.Float
	})
}

// intDelta stores differences, which wrap around as the values' type does.
type intDelta struct{ values, steps number.Type }

func (d *intDelta) encode(dst, src []byte) error {
	var block [number.Block]int64
	var last int64
	narrower := d.steps.Bits < d.values.Bits
	for i := 0; i*d.values.Size < len(src); i += number.Block {
		values := d.values.Ints(&block, d.values.Part(src, i))
		for j, v := range values {
			step := d.values.Wrap(v - last)
			if narrower && d.values.Wrap(d.steps.Wrap(step)) != step {
				return fmt.Errorf("the step from %v to %v: %w", d.values.Int(last), d.values.Int(v), d.steps.Unfit(v-last))
			}
			values[j], last = step, v
		}
		d.steps.PutInts(d.steps.Part(dst, i), values)
	}
	return nil
}

func (d *intDelta) decode(dst, src []byte) error {
	var block [number.Block]int64
	var sum int64
	for i := 0; i*d.steps.Size < len(src); i += number.Block {
		steps := d.steps.Ints(&block, d.steps.Part(src, i))
		for j, step := range steps {
			sum += step
			steps[j] = sum
		}
		d.values.PutInts(d.values.Part(dst, i), steps)
	}
	return nil
}

// floatDelta stores rounded differences, so it loses precision.
type floatDelta struct {
	values, steps, sums number.Type
	parts               int
	toSteps, toValues   *number.Cast
}

func float64Type() number.Type {
	t, _ := number.Of(nd.Float64)
	return t
}

// sumType returns the float type to which NumPy promotes a pair of types.
func sumType(a, b number.Type) number.Type {
	size := 0
	for _, t := range []number.Type{a, b} {
		if t.Float {
			size = max(size, t.Size)
		} else {
			size = max(size, 2*t.Size)
		}
	}
	sum := nd.Float64
	if size <= 2 {
		sum = nd.Float16
	} else if size == 4 {
		sum = nd.Float32
	}
	t, _ := number.Of(sum)
	return t
}

func (d *floatDelta) encode(dst, src []byte) error {
	var block [number.Block]float64
	var lastOfPart [2]float64
	for i := 0; i*d.values.Size < len(src); i += number.Block {
		values := d.values.Floats(&block, d.values.Part(src, i))
		for j, x := range values {
			last := &lastOfPart[j&(d.parts-1)]
			step := d.values.Nearest(x - *last)
			if !math.IsNaN(x) && (!number.Finite(*last) || number.Finite(x) && !number.Finite(step)) {
				return fmt.Errorf("%w: %v cannot be stored as a step from %v", nd.ErrType, x, *last)
			}
			values[j], *last = step, x
		}
		if err := d.toSteps.PutFloats(d.steps.Part(dst, i), values); err != nil {
			return err
		}
	}
	return nil
}

func (d *floatDelta) decode(dst, src []byte) error {
	var block [number.Block]float64
	// Adding to -0 changes no number, not even -0.
	sumOfPart := [2]float64{math.Copysign(0, -1), math.Copysign(0, -1)}
	for i := 0; i*d.steps.Size < len(src); i += number.Block {
		steps := d.steps.Floats(&block, d.steps.Part(src, i))
		for j, step := range steps {
			sum := &sumOfPart[j&(d.parts-1)]
			*sum = d.sums.Nearest(*sum + step)
			steps[j] = *sum
		}
		if err := d.toValues.PutFloats(d.values.Part(dst, i), steps); err != nil {
			return err
		}
	}
	return nil
}
