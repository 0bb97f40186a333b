package lease

import (
	"context"
	"errors"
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
	// refusal, unless nil, is why the job goes on without a claim.
	refusal error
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
	if refusal, ok := errors.AsType[*unannounced](err); ok && (objects.IsReadOnly(err) || objects.IsFull(err) && job == Deleting) {
		return o.goWithout(ctx, refusal.error, findClaims, waiting, work)
	}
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

// Deleting is the job that makes room, and so goes on where there is none for a claim.
const Deleting = "delete"

// unannounced is the store's refusal of a claim.
type unannounced struct{ error }

func (e *unannounced) Unwrap() error { return e.error }

// goWithout calls work if no other job runs. In a store that is read-only, it can only look.
func (o *Owner) goWithout(ctx context.Context, refusal error, findClaims func() ([]string, error), waiting func(string), work func() error) error {
	rivals, err := findClaims()
	if err != nil {
		return err
	}
	if objects.IsFull(refusal) {
		err = outlast(ctx, o.store, rivals, waiting)
	} else if len(rivals) > 0 {
		err = refusal
	}
	if err != nil {
		return err
	}
	o.refusal = refusal
	defer func() { o.refusal = nil }()
	return work()
}

func (o *Owner) acquire(ctx context.Context, job string, findClaims func() ([]string, error), waiting func(string)) (*claim, error) {
	const mostAttempts = 100
	for attempt := 1; ; attempt++ {
		began := time.Now()
		c, err := announce(ctx, o.store, o.dir, job)
		if errors.Is(err, store.ErrConflict) && attempt < mostAttempts {
			continue // a rival that tidies up had the new lock for a moment
		} else if err != nil {
			return nil, &unannounced{err}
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
