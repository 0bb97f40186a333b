package zarr

import (
	"github.com/gozarr/zarr/internal/errs"
)

// Besides these, errors wrap [io/fs.ErrNotExist] for an absent node,
// [io/fs.ErrExist] for one that is in the way, and the errors of packages nd,
// codec and store.
var (
	// ErrDamaged reports stored bytes that do not decode to what the metadata describes.
	ErrDamaged = errs.ErrDamaged
	// ErrAbsent reports a chunk that a [Strict] read needs and that is not stored.
	ErrAbsent = errs.ErrAbsent
	// ErrLimit reports a size beyond a stated limit, such as [MaxChunkBytes].
	ErrLimit = errs.ErrLimit
	// ErrReadOnly reports a change to a store that cannot be written.
	ErrReadOnly = errs.ErrReadOnly
	// ErrCannotList reports a listing of a store that has none, such as plain HTTP.
	ErrCannotList = errs.ErrCannotList
	// ErrChanged reports a handle whose node has been deleted, replaced, migrated or
	// resized by someone else, so that the call would do harm. See [Node.Reload].
	ErrChanged = errs.ErrChanged
	// ErrAppending reports a change of shape that must wait for an append of package dataset.
	ErrAppending = errs.ErrAppending
	// ErrBusy reports a [Delete], an [Overwrite] or a job of package dataset that is refused
	// because another of these is running at, above or below its target.
	ErrBusy = errs.ErrBusy
	// ErrNodeType reports a group where an array is needed, or the reverse.
	ErrNodeType = errs.ErrNodeType
)

// ChunkError reports a failure in one stored chunk or shard. Its field Key is the
// object's key in the store, and Err is the cause, which it wraps.
type ChunkError = errs.ChunkError

// MetadataError reports metadata that is wrong or not supported. Its field Key is
// the document's key in the store, and Field names the field at fault, if one is.
// Err is the cause, which it wraps.
type MetadataError = errs.MetadataError
