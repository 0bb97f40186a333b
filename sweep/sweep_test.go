package sweep_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

func init() { testenv.SeedProperties() }

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func equal(t failer, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func refused(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q saying %q", err, kind, words)
	}
}

func drawSelection(t *rapid.T, shape []int) nd.Selection {
	indices := make([]nd.Index, rapid.IntRange(0, len(shape)).Draw(t, "indices"))
	for i := range indices {
		position := rapid.IntRange(-shape[i], max(shape[i]-1, 0))
		if shape[i] > 0 && rapid.Bool().Draw(t, "single") {
			indices[i] = nd.At(position.Draw(t, "at"))
		} else {
			indices[i] = nd.From(position.Draw(t, "from")).Step(rapid.SampledFrom([]int{1, 1, 2, -1}).Draw(t, "step"))
		}
	}
	return nd.Select(indices...)
}

func elementsOf[T any](v nd.View) []T { return must.Get(nd.Data[T](must.Get(v.Clone()))) }

// The model is a dense array of the full shape, in which 0 stands for missing.
func TestAgreesWithADenseModel(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		full := rapid.SliceOfN(rapid.SampledFrom([]int{3, 2, 1, 5, 4, 3, 2, 0}), 0, 4).Draw(t, "full")
		spec := sweep.Spec{ShapeMask: rapid.SliceOfN(rapid.Bool(), len(full), len(full)).Draw(t, "mask")}
		var swept, internal []int
		for axis, isSwept := range spec.ShapeMask {
			if isSwept {
				spec.Shape, swept = append(spec.Shape, full[axis]), append(swept, axis)
			} else {
				spec.InternalShape, internal = append(spec.InternalShape, full[axis]), append(internal, axis)
			}
		}
		if spec.Packed = rapid.Bool().Draw(t, "packed"); spec.Packed {
			spec.CellsPerFile = rapid.IntRange(0, 9).Draw(t, "cells per file")
		}
		switch rapid.IntRange(0, 2).Draw(t, "encoding") {
		case 1:
			spec.Codec = sweep.JSON()
		case 2:
			spec.DType = nd.Int32
		}
		st := store.Memory()
		a := must.Get(sweep.OpenOrCreate[int32](ctx, st, "s", spec))
		model := must.Get(nd.New(nd.Int32, full...))
		byCell := must.Get(model.Transpose(append(swept, internal...)...))
		block := must.Get(nd.New(nd.Int32, spec.InternalShape...))
		isDone := must.Get(nd.New(nd.Bool, spec.Shape...))
		values, next := must.Get(nd.Data[int32](block)), int32(0)

		for range rapid.IntRange(0, 8).Draw(t, "dumps") {
			for i := range values {
				next++
				values[i] = next
			}
			sel := drawSelection(t, spec.Shape)
			must.Do(a.Dump(ctx, sel, values...))
			target := must.Get(byCell.Slice(sel))
			must.Do(nd.Copy(target, must.Get(block.Broadcast(target.Shape()...))))
			must.Do(must.Get(isDone.Slice(sel)).Fill(must.Get(nd.NewFill(nd.Bool, true))))
			if rapid.Bool().Draw(t, "read") {
				sel := drawSelection(t, full)
				got, want := must.Get(a.Get(ctx, sel)), must.Get(model.Slice(sel))
				equal(t, got.Shape, want.Shape())
				equal(t, got.Data, elementsOf[int32](want))
				for i, value := range got.Data {
					equal(t, got.Missing[i], value == 0)
				}
			}
		}
		must.Do(a.Close())

		a = must.Get(sweep.Open[int32](ctx, st, "s", sweep.Spec{}))
		equal(t, []int{a.Size(), a.Rank()}, []int{isDone.Len(), len(swept)})
		equal(t, a.Strides(), isDone.Strides())
		equal(t, must.Get(a.Mask(ctx)).Shape(), spec.Shape)
		missing, blocks, n := must.Get(a.MaskLinear(ctx)), elementsOf[int32](byCell), 0
		for entry, err := range a.All(ctx) {
			must.Do(err)
			done := must.Get(isDone.At(entry.Index...)).(bool)
			one, err := a.GetIndex(ctx, n)
			equal(t, entry.Linear, n)
			equal(t, []bool{entry.Missing, missing[n], !must.Get(a.Has(ctx, n)), errors.Is(err, sweep.ErrMissing)}, slices.Repeat([]bool{!done}, 4))
			if done {
				equal(t, entry.Values, blocks[n*len(values):][:len(values)])
				equal(t, one, entry.Values)
			}
			n++
		}
		equal(t, n, a.Size())
	})
}

func TestListsPointsAndNames(t *testing.T) {
	ctx := t.Context()
	axes := []sweep.Axis{{Name: "x", Values: []int{1, 2, 3}}, {Name: "y", Values: []bool{false, true}}}
	a := must.Get(sweep.OpenOrCreate[string](ctx, store.Memory(), "", sweep.Spec{Axes: axes}))
	must.Do(a.Dump(ctx, nd.Points([]int{2, 1}, []int{0, 0}, []int{2, 1}), "p"))
	must.Do(a.Dump(ctx, nd.Select(nd.At(1).On("y"), nd.Take(1, 0, 1).On("x")), "l"))
	equal(t, must.Get(a.Get(ctx, nd.Select())).Data, []string{"p", "l", "", "l", "", "p"})
	equal(t, must.Get(a.Get(ctx, nd.Points([]int{2, 1}, []int{1, 0}, []int{1, 1}))),
		sweep.Masked[string]{Shape: []int{3}, Data: []string{"p", "", "l"}, Missing: []bool{false, true, false}})
	equal(t, must.Get(a.Get(ctx, nd.Select(nd.At(0).On("y")))).Missing, []bool{false, true, true})
}

func TestBadCalls(t *testing.T) {
	ctx := t.Context()
	a := must.Get(sweep.OpenOrCreate[any](ctx, store.Memory(), "", sweep.Spec{Shape: []int{2}, InternalShape: []int{2}, ShapeMask: []bool{false, true}}))
	refused(t, a.Dump(ctx, nd.Select(nd.All(), nd.At(0)), 1, 2), nd.ErrSelection, "2 indices")
	refused(t, a.Dump(ctx, nd.Select(nd.At(2)), 1, 2), nd.ErrSelection, "out of range")
	refused(t, a.DumpIndex(ctx, -1, 1, 2), nd.ErrSelection, "-1")
	refused(t, a.DumpIndex(ctx, 0, []int{1, 2}), nd.ErrShape, "1 values")
	_, err := a.Has(ctx, 2)
	refused(t, err, nd.ErrSelection, "among 2 cells")
	if err := a.DumpIndex(ctx, 0, 1, make(chan int)); err == nil {
		t.Error("a channel was stored")
	}
	equal(t, must.Get(a.MaskLinear(ctx)), []bool{true, true})
}

func TestBadSpecs(t *testing.T) {
	axis := func(name string, values any) []sweep.Axis { return []sweep.Axis{{Name: name, Values: values}} }
	for words, spec := range map[string]sweep.Spec{
		"need a ShapeMask":   {Shape: []int{2}, InternalShape: []int{2}},
		"1 swept":            {Shape: []int{2}, ShapeMask: []bool{false}},
		"negative":           {Shape: []int{-1}},
		"more than":          {Shape: []int{1 << 20, 1 << 20}},
		"has 1 values":       {Shape: []int{2}, Axes: axis("x", []int{1})},
		"no values":          {Axes: axis("x", nil)},
		"must be a slice":    {Axes: axis("x", []any{1})},
		"repeated":           {Axes: append(axis("x", []int{1}), axis("x", []int{1})...)},
		"coordinates":        {Axes: axis("mask", []int{1}), DType: nd.Float64},
		"neither a number":   {DType: nd.String},
		"a DType or a Codec": {DType: nd.Float64, Codec: sweep.JSON()},
		"needs Packed":       {CellsPerFile: 5},
	} {
		st := store.Memory()
		_, err := sweep.OpenOrCreate[float64](t.Context(), st, "", spec)
		refused(t, err, sweep.ErrSpec, words)
		equal(t, len(keys(t, st)), 0)
	}
	_, err := sweep.OpenOrCreate[float32](t.Context(), store.Memory(), "", sweep.Spec{DType: nd.Float64})
	refused(t, err, nd.ErrType, "float32")
	_, err = sweep.Open[any](t.Context(), store.Memory(), "nowhere", sweep.Spec{})
	refused(t, err, fs.ErrNotExist, "nowhere")
}

func keys(t testing.TB, st store.Lister) (all []string) {
	for entry, err := range st.List(t.Context(), "", true) {
		must.Do(err)
		all = append(all, entry.Key)
	}
	slices.Sort(all)
	return all
}

func TestAnotherSweepIsRefused(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	axes := func(rates, seeds any) []sweep.Axis {
		return []sweep.Axis{{Name: "lr", Values: rates}, {Name: "seed", Values: seeds}}
	}
	rates, seeds := []float64{0.1, 1}, []int{1 << 60, 1}
	must.Get(sweep.OpenOrCreate[any](ctx, st, "", sweep.Spec{Axes: axes(rates, seeds)}))
	before := keys(t, st)
	for words, spec := range map[string]sweep.Spec{
		`"lr" has 1 at position 1, not 0.5`:       {Axes: axes([]float64{0.1, 0.5}, seeds)},
		`"seed" has 1152921504606846976 at`:       {Axes: axes(rates, []int{1<<60 + 1, 1})},
		`"seed" has 2 values, not 3: 7 is new`:    {Axes: axes(rates, append(seeds, 7))},
		`"lr" has 2 values, not 1: 1 is left out`: {Axes: axes(rates[:1], seeds)},
		`type int64, not string`:                  {Axes: axes(rates, []string{"a", "b"})},
		`axes ["lr" "seed"], not ["lr"]`:          {Axes: axes(rates, seeds)[:1]},
		"shape [2 2], not [2 3]":                  {Shape: []int{2, 3}},
		"shape [2 2], not []":                     {},
		"shape [2 2], not [2]":                    {Shape: []int{2}, InternalShape: []int{2}, ShapeMask: []bool{true, false}},
		`not objects of codec {"id":"json"}`:      {Shape: []int{2, 2}, Codec: sweep.JSON()},
		"not plain float64":                       {Shape: []int{2, 2}, DType: nd.Float64},
	} {
		_, err := sweep.OpenOrCreate[any](ctx, st, "", spec)
		refused(t, err, sweep.ErrMismatch, words)
	}
	equal(t, keys(t, st), before)

	got := must.Get(sweep.OpenOrCreate[any](ctx, st, "", sweep.Spec{Shape: []int{2, 2}, Packed: true})).Spec()
	equal(t, got.Axes, axes(rates, []int64{1 << 60, 1}))
	equal(t, got.Packed, false)
}

type prefixCodec struct{ prefix string }

func (prefixCodec) ID() string                     { return "prefixed" }
func (c prefixCodec) Config() map[string]any       { return map[string]any{"prefix": c.prefix, "n": 1.0} }
func (c prefixCodec) Encode(v any) ([]byte, error) { return fmt.Append(nil, c.prefix, v), nil }

func (c prefixCodec) Decode(data []byte, into any) error {
	*into.(*string) = strings.TrimPrefix(string(data), c.prefix)
	return nil
}

func TestCodecs(t *testing.T) {
	ctx := t.Context()
	for _, codec := range []sweep.Codec{sweep.Pickle(), sweep.JSON(), sweep.Raw(), prefixCodec{">"}} {
		st := store.Memory()
		a := must.Get(sweep.OpenOrCreate[string](ctx, st, "", sweep.Spec{Shape: []int{3}, Codec: codec}))
		must.Do(a.DumpIndex(ctx, 0, "x"))
		must.Do(a.DumpIndex(ctx, 1, ""))
		b := must.Get(sweep.Open[string](ctx, st, "", sweep.Spec{}))
		equal(t, must.Get(b.MaskLinear(ctx)), []bool{false, false, true})
		if codec.ID() == "prefixed" {
			_, err := b.GetIndex(ctx, 0)
			refused(t, err, sweep.ErrSpec, `"prefix":">"`)
			_, err = sweep.Open[string](ctx, st, "", sweep.Spec{Codec: prefixCodec{"<"}})
			refused(t, err, sweep.ErrMismatch, `"prefix":">"`)
			b = must.Get(sweep.Open[string](ctx, st, "", sweep.Spec{Codec: codec}))
		}
		equal(t, must.Get(b.Get(ctx, nd.Select())), sweep.Masked[string]{Shape: []int{3}, Data: []string{"x", "", ""}, Missing: []bool{false, false, true}})
	}
}

func TestPlainNumbersAsAny(t *testing.T) {
	ctx := t.Context()
	a := must.Get(sweep.OpenOrCreate[any](ctx, store.Memory(), "", sweep.Spec{Shape: []int{2}, DType: nd.Uint8}))
	must.Do(a.DumpIndex(ctx, 1, 7.0))
	for _, bad := range []any{256, 0.5, "1", nil} {
		refused(t, a.DumpIndex(ctx, 0, bad), nd.ErrType, "uint8")
	}
	equal(t, must.Get(a.Get(ctx, nd.Select())).Data, []any{nil, uint64(7)})
}

func TestOnlyTheMaskDecides(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	a := must.Get(sweep.OpenOrCreate[*int](ctx, st, "", sweep.Spec{Shape: []int{3}}))
	must.Do(a.Dump(ctx, nd.Select(), nil))
	equal(t, keys(t, st), []string{"array/c/0", "array/c/1", "array/c/2", "array/zarr.json", "mask/c/0", "mask/c/1", "mask/c/2", "mask/zarr.json", "zarr.json"})
	must.Do(st.Delete(ctx, "mask/c/1", store.Condition{}))
	must.Do(st.Put(ctx, "array/c/1", []byte("torn"), store.Condition{}))
	equal(t, must.Get(a.Get(ctx, nd.Select())).Missing, []bool{false, true, false})

	must.Do(st.Delete(ctx, "array/c/2", store.Condition{}))
	_, err := a.GetIndex(ctx, 2)
	refused(t, err, sweep.ErrFormat, "cell [2]")
}
