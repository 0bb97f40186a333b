package objectstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/gozarr/zarr/store"
)

// ErrRestart reports that the service has dropped the parts of an upload.
var ErrRestart = errors.New("the upload must begin again")

// StatusError is an answer that is not a success.
type StatusError struct {
	Status int
	// Detail is the service's own code or message. It shows no secret.
	Detail string
	// NoBucket is true if a 404 is about the bucket and not the object.
	NoBucket bool
	// Again is true if the request may succeed when repeated, whatever Status.
	Again bool
	// Wait is how long the service asks to be left alone.
	Wait time.Duration
}

// Refusal returns the error for a response, whose body it leaves alone.
func Refusal(resp *http.Response, detail string) *StatusError {
	e := &StatusError{Status: resp.StatusCode, Detail: detail}
	after := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		e.Wait = time.Duration(seconds) * time.Second
	} else if when, err := http.ParseTime(after); err == nil {
		e.Wait = time.Until(when)
	}
	return e
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.Status, http.StatusText(e.Status))
	if e.Detail != "" {
		text += fmt.Sprintf(": %.300q", e.Detail)
	}
	return text
}

// Is makes a refusal of access match fs.ErrPermission.
func (e *StatusError) Is(target error) bool {
	return target == fs.ErrPermission && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
}

// statusOf returns the status with which the service answered about an object,
// or 0 if err is anything else.
func statusOf(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok && !e.NoBucket {
		return e.Status
	}
	return 0
}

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
