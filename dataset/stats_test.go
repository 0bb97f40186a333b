package dataset_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func ExampleStats() {
	ctx := context.Background()
	weather, err := zarr.OpenGroup(ctx, store.Local("../testdata/weather.zarr"), "")
	if err != nil {
		log.Fatal(err)
	}

	all, err := dataset.Stats(ctx, weather, dataset.Where("time=2024-01-02,lat=35..60"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d values, mean %.1f K\n", all["t2m"].Count, all["t2m"].Mean)
	// Output: 8640 values, mean 281.9 K
}

func statsOf(t testing.TB, node zarr.Node, opts ...dataset.Option) (_ dataset.Statistics, warnings string) {
	t.Helper()
	all, err := dataset.Stats(t.Context(), node, append(opts, dataset.Warn(func(message string) { warnings += message + "\n" }))...)
	succeed(t, err)
	return all[""], warnings
}

// The figures are NumPy's, but for the integers of 64 bits, which it rounds first.
func TestStatsDecode(t *testing.T) {
	with := func(attrs zarr.Attrs) zarr.Spec { return zarr.Spec{Attrs: attrs, Chunks: []int{2}} }
	inf := math.Inf(1)
	for _, c := range []struct {
		array         *zarr.Array
		want, warning string
	}{
		{diffArray[int16](t, with(zarr.Attrs{"_FillValue": -1, "scale_factor": -0.5, "add_offset": 10}), 2, -1, 6), "{2 1 0 7 9 8 1}", ""},
		{diffArray[int8](t, with(zarr.Attrs{"_Unsigned": "true"}), -1, 1), "{2 0 0 1 255 128 127}", ""},
		{diffArray[uint8](t, with(zarr.Attrs{"valid_range": []any{1, 5}, "_FillValue": 9}), 0, 1, 5, 6, 9), "{2 3 2 1 5 3 2}", "2 values outside the valid range"},
		{diffArray[uint8](t, zarr.Spec{Format: 2, Fill: 0, Dims: []string{"x"}}, 0, 4), "{1 1 0 4 4 4 0}", "zeros count as missing"},
		{diffArray[uint64](t, with(zarr.Attrs{"_FillValue": uint64(1<<63 + 2)}), 1<<63+1, 1<<63+2, 1<<63+3), "{2 1 0 9.223372036854776e+18 9.223372036854776e+18 9.223372036854776e+18 1}", ""},
		{diffArray(t, with(nil), true, false, true, false), "{4 0 0 0 1 0.5 0.5}", ""},
		{diffArray(t, with(nil), 1e15+1, math.NaN(), 1e15+3), "{2 1 0 1.000000000000001e+15 1.000000000000003e+15 1.000000000000002e+15 1}", ""},
		{diffArray(t, with(nil), 1, inf), "{2 0 0 1 +Inf +Inf NaN}", ""},
		{diffArray(t, with(nil), math.NaN()), "{0 1 0 NaN NaN NaN NaN}", ""},
		{diffArray[float32](t, with(nil)), "{0 0 0 NaN NaN NaN NaN}", ""},
	} {
		got, warnings := statsOf(t, c.array)
		requirePrints(t, got, c.want)
		if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s came with the warnings %q", c.want, warnings)
		}
	}
}

// Large blocks of narrow types are counted in a histogram, and small ones are not.
func TestStatsDoNotDependOnTheBlocks(t *testing.T) {
	attrs := zarr.Attrs{"scale_factor": 0.37, "add_offset": 1e6, "missing_value": 3, "valid_max": 100}
	for _, dtype := range []nd.DType{nd.Int8, nd.Uint16, nd.Float16, nd.Float32} {
		spec := zarr.Spec{Shape: []int{301, 503}, DType: dtype, Attrs: attrs, Chunks: []int{301, 503}}
		want, _ := statsOf(t, seeded(t, store.Memory(), "", spec, 1))
		spec.Chunks, spec.Shards = []int{40, 50}, []int{80, 100}
		got, _ := statsOf(t, seeded(t, store.Memory(), "", spec, 1), dataset.MaxMemory(100<<10))
		if fmt.Sprint(got) != fmt.Sprint(want) || got.Count == 0 || got.OutOfRange == 0 {
			t.Errorf("%v: %v in small blocks, and %v in one", dtype, got, want)
		}
	}
}

func TestStatsOfAVastSparseArray(t *testing.T) {
	for _, shards := range [][]int{nil, {1000, 10}} {
		spec := zarr.Spec{Shape: []int{1e12, 10}, DType: nd.Int16, Chunks: []int{100, 5}, Shards: shards, Fill: 2}
		a, err := zarr.Create(t.Context(), store.Memory(), "", spec)
		succeed(t, err)
		succeed(t, zarr.Write(t.Context(), a, nd.Points([]int{0, 0}, []int{5e11 + 1, 7}), []int16{-3, 7}))
		for text, want := range map[string]string{
			":":            "10000000000000 -3 7 2",
			"::-1,[7,9,0]": "3000000000000 -3 7 2",
			"::-2,7":       "500000000000 2 7 2.00000000001",
			"::2,7":        "500000000000 2 2 2",
		} {
			got, _ := statsOf(t, a, selecting(t, text))
			requirePrints(t, fmt.Sprint(got.Count, got.Min, got.Max, got.Mean), want)
		}
	}
}

func TestStatsNameWhatIsNoNumber(t *testing.T) {
	st := timeSeries(t, 3, 1, 2)
	addVariable(t, st, "note", inTime(nil), "a", "b")
	addVariable(t, st, "flow", inTime(nil), 1.0, 2.0)
	var warnings string
	all, err := dataset.Stats(t.Context(), nodeAt(t, st, ""), dataset.Vars("note", "flow", "time"), dataset.Warn(func(m string) { warnings += m }))
	succeed(t, err)
	requireWords(t, warnings, "/note", "not real numbers")
	requirePrints(t, all, "map[flow:{2 0 0 1 2 1.5 0.5} time:{2 0 0 1 2 1.5 0.5}]")
	_, err = dataset.Stats(t.Context(), nodeAt(t, st, "note"))
	failWith(t, err, nd.ErrType)
}

func benchmarkStats[T int16 | int64 | float32 | float64](b *testing.B) {
	values := make([]T, 1<<23)
	for i := range values {
		values[i] = T(3000 * rand.NormFloat64())
	}
	dtype, _ := nd.TypeOf[T]()
	spec := zarr.Spec{Shape: []int{len(values)}, DType: dtype, Codecs: []codec.Spec{}, Attrs: zarr.Attrs{"missing_value": 7}}
	a, err := zarr.Create(b.Context(), store.Memory(), "", spec)
	succeed(b, err)
	succeed(b, zarr.Write(b.Context(), a, nd.Select(), values))
	b.SetBytes(int64(len(values) * dtype.Size()))
	for b.Loop() {
		statsOf(b, a)
	}
}

func BenchmarkStats(b *testing.B) {
	b.Run("int16", benchmarkStats[int16])
	b.Run("int64", benchmarkStats[int64])
	b.Run("float32", benchmarkStats[float32])
	b.Run("float64", benchmarkStats[float64])
}
