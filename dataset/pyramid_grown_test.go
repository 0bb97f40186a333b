package dataset_test

import (
	"maps"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
)

// The step that is replaced lies in two chunks, both on the edge.
func TestNoPyramidMixesTheEdgeOfASourceThatGrew(t *testing.T) {
	layout := feedLayout{v: zarr.Spec{Chunks: []int{1, 8}, Codecs: []codec.Spec{}}, timeLast: true}
	before := snapshot(t, layout.store(t, stepsOf(10, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)))
	for name, options := range map[string][]dataset.Option{
		"in order":   {dataset.Axes("y", "x")},
		"transposed": {dataset.Axes("x", "y")},
		"in blocks":  {dataset.Axes("x", "y"), chunked(2, 2)},
	} {
		during := func(t *testing.T, steps []step) (map[string]string, error) {
			src, dst := store.Store(restored(t, before)), store.Memory()
			if steps != nil {
				st := restored(t, before)
				change := sync.OnceFunc(func() { succeed(t, appendInTime(t, st, layout.store(t, steps), replacing)) })
				src = &straddling{MemoryStore: st, old: src, early: "v/c/0/1", late: "v/c/1/1", change: change}
			}
			err := dataset.Pyramid(t.Context(), dst, "", nodeAt(t, src, "v"), append(options, dataset.Levels(3))...)
			return snapshot(t, dst), err
		}
		t.Run(name, func(t *testing.T) {
			want, err := during(t, nil)
			succeed(t, err)
			got, err := during(t, stepsOf(20, 12))
			succeed(t, err)
			if !maps.Equal(got, want) {
				t.Error("the pyramid is not that of the source as it was")
			}
			_, err = during(t, stepsOf(20, 11, 12))
			requireMention(t, err, "has changed")
		})
	}
}
