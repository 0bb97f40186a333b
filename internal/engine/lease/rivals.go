package lease

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Folder holds the claims on the folder that it lies in. A claim is named JOB.ID.locked or JOB.ID.leased.
const Folder = ".gozarr-owners"

const (
	lockedSuffix = ".locked"
	leasedSuffix = ".leased"
	// These follow the key of a claim.
	heartbeatSuffix = ".beat"
	lockSuffix      = ".held"

	partPrefix = "part-"
	pollEvery  = 500 * time.Millisecond
)

// locker is a store whose locks are freed when their holder dies.
type locker interface {
	TryLock(ctx context.Context, key string) (unlock func() error, err error)
}

// Part names share k of n of a job. It may own a folder together with other parts, but not with itself.
func Part(k, n int) string { return fmt.Sprintf("%s%d-of-%d", partPrefix, k, n) }

// Claims returns the keys of the claims on the folder dir. A heartbeat stands for its claim, even if that is gone.
func Claims(ctx context.Context, st store.Store, dir string) (keys []string, err error) {
	for entry, err := range objects.List(ctx, st, keypath.Join(dir, Folder), true) {
		if objects.CannotList(err) {
			break
		} else if err != nil {
			return nil, err
		}
		keys = append(keys, strings.TrimSuffix(entry.Key, heartbeatSuffix))
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// CheckFree fails with errs.ErrBusy if a job that lives holds the folder dir.
func CheckFree(ctx context.Context, st store.Writer, dir string, waiting func(message string)) error {
	keys, err := Claims(ctx, st, dir)
	if err != nil {
		return err
	}
	return outlast(ctx, st, keys, waiting)
}

func jobOf(key string) string {
	job, _, _ := strings.Cut(path.Base(key), ".")
	return job
}

// shares reports whether the claims with two keys can both hold.
func shares(a, b string) bool {
	areParts := strings.HasPrefix(jobOf(a), partPrefix) && strings.HasPrefix(jobOf(b), partPrefix)
	return a == b || areParts && path.Dir(a) == path.Dir(b) && jobOf(a) != jobOf(b)
}

func busy(key string) error {
	return fmt.Errorf("%w (%s, which holds %s)", errs.ErrBusy, jobOf(key), key)
}

// outlast returns once the claims with some keys have ended, or have been removed
// as those of dead owners. It fails with errs.ErrBusy as soon as an owner shows life.
func outlast(ctx context.Context, st store.Writer, keys []string, waiting func(message string)) error {
	locks, canLock := store.As[locker](st)
	var leased []string
	for _, key := range keys {
		if !canLock || !strings.HasSuffix(key, lockedSuffix) {
			leased = append(leased, key)
			continue
		}
		unlock, err := locks.TryLock(ctx, key+lockSuffix)
		if errors.Is(err, store.ErrConflict) {
			return busy(key)
		} else if err != nil {
			return err
		}
		err = objects.DeleteAll(ctx, st, []string{key, key + heartbeatSuffix})
		if err := errors.Join(err, unlock()); err != nil {
			return err
		}
	}
	if leased == nil {
		return nil
	}
	return outlastLeases(ctx, st, leased, waiting)
}

// pulse is what is stored of one claim.
type pulse struct {
	claimed bool
	// beat is empty before the first renewal.
	beat string
}

func takePulse(ctx context.Context, st store.Store, key string) (p pulse, err error) {
	if p.claimed, err = objects.Exists(ctx, st, key); err != nil {
		return p, err
	}
	const mostBytes = 64
	beat, err := objects.Read(ctx, st, key+heartbeatSuffix, mostBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	p.beat = string(beat)
	return p, errs.In(key+heartbeatSuffix, err)
}

func outlastLeases(ctx context.Context, st store.Writer, keys []string, waiting func(message string)) error {
	each := func(do func(i int) error) error { return sched.Each(ctx, store.TraitsOf(st).Reads, len(keys), do) }
	last := make([]pulse, len(keys))
	err := each(func(i int) (err error) {
		last[i], err = takePulse(ctx, st, keys[i])
		return err
	})
	if err != nil {
		return err
	}
	checkSilent := func(i int) error {
		now, err := takePulse(ctx, st, keys[i])
		if err == nil && now.beat != "" && now.beat != last[i].beat {
			return busy(keys[i])
		}
		last[i].claimed = now.claimed || now.beat != ""
		return err
	}
	told := false
	for began := time.Now(); time.Since(began) < term; {
		if err := errors.Join(sleep(ctx, pollEvery), each(checkSilent)); err != nil {
			return err
		}
		i := slices.IndexFunc(last, func(p pulse) bool { return p.claimed })
		if i < 0 {
			return nil
		}
		if !told && time.Since(began) > renewEvery {
			told = true
			waiting(fmt.Sprintf("the job that holds %s shows no life; its lease ends within %v", keys[i], term))
		}
	}
	return each(func(i int) error {
		if err := st.Delete(ctx, keys[i], store.Condition{}); err != nil {
			return errs.In(keys[i], err)
		}
		// The owner may have renewed its lease just before the claim went.
		if err := checkSilent(i); err != nil {
			return err
		}
		return objects.DeleteAll(ctx, st, []string{keys[i] + heartbeatSuffix})
	})
}
