package runfolder

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/store/location"
)

// Opener calls use with the location that text names, and then closes it.
type Opener func(ctx context.Context, text string, use func(*location.Location) error) error

// Around calls use if the location that text names is RUN/outputs/NAME, and RUN is
// a run folder. It reports whether it did.
func Around(ctx context.Context, open Opener, text string, use func(run *Folder, name string) error) (found bool, _ error) {
	outputs, name := Parent(text)
	dir, last := Parent(outputs)
	if last != pipefunc.OutputsName {
		var ok bool
		if filepath.IsAbs(outputs) {
			dir, name, ok = pipefunc.RunFolder(filepath.Join(outputs, name))
		}
		if !ok {
			return false, nil
		}
	}
	err := open(ctx, dir, func(at *location.Location) error {
		run, err := Open(ctx, at.Store, at.Path)
		if err != nil {
			return err
		}
		found = true
		return use(run, name)
	})
	// A user's rights may end at a folder that happens to be called outputs.
	if !found && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		return false, nil
	}
	return found, err
}

// Parent splits a location before its last element. dir keeps the spelling of
// text, and name is decoded as package location would.
func Parent(text string) (dir, name string) {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL || len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) {
		if absolute, err := filepath.Abs(text); err == nil {
			text = absolute
		}
		return filepath.Dir(text), filepath.Base(text)
	}
	kind, query := strings.ToLower(scheme), ""
	isWeb := kind == "http" || kind == "https"
	if i := strings.IndexAny(rest, "?#"); isWeb && i >= 0 {
		rest, query = rest[:i], rest[i:]
	}
	folder, name := path.Split(strings.TrimRight(rest, "/"))
	if folder == "" {
		return text, ""
	}
	if decoded, err := url.PathUnescape(name); err == nil && (isWeb || kind == "file") {
		name = decoded
	}
	return scheme + "://" + folder + query, name
}
