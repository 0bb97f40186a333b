package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/store"
)

// Owner is a job that wants a folder to itself.
type Owner struct {
	// store is nil if no claim is needed, as in a store that is committed in one
	// step, or if none could be seen, as in one that cannot list.
	store store.Writer
	dir   string
	// claim is nil except during Hold.
	claim *claim
}

// New returns an owner that does not hold the folder dir yet.
func New(st store.Writer, dir string) *Owner {
	if _, canList := st.(store.Lister); !canList || store.TraitsOf(st).OneStep {
		return &Owner{}
	}
	return &Owner{store: st, dir: dir}
}

// Hold calls work once the owner has the folder, or fails with errs.ErrBusy. job
// is a word for what it does, or a [Part]. findClaims returns the claims on the
// folder and on all that overlap it. waiting is told of a long wait.
func (o *Owner) Hold(ctx context.Context, job string, findClaims func() ([]string, error), waiting func(message string), work func() error) error {
	if o.store == nil {
		if _, err := findClaims(); err != nil {
			return err
		}
		return work()
	}
	c, err := o.acquire(ctx, job, findClaims, waiting)
	if err != nil {
		return err
	}
	o.claim = c
	defer func() {
		o.claim = nil
		c.withdraw(ctx)
	}()
	if err := work(); err != nil {
		return err
	}
	// If the claim lapsed during the last write, another job may have had the folder meanwhile.
	_, err = c.await(context.WithoutCancel(ctx))
	return err
}

func (o *Owner) acquire(ctx context.Context, job string, findClaims func() ([]string, error), waiting func(string)) (*claim, error) {
	const mostAttempts = 100
	for attempt := 1; ; attempt++ {
		began := time.Now()
		c, err := announce(ctx, o.store, o.dir, job)
		if errors.Is(err, store.ErrConflict) && attempt < mostAttempts {
			continue // a rival that tidies up had the new lock for a moment
		} else if err != nil {
			return nil, err
		}
		rivals, err := findClaims()
		rivals = slices.DeleteFunc(rivals, func(key string) bool { return shares(key, c.key) })
		if err == nil && len(rivals) == 0 {
			return c, nil
		}
		// Each withdraws before it judges the other, so two that meet are not both refused.
		c.withdraw(ctx)
		if err != nil {
			return nil, err
		}
		if attempt == mostAttempts {
			return nil, busy(rivals[0])
		}
		// The random id keeps the two from meeting again.
		longest := time.Duration(attempt) * (time.Since(began) + time.Millisecond)
		pause := time.Duration(xxhash.Sum64String(c.key) % uint64(longest))
		if err := outlast(ctx, o.store, rivals, waiting); err != nil {
			return nil, err
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// Confirm asks the store whether the owner still has the folder. A job calls it before it publishes.
func (o *Owner) Confirm(ctx context.Context) error {
	if o.claim == nil {
		return nil
	}
	return o.claim.checkStored(ctx)
}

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
	if g.owner.claim == nil {
		return errNotHeld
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
