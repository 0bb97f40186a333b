package dataset_test

import (
	"io/fs"
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func requireWithin(t *testing.T, a, b zarr.Node, absolute, relative float64, want ...string) {
	t.Helper()
	differences, err := dataset.Diff(t.Context(), a, b, dataset.Tolerance(absolute, relative))
	succeed(t, err)
	var got []string
	for _, d := range differences {
		got = append(got, d.String())
	}
	requirePrints(t, strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func TestToleranceComparesDecodedValues(t *testing.T) {
	packing := zarr.Attrs{"scale_factor": 0.5, "_FillValue": -1, "valid_max": 100, "actual_range": []any{1, 2}}
	packed := diffArray[int8](t, zarr.Spec{Attrs: packing, Fill: -1}, 2, -1, 101, 4)
	plain := diffArray(t, zarr.Spec{Format: 2, Attrs: zarr.Attrs{"actual_range": []any{1, 2.25}}}, 1, math.NaN(), math.NaN(), 2.25)
	const rangeDiffers = `/: attribute "actual_range": [1,2] vs [1,2.25]`
	requireWithin(t, packed, plain, 0.25, 0)
	requireWithin(t, packed, plain, 0.2, 0, rangeDiffers, "/: 1 value differs, at (3): 2.0 vs 2.25")
	// The relative part is a share of the second side.
	requireWithin(t, packed, plain, 0, 0.12)
	requireWithin(t, plain, packed, 0, 0.12, `/: attribute "actual_range": [1,2.25] vs [1,2]`, "/: 1 value differs, at (3): 2.25 vs 2.0")

	one := func(x float64) *zarr.Array { return diffArray(t, zarr.Spec{}, x) }
	requireWithin(t, one(math.NaN()), one(0), 1e300, 1, "/: 1 value differs, at (0): missing vs 0.0")
	requireWithin(t, one(1), one(math.Inf(1)), 1e300, 1, "/: 1 value differs, at (0): 1.0 vs inf")
	requireWithin(t, one(math.Inf(1)), diffArray(t, zarr.Spec{}, float32(math.Inf(1))), 0, 0)
	requireWithin(t, one(0), one(math.Copysign(0, -1)), 0, 0)

	large := diffArray[uint64](t, zarr.Spec{}, 1<<62+1)
	requireWithin(t, large, diffArray[int64](t, zarr.Spec{}, 1<<62+3), 2, 0)
	requireWithin(t, large, one(1<<62), 0.5, 0, "/: 1 value differs, at (0): 4611686018427387905 vs 4.611686018427388e+18")

	requireWithin(t, diffArray(t, zarr.Spec{}, "1"), diffArray(t, zarr.Spec{}, "2"), 9, 9, `/: 1 value differs, at (0): "1" vs "2"`)
	requireWithin(t, diffArray(t, zarr.Spec{}, "1"), one(1), 9, 9, "/: type: string vs float64")
	for _, bad := range []float64{-1, math.NaN(), math.Inf(1)} {
		_, err := dataset.Diff(t.Context(), large, large, dataset.Tolerance(0, bad))
		failWith(t, err, fs.ErrInvalid)
	}
}

func TestToleranceComparesInstants(t *testing.T) {
	in := func(units, calendar string) zarr.Spec {
		return zarr.Spec{Attrs: zarr.Attrs{"units": units, "calendar": calendar}}
	}
	hours := diffArray[int32](t, in("hours since 2020-01-01", "standard"), 1, 24)
	requireWithin(t, hours, diffArray(t, in("days since 0001-01-01", "proleptic_gregorian"), 737424+1.0/24, 737425), 0, 0)
	requireWithin(t, hours, diffArray[int64](t, in("hours since 2020-01-01", "gregorian"), 1, 25), 5, 1,
		"/: 1 value differs, at (1): 2020-01-02T00:00:00 vs 2020-01-02T01:00:00")
	requireWithin(t, hours, diffArray[int64](t, in("nanoseconds since 1970-01-01", "standard"), 1577840400e9, 1577923200e9+1), 5, 1,
		"/: 1 value differs, at (1): 2020-01-02T00:00:00 vs 2020-01-02T00:00:00.000000001")
	requireWithin(t, hours, diffArray[int32](t, in("hours since 2020-01-01", "noleap"), 1, 24), 0, 0, `/: attribute "calendar": "standard" vs "noleap"`)

	minutes := diffArray[int16](t, in("minutes", ""), 90)
	requireWithin(t, minutes, diffArray(t, in("hours", ""), 1.5), 0, 0)
	requireWithin(t, minutes, diffArray(t, in("hours", ""), 2.0), 0.5, 0)
	requireWithin(t, minutes, diffArray(t, in("hours", ""), 2.0), 0.4, 0, "/: 1 value differs, at (0): 90 vs 2.0")
	requireWithin(t, minutes, diffArray(t, in("K", ""), 90.0), 0, 0, `/: attribute "units": "minutes" vs "K"`)
}

func TestToleranceOnVastSparseArrays(t *testing.T) {
	vast := func(dtype nd.DType, fill any) *zarr.Array {
		a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1e12}, DType: dtype, Chunks: []int{1000}, Fill: fill})
		succeed(t, err)
		return a
	}
	a, b := vast(nd.Int8, 1), vast(nd.Float64, 1.25)
	succeed(t, zarr.Write(t.Context(), b, nd.Points([]int{0}, []int{5e11}), []float64{1, 3}))
	requireWithin(t, a, b, 0.5, 0, "/: 1 value differs, at (500000000000): 1 vs 3.0")
	requireWithin(t, a, b, 0, 0, "/: 999999999999 values differ, the first at (1): 1 vs 1.25")
}
