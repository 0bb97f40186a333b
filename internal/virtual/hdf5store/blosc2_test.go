package hdf5store_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
)

func TestReadsTheBlosc2FilterOfHDF5Plugin(t *testing.T) {
	path := filepath.Join(t.TempDir(), "blosc2.h5")
	var digests map[string]string
	err := json.Unmarshal(testenv.RunPython(t, "codecs", "testdata/generate_blosc2.py", path), &digests)
	if err != nil || len(digests) == 0 {
		t.Fatalf("%d datasets: %v", len(digests), err)
	}
	st := must.Get(open(t.Context(), must.Get(os.ReadFile(path))))
	for name, want := range digests {
		got, err := readArray(t.Context(), st, name)
		if err != nil || got.Hash == "" || got.Hash != want[:len(got.Hash)] {
			t.Errorf("%s has the digest %s instead of %s: %v", name, got.Hash, want, err)
		}
	}
}
