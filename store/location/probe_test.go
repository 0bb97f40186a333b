package location_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/store/location"
)

// serveFiles returns a folder of files under honest and misleading names, its URL, and a count of requests.
func serveFiles(t *testing.T) (dir, address string, requests *atomic.Int64) {
	netCDF, errNetCDF := os.ReadFile("../../internal/virtual/netcdf3/testdata/cdf1.nc")
	npz, errNPZ := os.ReadFile("../../internal/virtual/npystore/testdata/stored.npz")
	err := errors.Join(errNetCDF, errNPZ)
	group := []byte(`{"zarr_format": 3, "node_type": "group"}`)
	dir = t.TempDir()
	for name, data := range map[string][]byte{
		"x.nc": netCDF, "download": netCDF, "netcdf.zip": netCDF, "x.npz": npz, "arrays": npz, "login.nc": []byte("Please log in"),
		"old.hdf": []byte("\x0e\x03\x13\x01"), "forecast": []byte("GRIB"), "plain/zarr.json": group, "folder.nc/zarr.json": group,
	} {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666))
	}
	if err != nil {
		t.Fatal(err)
	}
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if _, err := os.Stat(filepath.Join(dir, r.URL.Path)); err != nil {
			http.NotFound(w, r)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return dir, server.URL, requests
}

func openAt(t *testing.T, text string, opts ...location.Option) error {
	l, err := location.Open(t.Context(), text, opts...)
	if err != nil {
		return err
	}
	defer func() { _ = l.Discard() }() // nothing was written
	if _, err := zarr.OpenNode(t.Context(), l.Store, l.Path); err == nil {
		return nil
	}
	if _, err := l.FindFile(t.Context()); err != nil {
		return err
	}
	_, err = zarr.OpenNode(t.Context(), l.Store, l.Path)
	return err
}

func TestFilesAreKnownByTheirBytes(t *testing.T) {
	dir, address, _ := serveFiles(t)
	for path, want := range map[string]string{
		"x.nc": "", "x.nc/level": "", "download": "", "download/level": "", "netcdf.zip/level": "", "x.npz/run/scalar": "", "arrays/columns": "",
		"folder.nc": "", "old.hdf": "HDF4", "forecast/t2m": "GRIB", "login.nc": "first bytes", "x.nc/absent": "no Zarr array", "absent/a": "no Zarr array",
	} {
		for _, base := range []string{dir, address} {
			err := openAt(t, base+"/"+path)
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s/%s: got %v, want %q", base, path, err, want)
			}
		}
	}
}

// The file is only a signature, so it is enough that the reader of HDF5 gets to refuse it.
func TestASignatureAfterAUserBlock(t *testing.T) {
	dir, address, _ := serveFiles(t)
	for length, isUserBlock := range map[int]bool{512: true, 1 << 20: true, 1500: false} {
		data := append(make([]byte, length), "\x89HDF\r\n\x1a\n"...)
		if err := os.WriteFile(filepath.Join(dir, "x.h5"), data, 0o666); err != nil {
			t.Fatal(err)
		}
		for _, base := range []string{dir, address} {
			err := openAt(t, base+"/x.h5")
			if !errors.Is(err, zarr.ErrDamaged) || strings.Contains(err.Error(), "first bytes") == isUserBlock {
				t.Errorf("%s, after %d bytes: got %v", base, length, err)
			}
		}
	}
}

func TestOpeningTakesOneRequest(t *testing.T) {
	_, address, requests := serveFiles(t)
	for _, path := range []string{"plain", "x.nc/level"} {
		requests.Store(0)
		if err := openAt(t, address+"/"+path); err != nil || requests.Load() != 1 {
			t.Errorf("%s: %d requests, and %v", path, requests.Load(), err)
		}
	}
}

func TestForeignFilesAreReadOnly(t *testing.T) {
	dir, address, _ := serveFiles(t)
	for _, text := range []string{dir + "/x.nc", dir + "/download/new", dir + "/x.npz", address + "/x.nc/level"} {
		if err := openAt(t, text, location.Writable()); !errors.Is(err, zarr.ErrReadOnly) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
