package icestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

// Another writer gets in during every upload that grows with the commit.
func TestALargeCommitGetsPastBusyWriters(t *testing.T) {
	const mostRivals = 10
	ctx, st := t.Context(), store.Memory()
	rival := do(t, begin(t, fresh(t, st)), "zarr.json="+arrayDoc(1<<20))
	committed(t, rival)
	var mu sync.Mutex
	rivals := 0
	slow := store.Wrap(st, func(ctx context.Context, q store.Request, next func(context.Context) error) error {
		mu.Lock()
		defer mu.Unlock()
		if q.Op == store.OpPut && rivals < mostRivals && (strings.HasPrefix(q.Key, "transactions/") || strings.HasPrefix(q.Key, "manifests/")) {
			rivals++
			committed(t, do(t, rival, fmt.Sprintf("c/%d=rival", 1<<19+rivals)))
		}
		return next(ctx)
	})
	tx := do(t, begin(t, must.Get(Open(ctx, slow, Options{}))), "c/0=ours")
	id := committed(t, tx)
	if keys := keysOf(t, tx, "c", true); rivals == mostRivals || len(keys) != 1+rivals {
		t.Errorf("the commit came after %d others, and has %v", rivals, keys)
	}
	checkManifests(t, tx.Base())
	log := must.Get(readFile(ctx, st, "transactions/"+id, icechunk.TransactionLogFile, icechunk.ParseTransactionLog))
	if logs := keysOf(t, st, "transactions", true); log.ID.String() != id || len(log.UpdatedChunks) != 1 || len(logs) != 3+rivals {
		t.Errorf("the commit %s has the log %+v, among %v", id, log, logs)
	}
}

// Transactions on one base change different chunks of an array, whose split changes too.
func TestRandomRebases(t *testing.T) {
	const side, writers = 8, 3
	for seed := range uint64(20) {
		random, r := rand.New(rand.NewPCG(seed, 2)), fresh(t, store.Memory())
		committed(t, do(t, begin(t, r), "zarr.json="+arrayDoc(side, side)))
		want := contents(t, begin(t, r))
		for round := range 6 {
			configure(t, r, []string{"{}", splitBy(1), splitBy(3), splitBy(4)}[random.IntN(4)])
			order := random.Perm(side * side)
			var all []*Transaction
			for writer := range writers {
				tx := begin(t, r)
				for _, at := range order[writer*side:][:1+random.IntN(4)] {
					key := fmt.Sprintf("c/%d/%d", at/side, at%side)
					if random.IntN(3) == 0 {
						delete(want, key)
						do(t, tx, "-"+key)
					} else {
						want[key] = fmt.Sprint(round, writer)
						do(t, tx, key+"="+want[key])
					}
				}
				all = append(all, tx)
			}
			for _, tx := range all {
				committed(t, tx)
				checkManifests(t, tx.Base())
			}
			expect(t, begin(t, r).Base(), want)
		}
	}
}

// disguised is a store with other traits, and a clock that is behind.
type disguised struct {
	store.Writer
	traits store.Traits
	// An object's time is behind by lag, and that of "repo" also by age.
	lag, age time.Duration
}

func (d disguised) Traits() store.Traits { return d.traits }

func (d disguised) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	object, err := d.Writer.Open(ctx, key, first)
	if err != nil {
		return nil, err
	}
	modified := time.Now().Add(-d.lag)
	if key == icechunk.RepoKey {
		modified = modified.Add(-d.age)
	}
	return dated{object, modified}, nil
}

type dated struct {
	store.Object
	modified time.Time
}

func (d dated) Stamp() store.Stamp { return store.Stamp{Modified: d.modified} }

func TestAFailedPutOfTheRepoFile(t *testing.T) {
	for _, c := range []struct {
		traits store.Traits
		lands  bool
		putErr error
		want   string
	}{
		{store.Traits{Remote: true}, false, context.Canceled, "unknown whether"},
		{store.Traits{Remote: true}, false, errInjected, "unknown whether"},
		{store.Traits{Remote: true}, false, fs.ErrPermission, "repo: permission denied"},
		{store.Traits{Remote: true}, true, errInjected, "<nil>"},
		{store.Traits{Folder: "/"}, false, errInjected, "repo: injected"},
		{store.Traits{Folder: "/"}, true, errInjected, "may not survive a crash"},
	} {
		ctx, st := t.Context(), store.Memory()
		failing := disguised{traits: c.traits, Writer: store.Wrap(st, func(ctx context.Context, q store.Request, next func(context.Context) error) error {
			if q.Op != store.OpPut || q.Key != icechunk.RepoKey {
				return next(ctx)
			}
			if c.lands {
				check(t, next(ctx))
			}
			return c.putErr
		}).(store.Writer)}
		fresh(t, st)
		_, err := do(t, begin(t, must.Get(Open(ctx, failing, Options{}))), raceBase...).Commit(ctx, "", nil)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAClockThatIsAhead(t *testing.T) {
	for lag, refused := range map[time.Duration]bool{0: false, time.Minute: false, -time.Hour: false, time.Hour: true} {
		ctx, st := t.Context(), store.Memory()
		fresh(t, st)
		before := contents(t, st)
		r := must.Get(Open(ctx, disguised{Writer: st, traits: store.Traits{Remote: true}, lag: lag, age: 24 * time.Hour}, Options{}))
		_, err := do(t, begin(t, r), "zarr.json="+groupDoc).Commit(ctx, "", nil)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "clock") {
			t.Errorf("ahead by %v: %v", lag, err)
		}
		if refused {
			expect(t, st, before)
		}
	}
}

func TestAClockThatIsBehind(t *testing.T) {
	r := fresh(t, store.Memory())
	future := uint64(time.Now().Add(time.Hour).UnixMicro())
	alter(t, r, func(info *icechunk.Repo) { info.Snapshots[0].FlushedAt, info.Updates[0].At = future, future })
	tx := do(t, begin(t, r), raceBase...)
	committed(t, tx)
	if updates := r.info.Load().Updates; tx.Base().file.FlushedAt <= future || updates[0].At <= updates[1].At {
		t.Errorf("a snapshot at %d follows one at %d, in %+v", tx.Base().file.FlushedAt, future, updates)
	}
}

func TestACollectionThatIsNoLongerListed(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	r := fresh(t, st)
	configure(t, r, `{"num_updates_per_repo_info_file":1}`)
	tx := do(t, begin(t, r), "zarr.json="+arrayDoc(1), "c/0="+strings.Repeat("x", loneBytes))
	check(t, r.update(ctx, func(*icechunk.Repo) (revision, error) {
		return revision{updates: []icechunk.Update{{Kind: icechunk.GCRan}}}, st.Delete(ctx, keysOf(t, st, "chunks", true)[0], store.Condition{})
	}))
	check(t, r.CreateTag(ctx, "later", Ref{}))
	if _, err := tx.Commit(ctx, "", nil); !errors.Is(err, store.ErrConflict) || !strings.Contains(err.Error(), "garbage") {
		t.Errorf("a commit of a chunk that is gone: %v", err)
	}
}
