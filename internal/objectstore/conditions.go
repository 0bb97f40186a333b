package objectstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/gozarr/zarr/store"
)

var errNoConditions = fmt.Errorf("%w: the service does not honour conditions, so changing part of an object could erase "+
	"another writer's work; if there is no other, use the option SingleWriter (--single-writer)", errors.ErrUnsupported)

// enforce calls apply so that cond is honoured: by the service if it can, and
// for a single writer by taking turns within this process.
func (b *Bucket) enforce(ctx context.Context, deleting bool, name string, cond store.Condition, apply func(string, store.Condition) error) error {
	if !b.settings.SingleWriter {
		honoured, err := b.honours(ctx, deleting, cond)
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
	release, err := b.turns.take(ctx, name)
	if err != nil {
		return err
	}
	defer release()
	if err := b.checkNow(ctx, name, cond); err != nil {
		return err
	}
	return apply(name, store.Condition{})
}

// probe holds which conditions the service was seen to honour.
type probe struct {
	done                      bool
	create, replace, deleting bool
}

// honours tries the service out before the first condition is entrusted to it,
// since many that imitate another accept conditions and ignore them.
func (b *Bucket) honours(ctx context.Context, deleting bool, cond store.Condition) (bool, error) {
	if !b.quirks.MayIgnoreConditions || cond == (store.Condition{}) || (deleting && cond.IfAbsent) {
		return true, nil
	}
	release, err := b.turns.take(ctx, "") // no object has this name
	if err != nil {
		return false, err
	}
	defer release()
	if !b.probe.done {
		if b.probe, err = b.tryConditions(ctx); err != nil {
			return false, fmt.Errorf("check that the service honours conditions: %w", err)
		}
	}
	if deleting {
		return b.probe.deleting, nil
	}
	// Without both, a conditional writer could erase or be erased.
	return b.probe.create && b.probe.replace, nil
}

// tryConditions makes a small object and breaks each condition against it.
func (b *Bucket) tryConditions(ctx context.Context) (found probe, err error) {
	name, value := b.prefix+".gozarr-probe-"+rand.Text(), Section{from: strings.NewReader("?"), Length: 1}
	defer func() {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
		_ = b.remove(cleanup, name, store.Condition{}) // a writer may lack the right to delete
	}()
	if err := b.send(ctx, newWrite(name, value, store.Condition{})); err != nil {
		return probe{}, err
	}
	refused := func(outcome error) bool {
		switch statusOf(outcome) {
		case http.StatusNotImplemented, http.StatusBadRequest, http.StatusForbidden:
		default:
			if outcome != nil && !errors.Is(outcome, store.ErrConflict) {
				err = outcome
			}
		}
		return errors.Is(outcome, store.ErrConflict)
	}
	wrong := store.Condition{IfVersion: b.quirks.FalseVersion}
	found.create = refused(b.send(ctx, newWrite(name, value, store.Condition{IfAbsent: true})))
	found.replace = refused(b.send(ctx, newWrite(name, value, wrong)))
	found.deleting = refused(b.remove(ctx, name, wrong))
	found.done = err == nil
	return found, err
}

// turns is a lock for each name, which can be given up on.
type turns struct{ held sync.Map }

func (t *turns) take(ctx context.Context, name string) (release func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := t.held.LoadOrStore(name, mine)
		if !taken {
			return func() {
				t.held.Delete(name)
				close(mine)
			}, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
