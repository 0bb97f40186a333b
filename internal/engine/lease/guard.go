package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/store"
)

// Guard returns st as a store that can be changed only while the owner has the folder.
func (o *Owner) Guard(st store.Writer) store.Writer {
	if o.store == nil {
		return st
	}
	return &guard{Wrapper: objects.Wrapper{Store: st}, writer: st, owner: o}
}

type guard struct {
	objects.Wrapper
	writer store.Writer
	owner  *Owner
}

var errNotHeld = errors.New("a job wrote to a target that it does not own")

// write repeats a request that a lapse has cut short, once the claim is renewed.
func (g *guard) write(ctx context.Context, do func(context.Context) error) error {
	switch {
	case objects.IsFull(g.owner.refusal):
		return do(ctx)
	case g.owner.claim == nil:
		return cmp.Or(g.owner.refusal, errNotHeld)
	}
	for range tries {
		lapsed, err := g.owner.claim.write(ctx, do)
		if !lapsed {
			return err
		}
	}
	return errLapsed
}

func (g *guard) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return g.write(ctx, func(ctx context.Context) error { return g.writer.Put(ctx, key, value, cond) })
}

func (g *guard) Delete(ctx context.Context, key string, cond store.Condition) error {
	if objects.IsReadOnly(g.owner.refusal) {
		// Removing what is absent takes no right.
		if stored, err := objects.Exists(ctx, g.writer, key); !stored {
			return err
		}
	}
	return g.write(ctx, func(ctx context.Context) error { return g.writer.Delete(ctx, key, cond) })
}

// ForwardCopy implements objects.CopyForwarder.
func (g *guard) ForwardCopy(ctx context.Context, key string, from objects.Original) error {
	return g.write(ctx, func(ctx context.Context) error { return objects.Copy(ctx, g.writer, key, from) })
}

func (g *guard) Stage(ctx context.Context, key string) (store.Staged, error) {
	staged, err := objects.Stage(ctx, g.writer, key)
	if err != nil {
		return nil, err
	}
	return guardedStaged{staged, g}, nil
}

type guardedStaged struct {
	store.Staged
	guard *guard
}

// Commit cannot be repeated. After a lapse it reports a conflict, so that its caller makes the object again.
func (s guardedStaged) Commit(ctx context.Context, cond store.Condition) error {
	tried := false
	return s.guard.write(ctx, func(ctx context.Context) error {
		if tried {
			return fmt.Errorf("the lease lapsed during an upload, so it may be that %w", store.ErrConflict)
		}
		tried = true
		return s.Staged.Commit(ctx, cond)
	})
}
