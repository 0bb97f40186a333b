package objectstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/store"
)

var errNoConditions = fmt.Errorf("%w: the service does not honour conditions, so changing part of an object could erase "+
	"another writer's work; if there is no other, use the option SingleWriter (--single-writer)", errors.ErrUnsupported)

// enforce calls apply so that cond is honoured: by the service if it can, and
// for a single writer by taking turns within this process.
func (b *Bucket) enforce(ctx context.Context, deleting bool, name string, cond store.Condition, apply func(string, store.Condition) error) error {
	if !b.settings.SingleWriter {
		honoured, err := b.honours(ctx, deleting, name, cond)
		if err != nil {
			return err
		}
		if honoured {
			return apply(name, cond)
		}
		// Creating a node changes nothing in part, so a check beforehand will do.
		if !cond.IfAbsent || !IsDocument(name) {
			return errNoConditions
		}
	}
	release, err := b.locks.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer release()
	if err := b.checkNow(ctx, name, cond); err != nil {
		return err
	}
	return apply(name, store.Condition{})
}

// honours reports whether cond can be entrusted to the service.
func (b *Bucket) honours(ctx context.Context, deleting bool, name string, cond store.Condition) (bool, error) {
	if !b.quirks.MayIgnoreConditions || cond == (store.Condition{}) || (deleting && cond.IfAbsent) {
		return true, nil
	}
	found, err := b.probeOnce(ctx, name, &b.probed, b.sendWhole)
	if deleting {
		return found.deleting, err
	}
	return found.writing, err
}

// honoursInParts is honours for an upload in parts, which a service handles apart.
func (b *Bucket) honoursInParts(ctx context.Context, name string, cond store.Condition) (bool, error) {
	if !b.quirks.MayIgnoreConditions || cond == (store.Condition{}) {
		return true, nil
	}
	found, err := b.probeOnce(ctx, name, &b.probedParts, b.upload)
	return found.writing, err
}
