package npystore_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/zipstore"
)

func sampleArchive(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".npz")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func openArchive(t *testing.T, data []byte) (*npystore.Archive, error) {
	folder := store.Memory()
	if err := folder.Put(t.Context(), "x", data, store.Condition{}); err != nil {
		return nil, err
	}
	entries, err := zipstore.Open(t.Context(), folder, "x")
	if err != nil {
		return nil, err
	}
	archive, err := npystore.OpenArchive(t.Context(), entries)
	if err == nil {
		t.Cleanup(archive.Close)
	}
	return archive, err
}

func readMember[T any](t *testing.T, data []byte, path string, sel nd.Selection) ([]T, error) {
	archive, err := openArchive(t, data)
	if err != nil {
		return nil, err
	}
	a, err := zarr.Open(t.Context(), archive, path)
	if err != nil {
		return nil, err
	}
	got, err := zarr.Read[T](t.Context(), a, sel)
	if err != nil {
		return nil, err
	}
	return got.Data, nil
}

func TestArchivesOfNumPy(t *testing.T) {
	for _, name := range []string{"stored", "deflated"} {
		data := sampleArchive(t, name)
		if got, err := readMember[int16](t, data, "columns", nd.Select()); !slices.Equal(got, []int16{0, 1, 2, 3, 4, 5}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		if got, err := readMember[float64](t, data, "run/scalar", nd.Select()); !slices.Equal(got, []float64{2.5}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		if _, err := readMember[uint8](t, data, "pickled", nd.Select()); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "pickled") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnEntryThatIsExpandedToAFile(t *testing.T) {
	data := sampleArchive(t, "deflated")
	if got, err := readMember[int32](t, data, "long", nd.Select(nd.At(-1))); !slices.Equal(got, []int32{4}) {
		t.Errorf("got %v, %v", got, err)
	}
	const crcBeforeName = 30 // in an entry of the directory
	data[bytes.LastIndex(data, []byte("long.npy"))-crcBeforeName]++
	if got, err := readMember[int32](t, data, "long", nd.Select(nd.At(0))); !errors.Is(err, zip.ErrChecksum) {
		t.Errorf("with another CRC: got %v, %v", got, err)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(sampleArchive(f, "stored"))
	f.Add(sampleArchive(f, "deflated"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if archive, err := openArchive(t, data); err == nil {
			_, _ = archive.Omissions(t.Context(), "", true) // it may fail, but not panic
			_, _ = readMember[int16](t, data, "columns", nd.Select(nd.At(0), nd.At(0)))
		}
	})
}
