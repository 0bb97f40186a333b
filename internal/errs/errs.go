// Package errs holds the errors that several layers report, so that none has to
// translate another's. Package zarr exports them. It imports nothing of the project.
package errs

import (
	"errors"
	"fmt"
)

// Package zarr documents each of these.
var (
	ErrDamaged    = errors.New("damaged")
	ErrAbsent     = errors.New("absent, and the read is strict")
	ErrLimit      = errors.New("over the limit")
	ErrReadOnly   = errors.New("the store is read-only")
	ErrCannotList = errors.New("the store cannot list its keys")
	ErrChanged    = errors.New("changed since it was opened")
	ErrBusy       = errors.New("another job is running there")
	ErrUnfinished = errors.New("unfinished")
	ErrAppending  = errors.New("an append to the array is unfinished, or still running")
	ErrNodeType   = errors.New("wrong kind of node")
)

// ChunkError reports a failure in one stored chunk or shard.
type ChunkError struct {
	// Key is the object's key in the store.
	Key string
	Err error
}

// Error names the key and the cause.
func (e *ChunkError) Error() string { return fmt.Sprintf("chunk %s: %v", e.Key, e.Err) }

// Unwrap returns the cause.
func (e *ChunkError) Unwrap() error { return e.Err }

// MetadataError reports metadata that is wrong or not supported.
type MetadataError struct {
	// Key is the document's key in the store. Field is empty if no single field is at fault.
	Key, Field string
	Err        error
}

// Error names the document, the field and the cause.
func (e *MetadataError) Error() string {
	if e.Field == "" {
		return fmt.Sprintf("%s: %v", e.Key, e.Err)
	}
	return fmt.Sprintf("%s: %s: %v", e.Key, e.Field, e.Err)
}

// Unwrap returns the cause.
func (e *MetadataError) Unwrap() error { return e.Err }

// In names the key or the member of a hierarchy that an error arose in. It returns nil for a nil err.
func In(name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// InChunk returns err as a ChunkError, or nil for a nil err.
func InChunk(key string, err error) error {
	if err == nil {
		return nil
	}
	return &ChunkError{Key: key, Err: err}
}
