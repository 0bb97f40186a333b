package zarr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/meta"
)

// Besides these, errors wrap [io/fs.ErrNotExist] for an absent node,
// [io/fs.ErrExist] for one that is in the way, and the errors of packages nd,
// codec and store.
var (
	// ErrDamaged reports stored bytes that do not decode to what the metadata describes.
	ErrDamaged = pipeline.ErrDamaged
	// ErrAbsent reports a chunk that a [Strict] read needs and that is not stored.
	ErrAbsent = pipeline.ErrAbsent
	// ErrLimit reports a size beyond a stated limit, such as [MaxChunkBytes].
	ErrLimit = objects.ErrLimit
	// ErrReadOnly reports a change to a store that cannot be written.
	ErrReadOnly = objects.ErrReadOnly
	// ErrCannotList reports a listing of a store that has none, such as plain HTTP.
	ErrCannotList = objects.ErrCannotList
	// ErrChanged reports a handle whose node has been deleted, replaced, migrated or
	// resized by someone else, so that the call would do harm. See [Node.Reload].
	ErrChanged = meta.ErrChanged
	// ErrAppending reports a change of shape that must wait for an append of package dataset.
	ErrAppending = errors.New("an append to the array is unfinished, or still running")
	// ErrNodeType reports a group where an array is needed, or the reverse.
	ErrNodeType = errors.New("wrong kind of node")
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
func (e *MetadataError) Error() string { return (*meta.Error)(e).Error() }

// Unwrap returns the cause.
func (e *MetadataError) Unwrap() error { return e.Err }

// exported gives the errors of the internal packages their public types.
func exported(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*pipeline.ObjectError](err); ok {
		return &ChunkError{e.Key, exported(e.Err)}
	}
	if e, ok := errors.AsType[*meta.Error](err); ok {
		if around, _ := strings.CutSuffix(err.Error(), e.Error()); around != "" {
			return fmt.Errorf("%s%w", around, (*MetadataError)(e))
		}
		return (*MetadataError)(e)
	}
	return err
}
