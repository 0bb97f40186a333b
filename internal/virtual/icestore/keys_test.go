package icestore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
)

// scratch is the part of a transaction that takes any key.
type scratch struct{ *Transaction }

const scratchFolder = ".gozarr-test/"

func (s scratch) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	return s.Transaction.Open(ctx, scratchFolder+key, first)
}

func (s scratch) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return s.Transaction.Put(ctx, scratchFolder+key, value, cond)
}

func (s scratch) Delete(ctx context.Context, key string, cond store.Condition) error {
	return s.Transaction.Delete(ctx, scratchFolder+key, cond)
}

func (s scratch) Stage(ctx context.Context, key string) (store.Staged, error) {
	return s.Transaction.Stage(ctx, scratchFolder+key)
}

func (s scratch) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for entry, err := range s.Transaction.List(ctx, keypath.Join(scratchFolder[:len(scratchFolder)-1], dir), recursive) {
			entry.Key = strings.TrimPrefix(entry.Key, scratchFolder)
			if !yield(entry, err) {
				return
			}
		}
	}
}

func TestTransactionIsAStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Writer { return scratch{begin(t, fresh(t, store.Memory()))} })
}

func TestWhatCannotBeHeld(t *testing.T) {
	ctx, r := t.Context(), fresh(t, store.Memory())
	base := committed(t, do(t, begin(t, r), raceBase...))
	refuses := func(err error, key string) {
		t.Helper()
		if !errors.Is(err, ErrCannotHold) || !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), fmt.Sprintf("%q", key)) {
			t.Errorf("%s: %v", key, err)
		}
	}
	for key, value := range map[string]string{
		"README.md": "", ".zgroup": "{}", "b/.zattrs": "{}", "a/0": "", "a/c.0": "", "a/c/01": "", "a/c/-1": "", "a/c/4294967296": "", "7": "",
		"\xff/zarr.json": groupDoc, "b/zarr.json": withNote(groupDoc, "NaN"), "c/zarr.json": "", "d/zarr.json": `{"zarr_format":2}`,
		"e/zarr.json": strings.Replace(arrayDoc(1), "default", "v2", 1), "f/zarr.json": arrayDoc(1 << 32),
		"a/zarr.json": strings.Replace(arrayDoc(4), "default", "v2", 1), "h/zarr.json": strings.Replace(arrayDoc(1), "regular", "odd", 1),
	} {
		tx := begin(t, r)
		if refuses(tx.Put(ctx, key, []byte(value), store.Condition{}), key); tx.Changed() {
			t.Errorf("%s has changed the transaction", key)
		}
	}
	for _, key := range []string{"b/c/0", "g/c/0", "a/c/4", "a/c/0/0", "a/c", "a/b/zarr.json", "a/.gozarr-append.json", ".gozarr-copy/c/0"} {
		tx := do(t, begin(t, r), key+"="+groupDoc)
		_, err := tx.Commit(ctx, "", nil)
		refuses(err, key)
		if do(t, tx, "-"+key).Changed() || committed(t, tx) != base {
			t.Errorf("%s was put and deleted, and that is a change", key)
		}
	}
	for _, url := range []string{"relative/file", "", "s3://b/" + strings.Repeat("x", 9000)} {
		refuses(begin(t, r).PutVirtual(ctx, "a/c/1", VirtualChunk{URL: url}), "a/c/1")
	}
	for _, folder := range []string{"file:///", "ftp://host/", "vcc://unknown/"} {
		tx := begin(t, r)
		check(t, tx.PutVirtual(ctx, "a/c/1", VirtualChunk{URL: folder + "f"}))
		_, err := tx.Commit(ctx, "", nil)
		refuses(err, folder)
	}
}

func TestWhatIsAChange(t *testing.T) {
	r := fresh(t, store.Memory())
	base := committed(t, do(t, begin(t, r), raceBase...))
	for _, changes := range [][]string{{}, {"-a/c/1", "-README"}, {"a/zarr.json=" + arrayDoc(4)}, {"g>h", "h>g"}, {"b/zarr.json=" + arrayDoc(1), "b/c/0=x", "-b/zarr.json"}} {
		if tx := do(t, begin(t, r), changes...); tx.Changed() || committed(t, tx) != base {
			t.Errorf("%.40q is a change", changes)
		}
	}
	for _, changes := range [][]string{{"-a/zarr.json", "a/zarr.json=" + arrayDoc(4)}, {"a/zarr.json=" + arrayDoc(4, 1)}, {"a/zarr.json=" + groupDoc}} {
		base := committed(t, do(t, begin(t, r), raceBase...))
		tx := begin(t, r)
		old := tx.Base().nodes["a"].ID
		if !do(t, tx, changes...).Changed() || committed(t, tx) == base || tx.Base().nodes["a"].ID == old || len(keysOf(t, tx, "a", true)) != 1 {
			t.Errorf("%.40q makes no new node", changes)
		}
	}
}

func TestConsolidatedMetadataIsNotKept(t *testing.T) {
	doc := `{"zarr_format":3, "consolidated_metadata": %s, "node_type":"group"}`
	tx := do(t, begin(t, fresh(t, store.Memory())), "zarr.json="+fmt.Sprintf(doc, `{"kind":"inline","metadata":{}}`))
	expect(t, tx, map[string]string{"zarr.json": fmt.Sprintf(doc, "null")})
}

func TestNodesWithoutParentsAndWithOtherKeys(t *testing.T) {
	ctx, st := t.Context(), inMemory(t, samples[1])
	r := must.Get(Open(ctx, st, Options{}))
	info := r.info.Load().Clone()
	info.Status.Availability = icechunk.Online
	put(t, st, icechunk.RepoKey, must.Get(icechunk.EncodeRepo(info)))
	tx, dotted := begin(t, r), "no/parents/dotted/"
	doc := string(must.Get(read(ctx, tx, dotted+"zarr.json")))
	committed(t, do(t, tx, dotted+"zarr.json="+doc+" ", "no/zarr.json="+groupDoc))
	if got := must.Get(values(ctx, tx, dotted)); !slices.Equal(got, []int{0, 0, 8, 9}) || tx.Base().nodes["no"] == impliedGroup {
		t.Errorf("the values are %v", got)
	}
	committed(t, do(t, tx, "-"+dotted+"1"))
	if got := keysOf(t, tx, "no/parents", true); len(got) != 2 {
		t.Errorf("the keys are %v", got)
	}
}

// Goroutines change single elements of one shard, and commit as they go.
func TestConcurrentWritesAndCommits(t *testing.T) {
	const writers, each = 4, 30
	ctx, tx := t.Context(), begin(t, fresh(t, store.Local(t.TempDir(), store.NoSync())))
	must.Get(zarr.Create(ctx, tx, "", zarr.Spec{Shape: []int{writers * each}, Chunks: []int{2}, Shards: []int{writers * each}, DType: nd.Int32}))
	var all sync.WaitGroup
	for w := range writers {
		all.Go(func() {
			a := must.Get(zarr.Open(ctx, tx, ""))
			for i := w; i < writers*each; i += writers {
				err := a.Write(ctx, nd.Points([]int{i}), must.Get(nd.ViewOf([]int32{int32(i + 1)}, 1)))
				if err == nil && i%13 == 0 {
					_, err = tx.Commit(ctx, "", nil)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	committed(t, tx)
	if got := must.Get(zarr.Read[int32](ctx, must.Get(zarr.Open(ctx, tx.Base(), "")), nd.Select())); !slices.Equal(got.Data, counting(writers*each)) {
		t.Error(got.Data)
	}
}

func TestLargeChunksAreStaged(t *testing.T) {
	for _, st := range []store.Writer{store.Memory(), store.Local(t.TempDir(), store.NoSync())} {
		tx := do(t, begin(t, fresh(t, st)), "zarr.json="+arrayDoc(2))
		want, half := contents(t, tx), strings.Repeat("x", loneBytes/2)
		s := must.Get(objects.Stage(t.Context(), tx, "c/0"))
		must.Get(s.WriteAt([]byte(half), 1))
		must.Get(s.WriteAt([]byte(half), 1+loneBytes/2))
		must.Get(s.WriteAt([]byte("y"), 0))
		check(t, errors.Join(s.Commit(t.Context(), store.Condition{IfAbsent: true}), s.Close()))
		maps.Copy(want, map[string]string{"c/0": "y" + half + half, "c/1": half + half})
		if do(t, tx, "c/1="+half+half); len(keysOf(t, st, "chunks", true)) != 2 {
			t.Error("the chunks are not in the repository yet")
		}
		committed(t, tx)
		expect(t, tx.Base(), want)
	}
}

func TestPrefixesOfNewContainers(t *testing.T) {
	for want, folders := range map[string][]string{
		"file:///data/":   {"file:///data/a/", "file:///data/ab/"},
		"file:///data/x/": {"file:///data/x/a%20b/c/"},
		"file:///a b/":    {"file:///a%20b/c/"},
		"s3://bucket/":    {"s3://bucket/a/", "s3://bucket/b/", "s3://known/a%20b/c/"},
	} {
		set := map[string]bool{}
		for _, folder := range folders {
			set[folder] = true
		}
		got, err := new(Transaction).missingContainers(&icechunk.Config{Containers: []icechunk.Container{{Prefix: "s3://known/a b/"}}}, set)
		if err != nil || len(got) != 1 || got[0].Prefix != want {
			t.Errorf("%v: %v, %v; want %s", folders, got, err, want)
		}
	}
}
