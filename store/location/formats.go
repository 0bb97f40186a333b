package location

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/zipstore"
)

// A format is a kind of file that is opened as a store.
type format struct {
	// suffix names such a file, and magic begins it.
	suffix, magic string
	// localOnly leaves that suffix free for folders in buckets.
	localOnly bool
	// open sets the location's store, and how it is committed and released.
	open func(ctx context.Context, l *Location, f file) error
}

var formats = []*format{
	{suffix: ".zip", magic: "PK\x03\x04", open: openZip},
	{suffix: ".ozx", magic: "PK\x03\x04", open: openZip}, // a zipped OME-Zarr
	{suffix: ".npy", magic: "\x93NUMPY", localOnly: true, open: openNPY},
}

// foreignSuffixes name files of formats that cannot be written.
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
	return fmt.Errorf("%s: a %s file cannot be written: %w; name a folder, a .zip or a .npy file, or end this name in a slash to make a Zarr folder of it",
		l, suffix, errors.ErrUnsupported)
}

// file is where a format's bytes are, or will be.
type file struct {
	store store.Store
	key   string
	// writer is the store, if the file is to be changed.
	writer store.Writer
	// folder is a local one with room for the file's contents, or "".
	folder string
}

// formatNamed returns the format that a name suggests, or nil.
func formatNamed(name string) *format {
	for _, f := range formats {
		if strings.HasSuffix(strings.ToLower(name), f.suffix) {
			return f
		}
	}
	return nil
}

// formatOfFile returns the format of a local file by its first bytes, or else by its name, or nil.
func formatOfFile(path string) *format {
	head := make([]byte, 8)
	if opened, err := os.Open(path); err == nil {
		n, _ := io.ReadFull(opened, head) // a short file has no magic
		head = head[:n]
		opened.Close()
	}
	for _, f := range formats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return f
		}
	}
	return formatNamed(path)
}

// enterFile makes a file the location's store. On entry, l.identity names the file.
func (s *settings) enterFile(ctx context.Context, l *Location, kind *format, f file) error {
	if s.writable {
		f.writer, _ = f.store.(store.Writer)
	}
	if err := kind.open(ctx, l, f); err != nil {
		return err
	}
	l.identity = strings.TrimSuffix(l.identity+"/"+l.Path, "/")
	return nil
}

func openZip(ctx context.Context, l *Location, f file) error {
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
	// The enclosing folder may be spelled out, as a listing of the zip shows it.
	rest, spelledOut := strings.CutPrefix(l.Path+"/", archive.Folder()+"/")
	if spelledOut && l.Path != "" && isEmpty(ctx, archive, archive.Folder()) {
		l.Path = strings.TrimSuffix(rest, "/")
	}
	return nil
}

func isEmpty(ctx context.Context, s store.Lister, dir string) bool {
	for range s.List(ctx, dir, false) {
		return false
	}
	return true
}

func openNPY(ctx context.Context, l *Location, f file) error {
	if l.Path != "" {
		return fmt.Errorf("%w: %s holds one array, and nothing below it", ErrInvalid, f.key)
	}
	object, err := f.store.Open(ctx, f.key, store.Range{})
	exists := err == nil
	release := func() error { return nil }
	if exists {
		release = object.Close
		l.Store, err = npystore.Open(ctx, object)
	}
	// A damaged file can still be replaced.
	if f.writer != nil && (exists || errors.Is(err, fs.ErrNotExist)) {
		w := npystore.NewWriter(f.writer, f.key, f.folder, l.Store, exists)
		l.Store = w
		l.commit = func() error { return w.Commit(ctx) }
		l.release = func() error { return errors.Join(w.Close(), release()) }
		return nil
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", l, err), release())
	}
	l.release = release
	return nil
}
