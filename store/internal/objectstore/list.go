package objectstore

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/storeutil"
)

// pageSize is the most that S3 and Google give.
const pageSize = 1000

// ErrEndlessListing reports a page that has more after it, but no way on.
var ErrEndlessListing = errors.New("the service does not say where its listing goes on")

// List implements [store.Lister].
func (b *Bucket) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		prefix, err := storeutil.ListPrefix(ctx, dir)
		if err != nil {
			yield(store.Entry{}, err)
			return
		}
		prefix = b.prefix + prefix
		if err := b.eachPage(ctx, prefix, recursive, yield); err != nil {
			yield(store.Entry{}, b.failure(ctx, "list", prefix, err))
		}
	}
}

func (b *Bucket) eachPage(ctx context.Context, prefix string, recursive bool, yield func(store.Entry, error) bool) error {
	folders := make(map[string]bool) // a service may repeat one on the next page
	for marker := ""; ; {
		var page Page
		err := b.settings.retry(ctx, func() (err error) {
			page, err = b.service.List(ctx, Query{prefix, recursive, marker, b.settings.PageSize})
			return err
		})
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			name := entry.Key
			if entry.Folder {
				if folders[name] {
					continue
				}
				folders[name] = true
				name = strings.TrimSuffix(name, "/")
			}
			// A name that is no key, such as a folder marker's, is passed over.
			if !strings.HasPrefix(name, prefix) || store.CheckKey(name) != nil {
				continue
			}
			entry.Key = name[len(b.prefix):]
			if !yield(entry, nil) {
				return nil
			}
		}
		switch page.Next {
		case "":
			return nil
		case marker:
			return ErrEndlessListing
		}
		marker = page.Next
	}
}

// ListedETag returns the version that an ETag in a listing stands for. The header
// of that name has quotation marks, which some services leave out of a listing.
func ListedETag(etag string) store.Version {
	if etag == "" || strings.HasSuffix(etag, `"`) {
		return store.Version(etag)
	}
	return store.Version(`"` + etag + `"`)
}
