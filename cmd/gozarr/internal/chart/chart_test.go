package chart

import (
	"bytes"
	"errors"
	"image/color"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/plot/plotter"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func stored[T any](t *testing.T, st store.Store, path string, spec zarr.Spec, values ...T) *zarr.Array {
	t.Helper()
	spec.DType, _ = nd.TypeOf[T]()
	if spec.Shape == nil {
		spec.Shape = []int{len(values)}
	}
	a, err := zarr.Create(t.Context(), st, path, spec)
	if err == nil {
		err = zarr.Write(t.Context(), a, nd.Select(), values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func load(t *testing.T, a *zarr.Array, sel nd.Selection, bins int, where ...string) *Chart {
	t.Helper()
	d, err := variables.Open(t.Context(), (*handle.Ref)(a).Current())
	if err == nil {
		d, err = d.Pick(t.Context(), subset.Request{Select: sel, Where: where})
	}
	if err != nil {
		t.Fatal(err)
	}
	c, err := Load(t.Context(), d.Variables[0], Options{Columns: bins, Rows: bins})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// shares returns how far up the scale each pixel of a slice is, or NaN.
func shares(c *Chart, width, height int) (rows [][]float64) {
	for _, pixels := range c.raster(width, height) {
		var row []float64
		for _, p := range pixels {
			if p.isMissing() {
				p.weight = math.NaN()
			}
			row = append(row, p.weight)
		}
		rows = append(rows, row)
	}
	return rows
}

func tickLabels(x *axis, characters int) string {
	lo, hi := x.bounds()
	var labels []string
	for _, tick := range x.ticks(lo, hi, characters) {
		labels = append(labels, tick.Label)
	}
	return strings.Join(labels, "|")
}

func TestDatesOfEveryCalendar(t *testing.T) {
	for _, test := range []struct {
		calendar, units string
		last            float64
		title, ticks    string
	}{
		{"standard", "days since 2000-02-27", 4, "2000-03-02", "2000-02-27|2000-02-28|2000-02-29|2000-03-01|2000-03-02"},
		{"noleap", "days since 2000-02-27", 4, "2000-03-03", "2000-02-27|2000-02-28|2000-03-01|2000-03-02|2000-03-03"},
		{"360_day", "days since 2001-02-27", 4, "2001-03-01", "2001-02-27|2001-02-28|2001-02-29|2001-02-30|2001-03-01"},
		{"all_leap", "days since 2001-02-27", 4, "2001-03-02", "2001-02-27|2001-02-28|2001-02-29|2001-03-01|2001-03-02"},
		{"julian", "days since 1900-02-27", 4, "1900-03-02", "1900-02-27|1900-02-28|1900-02-29|1900-03-01|1900-03-02"},
		{"standard", "days since 1582-10-03", 4, "1582-10-17", "1582-10-03|1582-10-04|1582-10-15|1582-10-16|1582-10-17"},
		{"360_day", "hours since 2000-02-30 18:00", 12, "2000-03-01 06:00:00", "02-30 18:00|02-30 21:00|03-01 00:00|03-01 03:00|03-01 06:00"},
		{"360_day", "days since 1999-10-01", 360, "2000-10-01", "1999-10|2000-01|2000-04|2000-07|2000-10"},
		{"noleap", "days since 0001-01-01", 365 * 400, "0401-01-01", "0100|0200|0300|0400"},
	} {
		st := store.Memory()
		attrs := zarr.Attrs{"units": test.units, "calendar": test.calendar}
		stored(t, st, "time", zarr.Spec{Dims: []string{"time"}, Attrs: attrs}, 0, test.last/4, test.last/2, test.last*3/4, test.last)
		a := stored(t, st, "a", zarr.Spec{Shape: []int{5, 2}, Dims: []string{"time", "x"}}, make([]int8, 10)...)
		if got := load(t, a, nd.Select(nd.At(4)), 10).title; got != "a: time = "+test.title {
			t.Errorf("%v: the title is %q", attrs, got)
		}
		if got := tickLabels(load(t, a, nd.Select(nd.All(), nd.At(0)), 10).x, 72); got != test.ticks {
			t.Errorf("%v: the ticks are %s", attrs, got)
		}
	}
}

func TestLongitudesAreLabelledAsAsked(t *testing.T) {
	st := store.Memory()
	stored(t, st, "lon", zarr.Spec{Dims: []string{"lon"}, Attrs: zarr.Attrs{"units": "degrees_east"}}, 0.0, 60, 120, 180, 240, 300)
	a := stored(t, st, "a", zarr.Spec{Dims: []string{"lon"}, Chunks: []int{2}}, 0, 1, 2, 3, 4, 5)
	for bins, want := range map[int]plotter.XYs{
		4: {{X: -120, Y: 4}, {X: -60, Y: 5}, {X: 0, Y: 0}, {X: 60, Y: 1}},
		2: {{X: -120, Y: 4}, {X: -120, Y: 5}, {X: 0, Y: 1}, {X: 0, Y: 0}},
	} {
		if diff := cmp.Diff([]plotter.XYs{want}, load(t, a, nd.Select(), bins, "lon=-120..60").lines()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTextLabels(t *testing.T) {
	for _, name := range []string{"station", "station_name"} {
		st := store.Memory()
		stored(t, st, name, zarr.Spec{Dims: []string{"station"}}, "Halifax", "Québec", "a\x1bb")
		spec := zarr.Spec{Shape: []int{3, 2}, Dims: []string{"station", "x"}, Attrs: zarr.Attrs{"coordinates": "station_name"}}
		a := stored(t, st, "a", spec, make([]int8, 6)...)
		if got := load(t, a, nd.Select(), 10, name+"=Québec").title; got != "a: station = Québec" {
			t.Errorf("the title is %q", got)
		}
		if got := tickLabels(load(t, a, nd.Select(nd.All().Step(-1)), 10).y, 80); got != `Halifax|Québec|a\x1bb` {
			t.Errorf("the ticks are %s", got)
		}
	}
}

func TestEachElementGoesToItsBin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		shape := []int{1 + random.IntN(9), 1, 1 + random.IntN(9), 1 + random.IntN(9)}
		spec := zarr.Spec{Shape: shape, Chunks: []int{1 + random.IntN(4), 1, 1 + random.IntN(4), 1 + random.IntN(4)}}
		var cuts []cut
		for _, axis := range []int{3, 0, 2} {
			cuts = append(cuts, cut{axis: axis, binning: mostBins(shape[axis], 1+random.IntN(9))})
		}
		// Each element holds the number of its bin.
		values := make([]int32, blocks.Product(shape))
		counts := map[int]int{}
		for i := range values {
			index, at := blocks.Unravel(i, shape), 0
			for _, c := range cuts {
				at = at*c.count() + c.of(index[c.axis])
			}
			values[i] = int32(at)
			counts[at]++
		}
		d, err := variables.Open(t.Context(), (*handle.Ref)(stored(t, store.Memory(), "", spec, values...)).Current())
		if err != nil {
			t.Fatal(err)
		}
		bins, err := readBins(t.Context(), d.Variables[0], cuts, nil)
		if err != nil {
			t.Fatal(err)
		}
		for i, b := range bins {
			if b.count == 0 || b.count != counts[i] || b.least != float64(i) || b.most != float64(i) {
				t.Fatalf("%+v: bin %d is %+v", cuts, i, b)
			}
		}
	}
}

func TestSliceIsDecodedAndPlaced(t *testing.T) {
	st, nan := store.Memory(), math.NaN()
	spec := zarr.Spec{Shape: []int{2, 2}, Dims: []string{"y", "x"}, Attrs: zarr.Attrs{"scale_factor": -0.5, "add_offset": 100, "_FillValue": -9}}
	a := stored(t, st, "a", spec, []int16{0, -9, 2, 8}...)
	check := func(sel nd.Selection, want [][]float64) *Chart {
		t.Helper()
		c := load(t, a, sel, 10)
		if diff := cmp.Diff(want, shares(c, 2, 2), cmpopts.EquateNaNs()); diff != "" || c.layers[0].lo != 96 || c.layers[0].hi != 100 {
			t.Errorf("from %v to %v: %s", c.layers[0].lo, c.layers[0].hi, diff)
		}
		return c
	}
	// Without coordinates the first row is on top, in whatever order it is selected.
	check(nd.Select(), [][]float64{{1, nan}, {0.75, 0}})
	check(nd.Select(nd.All().Step(-1)), [][]float64{{1, nan}, {0.75, 0}})
	stored(t, st, "y", zarr.Spec{}, 10.0, 20.0)
	stored(t, st, "x", zarr.Spec{}, 5, 4)
	c := check(nd.Select(), [][]float64{{0, 0.75}, {nan, 1}})

	var file bytes.Buffer
	if err := c.WritePNG(&file, 600, 400); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[[2]int]color.RGBA{{150, 100}: viridis()[0], {150, 300}: missingColor, {400, 300}: viridis()[255]} {
		if got := color.RGBAModel.Convert(picture.At(at[0], at[1])); got != want {
			t.Errorf("the pixel %v is %v, want %v", at, got, want)
		}
	}
}

func TestSeriesKeepsPeaksAndGaps(t *testing.T) {
	nan := math.NaN()
	a := stored(t, store.Memory(), "", zarr.Spec{Chunks: []int{2}}, 0, 9, -1, nan, nan, nan, 2, math.Inf(1), 2)
	want := []plotter.XYs{{{X: 1, Y: -1}, {X: 1, Y: 9}}, {{X: 7, Y: 2}}}
	if diff := cmp.Diff(want, load(t, a, nd.Select(), 3).lines()); diff != "" {
		t.Error(diff)
	}
}

func TestAwkwardValuesAreDrawn(t *testing.T) {
	for _, values := range [][]float64{
		{0, 0, 0, 0}, {7, 7, 7, 7}, {5e-324, 0, 0, 1e-320}, {-1e299, 0, 1, 1e299}, {1, 1, 1, math.Nextafter(1, 2)}, {1e-20, 2e-20, 0, 0},
	} {
		for _, shape := range [][]int{{4}, {2, 2}} {
			st := store.Memory()
			stored(t, st, "x", zarr.Spec{Attrs: zarr.Attrs{"units": "days since 2000-01-01"}}, values[4-shape[0]:]...)
			spec := zarr.Spec{Shape: shape, Dims: []string{"x", "y"}[:len(shape)], Attrs: zarr.Attrs{"units": "$\\frac{\x1b"}}
			c := load(t, stored(t, st, "a", spec, values...), nd.Select(), 10)
			var text bytes.Buffer
			if err := errors.Join(c.WritePNG(io.Discard, 300, 300), c.WriteText(&text, 1, 1, NoColor)); err != nil || bytes.ContainsRune(text.Bytes(), 0x1b) {
				t.Errorf("%v: %v\n%s", values, err, &text)
			}
		}
	}
}

func TestAVastSparseSliceCostsWhatItStores(t *testing.T) {
	const side = 1_000_000
	a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{side, side}, DType: nd.Uint8, Chunks: []int{1000, 1000}, Fill: 2})
	if err != nil {
		t.Fatal(err)
	}
	// Of these two, the selection of every second column has only the first.
	if err := zarr.Write(t.Context(), a, nd.Box([]int{side - 1, 7}, []int{1, 2}), []uint8{102, 255}); err != nil {
		t.Fatal(err)
	}
	sel, err := nd.ParseSelection(":,1::2")
	if err != nil {
		t.Fatal(err)
	}
	c := load(t, a, sel, 2)
	const elements = side * side / 8
	for i, b := range c.layers[0].bins {
		most := map[bool]float64{false: 2, true: 102}[i == 2]
		if mean := 2 + (most-2)/elements; b.count != elements || b.least != 2 || b.most != most || math.Abs(b.mean-mean) > 1e-12 {
			t.Errorf("bin %d is %+v", i, b)
		}
	}
}
