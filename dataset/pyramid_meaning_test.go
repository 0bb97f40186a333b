package dataset_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestLevelsHeedTheSignThatIsMeant(t *testing.T) {
	src, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1, 2}, DType: nd.Int8, Attrs: zarr.Attrs{"_Unsigned": "true"}})
	succeed(t, err)
	succeed(t, zarr.Write(t.Context(), src, nd.Select(), []int8{100, -116})) // 100 and 140
	for method, want := range map[dataset.Reduction]string{dataset.Mean: "[120]", dataset.Mode: "[100]"} {
		st := store.Memory()
		succeed(t, dataset.Pyramid(t.Context(), st, "", src, dataset.Levels(2), dataset.Downsample(method)))
		requirePrints(t, valuesAt[int8](t, st, "1"), want)
	}
}

func TestMeansOfMissingValuesAreNamed(t *testing.T) {
	for _, c := range []struct {
		format, to int
		fill       any
		attrs      zarr.Attrs
		isNamed    bool
	}{
		{3, 3, math.NaN(), zarr.Attrs{"missing_value": -999}, true},
		{2, 2, -999, nil, true},
		{2, 3, -999, nil, true},
		{2, 2, 0, nil, false},
		{2, 3, math.NaN(), nil, false},
		{3, 3, 7, nil, false},
	} {
		spec := zarr.Spec{Shape: []int{2, 2}, DType: nd.Float32, Dims: []string{"y", "x"}, Format: c.format, Fill: c.fill, Attrs: c.attrs}
		isNamed := false
		warn := dataset.Warn(func(w string) { isNamed = isNamed || strings.Contains(w, "marks missing data") })
		succeed(t, dataset.Pyramid(t.Context(), store.Memory(), "", seeded(t, store.Memory(), "", spec, 1), dataset.Levels(2), dataset.Format(c.to), warn))
		if isNamed != c.isNamed {
			t.Errorf("%v: got %v", c, isNamed)
		}
	}
}

func TestEveryLevelKeepsItsPalette(t *testing.T) {
	st := store.Memory()
	src := seeded(t, store.Memory(), "", zarr.Spec{Shape: []int{8, 8}, DType: nd.Uint8, Attrs: zarr.Attrs{"photometric": "palette"}}, 1)
	succeed(t, dataset.Pyramid(t.Context(), st, "all", src, dataset.Levels(3)))
	succeed(t, dataset.Pyramid(t.Context(), st, "rest", nodeAt(t, st, "all/1"), dataset.Levels(2)))
	requirePrints(t, imageAt(t, st, "rest").Method, string(dataset.Mode))
}

func TestAKilledStreamIsFoundAndMended(t *testing.T) {
	// A level of the stack lacks one whole block, and one of the movie a single plane among many.
	for axis, lengths := range map[string][2]int{"z": {6, 2}, "t": {300, 299}} {
		st := store.Memory()
		w, err := dataset.CreatePyramid(t.Context(), st, "", nd.Uint8, []int{2, 2}, dataset.Axes(axis, "y", "x"), dataset.Levels(2))
		succeed(t, err)
		planes, err := nd.New(nd.Uint8, lengths[0], 2, 2)
		succeed(t, err)
		succeed(t, w.Write(planes))
		succeed(t, w.Close())
		succeed(t, nodeAt(t, st, "1").(*zarr.Array).Resize(t.Context(), []int{lengths[1], 1, 1}))
		mended := store.Memory()
		succeed(t, dataset.Pyramid(t.Context(), mended, "", nodeAt(t, st, ""), dataset.Levels(2)))
		for image, want := range map[store.Store]string{st: "1", mended: "0"} {
			_, result := verifyFindings(t, image)
			requirePrints(t, result.Counts[dataset.ProblemInconsistent], want)
		}
	}
}
