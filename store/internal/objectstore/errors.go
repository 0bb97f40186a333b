package objectstore

import (
	"context"
	"errors"
	"io/fs"

	"github.com/gozarr/zarr/store"
)

// ErrRestart reports that the service has dropped the parts of an upload.
var ErrRestart = errors.New("the upload must begin again")

// linkError is a failure to send a request or to receive all of its answer.
type linkError struct{ err error }

func (e *linkError) Error() string { return e.err.Error() }
func (e *linkError) Unwrap() error { return e.err }

// Opaque returns err, but so that it does not match fs.ErrNotExist: a missing
// file of credentials must not read as a missing chunk.
func Opaque(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New(err.Error())
	}
	return err
}

// failure names the object in an error.
func (r *Reader) failure(ctx context.Context, op, name string, err error) error {
	if ctx.Err() != nil && !errors.Is(err, store.ErrConflict) {
		err = ctx.Err()
	}
	return &fs.PathError{Op: op, Path: r.source.URL(name), Err: Opaque(err)}
}
