package objectstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/storeutil"
)

// copyFailureLimit is how many copies may fail in a row before no more are tried.
const copyFailureLimit = 8

// CopyingService is a service that can copy an object without being sent its bytes.
type CopyingService interface {
	// Reaches reports whether from is a bucket at the same endpoint.
	Reaches(from Service) bool
	// Copy does the write w, whose value is one version of the object name in a
	// service that it reaches. It fails unless the service confirms the copy.
	Copy(ctx context.Context, w Write, from Service, name string, version store.Version) error
}

// Copy implements [store.Copier]. It asks once, and leaves retries to the upload
// that the caller falls back on.
func (b *Bucket) Copy(ctx context.Context, key string, from store.Store, fromKey string, version store.Version) error {
	if err := errors.Join(storeutil.CheckRequest(ctx, key), storeutil.CheckRequest(ctx, fromKey)); err != nil {
		return err
	}
	service, copies := b.service.(CopyingService)
	source, isBucket := store.As[*Bucket](from)
	if !copies || !isBucket || !service.Reaches(source.service) || source.settings.KeyName != b.settings.KeyName ||
		version == "" || b.copyFailures.Load() >= copyFailureLimit {
		return errors.ErrUnsupported
	}
	fromName := source.prefix + fromKey
	err := b.change(ctx, "copy to", key, store.Condition{}, func(name string, cond store.Condition) error {
		if err := source.checkCopyable(ctx, fromName, version); err != nil {
			return err
		}
		err := service.Copy(ctx, newWrite(name, Section{}, cond), source.service, fromName, version)
		if errors.Is(err, store.ErrConflict) || statusOf(err) == http.StatusPreconditionFailed {
			// Some services fail a condition that holds, and no retry would mend that.
			return cmp.Or(source.checkCopyable(ctx, fromName, version), errors.New("the service refuses the source's version"))
		}
		return err
	})
	switch {
	case err == nil:
		b.copyFailures.Store(0)
		return nil
	case ctx.Err() != nil:
		return err
	case errors.Is(err, store.ErrConflict):
		source.cache.drop(fromName)
		return source.failure(ctx, "copy", fromName, store.ErrConflict)
	}
	b.copyFailures.Add(1)
	return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
}

// checkCopyable refuses an object with a content coding: it is read decoded, but
// would be copied as stored. It also checks the version, which some services do not.
func (b *Bucket) checkCopyable(ctx context.Context, name string, version store.Version) error {
	reply, err := b.service.Get(ctx, name, store.Range{Length: 1})
	if b.settings.isAbsent(err) {
		return store.ErrConflict
	}
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if len(reply.Codings) > 0 || reply.Length < 0 {
		return errors.New("the object is not served as it is stored")
	}
	if reply.Version != version {
		return store.ErrConflict
	}
	_, err = io.CopyN(io.Discard, reply.Body, min(reply.Length, 1)) // so that the connection is used again
	return err
}
