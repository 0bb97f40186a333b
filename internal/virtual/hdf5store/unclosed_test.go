//go:build unix

package hdf5store_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gozarr/zarr/internal/numeric/lookup3"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/internal/virtual/hdf5store"
	"github.com/gozarr/zarr/store"
)

// withFlags returns a sample whose superblock has other consistency flags.
func withFlags(name string, flags byte) []byte {
	const signature, checked = "\x89HDF", 44
	data := sample(name)
	superblock := data[strings.Index(string(data), signature):]
	if superblock[8] < 2 {
		superblock[20] = flags
		return data
	}
	superblock[11] = flags
	binary.LittleEndian.PutUint32(superblock[checked:], lookup3.Sum(superblock[:checked], 0))
	return data
}

func TestAFileThatIsBeingWrittenIsRefused(t *testing.T) {
	for _, c := range []struct {
		sample string
		flags  byte
		locked bool
		fails  string
	}{
		{"latest.h5", 1, false, "has not closed it"},
		{"latest.h5", 5, false, ""},
		{"netcdf.nc", 1, true, "open for writing"},
		{"netcdf.nc", 1, false, ""},
		{"earliest.h5", 1, true, "open for writing"},
		{"earliest.h5", 3, false, ""},
	} {
		dir := t.TempDir()
		writer := must.Get(os.Create(filepath.Join(dir, c.sample)))
		must.Get(writer.Write(withFlags(c.sample, c.flags)))
		if c.locked {
			must.Get(0, unix.Flock(int(writer.Fd()), unix.LOCK_EX))
		}
		file := must.Get(virtual.OpenFile(t.Context(), store.Local(dir), c.sample, c.sample))
		_, err := hdf5store.Open(t.Context(), file)
		if (err == nil) != (c.fails == "") || err != nil && !strings.Contains(err.Error(), c.fails) {
			t.Errorf("%+v: %v", c, err)
		}
		must.Get(0, file.Close())
		must.Get(0, writer.Close())
	}
}
