package ome_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/ome"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// seenLevel is what a reader finds of a level.
type seenLevel struct {
	Shape              []int
	Scale, Translation []float64
	Sum                int
}

func see(t *testing.T, text string) (levels []seenLevel) {
	at := must.Get(location.Open(t.Context(), text))
	defer at.Close()
	image := must.Get(ome.Open(t.Context(), at.Store, at.Path))
	for i, level := range image.Levels {
		values := must.Get(zarr.Read[uint16](t.Context(), image.Arrays[i], nd.Select()))
		seen := seenLevel{values.Shape, level.Scale, level.Translation, 0}
		for _, value := range values.Data {
			seen.Sum += int(value)
		}
		levels = append(levels, seen)
	}
	return levels
}

func TestPeersAcceptWhatWeWrite(t *testing.T) {
	t.Parallel()
	testenv.Python(t, "images")
	ctx, dir := t.Context(), t.TempDir()
	args := []string{"testdata/peers.py", "judge"}
	var want [][]seenLevel
	judge := func(kind string, format int, path string) {
		args = append(args, fmt.Sprintf("%s:0.%d:%s", kind, format+2, path))
		want = append(want, nil)
		if kind == "Image" || kind == "ImageLabel" {
			want[len(want)-1] = see(t, path)
		}
	}
	judgePlate := func(format int, path string) {
		judge("HCS", format, path)
		judge("Well", format, path+"/B/2")
		judge("Image", format, path+"/B/2/0")
		judge("ImageLabel", format, path+"/B/2/0/labels/nuclei")
	}
	for format, other := range map[int]int{2: 3, 3: 2} {
		written := filepath.Join(dir, fmt.Sprint("written", format))
		createPlate(t, store.Local(written), format)
		judgePlate(format, written)

		source := must.Get(zarr.OpenGroup(ctx, store.Local(written), ""))
		check(t, dataset.Copy(ctx, store.Local(written+"-copy"), "", source, dataset.Format(other)))
		judgePlate(other, written+"-copy")

		check(t, dataset.Pyramid(ctx, store.Local(written+"-pyramid"), "", source, dataset.Format(other), dataset.Levels(3)))
		judgePlate(other, written+"-pyramid")

		bare := must.Get(zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{3, 301, 7}, DType: nd.Uint16, Dims: []string{"z", "y", "x"}, Fill: 5}))
		check(t, dataset.Pyramid(ctx, store.Local(written+"-bare"), "", bare, dataset.Format(format)))
		judge("Image", format, written+"-bare")
		must.Get(dataset.Verify(ctx, must.Get(zarr.OpenGroup(ctx, store.Local(written+"-bare"), "")), func(f dataset.Finding) {
			if f.Problem != dataset.ProblemAbsent {
				t.Errorf("the pyramid has %v", f)
			}
		}))

		field := must.Get(zarr.OpenGroup(ctx, store.Local(written), "B/2/0"))
		single := must.Get(location.Open(ctx, written+".ozx", location.Writable()))
		check(t, dataset.Copy(ctx, single.Store, "", field, dataset.Format(3)))
		check(t, single.Close())
		judge("Image", 3, written+".ozx")
	}
	var got [][]seenLevel
	check(t, json.Unmarshal(testenv.RunPython(t, "images", args...), &got))
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("%s: ngff-zarr reads %v, and we read %v", args[i+2], got[i], want[i])
		}
	}
}

func TestWeReadWhatPeersWrite(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	testenv.RunPython(t, "images", "testdata/peers.py", "write", dir)
	for _, name := range []string{"ngff-0.4", "ngff-0.5", "ngff-0.6", "models-0.5"} {
		image := must.Get(ome.Open(ctx, store.Local(dir), name))
		coarse := image.Levels[must.Get(image.LevelFor(1, "µm"))]
		region := must.Get(ome.Read[uint16](ctx, image, 0, ome.Range{"y", 11, 11, ""}, ome.Range{"x", -2.5, -2.25, ""}))
		if got := fmt.Sprint(coarse.Scale, coarse.Translation, region.Data); got != "[1 1 0.5] [0 10.25 -2.875] [26 27 122 123]" {
			t.Errorf("%s: got %s", name, got)
		}
		must.Get(dataset.Verify(ctx, image.Group, func(f dataset.Finding) { t.Errorf("%s: %v", name, f) }))
	}
}
