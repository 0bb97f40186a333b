// Package matching holds the checks by which an append and a join decide whether the
// values of a source may lie beside those of a target. In a join, another source stands for the target.
//
// It imports package job, the block engine and what lies below them.
package matching

import (
	"context"
	"fmt"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// Variable is an array with what its stored values mean.
type Variable struct {
	*handle.Node
	Encoding cf.Encoding
}

// Conversion returns the step that stores values under another encoding, or nil if the two are the same.
func Conversion(from, to cf.Encoding) (blocks.Step, error) {
	converter, err := cf.NewConverter(from, to)
	return StepOf(converter), AsMismatch(err)
}

// StepOf returns a converter as a step, or nil for nil.
func StepOf(converter *cf.Converter) blocks.Step {
	if converter == nil {
		return nil
	}
	return func(dst, src nd.View) error { return AsMismatch(converter.Convert(dst, src)) }
}

// ConversionToCompare is Conversion for an array that does not grow, and so gains no value that a valid range could hide.
func ConversionToCompare(from, to cf.Encoding) (blocks.Step, error) {
	return Conversion(from.WithoutRange(), to.WithoutRange())
}

// AsMismatch wraps an error in [job.ErrMismatch], unless it is nil.
func AsMismatch(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", job.ErrMismatch, err)
}

// Differ refuses an element of a source whose bits are not those of the target v, unless it is missing on both sides.
func (v Variable) Differ(box blocks.Box, i int, inSource, inTarget []byte) error {
	if given, old, same := v.Compare(inSource, inTarget); !same {
		return job.Mismatchf("the array must be equal on both sides, and at %v it is %v in the source and %v in the target", box.Index(i), given, old)
	}
	return nil
}

// Compare returns the values of two elements of v's type, and whether only their bits differ.
func (v Variable) Compare(a, b []byte) (x, y any, same bool) {
	first, errFirst := nd.FillFromBits(v.Array.DType, a)
	second, errSecond := nd.FillFromBits(v.Array.DType, b)
	x, y = first.Value(), second.Value()
	if errFirst != nil || errSecond != nil {
		return x, y, false
	}
	return x, y, fmt.Sprint(x) == fmt.Sprint(y) || v.Encoding.IsMissing(a) && v.Encoding.IsMissing(b)
}

// CompareStored fails unless both sides store the same bytes under the same metadata, and convert is nil. It decodes nothing.
func CompareStored(ctx context.Context, s job.Settings, source, target *handle.Node, convert blocks.Step) error {
	same, err := s.SameStored(ctx, source, target)
	if err == nil && (!same || convert != nil) {
		return job.Mismatchf("the array must be equal on both sides, but its metadata or its stored bytes differ")
	}
	return err
}
