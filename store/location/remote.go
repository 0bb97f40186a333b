package location

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/azurestore"
	"github.com/gozarr/zarr/store/gcsstore"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
	"github.com/gozarr/zarr/store/s3store"
)

type bucketOpener func(ctx context.Context, bucket, prefix string, opts ...remote.Option) (remote.Bucket, error)

// A bucketService is a cloud's object storage. scheme is its usual spelling.
type bucketService struct {
	scheme string
	open   bucketOpener
}

var (
	amazon = bucketService{"s3", s3store.Open}
	google = bucketService{"gs", gcsstore.Open}
	azure  = bucketService{"az", azurestore.Open}

	bucketServices = map[string]bucketService{
		"s3": amazon, "s3a": amazon, "s3n": amazon, "gs": google, "gcs": google,
		"az": azure, "azure": azure, "abfs": azure, "abfss": azure, "wasb": azure, "wasbs": azure,
	}
)

func (s *settings) openRemote(ctx context.Context, scheme, rest string) (*Location, error) {
	if scheme == "http" || scheme == "https" {
		return s.openWeb(ctx, scheme, rest)
	}
	if service, ok := bucketServices[scheme]; ok {
		return s.openBucket(ctx, service.scheme, scheme, rest, service.open)
	}
	return nil, fmt.Errorf("%w: the scheme %q is none of file, http, https, s3, gs and az", ErrInvalid, scheme)
}

// splitBucket takes the path as it is written, as the vendors' own tools do. Only Azure has a host.
func splitBucket(service, scheme, rest string) (bucket, host, path string, err error) {
	authority, path, _ := strings.Cut(rest, "/")
	bucket, host, hasHost := strings.Cut(authority, "@")
	// The text is not shown, since it is then likely to hold a secret.
	if bucket == "" || (hasHost && (service != "az" || host == "")) || strings.Contains(authority, ":") || strings.Contains(rest, "?") {
		return "", "", "", fmt.Errorf("%w: write %s://BUCKET/PATH, with no query, and give credentials in the environment", ErrInvalid, scheme)
	}
	return bucket, host, path, nil
}

// openBucket opens a location in a bucket. service is the usual spelling of scheme.
func (s *settings) openBucket(ctx context.Context, service, scheme, rest string, open bucketOpener) (*Location, error) {
	bucket, host, path, err := splitBucket(service, scheme, rest)
	if err != nil {
		return nil, err
	}
	authority, _, _ := strings.Cut(rest, "/")
	l := &Location{name: scheme + "://" + rest, identity: service + "://" + bucket}
	l.account, _, _ = strings.Cut(strings.ToLower(host), ".")
	return s.enter(ctx, l, elementsOf(path), func(folder []string) (store.Store, error) {
		return open(ctx, authority, strings.Join(folder, "/"), s.remote...)
	})
}

func (s *settings) openWeb(ctx context.Context, scheme, rest string) (*Location, error) {
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Host == "" {
		return nil, fmt.Errorf("%w: not a valid %s URL", ErrInvalid, scheme) // its text may hold a secret
	}
	l := &Location{name: scheme + "://" + u.Host + u.EscapedPath(), identity: scheme + "://" + strings.ToLower(u.Host)}
	// The store's URL keeps the spelling given: to a server, %2F is not a slash.
	spelled := elementsOf(u.EscapedPath())
	return s.enter(ctx, l, unescaped(spelled), func(folder []string) (store.Store, error) {
		base := *u
		base.Path, base.RawPath = "/"+strings.Join(folder, "/"), "/"+strings.Join(spelled[:len(folder)], "/")
		return httpstore.Open(ctx, base.String(), s.remote...)
	})
}

func elementsOf(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func unescaped(elements []string) []string {
	names := make([]string, len(elements))
	for i, element := range elements {
		names[i], _ = url.PathUnescape(element) // url.Parse has checked it
	}
	return names
}

// enter gives l the store and node that names lead to. open returns the store
// of a folder, which is a prefix of names.
func (s *settings) enter(ctx context.Context, l *Location, names []string, open func(folder []string) (store.Store, error)) (*Location, error) {
	if len(names) > 0 && metadata.IsDocument(names[len(names)-1]) {
		names = names[:len(names)-1]
	}
	if slices.Contains(names, ".") || slices.Contains(names, "..") {
		return nil, fmt.Errorf(`%w: %s has "." or ".." in its path`, ErrInvalid, l.name)
	}
	r := &remotePath{settings: s, service: l.identity, names: names, open: open, missed: map[int]error{}}
	isFile, err := r.enterByName(ctx, l)
	if err != nil {
		return nil, err
	}
	if isFile {
		return l, nil
	}
	l.unprobed = r
	st, root, err := s.openRoot(ctx, names, open)
	if err != nil {
		return nil, err
	}
	l.identity += "/" + strings.Join(names, "/")
	l.Store, l.Path = st, strings.Join(names[root:], "/")
	return l, nil
}

// openRoot returns the store of the hierarchy, and how many of names lead to it.
// Only a writer needs the true root, and so only a writer pays for the requests.
func (s *settings) openRoot(ctx context.Context, names []string, open func(folder []string) (store.Store, error)) (store.Store, int, error) {
	root := rootByName(names)
	if s.writable {
		top, err := open(nil)
		if err != nil {
			return nil, 0, err
		}
		if bucket, ok := top.(*objectstore.Bucket); ok {
			found, err := rootByMetadata(ctx, bucket, names)
			if err != nil {
				return nil, 0, err
			}
			root = min(root, found)
			sub, err := bucket.Sub(strings.Join(names[:root], "/"))
			return sub, root, err
		}
	}
	st, err := open(names[:root])
	return st, root, err
}
