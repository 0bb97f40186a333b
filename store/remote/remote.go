// Package remote has what the stores for HTTP, S3, Google Cloud Storage and
// Azure share: their options, and the abilities of a bucket.
//
// All of them retry with growing pauses after a 408, a 429 or a 5xx, and when a
// connection breaks, stalls or cuts an answer short.
package remote

import (
	"github.com/gozarr/zarr/internal/objectstore"
	"github.com/gozarr/zarr/store"
)

// Bucket is a store in a cloud's object storage.
//
// If the answer to a conditional write is lost and another writer then replaces
// the object, nobody can tell whether the write was applied. That is reported as
// [store.ErrConflict], except when Zarr metadata was being replaced, where it is
// an error that says so.
type Bucket interface {
	store.Stager
	store.Lister
}

// Option changes how a remote store works. One that does not apply to the kind
// of store is ignored.
type Option func(*objectstore.Settings)

// Endpoint sends a bucket's requests to the service at url. For Azure that is
// the URL of the account.
func Endpoint(url string) Option { return func(s *objectstore.Settings) { s.Endpoint = url } }

// AccessKey gives the credentials, so that none are looked for: an access key's
// ID and secret for S3, or an account's name and key for Azure.
func AccessKey(name, secret string) Option {
	return func(s *objectstore.Settings) { s.KeyName, s.Secret = name, secret }
}

// Anonymous uses a public bucket without looking for credentials.
func Anonymous() Option { return func(s *objectstore.Settings) { s.Anonymous = true } }

// SingleWriter declares that only this store changes the objects that it writes.
// Conditions are then checked by the store and not sent to the service. Without
// it, a service that ignores conditions gets no conditional write, and the error
// wraps [errors.ErrUnsupported].
func SingleWriter() Option { return func(s *objectstore.Settings) { s.SingleWriter = true } }

// ForbiddenIsAbsent takes the answer 403 to mean "not found", as it does from a
// bucket that may not be listed. Chunks that are truly forbidden then read as
// the fill value.
func ForbiddenIsAbsent() Option { return func(s *objectstore.Settings) { s.ForbiddenIsAbsent = true } }

// Cache keeps up to so many stored bytes in memory, and serves them again
// with no request. So a change by another writer may go unseen, though versions
// are never mixed and no write is lost. Metadata is not cached.
func Cache(bytes int) Option { return func(s *objectstore.Settings) { s.CacheBytes = int64(bytes) } }
