package ome_test

import (
	"errors"
	"fmt"
	"image/color"
	"io/fs"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/ome"
	"github.com/gozarr/zarr/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	cells = ome.Metadata{
		Name: "cells",
		Axes: []ome.Axis{{"c", "channel", ""}, {"y", "space", "micrometer"}, {"x", "space", "micrometer"}},
		Levels: []ome.Level{
			{"0", []float64{1, 0.1, 0.2}, []float64{0, 10, -3}},
			{"1", []float64{1, 0.2, 0.4}, []float64{0, 10.05, -2.9}},
		},
		Channels: []ome.Channel{
			{Label: "DAPI", Color: "0000FF", Window: &ome.Window{0, 4095, 10, 900}},
			{Label: "α & β", Color: "00FF00", Window: &ome.Window{0, 4095, 0, 4095}, Hidden: true},
		},
	}
	nuclei = ome.Metadata{Axes: cells.Axes, Levels: cells.Levels, Colors: map[int64]color.NRGBA{7: {255, 0, 0, 128}}}
)

// createLevels makes a group with two levels, whose elements count up.
func createLevels(t *testing.T, st store.Store, path string, format int) *zarr.Group {
	group := must.Get(zarr.CreateGroup(t.Context(), st, path, zarr.GroupSpec{Format: format, Attrs: zarr.Attrs{"note": "kept"}}))
	for level, shape := range [][]int{{2, 8, 12}, {2, 4, 6}} {
		spec := zarr.Spec{Shape: shape, DType: nd.Uint16, Dims: []string{"c", "y", "x"}, Fill: 0}
		if format == 2 {
			spec.Keys = zarr.KeysNested
		}
		values := make([]uint16, shape[0]*shape[1]*shape[2])
		for i := range values {
			values[i] = uint16(i)
		}
		a := must.Get(zarr.Create(t.Context(), st, strings.TrimPrefix(fmt.Sprint(path, "/", level), "/"), spec))
		check(t, zarr.Write(t.Context(), a, nd.Select(), values))
	}
	return group
}

var plate = ome.Plate{
	Name: "screen", Rows: []string{"A", "B"}, Columns: []string{"1", "2"},
	Wells: []ome.Well{{"B", "2", "B/2"}}, Acquisitions: []ome.Acquisition{{3, "first"}},
}

// createPlate writes one well of two fields, of which the first has a label image.
func createPlate(t *testing.T, st store.Store, format int) {
	ctx := t.Context()
	root := must.Get(zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{Format: format}))
	for _, path := range []string{"B/2/0", "B/2/1"} {
		check(t, ome.WriteImage(ctx, createLevels(t, st, path, format), cells))
	}
	createLevels(t, st, "B/2/0/labels/nuclei", format)
	check(t, ome.WriteLabel(ctx, must.Get(zarr.OpenGroup(ctx, st, "B/2/0")), "nuclei", nuclei))
	check(t, ome.WriteWell(ctx, must.Get(zarr.OpenGroup(ctx, st, "B/2")), []ome.Field{{"0", new(3)}, {"1", new(3)}}))
	check(t, ome.WritePlate(ctx, root, plate))
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	for format, version := range map[int]string{2: "0.4", 3: "0.5"} {
		ctx, st := t.Context(), store.Memory()
		createPlate(t, st, format)
		if got := must.Get(ome.ReadPlate(ctx, st, "")); !reflect.DeepEqual(got, plate) {
			t.Errorf("the plate is %v", got)
		}
		paths := must.Get(ome.Images(ctx, st, ""))
		if !slices.Equal(paths, []string{"B/2/0", "B/2/1"}) {
			t.Fatalf("the images are %q", paths)
		}
		image := must.Get(ome.Open(ctx, st, paths[0]))
		if !reflect.DeepEqual(image.Metadata, cells) || image.Version != version || image.IsLabel || image.Group.Attrs()["note"] != "kept" {
			t.Errorf("the image is %+v", image)
		}
		label := must.Get(image.OpenLabel(ctx, must.Get(image.Labels(ctx))[0]))
		if !reflect.DeepEqual(label.Metadata, nuclei) || !label.IsLabel {
			t.Errorf("the label image is %+v", label)
		}
		if names := must.Get(must.Get(ome.Open(ctx, st, paths[1])).Labels(ctx)); names != nil {
			t.Errorf("the second field has the labels %q", names)
		}
		if _, err := ome.Open(ctx, st, ""); !errors.Is(err, zarr.ErrNodeType) {
			t.Errorf("opening the plate gave %v", err)
		}
	}
}

func TestUntrueMetadataIsNotWritten(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	group := createLevels(t, st, "", 3)
	for word, change := range map[string]func(*ome.Metadata){
		"names its axes":        func(m *ome.Metadata) { m.Axes[0].Name = "stain" },
		"two or three of space": func(m *ome.Metadata) { m.Axes[2].Type = "time" },
		"the level before it":   func(m *ome.Metadata) { slices.Reverse(m.Levels) },
		"spans":                 func(m *ome.Metadata) { m.Levels[1].Scale = m.Levels[0].Scale },
		"other than 0":          func(m *ome.Metadata) { m.Levels[1].Scale = nil },
		"below its group":       func(m *ome.Metadata) { m.Levels[1].Path = "../1" },
		"describes 1 channels":  func(m *ome.Metadata) { m.Channels = m.Channels[:1] },
		"hexadecimal":           func(m *ome.Metadata) { m.Channels[0].Color = "blue" },
	} {
		m := ome.Metadata{Axes: slices.Clone(cells.Axes), Levels: slices.Clone(cells.Levels), Channels: slices.Clone(cells.Channels)}
		change(&m)
		if err := ome.WriteImage(ctx, group, m); !errors.Is(err, ome.ErrInvalid) || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: got %v", word, err)
		}
	}
	if err := ome.WriteWell(ctx, group, []ome.Field{{Path: "0"}}); !errors.Is(err, ome.ErrInvalid) {
		t.Errorf("a well of arrays gave %v", err)
	}
	if attrs := must.Get(zarr.OpenGroup(ctx, st, "")).Attrs(); len(attrs) != 1 {
		t.Errorf("the group has %v", attrs)
	}
}

func TestRegionsAndLevelsInPhysicalUnits(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	check(t, ome.WriteImage(ctx, createLevels(t, st, "", 3), cells))
	image := must.Get(ome.Open(ctx, st, ""))
	for r, want := range map[ome.Range]string{
		{"y", 10.1, 10.3, ""}:         "[0 1 0] [2 3 12]",
		{"y", 10300, 10100, "nm"}:     "[0 1 0] [2 3 12]",
		{"y", 10.11, math.Inf(1), ""}: "[0 2 0] [2 6 12]",
		{"x", -100, -2.7, "µm"}:       "[0 0 0] [2 8 2]",
		{"x", -2.69, -2.69, ""}:       "[0 0 2] [2 8 1]",
		{"x", -3.1, -3.1, ""}:         "[0 0 0] [2 8 1]",
		{"c", 1, 1, ""}:               "[1 0 0] [1 8 12]",
	} {
		if start, shape, err := image.Locate(0, r); fmt.Sprint(start, shape) != want {
			t.Errorf("%v: got %v, %v, %v", r, start, shape, err)
		}
	}
	for _, r := range []ome.Range{{"y", 0, 9, ""}, {"y", 10.11, 10.12, ""}, {"x", -0.7, -0.7, ""}, {"y", math.NaN(), 11, ""}, {"z", 0, 1, ""}} {
		if _, _, err := image.Locate(0, r); !errors.Is(err, nd.ErrSelection) {
			t.Errorf("%v: got %v", r, err)
		}
	}
	if _, _, err := image.Locate(0, ome.Range{"y", 0, 1, "second"}); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("a time along y gave %v", err)
	}
	region := must.Get(ome.Read[uint16](ctx, image, 1, ome.Range{"c", 1, 1, ""}, ome.Range{"y", 10.25, 10.25, ""}, ome.Range{"x", -2.5, -2, ""}))
	if got := fmt.Sprint(region); got != "{{[31 32] [1 1 2]} [1 1 1] [1 10.25 -2.5]}" {
		t.Error(got)
	}
	for size, want := range map[float64]int{1: 0, 399: 0, 400: 1, 1e6: 1} {
		if got := must.Get(image.LevelFor(size, "nanometer")); got != want {
			t.Errorf("%v nm: got level %d", size, got)
		}
	}
}

func TestCollectionsAndOldImages(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	must.Get(zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{Format: 2, Attrs: zarr.Attrs{"bioformats2raw.layout": 3}}))
	addImage := func(path string) {
		check(t, createLevels(t, st, path, 2).UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
			attrs["multiscales"] = []zarr.Attrs{{"version": "0.2", "datasets": []zarr.Attrs{{"path": "0"}, {"path": "1"}}}}
			return nil
		}))
	}
	addImage("0")
	image := must.Get(ome.Open(ctx, st, ""))
	if got := fmt.Sprint(image.Axes, image.Levels[1].Scale); got != "[{c channel } {y space } {x space }] [1 2 2]" {
		t.Error(got)
	}
	addImage("1")
	if _, err := ome.Open(ctx, st, ""); !errors.Is(err, zarr.ErrNodeType) || !strings.Contains(err.Error(), "2 images") {
		t.Errorf("got %v", err)
	}
	must.Get(zarr.CreateGroup(ctx, st, "OME", zarr.GroupSpec{Attrs: zarr.Attrs{"series": []string{"1", "0"}}}))
	if paths := must.Get(ome.Images(ctx, st, "")); !slices.Equal(paths, []string{"1", "0"}) {
		t.Errorf("the series are %q", paths)
	}
}
