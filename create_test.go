package zarr_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestV2MarksNoValueAsMissingUnlessAsked(t *testing.T) {
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{4}, Chunks: []int{2}, DType: nd.Float32, Format: 2}))
	if !a.Fill().IsNull() {
		t.Errorf("the fill value is %v", a.Fill())
	}
	must.Do(zarr.Write(t.Context(), a, all, []float32{0, 0, 0, 1}))
	must.Equal(t, chunkKeys(t, a), []string{"0", "1"})
}

func TestNoV3NodeIsNamedWithPeriodsAlone(t *testing.T) {
	st := store.Memory()
	for _, path := range []string{"...", "g/..../a"} {
		_, err := zarr.Create(t.Context(), st, path, zarr.Spec{Shape: []int{1}, DType: nd.Int32})
		must.Fail(t, err, store.ErrInvalidKey, "periods")
		_, err = zarr.CreateGroup(t.Context(), st, path, zarr.GroupSpec{})
		must.Fail(t, err, store.ErrInvalidKey, "periods")
	}
	for entry := range st.List(t.Context(), "", true) {
		t.Errorf("%s was stored", entry.Key)
	}
}

func TestMoreThanTheSystemGrantsIsAnError(t *testing.T) {
	if mode, _ := os.ReadFile("/proc/sys/vm/overcommit_memory"); len(mode) == 0 || mode[0] == '1' {
		t.Skip("needs a system that refuses 16 TiB at once")
	}
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1 << 20, 1 << 22}, DType: nd.Float32}))
	_, err := zarr.Read[float32](t.Context(), a, all)
	must.Fail(t, err, nd.ErrShape, "too large for memory")
	_, err = nd.New(nd.String, 1<<40)
	must.Fail(t, err, nd.ErrShape, "too large for memory")
}

func TestDeleteSparesAnEmptyFolderOfTheUser(t *testing.T) {
	dir := t.TempDir()
	st := store.Local(dir)
	must.Get(zarr.CreateGroup(t.Context(), st, "run", zarr.GroupSpec{}))
	notes := filepath.Join(dir, "run", "notes")
	if err := os.Mkdir(notes, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := zarr.Delete(t.Context(), st, "run"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(notes); err != nil {
		t.Error(err)
	}
}

func TestTheFillOfAnotherTypeSaysHowToConvertIt(t *testing.T) {
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{2}, DType: nd.Int32, Fill: 7}))
	spec := a.Spec()
	spec.DType = nd.Float32
	_, err := zarr.Create(t.Context(), store.Memory(), "", spec)
	must.Fail(t, err, nd.ErrType, "int32", "Value")
	spec.Fill = a.Fill().Value()
	converted := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec))
	must.Equal(t, must.Get(zarr.Read[float32](t.Context(), converted, all)).Data, []float32{7, 7})
}
