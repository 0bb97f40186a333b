package location

import (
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
	// probed has the outcome for each place in names that has been asked for.
	probed map[int]probe
}

// probe is what was found under a name.
type probe int

const (
	probeNothing probe = iota
	probeUnrecognized
	probeEntered
)

// enter makes the file at a place in the names the location's store. With a nil kind it
// goes by the file's bytes, and changes nothing unless it recognizes those.
func (r *remotePath) enter(ctx context.Context, l *Location, at int, kind *format) (probe, error) {
	base, err := r.open(r.names[:at])
	if err != nil {
		return probeNothing, err
	}
	f := &file{store: base, key: r.names[at]}
	if kind == nil {
		kind, err = f.recognize(ctx)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission): // servers say either of a folder
		return probeNothing, nil
	case err != nil:
		return probeNothing, err
	case kind == nil:
		return probeUnrecognized, nil
	}
	l.identity = r.service + "/" + strings.Join(r.names[:at+1], "/")
	l.Path = strings.Join(r.names[at+1:], "/")
	return probeEntered, r.settings.enterFile(ctx, l, kind, f)
}

// enterByName enters a file whose name suggests one, and reports whether there is any.
func (r *remotePath) enterByName(ctx context.Context, l *Location) (bool, error) {
	isArchive := func(name string) bool { return formatNamed(name) != nil && !formatNamed(name).localOnly }
	if at := slices.IndexFunc(r.names, isArchive); at >= 0 {
		_, err := r.enter(ctx, l, at, formatNamed(r.names[at]))
		if err == nil || r.settings.writable || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return true, err
		}
		if found, again := r.enter(ctx, l, at, nil); found == probeEntered && again == nil {
			return true, nil // its name misleads
		}
		return true, err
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
		found, err := r.enter(ctx, l, at, nil)
		if found == probeEntered || err != nil {
			return true, err
		}
		r.probed[at] = found
	}
	return false, nil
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
		outcome, known := r.probed[at]
		if !known {
			outcome, err = r.enter(ctx, l, at, nil)
		}
		switch {
		case outcome == probeEntered:
			return err == nil, err
		case outcome == probeUnrecognized && suggestsFile(name):
			return false, fmt.Errorf("%s: %w", l, errUnrecognized(name))
		case outcome == probeUnrecognized, err != nil, isRootName(name):
			return r.findParquet(ctx, l) // it is a folder, and so is all above it
		}
	}
	return r.findParquet(ctx, l)
}
