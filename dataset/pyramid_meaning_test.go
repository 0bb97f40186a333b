package dataset_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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

func secondLevel[T any](t *testing.T, spec zarr.Spec, values []T, opts ...dataset.Option) []T {
	t.Helper()
	src, err := zarr.Create(t.Context(), store.Memory(), "", spec)
	succeed(t, err)
	succeed(t, zarr.Write(t.Context(), src, nd.Select(), values))
	st := store.Memory()
	succeed(t, dataset.Pyramid(t.Context(), st, "", src, append(opts, dataset.Levels(2))...))
	return valuesAt[T](t, st, "1")
}

func TestMeansLeaveOutWhatIsDeclaredMissing(t *testing.T) {
	for _, c := range []struct {
		format, to int
		fill       any
		attrs      zarr.Attrs
		want       string
	}{
		{3, 3, math.NaN(), zarr.Attrs{"missing_value": -999}, "[2 -999]"},
		{3, 2, 0, zarr.Attrs{"_FillValue": -999}, "[2 -999]"},
		{3, 3, 0, zarr.Attrs{"missing_value": []int{-999, 0}}, "[3 -999]"},
		{2, 2, -999, nil, "[2 -999]"},
		{2, 3, -999, nil, "[2 -999]"},
		{3, 3, 0, zarr.Attrs{"_FillValue": 0}, "[-248.25 -999]"},
		{2, 3, 0, zarr.Attrs{"_CRS": map[string]any{}}, "[-331 -999]"},
		{2, 2, 0, nil, "[-248.25 -999]"},
		{2, 3, 0, nil, "[-248.25 -999]"},
		{2, 3, math.NaN(), nil, "[-248.25 -999]"},
		{3, 3, -999, nil, "[-248.25 -999]"},
	} {
		spec := zarr.Spec{Shape: []int{2, 3}, DType: nd.Float32, Dims: []string{"y", "x"}, Format: c.format, Fill: c.fill, Attrs: c.attrs}
		if got := secondLevel(t, spec, []float32{-999, 0, -999, 1, 5, -999}, dataset.Format(c.to)); fmt.Sprint(got) != c.want {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestMeansOfIntegersWithHoles(t *testing.T) {
	const rows, columns, missing = 3, 1501, -7
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]int16, rows*columns)
	for i := range values {
		values[i] = []int16{missing, missing, -8, -6, 3, math.MaxInt16, math.MinInt16}[random.IntN(7)]
	}
	spec := zarr.Spec{Shape: []int{rows, columns}, DType: nd.Int16, Dims: []string{"y", "x"}, Attrs: zarr.Attrs{"_FillValue": missing}}
	for i, got := range secondLevel(t, spec, values) {
		y, x := i/751*2, i%751*2
		var sum, count float64
		for _, row := range slices.Collect(slices.Chunk(values, columns))[y:min(y+2, rows)] {
			for _, v := range row[x:min(x+2, columns)] {
				if v != missing {
					sum += float64(v)
					count++
				}
			}
		}
		want := math.RoundToEven(sum / count)
		if want == missing {
			want++
		} else if count == 0 {
			want = missing
		}
		if float64(got) != want {
			t.Fatalf("at %d, %d: got %d, want %v", y, x, got, want)
		}
	}
	spec = zarr.Spec{Shape: []int{2, 2}, DType: nd.Uint64, Attrs: zarr.Attrs{"missing_value": 0}}
	requirePrints(t, secondLevel(t, spec, []uint64{0, math.MaxUint64, math.MaxUint64 - 4, math.MaxUint64 - 2}), "[18446744073709551613]")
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

func TestClosingAPyramidReportsARefusedPlane(t *testing.T) {
	w, err := dataset.CreatePyramid(t.Context(), store.Memory(), "", nd.Uint8, []int{2, 2}, dataset.Axes("t", "y", "x"))
	succeed(t, err)
	plane, err := nd.New(nd.Uint16, 2, 2)
	succeed(t, err)
	failWith(t, w.Write(plane), nd.ErrType)
	failWith(t, w.Close(), nd.ErrType)
}
