package icestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

var errInjected = errors.New("injected")

// A request fails, before or after it has taken effect, and perhaps all later ones too.
func TestAFailureAtEveryRequest(t *testing.T) {
	big := strings.Repeat("x", 1000)
	for _, mode := range []string{"refused", "unanswered", "dead"} {
		for failing, reached := int32(1), true; reached; failing++ {
			ctx, st := t.Context(), store.Memory()
			r := fresh(t, st)
			base := committed(t, do(t, begin(t, r), raceBase...))
			committed(t, do(t, begin(t, r), "a/c/1=rival"))
			before := contents(t, begin(t, r))
			after := contents(t, do(t, begin(t, r), "a/c/2="+big, "-a/c/0"))

			var requests atomic.Int32
			requests.Store(-1 << 20)
			faulty := store.Wrap(st, func(ctx context.Context, _ store.Request, next func(context.Context) error) error {
				n := requests.Add(1)
				if n < failing || n > failing && mode != "dead" {
					return next(ctx)
				}
				if n == failing && mode != "refused" {
					_ = next(ctx)
				}
				return errInjected
			})
			tx := do(t, must.Get(must.Get(Open(ctx, faulty, Options{})).BeginAt(ctx, "main", base)), "a/c/2="+big, "-a/c/0")
			requests.Store(0)
			_, err := tx.Commit(ctx, "", nil)
			reached = requests.Swap(-1<<20) >= failing
			switch head := begin(t, r); {
			case err == nil:
			case strings.Contains(err.Error(), "unknown whether") && mode == "dead":
				if len(contents(t, head)["a/c/2"]) == 0 {
					committed(t, tx)
				}
			case errors.Is(err, errInjected):
				expect(t, head, before)
				committed(t, tx)
			default:
				t.Fatalf("request %d %s: %v", failing, mode, err)
			}
			expect(t, begin(t, r), after)
			if n := len(r.info.Load().Snapshots); n != 4 {
				t.Fatalf("request %d %s: %d snapshots", failing, mode, n)
			}
		}
	}
}

// A store that repeats a put reports a conflict, while the first try has landed or is about to.
func TestAConflictWithOurOwnPut(t *testing.T) {
	for _, late := range []bool{false, true} {
		ctx, st := t.Context(), store.Memory()
		r := fresh(t, st)
		configure(t, r, `{"num_updates_per_repo_info_file":1}`)
		var puts int
		repeating := store.Wrap(st, func(ctx context.Context, q store.Request, next func(context.Context) error) error {
			if q.Op != store.OpPut || q.Key != icechunk.RepoKey {
				return next(ctx)
			}
			if puts++; !late || puts == 2 {
				check(t, errors.Join(next(ctx), r.CreateTag(ctx, "a", Ref{}), r.CreateTag(ctx, "b", Ref{})))
			}
			return store.ErrConflict
		})
		id := committed(t, do(t, begin(t, must.Get(Open(ctx, repeating, Options{}))), raceBase...))
		if head := begin(t, r); head.Base().ID() != id || len(r.info.Load().Snapshots) != 2 || contents(t, head)["a/c/0"] != "old" {
			t.Errorf("late %v: the head is %s, and the commit %s", late, head.Base().ID(), id)
		}
	}
}

func TestAPackOutlivesAFailedPut(t *testing.T) {
	var down atomic.Bool
	st := store.Wrap(store.Memory(), func(ctx context.Context, _ store.Request, next func(context.Context) error) error {
		if down.Load() {
			return errInjected
		}
		return next(ctx)
	})
	tx := do(t, begin(t, fresh(t, st.(store.Writer))), "zarr.json="+arrayDoc(100))
	want := contents(t, tx)
	for i := range 30 {
		down.Store(i < 20)
		key, value := fmt.Sprint("c/", i), strings.Repeat(fmt.Sprintf("%4d", i), packBytes/32)
		if err := tx.Put(t.Context(), key, []byte(value), store.Condition{}); err == nil {
			want[key] = value
		} else if !errors.Is(err, errInjected) || len(tx.packs.unwritten) != 1 {
			t.Fatalf("%v, with %d packs in memory", err, len(tx.packs.unwritten))
		}
	}
	expect(t, tx, want)
	committed(t, tx)
	if expect(t, tx.Base(), want); len(want) != 18 {
		t.Errorf("%d keys", len(want))
	}
}

func TestInit(t *testing.T) {
	ctx := t.Context()
	for _, st := range []store.Writer{store.Memory(), store.Local(t.TempDir() + "/new")} {
		var made atomic.Int32
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				if _, err := Init(ctx, st, Options{}); err == nil {
					made.Add(1)
				} else if !errors.Is(err, fs.ErrExist) {
					t.Error(err)
				}
			})
		}
		if all.Wait(); made.Load() != 1 {
			t.Errorf("%d calls succeeded", made.Load())
		}
		check(t, st.Delete(ctx, icechunk.RepoKey, store.Condition{})) // as if it had been killed
		fresh(t, st)
	}
	taken := store.Memory()
	put(t, taken, "zarr.json", nil)
	for _, st := range []store.Writer{taken, inMemory(t, samples[0]), inMemory(t, samples[1])} {
		before := contents(t, st)
		if _, err := Init(ctx, st, Options{}); !errors.Is(err, fs.ErrExist) {
			t.Error(err)
		}
		expect(t, st, before)
	}
}

func TestRepositoriesThatMayNotChange(t *testing.T) {
	ctx := t.Context()
	for i, want := range []string{"upgrade_icechunk_repository", `"frozen"`} {
		r := must.Get(Open(ctx, inMemory(t, samples[i]), Options{}))
		_, err := r.Begin(ctx, "main")
		for _, err := range []error{err, r.CreateBranch(ctx, "b", Ref{})} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v; want %s", err, want)
			}
		}
	}
	if err := checkWritable(&icechunk.Repo{Version: 2, Unknown: "field 13 of Repo"}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a newer file: %v", err)
	}
	r := fresh(t, store.Memory())
	tx := do(t, begin(t, r), raceBase...)
	alter(t, must.Get(Open(ctx, r.store, Options{})), func(info *icechunk.Repo) { info.Status.Availability = icechunk.ReadOnly })
	if _, err := tx.Commit(ctx, "", nil); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a repository that became read-only: %v", err)
	}
}

func TestFeatureFlags(t *testing.T) {
	ctx := t.Context()
	commit := func(changes ...string) func(*Transaction) error {
		return func(tx *Transaction) error {
			_, err := do(t, tx, changes...).Commit(ctx, "", nil)
			return err
		}
	}
	for _, c := range []struct {
		icechunk.Feature
		try func(*Transaction) error
	}{
		{icechunk.Commits, commit("a/c/1=x")},
		{icechunk.MoveNode, commit("g>h")},
		{icechunk.CreateNodes, commit("h/zarr.json=" + groupDoc)},
		{icechunk.DeleteNodes, commit("-g/zarr.json")},
		{icechunk.UpdateChunks, commit("-a/c/0")},
		{icechunk.UpdateChunks, commit("a/zarr.json=" + arrayDoc(2))},
		{icechunk.UpdateArrays, commit("a/zarr.json=" + arrayDoc(5))},
		{icechunk.UpdateGroups, commit("zarr.json=" + withNote(groupDoc, "1"))},
		{icechunk.Rebase, func(tx *Transaction) error {
			return errors.Join(commit("a/c/1=x")(begin(t, tx.repository)), commit("a/c/2=x")(tx))
		}},
		{icechunk.UpdateConfig, func(tx *Transaction) error {
			return errors.Join(tx.PutVirtual(ctx, "a/c/1", VirtualChunk{URL: "s3://b/f"}), commit()(tx))
		}},
		{icechunk.CreateTag, func(tx *Transaction) error { return tx.repository.CreateTag(ctx, "new", Ref{}) }},
		{icechunk.DeleteTag, func(tx *Transaction) error { return tx.repository.DeleteTag(ctx, "old") }},
		{icechunk.CreateBranch, func(tx *Transaction) error { return tx.repository.CreateBranch(ctx, "new", Ref{}) }},
		{icechunk.DeleteBranch, func(tx *Transaction) error { return tx.repository.DeleteBranch(ctx, "old") }},
		{icechunk.ResetBranch, func(tx *Transaction) error { return tx.repository.ResetBranch(ctx, "old", Ref{}) }},
	} {
		for _, disabled := range []bool{true, false} {
			r := fresh(t, store.Memory())
			tx := do(t, begin(t, r), raceBase...)
			committed(t, tx)
			check(t, errors.Join(r.CreateTag(ctx, "old", Ref{}), r.CreateBranch(ctx, "old", Ref{})))
			if disabled {
				alter(t, r, func(info *icechunk.Repo) { info.DisabledFlags = []uint16{c.ID} })
			}
			if err := c.try(tx); (err != nil) != disabled || disabled && !strings.Contains(err.Error(), "feature "+c.Name) {
				t.Errorf("%s, disabled %v: %v", c.Name, disabled, err)
			}
		}
	}
}

func TestBadChangesToRefs(t *testing.T) {
	ctx, r := t.Context(), fresh(t, store.Memory())
	check(t, errors.Join(r.CreateTag(ctx, "t", Ref{}), r.CreateTag(ctx, "gone", Ref{}), r.DeleteTag(ctx, "gone")))
	before := contents(t, r.store)
	for want, errs := range map[error][]error{
		fs.ErrExist:   {r.CreateTag(ctx, "t", Ref{}), r.CreateTag(ctx, "gone", Ref{}), r.CreateBranch(ctx, "main", Ref{})},
		fs.ErrInvalid: {r.DeleteBranch(ctx, "main"), r.CreateTag(ctx, "", Ref{}), r.CreateBranch(ctx, "\xff", Ref{})},
		ErrNoVersion: {r.DeleteTag(ctx, "gone"), r.DeleteBranch(ctx, "t"), r.ResetBranch(ctx, "t", Ref{}), r.DeleteBranch(ctx, ""),
			r.ResetBranch(ctx, "main", Ref{Name: "x"}), r.CreateTag(ctx, "u", Ref{Name: "x"})},
	} {
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("call %d: %v; want %v", i, err, want)
			}
		}
	}
	expect(t, r.store, before)
}

// counted returns a repository, and a function that gives the requests since its last call.
func counted(t testing.TB) (*Repository, func() []store.Request) {
	var mu sync.Mutex
	var requests []store.Request
	st := store.Wrap(store.Memory(), func(ctx context.Context, r store.Request, next func(context.Context) error) error {
		mu.Lock()
		requests = append(requests, r)
		mu.Unlock()
		return next(ctx)
	})
	return fresh(t, st.(store.Writer)), func() (taken []store.Request) {
		taken, requests = requests, nil
		return taken
	}
}

func fill(t testing.TB, tx *Transaction, from, to [2]int) {
	for i := from[0]; i < to[0]; i++ {
		for j := from[1]; j < to[1]; j++ {
			check(t, tx.Put(t.Context(), fmt.Sprintf("a/c/%d/%d", i, j), []byte{byte(i), byte(j)}, store.Condition{}))
		}
	}
}

func TestCommitsToALargeArrayAreSmall(t *testing.T) {
	for axis := range 2 {
		r, taken := counted(t)
		shape := [2]int{100, 100}
		shape[axis] = 500
		configure(t, r, splitBy(1000)) // one manifest, as Icechunk would write
		tx := do(t, begin(t, r), "zarr.json="+groupDoc, "a/zarr.json="+arrayDoc(shape[:]...))
		fill(t, tx, [2]int{}, shape)
		committed(t, tx)
		configure(t, r, "{}")
		for step := range 4 {
			old, from := tx.Base().manifests, [2]int{}
			if step < 3 {
				from[axis] = shape[axis]
				shape[axis]++
				fill(t, do(t, tx, "a/zarr.json="+arrayDoc(shape[:]...)), from, shape)
			} else {
				fill(t, tx, from, [2]int{1, 1})
			}
			committed(t, tx)
			written, all := 0, 0
			for id, m := range tx.Base().manifests {
				if all += int(m.Refs); old[id].Refs == 0 {
					written += int(m.Refs)
				}
			}
			if all != shape[0]*shape[1] || step > 0 && written > cellChunks {
				t.Errorf("axis %d, step %d: %d of %d references were written", axis, step, written, all)
			}
		}
		checkManifests(t, tx.Base())
		taken()
		for _, key := range slices.Backward(keysOf(t, tx, "a", true)[:5000]) {
			do(t, tx, "-"+key)
		}
		committed(t, do(t, tx, "-a/zarr.json"))
		if requests := taken(); len(requests) > 30 || len(tx.Base().manifests) != 0 {
			t.Errorf("deleting took %d requests", len(requests))
		}
	}
}

func TestScatteredChunksShareManifests(t *testing.T) {
	tx := do(t, begin(t, fresh(t, store.Memory())), "zarr.json="+arrayDoc(1<<30, 1<<30))
	for i := range 1000 {
		do(t, tx, fmt.Sprintf("c/%d/%d=x", i<<20, i*7919%1000<<20))
	}
	if committed(t, tx); len(tx.Base().manifests) > 20 || len(keysOf(t, tx, "c", true)) != 1000 {
		t.Errorf("%d manifests", len(tx.Base().manifests))
	}
}

func BenchmarkCommitOfAMillionChunks(b *testing.B) {
	for b.Loop() {
		tx := do(b, begin(b, fresh(b, store.Memory())), "a/zarr.json="+arrayDoc(1000, 1000))
		fill(b, tx, [2]int{}, [2]int{1000, 1000})
		committed(b, tx)
	}
}
