package chart

import (
	"bytes"
	"errors"
	"image/color"
	"image/png"
	"io"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/plot/plotter"

	"github.com/gozarr/zarr"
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

func load(t *testing.T, a *zarr.Array, sel nd.Selection, bins int) *Chart {
	t.Helper()
	c, err := Load(t.Context(), a, sel, bins, bins, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSliceIsDecodedAndPlaced(t *testing.T) {
	st, nan := store.Memory(), math.NaN()
	spec := zarr.Spec{Shape: []int{2, 2}, Dims: []string{"y", "x"}, Attrs: zarr.Attrs{"scale_factor": -0.5, "add_offset": 100, "_FillValue": -9}}
	a := stored(t, st, "a", spec, []int16{0, -9, 2, 8}...)
	check := func(sel nd.Selection, want [][]float64) *Chart {
		t.Helper()
		c := load(t, a, sel, 10)
		if diff := cmp.Diff(want, c.raster(2, 2), cmpopts.EquateNaNs()); diff != "" || c.lo != 96 || c.hi != 100 {
			t.Errorf("from %v to %v: %s", c.lo, c.hi, diff)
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
	colors, _ := newShades()
	for at, want := range map[[2]int]color.RGBA{{150, 100}: colors.at(0), {150, 300}: missingColor, {400, 300}: colors.at(1)} {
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
	c, err := Load(t.Context(), a, sel, 2, 2, nil)
	if err != nil {
		t.Fatal(err)
	}
	const elements = side * side / 8
	for i, b := range c.bins {
		most := map[bool]float64{false: 2, true: 102}[i == 2]
		if mean := 2 + (most-2)/elements; b.count != elements || b.least != 2 || b.most != most || math.Abs(b.mean-mean) > 1e-12 {
			t.Errorf("bin %d is %+v", i, b)
		}
	}
}
