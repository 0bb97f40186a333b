package dataset_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func diffSays(t *testing.T, a, b zarr.Node, want ...string) {
	t.Helper()
	for _, budget := range []int{1 << 20, 256} {
		differences, err := dataset.Diff(t.Context(), a, b, dataset.MaxMemory(budget))
		verifyOK(t, err)
		var got []string
		for _, d := range differences {
			got = append(got, d.String())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("within %d bytes: %s", budget, diff)
		}
	}
}

func diffArray[T any](t *testing.T, spec zarr.Spec, values ...T) *zarr.Array {
	t.Helper()
	spec.DType, _ = nd.TypeOf[T]()
	spec.Shape = []int{len(values)}
	a, err := zarr.Create(t.Context(), store.Memory(), "", spec)
	verifyOK(t, err)
	verifyOK(t, zarr.Write(t.Context(), a, nd.Select(), values))
	return a
}

func TestDiffSeesValuesAndNotLayouts(t *testing.T) {
	for _, first := range verifyLayouts {
		for _, second := range verifyLayouts {
			a, _ := verifySample(t, store.Memory(), "", first)
			b, _ := verifySample(t, store.Memory(), "", second)
			diffSays(t, a, b)
			verifyOK(t, zarr.Write(t.Context(), b, nd.Points([]int{11, 0}, []int{3, 9}, []int{11, 9}), []uint8{0, 0, 0}))
			diffSays(t, a, b, "/: 3 values differ, the first at (3, 9): 40 vs 0")
		}
	}
}

func TestDiffComparesBits(t *testing.T) {
	nan, other := math.Float32frombits(0x7fc00000), math.Float32frombits(0x7fc00001)
	one := func(x float32) *zarr.Array { return diffArray(t, zarr.Spec{}, x) }
	diffSays(t, one(nan), one(nan))
	diffSays(t, one(nan), one(other), "/: 1 value differs, at (0): nan (bits 0x7fc00000) vs nan (bits 0x7fc00001)")
	diffSays(t, one(0), one(math.Float32frombits(1<<31)), "/: 1 value differs, at (0): 0.0 vs -0.0")
	diffSays(t, diffArray(t, zarr.Spec{Chunks: []int{1}}, "a", "bc", "\x1b"), diffArray(t, zarr.Spec{Chunks: []int{2}}, "a", "bc", ""),
		`/: 1 value differs, at (2): "\x1b" vs ""`)
}

func TestDiffSeesStructure(t *testing.T) {
	var roots [2]zarr.Node
	for side, arrays := range []map[string]zarr.Spec{{
		"only": {}, "kind": {}, "shape": {}, "type": {}, "g/dims": {Dims: []string{"x"}}, "fill": {},
		"attrs": {Attrs: zarr.Attrs{"same": []any{1, math.NaN()}, "big": json.Number("9007199254740993"), "null": nil}},
	}, {
		"kind/a": {}, "shape": {Shape: []int{3}}, "type": {DType: nd.Int16}, "g/dims": {Dims: []string{"y"}}, "fill": {Fill: 1},
		"attrs": {Attrs: zarr.Attrs{"same": []any{1.0, math.NaN()}, "big": json.Number("9007199254740992")}},
	}} {
		st := store.Memory()
		for path, spec := range arrays {
			if spec.Shape == nil {
				spec.Shape = []int{2}
			}
			if spec.DType != nd.Int16 {
				spec.DType = nd.Int8
			}
			_, err := zarr.Create(t.Context(), st, path, spec)
			verifyOK(t, err)
		}
		var err error
		roots[side], err = zarr.OpenNode(t.Context(), st, "")
		verifyOK(t, err)
	}
	diffSays(t, roots[0], roots[1],
		`/attrs: attribute "big": 9007199254740993 vs 9007199254740992`, `/attrs: attribute "null": null vs nothing`,
		"/fill: fill: 0 vs 1", "/fill: 2 values differ, the first at (0): 0 vs 1", `/g/dims: dims: ["x"] vs ["y"]`,
		"/kind: node: an array vs a group", "/kind/a: node: nothing vs an array", "/only: node: an array vs nothing",
		"/shape: shape: (2) vs (3)", "/type: type: int8 vs int16")
}

func TestDiffKnowsTheMissingValueOfEachFormat(t *testing.T) {
	v2 := diffArray(t, zarr.Spec{Format: 2, Dims: []string{"x"}, Fill: -9}, int16(1))
	v3 := func(missing int) *zarr.Array {
		return diffArray(t, zarr.Spec{Dims: []string{"x"}, Attrs: zarr.Attrs{"_FillValue": missing}}, int16(1))
	}
	diffSays(t, v2, v3(-9))
	diffSays(t, v3(-9), v2)
	diffSays(t, v2, v3(-8), "/: fill: -9 vs -8")
}

func TestDiffOfVastSparseArrays(t *testing.T) {
	var sides [2]*zarr.Array
	for i := range sides {
		a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1e8, 1e8}, Chunks: []int{10, 10}, DType: nd.Int8})
		verifyOK(t, err)
		verifyOK(t, zarr.Write(t.Context(), a, nd.Points([]int{5e7 - i, 13}), []int8{7}))
		sides[i] = a
	}
	diffSays(t, sides[0], sides[1], "/: 2 values differ, the first at (49999999, 13): 0 vs 7")
}

func TestDiffFailsOnDamage(t *testing.T) {
	for _, spec := range verifyLayouts[:2] {
		a, _ := verifySample(t, store.Memory(), "", verifyLayouts[1])
		b, _ := verifySample(t, store.Memory(), "", spec)
		verifyOK(t, b.WriteChunk(t.Context(), []int{0, 0}, []byte("rubbish")))
		if _, err := dataset.Diff(t.Context(), a, b); !errors.Is(err, zarr.ErrDamaged) {
			t.Error(err)
		}
	}
}

func ExampleDiff() {
	ctx := context.Background()
	a, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{3}, DType: nd.Float32})
	b, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{3}, DType: nd.Float32, Format: 2})
	_ = zarr.Write(ctx, b, nd.Select(), []float32{0, 0, 2.5})

	differences, _ := dataset.Diff(ctx, a, b)
	fmt.Println(differences)
	// Output: [/: 1 value differs, at (2): 0.0 vs 2.5]
}

func TestDiffCountsWhatNeitherSideStores(t *testing.T) {
	const side = 1_000_000
	var arrays []zarr.Node
	for fill := range 2 {
		a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{side, side}, DType: nd.Uint8, Chunks: []int{100, 100}, Fill: fill})
		succeed(t, err)
		succeed(t, zarr.Write(t.Context(), a, nd.Box([]int{0, 0}, []int{1, 3}), []uint8{7, 7, 7}))
		arrays = append(arrays, a)
	}
	found, err := dataset.Diff(t.Context(), arrays[0], arrays[1])
	succeed(t, err)
	if last := found[len(found)-1]; last.Count != side*side-3 || !slices.Equal(last.Index, []int{0, 3}) {
		t.Errorf("got %v", found)
	}
}
