package chart

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/images"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// imageGroup stores the group of an image whose levels have some scales, in micrometres. more has further keys of its attributes.
func imageGroup(t *testing.T, axes, more string, scales ...[]float64) store.Store {
	t.Helper()
	var axisList, datasets []any
	for _, name := range strings.Split(axes, "") {
		axis := map[string]any{"name": name}
		if strings.Contains("zyx", name) {
			axis["unit"] = "micrometer"
		}
		axisList = append(axisList, axis)
	}
	for i, scale := range scales {
		datasets = append(datasets, map[string]any{"path": fmt.Sprint(i), "coordinateTransformations": []any{map[string]any{"type": "scale", "scale": scale}}})
	}
	multiscale, err := json.Marshal(map[string]any{"axes": axisList, "datasets": datasets})
	if err != nil {
		t.Fatal(err)
	}
	st := store.Memory()
	doc := fmt.Sprintf(`{"zarr_format": 3, "node_type": "group", "attributes": {"ome": {"version": "0.5", "multiscales": [%s]%s}}}`, multiscale, more)
	if err := st.Put(t.Context(), "zarr.json", []byte(doc), store.Condition{}); err != nil {
		t.Fatal(err)
	}
	return st
}

func tryImage(t *testing.T, st store.Store, path, selection string, bins int, where ...string) (*Chart, error) {
	t.Helper()
	n, err := handle.Open(t.Context(), st, path, handle.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	im, err := images.Open(t.Context(), n)
	if im == nil {
		t.Fatal("no image:", err)
	}
	sel, err := nd.ParseSelection(selection)
	if err != nil {
		t.Fatal(err)
	}
	region, err := im.Pick(subset.Request{Select: sel, Where: where})
	if err != nil {
		t.Fatal(err)
	}
	return LoadImage(t.Context(), im, region, Options{Columns: bins, Rows: bins})
}

func loadImage(t *testing.T, st store.Store, path, selection string, bins int, where ...string) *Chart {
	t.Helper()
	c, err := tryImage(t, st, path, selection, bins, where...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// colorsOf returns the pixels of a chart as RRGGBB.
func colorsOf(c *Chart, width, height int) string {
	var all []string
	for _, row := range c.raster(width, height) {
		for _, p := range row {
			all = append(all, fmt.Sprintf("%02X%02X%02X", p.color.R, p.color.G, p.color.B))
		}
	}
	return strings.Join(all, " ")
}

func TestTheLevelSuitsThePicture(t *testing.T) {
	st := imageGroup(t, "zyx", "", []float64{1, 0.5, 0.5}, []float64{1, 1, 1}, []float64{2, 2, 2})
	for level, shape := range [][]int{{4, 32, 32}, {4, 16, 16}, {2, 8, 8}} {
		// An element holds its level, its z and its x.
		values := make([]int32, shape[0]*shape[1]*shape[2])
		for i := range values {
			values[i] = int32(1000*level + 100*(i/(shape[1]*shape[2])) + i%shape[2])
		}
		stored(t, st, fmt.Sprint(level), zarr.Spec{Shape: shape}, values...)
	}
	for _, test := range []struct {
		path, selection, where string
		bins                   int
		want                   string
	}{
		{"", "...", "", 100, "z[2] = 2 µm, level 0; 200 to 231; x from -0.25 to 15.75"},
		{"", "...", "", 16, "z[2] = 2 µm, level 1; 1200 to 1215; x from -0.25 to 15.75"},
		{"", "z=3", "", 8, "z[3] = 3 µm, level 2; 2100 to 2107; x from -0.25 to 15.75"},
		{"", "z=1,y=0:16,x=16:32", "", 8, "z[1] = 1 µm, level 1; 1108 to 1115; x from 7.75 to 15.75"},
		{"", "y=0:16", "z=1.2,x=8..15.5", 8, "z[1] = 1 µm, level 1; 1108 to 1115; x from 7.75 to 15.75"},
		{"", "y=::4,x=::4", "", 8, "z[2] = 2 µm, level 0; 200 to 228; x from -1 to 15"},
		{"2", "...", "", 100, "z[1] = 2 µm, level 2; 2100 to 2107; x from -1 to 15"},
	} {
		c := loadImage(t, st, test.path, test.selection, test.bins, strings.Fields(test.where)...)
		lo, hi := c.x.bounds()
		if got := fmt.Sprintf("%s; %v to %v; x from %v to %v", c.title, c.layers[0].lo, c.layers[0].hi, lo, hi); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
	if _, err := tryImage(t, st, "", "z=0:2", 8); !errors.Is(err, ErrRank) {
		t.Errorf("a selected range of z gave %v", err)
	}
}

func TestChannelsAreBlendedInTheirWindows(t *testing.T) {
	st := imageGroup(t, "tcyx", `, "omero": {"rdefs": {"defaultT": 0}, "channels": [
		{"label": "DAPI", "color": "0000FF", "window": {"start": 100, "end": 200}},
		{"label": "off", "color": "FF0000", "active": false, "window": {"start": 0, "end": 9}},
		{"label": "CFP", "color": "00FFFF", "window": {"start": 0, "end": 1000}}]}`, []float64{1, 1, 1, 1})
	values := append([]uint16{0, 120, 900, 200, 9, 9, 9, 0, 0, 0, 200, 1000}, make([]uint16, 12)...)
	stored(t, st, "0", zarr.Spec{Shape: []int{2, 3, 2, 2}}, values...)
	for _, test := range [][3]string{
		{"...", "t[0], level 0", "000000 000033 0033FF 00FFFF"},
		{"c=1", "t[0], c[1] = off, level 0", "FF0000 FF0000 FF0000 000000"},
		{"c=0:2", "t[0], level 0", "FF0000 FF0033 FF00FF 0000FF"},
		{"t=1", "t[1], level 0", "000000 000000 000000 000000"},
	} {
		c := loadImage(t, st, "", test[0], 10)
		if got := colorsOf(c, 2, 2); c.title != test[1] || got != test[2] {
			t.Errorf("%s: %s is %s", test[0], c.title, got)
		}
	}
	var text bytes.Buffer
	if err := loadImage(t, st, "", "...", 10).WriteText(&text, 80, 24, TrueColor); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\x1b[38;2;0;51;255m", "DAPI 100 to 200", "CFP 0 to 1000", "x [µm]"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the text lacks %q:\n%s", want, &text)
		}
	}
}

func TestRGBKeepsItsColoursAndProportions(t *testing.T) {
	planar := imageGroup(t, "cyx", "", []float64{1, 1, 3})
	stored(t, planar, "0", zarr.Spec{Shape: []int{3, 2, 2}}, []uint8{201, 1, 2, 3, 17, 4, 5, 6, 99, 7, 8, 9}...)
	interleaved := store.Memory()
	attrs := zarr.Attrs{"photometric": "rgb", "pixel_size": map[string]any{"y": 1000, "x": 3}, "pixel_unit": map[string]any{"y": "nanometer", "x": "micrometer"}}
	spec := zarr.Spec{Shape: []int{2, 2, 4}, Dims: []string{"y", "x", "s"}, Attrs: attrs}
	stored(t, interleaved, "0", spec, []uint8{201, 17, 99, 255, 1, 4, 7, 255, 2, 5, 8, 255, 3, 6, 9, 255}...)
	for _, st := range []store.Store{planar, interleaved} {
		c := loadImage(t, st, "0", "...", 10)
		if got := colorsOf(c, 2, 2); got != "C91163 010407 020508 030609" {
			t.Errorf("the colours are %s", got)
		}
		var file bytes.Buffer
		if err := c.WritePNG(&file, 600, 400); err != nil {
			t.Fatal(err)
		}
		picture, err := png.Decode(&file)
		if err != nil {
			t.Fatal(err)
		}
		var first image.Rectangle
		for i := range 600 * 400 {
			if x, y := i%600, i/600; color.RGBAModel.Convert(picture.At(x, y)) == (color.RGBA{201, 17, 99, 255}) {
				first = first.Union(image.Rect(x, y, x+1, y+1))
			}
		}
		if aspect := float64(first.Dx()) / float64(first.Dy()); !(math.Abs(aspect-3) < 0.1) || first.Dx() < 150 {
			t.Errorf("the first pixel covers %v", first)
		}
	}
}

func TestLabelsAreNeverMixed(t *testing.T) {
	st := imageGroup(t, "yx", `, "image-label": {"colors": [{"label-value": 7, "rgba": [10, 20, 30, 128]}]}`, []float64{1, 1})
	const top = math.MaxUint64
	row := []uint64{0, 7, 9, 7, top, 0, 0, top - 1, 0, 9, 0, 9}
	stored(t, st, "0", zarr.Spec{Shape: []int{2, 12}}, append(row, row...)...)
	c := loadImage(t, st, "", "...", 4)
	got := strings.Fields(colorsOf(c, 4, 1))
	if got[0] != "0A141E" || got[3] != "000000" || got[1] == got[2] || got[1] == got[3] {
		t.Errorf("the colours are %s", got)
	}
	if c.SetScale(0, 1) == nil {
		t.Error("labels took a scale")
	}
}
