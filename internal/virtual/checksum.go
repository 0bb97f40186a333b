package virtual

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/store"
)

const (
	// clockTick is how far the time that a file system gives a change may lag behind the clock.
	clockTick = 20 * time.Millisecond
	// mostSkew is how far a file's time may lie ahead of this machine's clock.
	mostSkew = 10 * time.Second
)

// SetURL says where other programs find the file. It is called before the file is shared.
// The URL is absolute and escaped, and holds no secret.
func (f *File) SetURL(url string) { f.url = url }

// reference returns the URL of the file, and a checksum of the version that is open.
func (f *File) reference(ctx context.Context) (objects.Reference, error) {
	if known := f.referenced.Load(); known != nil {
		return *known, nil
	}
	r, stamp := objects.Reference{URL: f.url}, store.StampOf(f.object)
	switch {
	case f.url == "":
		return r, f.unreferable("no URL names it for every reader")
	case stamp.ETag != "" && !prefersTime(f.url, stamp):
		r.ETag = stamp.ETag
	case stamp.Modified.IsZero():
		return r, f.unreferable("its store gives neither an ETag nor a time, so a change to it would go unnoticed")
	default:
		// Icechunk records a whole second, and takes 0 for none.
		limit := time.Unix(max(stamp.Modified.Add(time.Second-1).Unix(), 1), 0)
		r.Modified = stamp.Modified
		if err := f.outlast(ctx, limit); err != nil {
			return r, err
		}
	}
	f.referenced.Store(&r)
	return r, nil
}

// prefersTime reports whether Icechunk could not check a file by its ETag. It refuses that of a local
// file, and sends that of a web server without the quotes that HTTP demands, so that it never matches.
func prefersTime(url string, stamp store.Stamp) bool {
	return strings.HasPrefix(url, "file:") || strings.HasPrefix(url, "http") && !stamp.Modified.IsZero()
}

// outlast waits until any change to the file would give it a time after limit, and makes sure that there has been none.
func (f *File) outlast(ctx context.Context, limit time.Time) error {
	wait := time.Until(limit.Add(clockTick))
	if f.traits.Remote {
		wait += time.Second // a server drops the fraction of a second
	}
	if wait > mostSkew {
		return f.unreferable(fmt.Sprintf("its time, %s, lies in the future, so a change to it would go unnoticed; correct that time or the clock",
			limit.UTC().Format(time.RFC3339)))
	}
	if wait > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
	if wait <= 0 {
		return f.CheckUnchanged(ctx)
	}
	return f.checkVersion(ctx)
}

func (f *File) unreferable(why string) error {
	return fmt.Errorf("%w: %s cannot be referenced: %s", errors.ErrUnsupported, f.name, why)
}
