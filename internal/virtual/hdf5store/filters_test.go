package hdf5store_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/native"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/internal/virtual"
)

// pictureCodecs has the codecs of package native that groups of the sample need.
var pictureCodecs = map[string]string{"jpegls": "imagecodecs_jpegls", "htj2k": "imagecodecs_htj2k"}

func readByH5py(t *testing.T, listed string) (nodes map[string]node) {
	if err := json.Unmarshal(must.Get(os.ReadFile(listed)), &nodes); err != nil || len(nodes) == 0 {
		t.Fatalf("%d datasets: %v", len(nodes), err)
	}
	return nodes
}

func checkArray(t *testing.T, st *virtual.Store, path string, want node) {
	if got, err := readArray(t.Context(), st, path); err != nil || got.Hash != want.Hash || !slices.Equal(got.Shape, want.Shape) {
		t.Errorf("%s is %v, %v; want %v", path, got, err, want)
	}
}

// checkFiltered compares the datasets of a file by generate_filters.py with what h5py has read.
func checkFiltered(t *testing.T, data []byte, listed string) {
	expected := readByH5py(t, listed)
	expected["odd/bitgroom"], expected["odd/bitround"] = expected["plain"], expected["plain"]
	st := must.Get(open(t.Context(), data))
	for path, want := range expected {
		if group, _, _ := strings.Cut(path, "/"); pictureCodecs[group] == "" {
			checkArray(t, st, path, want)
		}
	}
}

func TestFilteredSample(t *testing.T) {
	checkFiltered(t, sample("filters.h5"), "testdata/filters.json")
}

func TestFiltersReadAsInH5py(t *testing.T) {
	t.Parallel()
	stem := filepath.Join(t.TempDir(), "filters")
	testenv.RunPython(t, "codecs", "testdata/generate_filters.py", stem+".h5", "1")
	checkFiltered(t, must.Get(os.ReadFile(stem+".h5")), stem+".json")
}

func TestPictureFilters(t *testing.T) {
	st := must.Get(open(t.Context(), sample("filters.h5")))
	for group, name := range pictureCodecs {
		t.Run(group, func(t *testing.T) {
			if err := registry.Lookup(name, 3).Load(); err != nil {
				testenv.Missing(t, err.Error())
			}
			for path, want := range readByH5py(t, "testdata/filters.json") {
				if strings.HasPrefix(path, group) {
					checkArray(t, st, path, want)
				}
			}
		})
	}
}

func TestUnknownFiltersAreUnknownCodecs(t *testing.T) {
	st := must.Get(open(t.Context(), sample("filters.h5")))
	omissions := must.Get(st.Omissions(t.Context(), "", true))
	for path, cause := range map[string]string{"odd/sz": "HDF5 filter 32017 (SZ)", "odd/private": "HDF5 filter 40000"} {
		if array, err := zarr.Open(t.Context(), st, path); err != nil || array.Spec().Format != 3 {
			t.Errorf("%s does not open as Zarr v3: %v", path, err)
		}
		if _, err := readArray(t.Context(), st, path); !errors.Is(err, codec.ErrUnsupported) || !strings.Contains(err.Error(), cause) {
			t.Errorf("reading %s gives %v", path, err)
		}
		if !slices.ContainsFunc(omissions, func(o virtual.Omission) bool { return o.Path == path && strings.Contains(o.Text, cause) }) {
			t.Errorf("%s is not among %q", path, omissions)
		}
	}
	if _, err := readArray(t.Context(), st, "odd/empty"); err != nil {
		t.Errorf("a dataset without chunks needs its filter: %v", err)
	}
}
