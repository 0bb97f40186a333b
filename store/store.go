// Package store defines where arrays keep their bytes, and has the stores for
// folders and for memory.
//
// A readable store is one method, [Store.Open]. Writing, listing, staging and
// copying are optional abilities that a store gains by having the methods. [Wrap]
// puts a hook around the requests of any store.
//
// Keys are slash-separated relative paths with no empty, "." or ".." element.
// Every store is safe for concurrent use.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
)

var (
	// ErrConflict reports that an object is no longer the version that a read
	// or a conditional write relied on.
	ErrConflict = errors.New("the object was changed by another writer")

	// ErrInvalidKey reports a key that is malformed or would leave the store.
	ErrInvalidKey = errors.New("invalid key")
)

// Store is a set of objects named by keys.
type Store interface {
	// Open returns the current version of an object. Only a definite "not
	// found" gives an error that wraps [io/fs.ErrNotExist].
	//
	// first is the range that the caller expects to read first. A store may
	// fetch it along with the size and version, to save a round trip. It is
	// only a hint: a range outside the object is no error.
	Open(ctx context.Context, key string, first Range) (Object, error)
}

// Object is one version of a stored value. It is safe for concurrent use.
type Object interface {
	Size() int64
	Version() Version
	// ReadAt fills p from this version, starting at off. It fails with
	// [ErrConflict] if the version is gone, and with [io.ErrUnexpectedEOF] if
	// the range is not inside the object.
	ReadAt(ctx context.Context, p []byte, off int64) error
	Close() error
}

// Version tells one value of a key from another. It is empty where a store
// cannot tell.
type Version string

// Range is a run of bytes in an object. The zero Range is the whole object.
type Range struct {
	// Offset counts from the end when it is negative.
	Offset int64
	// Length 0 means up to the end.
	Length int64
}

// Condition says when a write may go ahead. The zero Condition is "always".
type Condition struct {
	// IfAbsent requires that the key has no object.
	IfAbsent bool
	// IfVersion, unless empty, requires that the key has this version.
	IfVersion Version
}

// Writer is a store that can be changed. Each change is atomic: readers see
// the old object or the new one. A condition that does not hold gives
// [ErrConflict] and changes nothing.
type Writer interface {
	Store
	// Put stores value under key. It does not keep or change value.
	Put(ctx context.Context, key string, value []byte, cond Condition) error
	// Delete removes key. A key that is already absent is no error, unless
	// cond names a version.
	Delete(ctx context.Context, key string, cond Condition) error
}

// Stager is a store that can take an object piece by piece, so that the object
// need not fit in memory.
type Stager interface {
	Writer
	// Stage begins a new value for key. It holds up no other writer, so any
	// number of values, for one key or for many, may be staged in any order.
	// To rely on the key's old value, give Commit a condition.
	Stage(ctx context.Context, key string) (Staged, error)
}

// Staged is an object under construction, which readers do not see.
type Staged interface {
	// WriteAt may be called concurrently for ranges that do not overlap.
	io.WriterAt
	// Commit publishes the object as [Writer.Put] would. Call it at most once.
	Commit(ctx context.Context, cond Condition) error
	// Close discards the object unless it was committed. Always call it.
	Close() error
}

// Copier is a store whose service can copy an object without being sent its bytes.
type Copier interface {
	Writer
	// Copy stores under key, as [Writer.Put] would, one version of the object
	// that from holds under fromKey. It gives [ErrConflict] if that is no longer
	// the object's version. It gives [errors.ErrUnsupported] if from is not on the
	// same service and account, or if the service does not confirm the copy, as
	// for an object that is too large. The caller then uploads the value.
	Copy(ctx context.Context, key string, from Store, fromKey string, version Version) error
}

// Lister is a store that can name its keys.
type Lister interface {
	Store
	// List yields what lies under the folder dir ("" is the root), in no fixed
	// order. With recursive it yields every object below dir; without, the
	// objects and folders directly in it. An absent folder is empty.
	//
	// An error ends the listing, unless it comes with an entry that has a Link.
	// That entry is a broken link, and the caller may go on.
	List(ctx context.Context, dir string, recursive bool) iter.Seq2[Entry, error]
}

// Entry is an object or a folder in a listing.
type Entry struct {
	// Key is the full key from the store's root, with no trailing slash.
	Key  string
	Size int64
	// Version is the one that Open would give. It is empty for a folder, and
	// where a listing cannot tell. On a FUSE mount, where Open's holds only while
	// the object is open, it is another one that lasts.
	Version Version
	Folder  bool
	// Link is the key of the outermost symbolic link below the listed folder
	// through which the entry is reached, or the entry's own key if that is the
	// link. It is empty if there is none. What lies behind a link belongs to
	// someone else, so code that deletes must look here.
	Link string
}
