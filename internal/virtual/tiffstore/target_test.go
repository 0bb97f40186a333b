package tiffstore_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	ngff "github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/internal/virtual/tiffstore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// writeTIFF copies an array whose elements count up, modulo 127, and returns the warnings.
func writeTIFF(t *testing.T, path string, spec zarr.Spec) (warnings string, err error) {
	ctx, counting := t.Context(), spec
	counting.DType = nd.Int8
	a, err := zarr.Create(ctx, store.Memory(), "", counting)
	if err != nil {
		t.Fatal(err)
	}
	values, _ := zarr.Read[int8](ctx, a, nd.Select())
	for i := range values.Data {
		values.Data[i] = int8(i % 127)
	}
	if err := zarr.Write(ctx, a, nd.Select(), values.Data); err != nil {
		t.Fatal(err)
	}
	at, err := location.Open(ctx, path, location.Writable())
	if err != nil {
		t.Fatal(err)
	}
	err = dataset.Copy(ctx, at.Store, "", a, dataset.DType(spec.DType), dataset.Warn(func(text string) { warnings += text }))
	return warnings, errors.Join(err, at.Close())
}

const readTIFFs = `
import json, sys, numpy as np, tifffile
for path, shape, order, axes, dtype in json.loads(sys.argv[1]):
    want = (np.arange(np.prod(shape)) % 127).astype(dtype).reshape(shape).transpose(order).squeeze()
    with tifffile.TiffFile(path) as file:
        (series,) = file.series
        assert (series.kind, series.axes, file.is_bigtiff) == ("ome", axes, path.endswith(".btf")), (path, series)
        values = series.asarray()
        np.testing.assert_array_equal(values.squeeze(), want, err_msg=path, strict=True)
    with tifffile.TiffFile(path, is_ome=False) as file:
        if file.is_imagej:
            (stack,) = file.series
            order = [axes.index(letter) for letter in stack.axes]
            np.testing.assert_array_equal(stack.asarray().squeeze(), values.transpose(order).squeeze(), err_msg=path)
`

func TestTifffileReadsWhatIsWritten(t *testing.T) {
	var cases [][]any
	for i, c := range []struct {
		dims         string
		shape, order []int
		dtype        nd.DType
		axes, word   string
	}{
		{"t c z y x", []int{2, 3, 4, 5, 7}, []int{0, 1, 2, 3, 4}, nd.Uint16, "TCZYX", ""},
		{"c z t y x", []int{2, 3, 4, 150, 171}, []int{0, 1, 2, 3, 4}, nd.Int32, "CZTYX", ""},
		{"x y z", []int{301, 290, 5}, []int{2, 1, 0}, nd.Float32, "ZYX", "reordered"},
		{"y x c", []int{6, 7, 2}, []int{2, 0, 1}, nd.Int16, "CYX", "reordered"},
		{"z y x c", []int{2, 6, 7, 3}, []int{0, 1, 2, 3}, nd.Uint8, "ZYXS", ""},
		{"c y x channel", []int{2, 6, 7, 4}, []int{0, 1, 2, 3}, nd.Uint16, "CYXS", ""},
		{"", []int{701, 403}, []int{0, 1}, nd.Float64, "YX", ""},
		{"", []int{1, 2, 1, 3, 1, 5, 7}, []int{0, 1, 2, 3, 4, 5, 6}, nd.Int8, "CZYX", "written as CZYX"},
		{"time lat lon", []int{3, 4, 5}, []int{0, 1, 2}, nd.Uint32, "TYX", "written as TYX"},
		{"z x", []int{3, 4}, []int{0, 1}, nd.Uint8, "YX", "written as YX"},
	} {
		for _, suffix := range []string{".tif", ".btf"} {
			path := filepath.Join(t.TempDir(), fmt.Sprint(i, suffix))
			spec := zarr.Spec{Shape: c.shape, DType: c.dtype}
			if c.dims != "" {
				spec.Dims = strings.Fields(c.dims)
			}
			warnings, err := writeTIFF(t, path, spec)
			if err != nil || !strings.Contains(warnings, c.word) || c.word == "" && warnings != "" {
				t.Fatalf("%v: got %q, %v", c, warnings, err)
			}
			cases = append(cases, []any{path, c.shape, c.order, c.axes, c.dtype.String()})
		}
	}
	text, _ := json.Marshal(cases)
	testenv.RunPython(t, "images", "-c", readTIFFs, string(text))
}

func TestWhatNoTIFFHoldsIsRefused(t *testing.T) {
	for _, spec := range []zarr.Spec{
		{Shape: []int{2, 2}, DType: nd.Int64},
		{Shape: []int{2, 2}, DType: nd.Float16},
		{Shape: []int{}, DType: nd.Uint8},
		{Shape: []int{0, 2}, DType: nd.Uint8},
		{Shape: []int{2, 2, 2, 2, 2, 2}, DType: nd.Uint8},
	} {
		dir := t.TempDir()
		_, err := writeTIFF(t, filepath.Join(dir, "x.tif"), spec)
		if left, _ := os.ReadDir(dir); !errors.Is(err, errors.ErrUnsupported) || len(left) > 0 {
			t.Errorf("%v %v: got %v, and left %v", spec.Shape, spec.DType, err, left)
		}
	}
}

func TestBigTIFFBeginsWhereOffsetsEnd(t *testing.T) {
	image := &ngff.Image{Axes: make([]ngff.Axis, 3), Levels: []ngff.Level{{Scale: []float64{1, 1, 1}}}}
	for planes, magic := range map[int]string{255: "II*", 256: "II+"} {
		layout, err := tiffstore.Target(false).Lay(nd.Uint8, []int{planes, 4096, 4096}, image)
		if err != nil {
			t.Fatal(err)
		}
		var head strings.Builder
		if err := layout.WriteHead(t.Context(), &head); err != nil || !strings.HasPrefix(head.String(), magic) || int64(head.Len()) != layout.Start {
			t.Errorf("%d planes: %d bytes from %.3q, %v", planes, head.Len(), head.String(), err)
		}
	}
}
