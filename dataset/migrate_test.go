package dataset_test

import (
	"errors"
	"io/fs"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func migrateRoot(t *testing.T, st store.Store, opts ...dataset.Option) error {
	_, err := dataset.Migrate(t.Context(), nodeAt(t, st, ""), opts...)
	return err
}

func TestMigrateDiesAtEachChangeAndIsRerun(t *testing.T) {
	source, _ := smallHierarchy(t, 2, 0)
	seeded(t, source, "f", zarr.Spec{
		Shape: []int{3, 4}, DType: nd.Float32, Chunks: []int{2, 3}, Dims: []string{"y", "x"}, Fill: math.NaN(), Keys: zarr.KeysNested,
		Codecs: []codec.Spec{codec.Transpose(), {Name: "zlib", Config: codec.Config{"level": 1}}},
	}, 0)
	before, paths := snapshot(t, source), []string{"maps", "deep/line", "f"}
	after := dieAtEachChange(t, before, func(st store.Store) error { return migrateRoot(t, st) }, func(left *store.MemoryStore, after map[string]string) {
		requireValues(t, left, source, paths...)
		succeed(t, migrateRoot(t, left))
		requireObjects(t, left, after)
	})
	for key, value := range before {
		if isV2 := strings.Contains("/"+key, "/.z"); isV2 && after[key] != "" || !isV2 && after[key] != value {
			t.Errorf("%s became %q", key, after[key])
		}
	}
	migrated := restored(t, after)
	requireValues(t, migrated, source, paths...)
	f := nodeAt(t, migrated, "f").(*zarr.Array)
	if f.Format() != 3 || !reflect.DeepEqual(f.Attrs(), zarr.Attrs{"_FillValue": "AAAAAAAA+H8="}) || !strings.Contains(after["zarr.json"], `"deep/line"`) {
		t.Errorf("got format %d, attributes %v, and the root %s", f.Format(), f.Attrs(), after["zarr.json"])
	}
}

func TestMigrateChecksEverythingFirst(t *testing.T) {
	const head = `{"zarr_format":2,"shape":[2],"chunks":[2],"order":"C","fill_value":0,`
	for name, c := range map[string]struct {
		objects map[string]string
		want    error
	}{
		"unknown codec": {map[string]string{"z/.zarray": head + `"dtype":"<i2","compressor":{"id":"unheard-of"}}`}, codec.ErrUnsupported},
		"damaged chunk": {map[string]string{"z/.zarray": head + `"dtype":"<i2","compressor":{"id":"zstd"}}`, "z/0": "junk"}, zarr.ErrDamaged},
		"other v3":      {map[string]string{"deep/zarr.json": `{"zarr_format":3,"node_type":"group","attributes":{"a":1}}`}, fs.ErrExist},
	} {
		t.Run(name, func(t *testing.T) {
			st, _ := smallHierarchy(t, 2, 0)
			for key, value := range c.objects {
				succeed(t, st.Put(t.Context(), key, []byte(value), store.Condition{}))
			}
			failWith(t, migrateRoot(t, watch(st, 0)), c.want)
			if name == "other v3" {
				succeed(t, migrateRoot(t, watch(st, 0), dataset.Overwrite(), dataset.DryRun()))
			}
		})
	}
}

func TestJobsDoNotDropAnArrayThatOnlyConsolidatedMetadataDescribes(t *testing.T) {
	source, _ := smallHierarchy(t, 2, 0)
	succeed(t, source.Delete(t.Context(), "deep/line/.zarray", store.Condition{}))
	for _, err := range []error{migrateRoot(t, watch(source, 0)), dataset.Copy(t.Context(), store.Memory(), "", nodeAt(t, source, ""))} {
		if e, ok := errors.AsType[*zarr.MetadataError](err); !ok || e.Key != "deep/line/.zarray" {
			t.Errorf("got %v", err)
		}
	}
	for _, key := range []string{"deep/line/0", "deep/line/1", "deep/line/2"} {
		succeed(t, source.Delete(t.Context(), key, store.Condition{}))
	}
	succeed(t, migrateRoot(t, source))
}
