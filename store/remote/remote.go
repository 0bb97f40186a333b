package remote

import (
	"net/http"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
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

// ForbiddenIsAbsent takes a plain "403 access denied" to mean "not found", as it
// does from a bucket that may not be listed. Chunks that are truly forbidden then
// read as the fill value, unless the service says so. A 403 that names another
// cause, such as a bad signature or an archived object, stays an error.
func ForbiddenIsAbsent() Option { return func(s *objectstore.Settings) { s.ForbiddenIsAbsent = true } }

// Cache keeps up to so many stored bytes in memory, and serves them again
// with no request. So a change by another writer may go unseen, though versions
// are never mixed and no write is lost. Metadata is not cached, and reading a
// node's metadata drops what is cached below it, so an array never shows chunks
// that are older than its shape. Keep an array open to gain from the cache.
func Cache(bytes int) Option { return func(s *objectstore.Settings) { s.CacheBytes = int64(bytes) } }

// RequesterPays agrees to be charged for the requests to an S3 or Google bucket
// whose owner demands that. Google bills the [BillingProject], or else the
// project that the environment or the credentials name.
func RequesterPays() Option { return func(s *objectstore.Settings) { s.RequesterPays = true } }

// BillingProject names the project that pays for requests to a Google bucket.
func BillingProject(id string) Option { return func(s *objectstore.Settings) { s.BillingProject = id } }

// VirtualHosted addresses a bucket on a custom S3 endpoint as BUCKET.HOST, and not
// as HOST/BUCKET.
func VirtualHosted() Option { return func(s *objectstore.Settings) { s.VirtualHosted = true } }

// Header adds a header to every request to a web server. It does not follow a
// redirect to another scheme, host or port, and goes into no message. Buckets
// do not get it, so that one set of options can serve a copy from the web to a bucket.
func Header(name, value string) Option {
	return func(s *objectstore.Settings) {
		if s.Header == nil {
			s.Header = http.Header{}
		}
		s.Header.Add(name, value)
	}
}

// BucketHeader is [Header] for every request to S3, Google or Azure. It is added
// before the request is signed. Credentials and conditions cannot be given this way.
func BucketHeader(name, value string) Option {
	return func(s *objectstore.Settings) {
		if s.BucketHeader == nil {
			s.BucketHeader = http.Header{}
		}
		s.BucketHeader.Add(name, value)
	}
}

// Client sends a store's requests with your client's transport, timeout and cookies.
// Requests for credentials do not use it. The store still retries, and the client's
// CheckRedirect can only refuse more redirects than the store does.
//
// A transport that is not an [*http.Transport] may add credentials of its own, so with
// such a one a redirect to another scheme, host or port is an error. Let the transport
// keep 64 idle connections for each host, since so many requests may be in flight.
func Client(client *http.Client) Option {
	return func(s *objectstore.Settings) { s.HTTPClient = client }
}
