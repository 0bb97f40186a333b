package objectstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/sys/keylock"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/storeutil"
)

var errOutcomeUnknown = errors.New("the answer to a write was lost, and another writer has changed the object since; " +
	"the write may or may not have been applied")

// Bucket is the store of the objects that a service holds below a prefix.
type Bucket struct {
	Reader
	service Service
	quirks  Quirks
	locks   keylock.Locks
	// What the service does with conditions, on single requests and on uploads in parts.
	probed, probedParts findings
	// copyFailures counts the copies on the server that have failed in a row.
	copyFailures atomic.Int32
}

// NewBucket returns a store. prefix comes from [Prefix].
func NewBucket(service Service, prefix string, quirks Quirks, settings Settings) *Bucket {
	b := &Bucket{
		Reader:  Reader{source: service, prefix: prefix, settings: settings, cache: newCache(settings.CacheBytes)},
		service: service, quirks: quirks,
	}
	b.noSuffixRanges.Store(quirks.NoSuffixRanges)
	return b
}

// Sub returns the store of a folder, which shares the credentials that b has found.
func (b *Bucket) Sub(folder string) (*Bucket, error) {
	prefix, err := Prefix(folder)
	if err != nil {
		return nil, err
	}
	return NewBucket(b.service, b.prefix+prefix, b.quirks, b.settings), nil
}

// ObjectName returns the name in the bucket of a key or a folder. By it a cache
// tells whether two stores with different roots mean the same array.
func (b *Bucket) ObjectName(key string) string { return strings.TrimSuffix(b.prefix+key, "/") }

// Put implements [store.Writer].
func (b *Bucket) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return b.put(ctx, key, bytes.NewReader(value), int64(len(value)), cond)
}

func (b *Bucket) put(ctx context.Context, key string, value io.ReaderAt, size int64, cond store.Condition) error {
	body := &revocableReader{from: value}
	defer body.revoke()
	return b.change(ctx, "write", key, cond, func(name string, cond store.Condition) error {
		return b.send(ctx, newWrite(name, Section{from: body, Length: size}, cond))
	})
}

func newWrite(name string, value Section, cond store.Condition) Write {
	w := Write{Name: name, Value: value, Condition: cond, Tag: rand.Text(), ContentType: "application/octet-stream"}
	if IsDocument(name) {
		w.ContentType = "application/json"
	}
	if IsVolatile(name) {
		w.CacheControl = "no-cache"
	}
	return w
}

// Delete implements [store.Writer].
func (b *Bucket) Delete(ctx context.Context, key string, cond store.Condition) error {
	return b.change(ctx, "delete", key, cond, func(name string, cond store.Condition) error {
		if cond.IfAbsent {
			return b.checkNow(ctx, name, cond) // there is nothing to delete either way
		}
		return b.remove(ctx, name, cond)
	})
}

// change calls apply with the condition that the service is to enforce.
func (b *Bucket) change(ctx context.Context, op, key string, cond store.Condition, apply func(string, store.Condition) error) error {
	if err := storeutil.CheckRequest(ctx, key); err != nil {
		return err
	}
	name := b.prefix + key
	defer b.cache.drop(name)
	if err := b.enforce(ctx, op == "delete", name, cond, apply); err != nil {
		return b.failure(ctx, op, name, err)
	}
	return nil
}

// send writes a large value in parts, unless that would cost it its condition.
func (b *Bucket) send(ctx context.Context, w Write) error {
	if w.Value.Length > multipartAbove*b.settings.PartSize {
		honoured, err := b.honoursInParts(ctx, w.Name, w.Condition)
		if err != nil {
			return err
		}
		if honoured {
			return b.upload(ctx, w)
		}
	}
	return b.sendWhole(ctx, w)
}

func (b *Bucket) sendWhole(ctx context.Context, w Write) error {
	return b.publish(ctx, w, func() error { return b.service.Put(ctx, w) })
}

// publish repeats the request that makes w visible.
//
// If an attempt's answer is lost, the next may fail its condition against the
// write's own result. The tag stored with the object tells that from a true
// conflict. If another write is there by then, this one may have come before
// it. Writing the same values again is harmless, so for a chunk that is a
// conflict; but a change to metadata, such as growing by a step, must not be
// made twice. So its tag is always checked, since a gateway may retry unseen.
func (b *Bucket) publish(ctx context.Context, w Write, attempt func() error) error {
	unsure := false
	err := b.settings.retry(ctx, func() error {
		err := attempt()
		unsure = unsure || mayHaveApplied(err)
		return err
	})
	if isConflict(err, w.Condition) {
		err = store.ErrConflict
	} else if !errors.Is(err, ErrRestart) {
		return err
	}
	if !unsure && !IsDocument(w.Name) {
		return err
	}
	version, tag, statErr := b.stat(ctx, w.Name)
	switch {
	case !unsure && tag != w.Tag:
		return err
	case statErr != nil:
		return fmt.Errorf("the answer to a write was lost, and so was the check of it: %w", statErr)
	case tag == w.Tag:
		return nil
	case IsDocument(w.Name) && w.Condition.IfVersion != "" && version != w.Condition.IfVersion:
		return errOutcomeUnknown
	}
	return err
}

func isConflict(err error, cond store.Condition) bool {
	status := statusOf(err)
	return errors.Is(err, store.ErrConflict) || (status == http.StatusNotFound && cond.IfVersion != "") ||
		(status == http.StatusPreconditionFailed && cond != store.Condition{})
}

func (b *Bucket) remove(ctx context.Context, name string, cond store.Condition) error {
	unsure := false
	err := b.settings.retry(ctx, func() error {
		err := b.service.Delete(ctx, name, cond)
		unsure = unsure || mayHaveApplied(err)
		return err
	})
	switch {
	case isConflict(err, cond) && unsure: // if it is gone, an earlier attempt got through
		return b.checkNow(ctx, name, store.Condition{IfAbsent: true})
	case isConflict(err, cond):
		return store.ErrConflict
	case statusOf(err) == http.StatusNotFound:
		return nil
	}
	return err
}

// stat gives no version for an absent object.
func (b *Bucket) stat(ctx context.Context, name string) (version store.Version, tag string, err error) {
	err = b.settings.retry(ctx, func() error {
		version, tag, err = b.service.Stat(ctx, name)
		return err
	})
	switch {
	case b.settings.isAbsent(err):
		return "", "", nil
	case err == nil && version == "":
		return "", "", errors.New("the service gives the object no version")
	}
	return version, tag, err
}

// checkNow returns ErrConflict unless cond holds at this moment.
func (b *Bucket) checkNow(ctx context.Context, name string, cond store.Condition) error {
	if cond == (store.Condition{}) {
		return nil
	}
	version, _, err := b.stat(ctx, name)
	if err == nil && ((cond.IfAbsent && version != "") || (cond.IfVersion != "" && version != cond.IfVersion)) {
		return store.ErrConflict
	}
	return err
}
