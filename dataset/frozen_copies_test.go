package dataset_test

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// frozenDerived has two sources, and three copies of them that died while writing. They must stay
// as they are: what such a copy records of its subset, its conversion or its join is a stored format.
const frozenDerived = "testdata/unfinished-derived-v1"

// thawed returns a folder of frozenDerived. Its objects are stored in order, which gives them the versions that the journals have.
func thawed(t *testing.T, name string) *store.MemoryStore {
	st, all := store.Memory(), snapshot(t, store.FS(os.DirFS(path.Join(frozenDerived, name))))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		put(t, st, key, all[key])
	}
	return st
}

// derivedCopy returns the source and the options of one of the frozen copies.
func derivedCopy(t *testing.T, name string) (zarr.Node, []dataset.Option) {
	opts := []dataset.Option{chunked(1, 4), dataset.MaxMemory(512)}
	switch name {
	case "subset":
		return nodeAt(t, thawed(t, "early"), ""), append(opts, dataset.Where("time=3..18"))
	case "converted":
		return nodeAt(t, thawed(t, "early"), ""), append(opts, dataset.DType(nd.Int16))
	}
	return joinInTime(t, thawed(t, "early"), thawed(t, "late")), opts
}

func TestResumeOfAFrozenSubsetConversionAndJoin(t *testing.T) {
	for name, times := range map[string][2]int{"subset": {3, 18}, "converted": {1, 20}, "joined": {1, 24}} {
		t.Run(name, func(t *testing.T) {
			src, opts := derivedCopy(t, name)
			target := watch(thawed(t, name), immortal)
			succeed(t, dataset.Copy(t.Context(), target, "", src, append(opts, dataset.Resume())...))
			var want []int
			for x := 1; x <= 2; x++ {
				for time := times[0]; time <= times[1]; time++ {
					want = append(want, 10*time+x)
				}
			}
			if name == "converted" {
				requirePrints(t, valuesAt[int16](t, target, "v"), fmt.Sprint(want))
			} else {
				requirePrints(t, valuesAt[int32](t, target, "v"), fmt.Sprint(want))
			}
			requirePrints(t, target.puts["v/c/0/0"], "0")
		})
	}
}
