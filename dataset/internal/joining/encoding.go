package joining

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// A recoding changes how the spec of the first source's array stores values. The join takes the first that holds every value.
type recoding func(spec *metadata.Spec)

// chooseEncodings places the parts of each array, and finds its type and encoding.
func (j *joiner) chooseEncodings(ctx context.Context, first *dataset) error {
	for _, a := range j.arrays {
		if err := j.place(a, first); err != nil {
			return err
		}
	}
	// Times and their bounds must keep the same units.
	chosen := map[*array]bool{}
	for _, a := range j.arrays {
		family := append([]*array{a}, a.bounds...)
		if a.bounds == nil || !slices.ContainsFunc(family, (*array).countsTime) {
			continue
		}
		if err := j.choose(ctx, first, family, a.timeRecodings()); err != nil {
			return err
		}
		for _, member := range family {
			chosen[member] = true
		}
	}
	for _, a := range j.arrays {
		if chosen[a] || !a.grows() {
			continue
		}
		if err := j.choose(ctx, first, []*array{a}, a.recodings()); err != nil {
			return err
		}
	}
	return nil
}

// place gives an array its parts, and the first source's spec at the joined shape.
func (j *joiner) place(a *array, first *dataset) error {
	v := first.variables[a.path]
	a.spec = v.Spec()
	a.encoding = v.Encoding
	if !a.grows() {
		a.parts = []part{{input: first.input}}
		return nil
	}
	end := 0
	for _, in := range j.inputs {
		length := a.in(in).length
		if length > math.MaxInt-end {
			return fmt.Errorf("%s: the joined length is %w of %d", in.label(a.path), errs.ErrLimit, math.MaxInt)
		}
		if length > 0 {
			a.parts = append(a.parts, part{in, end, length})
		}
		end += length
	}
	a.spec.Shape[a.axis] = end
	return nil
}

// all reports whether something holds of the encoding of every part.
func (a *array) all(holds func(cf.Encoding) bool) bool {
	return !slices.ContainsFunc(a.parts, func(p part) bool { return !holds(*a.in(p.input).encoding) })
}

// countsTime reports whether an array holds dates, or durations in several units.
func (a *array) countsTime() bool {
	return a.encoding.FinerUnits() != nil && (a.encoding.IsDate() || !a.all(a.encoding.SameUnits))
}

// timeRecodings keep the first source's epoch, and go on to ever finer whole numbers.
func (a *array) timeRecodings() []recoding {
	list := []recoding{asItIs}
	for _, unit := range a.encoding.FinerUnits() {
		list = append(list, counting(unit))
	}
	return append(list, both(unpacked(nd.Float64), withoutRange))
}

func (a *array) recodings() (list []recoding) {
	if a.countsTime() {
		return a.timeRecodings()
	}
	if !a.encoding.IsNumeric() || a.all(a.encoding.SamePacking) {
		list = append(list, asItIs)
		for _, t := range a.otherTypes() {
			list = append(list, retyped(t))
		}
		list = append(list, withoutRange)
	}
	if !a.encoding.IsNumeric() {
		return list
	}
	float := nd.Float64
	if a.all(cf.Encoding.FitsFloat32) {
		float = nd.Float32
	}
	if a.encoding.IsPlain() {
		list = append(list, unpacked(float))
	}
	return append(list, both(unpacked(float), withoutRange))
}

// otherTypes returns the types of the parts that the first source's missing values may also have, from the widest.
func (a *array) otherTypes() (types []nd.DType) {
	for _, p := range a.parts {
		t := a.in(p.input).layout.dtype
		if t != a.spec.DType && !slices.Contains(types, t) && (t.Kind() == a.spec.DType.Kind() || !a.encoding.IsNumeric()) {
			types = append(types, t)
		}
	}
	slices.SortStableFunc(types, func(x, y nd.DType) int { return y.Size() - x.Size() })
	return types
}

func asItIs(*metadata.Spec) {}

func both(first, second recoding) recoding {
	return func(spec *metadata.Spec) {
		first(spec)
		second(spec)
	}
}

func withoutRange(spec *metadata.Spec) { deleteAll(spec.Attrs, cf.RangeAttributes) }

func retyped(t nd.DType) recoding {
	return func(spec *metadata.Spec) {
		if old := fillOf(*spec); !old.IsNull() {
			spec.Fill, _ = nd.NewFill(t, old.Value()) // null if it does not fit, and then the missing values refuse
		}
		spec.DType = t
	}
}

// unpacked stores what the values mean, with NaN for those that are missing.
func unpacked(t nd.DType) recoding {
	return func(spec *metadata.Spec) {
		deleteAll(spec.Attrs, cf.PackingAttributes)
		nan, _ := nd.NewFill(t, math.Float64frombits(0x7ff8<<48)) // NumPy's NaN, which any float holds
		spec.DType = t
		spec.Fill = nan
		if spec.Format == 3 {
			spec.Attrs[cf.FillAttribute], _ = cf.EncodeFill(nan, t)
		}
	}
}

// counting stores times as whole numbers of a unit. One that is missing becomes NumPy's "not a time".
func counting(unit string) recoding {
	return func(spec *metadata.Spec) {
		deleteAll(spec.Attrs, slices.Concat(cf.PackingAttributes, cf.RangeAttributes))
		spec.Attrs["units"] = cf.WithUnit(spec.Attrs["units"], unit)
		spec.DType = nd.Int64
		spec.Fill = nd.Fill{}
	}
}

func fillOf(spec metadata.Spec) nd.Fill {
	fill, _ := spec.Fill.(nd.Fill)
	return fill
}

func deleteAll(attrs metadata.Doc, names []string) {
	for _, name := range names {
		delete(attrs, name)
	}
}

// choose gives some arrays the first recoding that suits them all. If there is none, it reports what the last could not hold.
func (j *joiner) choose(ctx context.Context, first *dataset, family []*array, recodings []recoding) (err error) {
	if !slices.ContainsFunc(family, func(a *array) bool { return !a.all(a.encoding.Equal) }) {
		return nil
	}
	for _, recode := range recodings {
		err = j.adopt(ctx, first, family, recode)
		if !errors.Is(err, job.ErrMismatch) {
			break
		}
	}
	return err
}

// adopt recodes some arrays, or changes none if a value would be lost.
func (j *joiner) adopt(ctx context.Context, first *dataset, family []*array, recode recoding) error {
	recoded := make([]array, len(family))
	for i, a := range family {
		r := &recoded[i]
		*r = *a
		r.spec.Attrs = maps.Clone(a.spec.Attrs)
		recode(&r.spec)
		layout := metadata.Layout{Shape: r.spec.Shape, DType: r.spec.DType, Fill: fillOf(r.spec)}
		node := &metadata.Node{Format: r.spec.Format, Attrs: r.spec.Attrs, Array: &metadata.Array{Layout: layout, Dims: r.spec.Dims}}
		r.encoding = first.around.EncodingOf(&handle.Node{Node: node, Path: first.variables[a.path].Path})
		r.isRecoded = !r.all(r.encoding.Equal)
		if err := j.try(ctx, a, r.encoding, r.spec.DType); err != nil {
			return err
		}
	}
	for i, a := range family {
		j.noteRecoding(a, &recoded[i])
		*a = recoded[i]
	}
	return nil
}

func (j *joiner) noteRecoding(old, now *array) {
	isDropped := func(name string) bool { return old.spec.Attrs[name] != nil && now.spec.Attrs[name] == nil }
	switch {
	case !old.isShown() || old.countsTime():
	case slices.ContainsFunc(cf.RangeAttributes, isDropped):
		j.note(old.path, "the sources store the values in different ways, so the join holds them as %v with no valid range", now.spec.DType)
	case !old.all(old.encoding.SamePacking):
		j.note(old.path, "the sources differ in packing or in missing values, so the join holds the values as %v", now.spec.DType)
	}
}

// try converts all the values of an array that might not convert, and keeps nothing.
func (j *joiner) try(ctx context.Context, a *array, to cf.Encoding, t nd.DType) error {
	waiting := store.TraitsOf(j.reference.tree[0].Store).Reads
	return sched.Each(ctx, waiting, len(a.parts), func(i int) error {
		in := a.parts[i].input
		return misfit(in, j.inputs[0], errs.In(a.path, j.tryPiece(ctx, a, in, to, t)))
	})
}

func (j *joiner) tryPiece(ctx context.Context, a *array, in *input, to cf.Encoding, t nd.DType) error {
	p := a.in(in)
	converter, err := cf.NewConverter(*p.encoding, to)
	if converter == nil || converter.NeverRefuses() {
		return matching.AsMismatch(err)
	}
	convert := func(values nd.View) error {
		converted, err := nd.New(t, values.Shape()...)
		if err != nil {
			return err
		}
		return matching.AsMismatch(converter.Convert(converted, values))
	}
	if a.isHeld {
		return convert(*p.values)
	}
	return j.sources.withArray(ctx, in, a, func(s *job.Survey) error { return j.scan(ctx, s.Source, convert) })
}
