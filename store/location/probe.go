package location

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr/store"
)

// remotePath is a remote location, of whose names any might be that of a file.
type remotePath struct {
	settings *settings
	// service is the start of the location's identity.
	service string
	names   []string
	// open returns the store of a folder, which is a prefix of names.
	open func(folder []string) (store.Store, error)
	// missed says, for each place in names that has been probed, why it is no file of a known format.
	missed map[int]error
}

// fileAt returns the file that would have one of the names.
func (r *remotePath) fileAt(at int) (*file, error) {
	base, err := r.open(r.names[:at])
	return &file{store: base, key: r.names[at]}, err
}

// enter makes the file at a place in the names the location's store.
func (r *remotePath) enter(ctx context.Context, l *Location, at int, kind *format, f *file) error {
	l.identity = r.service + "/" + strings.Join(r.names[:at+1], "/")
	l.Path = strings.Join(r.names[at+1:], "/")
	return r.settings.enterFile(ctx, l, kind, f)
}

// probe enters the file at a place in the names if it knows its bytes, and otherwise notes why not.
// A failure to fetch them is only noted, since servers answer in many ways for a folder.
func (r *remotePath) probe(ctx context.Context, l *Location, at int) (found bool, err error) {
	if r.missed[at] != nil {
		return false, nil
	}
	f, err := r.fileAt(at)
	if err != nil {
		return false, err
	}
	kind, err := f.recognize(ctx)
	if kind == nil {
		r.missed[at] = cmp.Or(err, errUnrecognized(r.names[at]))
		return false, ctx.Err()
	}
	return true, r.enter(ctx, l, at, kind, f)
}

// enterByName enters a file whose name suggests one, and reports whether there is any.
func (r *remotePath) enterByName(ctx context.Context, l *Location) (bool, error) {
	isArchive := func(name string) bool { return formatNamed(name) != nil && !formatNamed(name).localOnly }
	if at := slices.IndexFunc(r.names, isArchive); at >= 0 {
		return true, r.enterArchive(ctx, l, at)
	}
	if slices.ContainsFunc(r.names, isRootName) {
		return false, nil
	}
	for at, name := range r.names {
		if suggestsParquet(name) {
			entered, err := r.enterParquet(ctx, l, at)
			if entered || err != nil {
				return true, err
			}
		}
		if !suggestsFile(name) {
			continue
		}
		found, err := r.probe(ctx, l, at)
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// enterArchive believes a name, which saves a request. It looks at the first bytes only if the file is no zip.
func (r *remotePath) enterArchive(ctx context.Context, l *Location, at int) error {
	f, err := r.fileAt(at)
	if err != nil {
		return err
	}
	err = r.enter(ctx, l, at, formatNamed(r.names[at]), f)
	if !errors.Is(err, zip.ErrFormat) {
		return err
	}
	found, again := r.probe(ctx, l, at)
	if found {
		return again
	}
	return err
}

// FindFile is for a remote location at which no Zarr node was found. It asks whether the location
// is a file of a known format, or goes on into one. If so, it sets Store and Path as [Open] would
// have, had the file's name suggested one. It must not be called while the location is in use.
func (l *Location) FindFile(ctx context.Context) (found bool, err error) {
	r := l.unprobed
	if r == nil {
		return false, nil
	}
	l.unprobed = nil
	for at, name := range slices.Backward(r.names) {
		found, err = r.probe(ctx, l, at)
		if found || err != nil {
			return err == nil, err
		}
		why := r.missed[at]
		mayBeAbsent := errors.Is(why, fs.ErrNotExist) || errors.Is(why, fs.ErrPermission)
		if !mayBeAbsent && suggestsFile(name) {
			return false, fmt.Errorf("%s: %w", l, why)
		}
		if !mayBeAbsent || isRootName(name) {
			break // all above it is a folder
		}
	}
	return r.findParquet(ctx, l)
}
