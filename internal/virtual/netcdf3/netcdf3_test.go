package netcdf3_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/internal/virtual/netcdf3"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

var samples = []string{"cdf1", "cdf2", "cdf5", "lone"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".nc")
	must(t, err)
	return data
}

func open(t *testing.T, data []byte) (*virtual.Store, error) {
	folder := store.Memory()
	must(t, folder.Put(t.Context(), "x.nc", data, store.Condition{}))
	file, err := virtual.OpenFile(t.Context(), folder, "x.nc", "x.nc")
	must(t, err)
	source, err := netcdf3.Open(t.Context(), file)
	if err != nil {
		return nil, err
	}
	return virtual.NewStore(file, source), nil
}

func wantValues[T comparable](t *testing.T, st store.Store, path string, want ...T) *zarr.Array {
	t.Helper()
	a, err := zarr.Open(t.Context(), st, path)
	must(t, err)
	got, err := zarr.Read[T](t.Context(), a, nd.Select())
	if err != nil || !slices.Equal(got.Data, want) {
		t.Errorf("%s: got %v, %v", path, got.Data, err)
	}
	return a
}

// streamed returns a file that does not state its number of records.
func streamed(data []byte) []byte {
	data = bytes.Clone(data)
	copy(data[4:], "\xff\xff\xff\xff")
	if data[3] == 5 {
		copy(data[8:], "\xff\xff\xff\xff")
	}
	return data
}

func TestFilesOfNetCDFC(t *testing.T) {
	for _, name := range samples {
		for _, data := range [][]byte{sample(t, name), streamed(sample(t, name))} {
			st, err := open(t, data)
			must(t, err)
			wantValues(t, st, "x", 0.5, 1.5, 2.5)
			level := wantValues[int16](t, st, "level", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)
			attrs := map[string]any{"_FillValue": -9, "limits": []int{0, 300}, "step": float64(float32(0.1))}
			if !jsondoc.Equal(level.Attrs(), attrs) || level.Fill().Value() != int64(-9) || !slices.Equal(level.Dims(), []string{"time", "x"}) {
				t.Errorf("%s: got %+v", name, level.Spec())
			}
			if name != "lone" {
				wantValues[int8](t, st, "time", 10, 11, 12, 13, 14)
			}
			if name == "cdf5" {
				wantValues[uint64](t, st, "serial", 1<<64-3)
			}
			root, err := zarr.OpenGroup(t.Context(), st, "")
			if err != nil || root.Attrs()["title"] != "Météo" {
				t.Errorf("%s: the title is lost: %v", name, err)
			}
		}
	}
}

func TestCutFiles(t *testing.T) {
	const padding = 3
	for _, name := range samples {
		data := sample(t, name)
		for size := range len(data) - padding {
			if _, err := open(t, data[:size]); !errors.Is(err, errs.ErrDamaged) || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("%s at %d bytes: got %v", name, size, err)
			}
		}
		if _, err := open(t, streamed(data[:len(data)-padding-2])); !errors.Is(err, errs.ErrDamaged) {
			t.Errorf("%s, streamed: got %v", name, err)
		}
	}
}

func TestDamagedHeaders(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"\x00\x00\x00\x0a\x00\x00\x00\x02", "\x00\x00\x00\x0b\x00\x00\x00\x02", "tag"},
		{"\x00\x00\x00\x0a\x00\x00\x00\x02", "\x00\x00\x00\x0a\x7f\x00\x00\x02", "over the limit"},
		{"title\x00\x00\x00\x00\x00\x00\x02", "title\x00\x00\x00\x00\x00\x00\x07", "no type 7"},
		{"x\x00\x00\x00\x00\x00\x00\x03", "x\x00\x00\x00\x00\x00\x00\x04", "overlaps"},
		{"x\x00\x00\x00\x00\x00\x00\x03", "x\x00\x00\x00\x00\x00\x00\x00", "not the first"},
		{"x\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01", "x\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x02", "dimension number 2"},
	} {
		_, err := open(t, bytes.Replace(sample(t, "cdf1"), []byte(c.old), []byte(c.new), 1))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// FuzzOpen requires that each object of a file that opens can be read.
func FuzzOpen(f *testing.F) {
	for _, name := range samples {
		f.Add(sample(f, name))
		f.Add(streamed(sample(f, name)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		st, err := open(t, data)
		if err != nil {
			return
		}
		for entry, err := range st.List(t.Context(), "", true) {
			if errors.Is(err, errs.ErrLimit) {
				return
			}
			must(t, err)
			object, err := st.Open(t.Context(), entry.Key, store.Range{})
			must(t, err)
			must(t, object.ReadAt(t.Context(), make([]byte, entry.Size), 0))
		}
	})
}
