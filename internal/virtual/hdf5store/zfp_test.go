package hdf5store_test

import (
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
)

func TestZFPReadsAsInH5py(t *testing.T) {
	st := must.Get(open(t.Context(), sample("zfp.h5")))
	names := members(t.Context(), st, "zfp")
	if len(names) == 0 {
		t.Fatal("the file has no datasets")
	}
	for _, name := range names {
		want := must.Get(readArray(t.Context(), st, "plain/"+name))
		if got, err := readArray(t.Context(), st, "zfp/"+name); err != nil || got.Hash != want.Hash {
			t.Errorf("%s is %v, %v; want %v", name, got, err, want)
		}
	}
}
