package objectstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/gozarr/zarr/store"
)

// findings say where a service was seen to honour conditions. Many that imitate
// another accept them and ignore them, and some fail even those that hold.
type findings struct {
	done bool
	// writing takes both IfAbsent and IfVersion, or a writer could erase or be erased.
	writing, deleting bool
}

// sender is one way of writing an object.
type sender func(context.Context, Write) error

// probeOnce fills known, unless an earlier call has. It probes at the store's
// root, or if that may not be written, beside the object that is about to be.
func (b *Bucket) probeOnce(ctx context.Context, name string, known *findings, send sender) (findings, error) {
	release, err := b.locks.Lock(ctx, "") // no object has this name
	if err != nil {
		return findings{}, err
	}
	defer release()
	if known.done {
		return *known, nil
	}
	*known, err = b.probe(ctx, b.prefix, send)
	if folder, _ := path.Split(name); errors.Is(err, fs.ErrPermission) && folder != b.prefix {
		*known, err = b.probe(ctx, folder, send)
	}
	if err != nil {
		return findings{}, fmt.Errorf("check that the service honours conditions: %w", err)
	}
	return *known, nil
}

// probe tries each condition on a small object, both when it holds and when it does not.
func (b *Bucket) probe(ctx context.Context, folder string, send sender) (found findings, err error) {
	name, value := folder+".gozarr-probe-"+rand.Text(), Section{from: strings.NewReader("?"), Length: 1}
	defer func() {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
		_ = b.remove(cleanup, name, store.Condition{}) // a writer may lack the right to delete
	}()
	// gives leaves in err a failure that says nothing about conditions.
	gives := func(outcome, want error) bool {
		if outcome != nil && !errors.Is(outcome, store.ErrConflict) && !mayRefuseCondition(outcome) {
			err = outcome
		}
		return errors.Is(outcome, want)
	}
	write := func(cond store.Condition) error { return send(ctx, newWrite(name, value, cond)) }
	remove := func(cond store.Condition) error { return b.remove(ctx, name, cond) }
	tellsVersions := func(change func(store.Condition) error) bool {
		version, _, statErr := b.stat(ctx, name)
		if statErr != nil {
			err = statErr
		}
		return version != "" && gives(change(store.Condition{IfVersion: b.quirks.FalseVersion}), store.ErrConflict) &&
			gives(change(store.Condition{IfVersion: version}), nil)
	}

	absent := store.Condition{IfAbsent: true}
	created := gives(write(absent), nil)
	if !created && err == nil {
		err = b.sendWhole(ctx, newWrite(name, value, store.Condition{})) // a refusal of this is not about conditions
	}
	if err != nil {
		return findings{}, err
	}
	found.writing = created && gives(write(absent), store.ErrConflict) && tellsVersions(write)
	found.deleting = tellsVersions(remove)
	found.done = err == nil
	return found, err
}

// mayRefuseCondition reports whether err could be how a service says that it takes no conditions.
func mayRefuseCondition(err error) bool {
	e, ok := errors.AsType[*StatusError](err)
	if !ok || e.Again || e.Expired {
		return false
	}
	return e.Status == http.StatusNotImplemented || e.Status == http.StatusBadRequest || e.Status == http.StatusForbidden
}
