package location

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/gozarr/zarr/internal/virtual/arrayfile"
	"github.com/gozarr/zarr/internal/virtual/tiffstore"
	"github.com/gozarr/zarr/store"
)

// tiffFormat has no suffixes, since a node or a folder on the way to one may be named like a TIFF.
var tiffFormat = &format{name: "TIFF", recognize: tiffstore.Recognize, open: foreign(tiffstore.Open)}

// namesTIFF reports whether a location, as it was given, ends in the name of a TIFF that can be written.
func namesTIFF(text string) bool {
	return slices.Contains([]string{".tif", ".tiff", ".btf"}, suffixOf(filepath.ToSlash(text)))
}

// enterTIFFTarget makes the location a local TIFF that a copy can write. What is there is never read, so it may be damaged.
func (s *settings) enterTIFFTarget(ctx context.Context, l *Location, path, folder string, exists bool) {
	dir, name := filepath.Split(path)
	format := tiffstore.Target(suffixOf(l.name) == ".btf")
	w := arrayfile.NewWriter(format, store.Local(dir, s.local...), name, folder, nil, exists)
	l.holdWriter(ctx, w, func() error { return nil })
}

// holdWriter makes a file the location's store, and has Close publish it. release frees the old file.
func (l *Location) holdWriter(ctx context.Context, w *arrayfile.Writer, release func() error) {
	l.Store = w
	l.commit = func() error { return w.Commit(ctx) }
	l.release = func() error { return errors.Join(w.Close(), release()) }
}
