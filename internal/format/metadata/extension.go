package metadata

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/format/jsondoc"
)

// unknownError marks a part of a document that may well be sound, but is not known here.
type unknownError struct{ error }

func (e unknownError) Unwrap() error { return e.error }

// IsUnknown reports whether err is about an extension that is not supported, and not about damage.
func IsUnknown(err error) bool {
	_, ok := errors.AsType[unknownError](err)
	return ok
}

// tolerate makes the array opaque if err is about an extension, and otherwise returns it.
// places says that the field has a say in where the chunks are.
func (a *Array) tolerate(field string, err error, places bool) error {
	if !IsUnknown(err) {
		return inField(field, err)
	}
	a.Opaque = cmp.Or(a.Opaque, inField(field, err))
	a.Unplaced = a.Unplaced || places
	return nil
}

// Extensions returns the keys of the node's document that its format does not define.
func (n *Node) Extensions() Doc {
	known := keysV3
	if n.Format == 2 {
		known = keysV2
	}
	extensions := maps.Clone(n.Docs[n.Name()])
	maps.DeleteFunc(extensions, func(key string, value any) bool { return value == nil || slices.Contains(known, key) })
	return extensions
}

// StoresAlike reports whether two arrays have the same documents but for their attributes
// and their spelling, so that the same stored bytes are the same values.
func StoresAlike(a, b *Node) bool {
	layoutOf := func(n *Node) Doc {
		if standard, err := Standardize("", n); err == nil {
			n = standard
		}
		doc := maps.Clone(n.Docs[n.Name()])
		delete(doc, "attributes")
		return doc
	}
	return jsondoc.Equal(layoutOf(a), layoutOf(b))
}
