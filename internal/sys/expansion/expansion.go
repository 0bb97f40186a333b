// Package expansion lets a reader bound the objects that a store decompresses for it, such as
// the members of a zip and answers with a Content-Encoding. Only the reader knows how large one can be.
//
// It imports nothing of the project.
package expansion

import "context"

type key struct{}

// WithLimit returns a context in which an object that is opened may expand to at most so many bytes.
func WithLimit(ctx context.Context, bytes int) context.Context {
	return context.WithValue(ctx, key{}, bytes)
}

// Limit returns the limit of a context, if it has one.
func Limit(ctx context.Context) (bytes int, ok bool) {
	bytes, ok = ctx.Value(key{}).(int)
	return bytes, ok
}

// Lazy is an object that may be compressed in its store, and states its size before it is expanded.
type Lazy interface {
	// Expands reports whether reading any part of the object decompresses all of it into memory.
	Expands() bool
}
