package lease

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

// hold calls work with the guarded store, while job owns the folder "d".
func hold(t *testing.T, st store.Writer, job string, work func(store.Writer) error) error {
	o := New(st, "d")
	find := func() ([]string, error) { return Claims(t.Context(), st, "d") }
	return o.Hold(t.Context(), job, find, func(string) {}, func() error { return work(o.Guard(st)) })
}

func putting(t *testing.T, value string) func(store.Writer) error {
	return func(st store.Writer) error { return st.Put(t.Context(), "d/key", []byte(value), store.Condition{}) }
}

func wantValue(t *testing.T, st store.Store, want string) {
	t.Helper()
	if got, err := objects.Read(t.Context(), st, "d/key", 100); string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// distant is a store whose writes hang while it is cut off.
type distant struct {
	*store.MemoryStore
	cutOff atomic.Bool
	// deaf makes them arrive in the end even if they were cancelled, as those of a paused process do.
	deaf bool
}

func (d *distant) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	if d.deaf {
		ctx = context.WithoutCancel(ctx)
	}
	for d.cutOff.Load() {
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	return d.MemoryStore.Put(ctx, key, value, cond)
}

func TestALiveOwnerKeepsRivalsOutHoweverLongItWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, st := range []store.Writer{store.Memory(), store.Local(t.TempDir(), store.NoSync())} {
			err := hold(t, st, "copy", func(owned store.Writer) error {
				time.Sleep(10 * term)
				if err := hold(t, st, "append", putting(t, "rival")); !errors.Is(err, errs.ErrBusy) || !strings.Contains(err.Error(), "copy") {
					t.Errorf("the rival got %v", err)
				}
				return putting(t, "owner")(owned)
			})
			if err != nil {
				t.Error(err)
			}
			wantValue(t, st, "owner")
			if left, _ := Claims(t.Context(), st, "d"); left != nil {
				t.Errorf("%v are left", left)
			}
		}
	})
}

func TestPartsShareAFolderButNotASeat(t *testing.T) {
	st := store.Local(t.TempDir(), store.NoSync())
	err := hold(t, st, Part(0, 2), func(store.Writer) error {
		for job, want := range map[string]error{Part(1, 2): nil, Part(0, 2): errs.ErrBusy, "copy": errs.ErrBusy} {
			if err := hold(t, st, job, putting(t, job)); !errors.Is(err, want) {
				t.Errorf("%s got %v", job, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

// The names are those of version 1, which every release must understand.
func TestADeadOwnerIsKnownAtOnceOnDiskAndElsewhereAfterItsTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		for _, c := range []struct {
			st    store.Writer
			left  []string
			waits bool
		}{
			{store.Local(dir, store.NoSync()), []string{"copy.A.locked", "copy.A.locked.beat", "part-1-of-2.B.locked"}, false},
			{store.Local(dir, store.NoSync()), []string{"copy.A.leased"}, true},
			{store.Memory(), []string{"copy.A.locked", "append.B.leased", "append.B.leased.beat", "delete.C.leased.beat"}, true},
		} {
			for _, name := range c.left {
				if err := c.st.Put(t.Context(), "d/.gozarr-owners/"+name, []byte("7"), store.Condition{}); err != nil {
					t.Fatal(err)
				}
			}
			began := time.Now()
			err := hold(t, c.st, "copy", func(store.Writer) error { return nil })
			if took := time.Since(began); err != nil || took >= term != c.waits || took > term+time.Second {
				t.Errorf("after %v: %v took %v", c.left, err, took)
			}
			if left, _ := Claims(t.Context(), c.st, "d"); left != nil {
				t.Errorf("%v are left", left)
			}
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%v are left on disk", left)
		}
	})
}

func TestAnOwnerThatIsCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		rival, deaf bool
		want        string
		err         error
	}{
		"goes on if nobody has taken over":          {want: "owner"},
		"writes nothing once another has":           {rival: true, want: "rival", err: errLost},
		"fails if its last write has come too late": {rival: true, deaf: true, want: "owner", err: errLost},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				st := &distant{MemoryStore: store.Memory(), deaf: c.deaf}
				err := hold(t, st, "copy", func(owned store.Writer) error {
					st.cutOff.Store(true)
					go func() {
						defer st.cutOff.Store(false)
						time.Sleep(term)
						if !c.rival {
							return
						}
						if err := hold(t, st.MemoryStore, "copy", putting(t, "rival")); err != nil {
							t.Error(err)
						}
					}()
					return putting(t, "owner")(owned)
				})
				if !errors.Is(err, c.err) {
					t.Errorf("got %v", err)
				}
				wantValue(t, st, c.want)
			})
		})
	}
}

func TestAnOwnerThatCannotRenewGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := &distant{MemoryStore: store.Memory()}
		err := hold(t, st, "copy", func(owned store.Writer) error {
			st.cutOff.Store(true)
			return putting(t, "owner")(owned)
		})
		if !errors.Is(err, errLapsed) {
			t.Errorf("got %v", err)
		}
	})
}

// slow is a store whose writes take a second to arrive, whether or not the sender waits for that.
type slow struct{ *store.MemoryStore }

func (s slow) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	arrived := make(chan error, 1)
	time.AfterFunc(time.Second, func() { arrived <- s.MemoryStore.Put(context.WithoutCancel(ctx), key, value, cond) })
	select {
	case err := <-arrived:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestAJobThatEndsDuringARenewalLeavesNoHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := slow{store.Memory()}
		err := hold(t, st, "copy", func(store.Writer) error {
			time.Sleep(renewEvery + time.Second/2)
			return nil
		})
		time.Sleep(term)
		if left, _ := Claims(t.Context(), st, "d"); left != nil || err != nil {
			t.Errorf("%v are left, and the job got %v", left, err)
		}
	})
}
