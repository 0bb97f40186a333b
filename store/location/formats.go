package location

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/virtual/arrayfile"
	"github.com/gozarr/zarr/internal/virtual/hdf5store"
	"github.com/gozarr/zarr/internal/virtual/netcdf3"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/internal/virtual/refstore"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/zipstore"
)

// A format is a kind of file that is opened as a store.
type format struct {
	// name is what messages call it.
	name string
	// recognize is given the first bytes of a file.
	recognize func(head []byte) bool
	// afterUserBlock lets those bytes also begin at 512, 1024, 2048 and so on.
	afterUserBlock bool
	// suffixes name a new file. A format that has none is read-only.
	suffixes []string
	// localOnly leaves those suffixes free for folders in buckets, where the format is read-only.
	localOnly bool
	open      opener
}

// An opener sets the location's store, and how it is committed and released.
type opener func(ctx context.Context, l *Location, f *file) error

// formats are tried in order, so one without a firm signature comes last.
var formats = []*format{
	{name: "zip", recognize: beginsWith("PK\x03\x04"), suffixes: []string{".zip", ".ozx"}, open: openZip}, // .ozx is a zipped OME-Zarr
	{name: ".npy", recognize: beginsWith("\x93NUMPY"), suffixes: []string{".npy"}, localOnly: true, open: openNPY},
	{name: "NetCDF", recognize: netcdf3.Recognize, open: foreign(netcdf3.Open)},
	tiffFormat,
	{name: "HDF5", recognize: hdf5store.Recognize, afterUserBlock: true, open: foreign(hdf5store.Open)},
	{name: "HDF4", recognize: beginsWith("\x0e\x03\x13\x01"), open: refuse("HDF4", "convert it to HDF5 or NetCDF first")},
	{name: "GRIB", recognize: beginsWith("GRIB"), open: refuse("GRIB", "convert it to NetCDF first")},
	{name: referencesFormat, recognize: refstore.Recognize, open: openReferences},
}

// foreignSuffixes name files, and so no folder.
var foreignSuffixes = []string{
	".tif", ".tiff", ".btf", ".png", ".jpg", ".jpeg", ".jp2", ".nc", ".nc4", ".cdf", ".h5", ".hdf", ".hdf5", ".he5", ".h5ad", ".nwb", ".mat",
	".grb", ".grb2", ".grib", ".grib2", ".fits", ".nii", ".mrc", ".dcm", ".n5", ".npz", ".csv", ".tsv", ".json", ".parquet", ".tar", ".gz", ".tgz", ".7z",
}

// checkNewName refuses to begin a hierarchy in a folder whose name promises a file of another format.
func checkNewName(ctx context.Context, l *Location) error {
	suffix := strings.ToLower(path.Ext(l.name))
	if metadata.IsDocument(path.Base(filepath.ToSlash(l.name))) {
		return nil
	}
	folder, canList := l.Store.(store.Lister)
	if l.Path != "" || l.commit != nil || !slices.Contains(foreignSuffixes, suffix) || !canList || !isEmpty(ctx, folder, "") {
		return nil
	}
	return fmt.Errorf("%s: a %s file cannot be written here: %w; name a folder, a .zip, a local .npy or .tif file, "+
		"or end this name in a slash to make a Zarr folder of it", l, suffix, errors.ErrUnsupported)
}

// enterFile makes a file the location's store. On entry, l.identity names the file.
func (s *settings) enterFile(ctx context.Context, l *Location, kind *format, f *file) error {
	defer f.drop()
	if s.writable && (kind.suffixes == nil || kind.localOnly && !l.local) {
		return errOnlyRead(l, kind.name)
	}
	if s.writable {
		f.writer, _ = f.store.(store.Writer)
	}
	f.settings = s
	if err := kind.open(ctx, l, f); err != nil {
		return err
	}
	l.identity = strings.TrimSuffix(l.identity+"/"+l.Path, "/")
	return nil
}

func openZip(ctx context.Context, l *Location, f *file) error {
	f.drop() // an open file could not be replaced on Windows
	var archive interface {
		store.Lister
		Folder() string
		Close() error
	}
	if f.writer != nil {
		edited, err := zipstore.Edit(ctx, f.writer, f.key)
		if err != nil {
			return err
		}
		archive = edited
		l.commit = func() error { return edited.Commit(ctx) }
	} else {
		opened, err := zipstore.Open(ctx, f.store, f.key)
		if err != nil {
			return err
		}
		archive = opened
	}
	l.Store, l.release = archive, archive.Close
	if !holdsRoot(ctx, archive) && npystore.IsArchive(ctx, archive) {
		return openNPZ(ctx, l, archive, f.writer != nil)
	}
	// The enclosing folder may be spelled out, as a listing of the zip shows it.
	rest, spelledOut := strings.CutPrefix(l.Path+"/", archive.Folder()+"/")
	if spelledOut && l.Path != "" && isEmpty(ctx, archive, archive.Folder()) {
		l.Path = strings.TrimSuffix(rest, "/")
	}
	return nil
}

// holdsRoot spares a Zarr zip the listing that tells a .npz file.
func holdsRoot(ctx context.Context, archive store.Store) bool {
	found, err := holdsNode(ctx, archive, "")
	return found || err != nil
}

// openNPZ replaces the location's store, which is the zip.
func openNPZ(ctx context.Context, l *Location, zip store.Lister, toChange bool) error {
	if toChange {
		return errors.Join(errOnlyRead(l, ".npz"), l.Discard())
	}
	arrays, err := npystore.OpenArchive(ctx, zip)
	if err != nil {
		return errors.Join(err, l.Discard())
	}
	closeZip := l.release
	l.Store = arrays
	l.release = func() error {
		arrays.Close()
		return closeZip()
	}
	return nil
}

func isEmpty(ctx context.Context, s store.Lister, dir string) bool {
	for range s.List(ctx, dir, false) {
		return false
	}
	return true
}

func openNPY(ctx context.Context, l *Location, f *file) error {
	if l.Path != "" {
		return fmt.Errorf("%w: %s holds one array, and nothing below it", ErrInvalid, f.key)
	}
	opened, err := f.take(ctx)
	exists := err == nil
	release := func() error { return nil }
	if exists {
		release = opened.Close
		l.Store, err = npystore.Open(ctx, opened)
	}
	// A damaged file can still be replaced.
	if f.writer != nil && (exists || errors.Is(err, fs.ErrNotExist)) {
		l.holdWriter(ctx, arrayfile.NewWriter(npystore.Target, f.writer, f.key, f.folder, l.Store, exists), release)
		return nil
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", l, err), release())
	}
	l.hold(ctx, opened)
	return nil
}
