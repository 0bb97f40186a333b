package dataset_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// smallHierarchy has one array that toSeries takes through the temporary store, and one that it copies raw.
func smallHierarchy(t *testing.T, format int, seed uint64) (*store.MemoryStore, zarr.Node) {
	st := store.Memory()
	seeded(t, st, "maps", zarr.Spec{Shape: []int{16, 4, 4}, DType: nd.Uint16, Chunks: []int{1, 4, 4}, Codecs: []codec.Spec{}, Format: format}, seed)
	seeded(t, st, "deep/line", zarr.Spec{Shape: []int{6}, DType: nd.Uint8, Chunks: []int{2}, Codecs: []codec.Spec{}, Attrs: zarr.Attrs{"a": 1}}, seed)
	succeed(t, nodeAt(t, st, "").(*zarr.Group).Consolidate(t.Context()))
	return st, nodeAt(t, st, "")
}

func toSeries(more ...dataset.Option) []dataset.Option {
	return append([]dataset.Option{chunked(16, 1, 1), dataset.MaxMemory(256)}, more...)
}

const recordKey = ".gozarr-copy/record.json"

func TestCopyDiesAtEachChangeAndIsResumed(t *testing.T) {
	for format := 2; format <= 3; format++ {
		source, src := smallHierarchy(t, format, 0)
		old, _ := smallHierarchy(t, 5-format, 1)
		seeded(t, old, "gone", zarr.Spec{Shape: []int{2}, DType: nd.Uint8}, 0)
		for _, before := range []map[string]string{nil, snapshot(t, old)} {
			job := func(st store.Store) error {
				return dataset.Copy(t.Context(), st, "", src, toSeries(dataset.Overwrite())...)
			}
			after := dieAtEachChange(t, before, job, func(left *store.MemoryStore, after map[string]string) {
				// Whatever opens has all its values, the old or the new.
				for _, at := range []string{"maps", "deep/line"} {
					if node, err := zarr.OpenNode(t.Context(), left, at); err == nil {
						requireValues(t, left, map[bool]store.Store{true: source, false: old}[node.Format() == format], at)
					} else if _, rootErr := zarr.OpenNode(t.Context(), left, ""); rootErr == nil {
						t.Fatalf("the root opens, and %s does not: %v", at, err)
					}
				}
				kept := snapshot(t, left)
				resumed := watch(left, immortal)
				if err := dataset.Copy(t.Context(), resumed, "", src, toSeries(dataset.Resume())...); kept[recordKey] == "" && before != nil {
					failWith(t, err, fs.ErrExist)
					return
				} else if succeed(t, err); before == nil {
					requireLittleRedone(t, resumed, kept)
				}
				requireObjects(t, left, after)

				again := restored(t, kept)
				succeed(t, job(again))
				requireObjects(t, again, after)
			})
			requireValues(t, restored(t, after), source, "maps", "deep/line")
		}
	}
}

// requireLittleRedone allows for the tasks that were under way, each of a few objects.
func requireLittleRedone(t *testing.T, resumed *watched, kept map[string]string) {
	t.Helper()
	var redone []string
	for key := range resumed.puts {
		if _, had := kept[key]; had && !strings.HasSuffix(key, ".json") && !strings.Contains("/"+key, "/.z") {
			redone = append(redone, key)
		}
	}
	if len(redone) > 3 {
		t.Fatalf("resuming stored %v again", redone)
	}
}

func TestResumeRefusesAnotherSourceOrPlan(t *testing.T) {
	ctx, target := t.Context(), store.Memory()
	_, src := smallHierarchy(t, 3, 0)
	_, twin := smallHierarchy(t, 3, 1)
	failWith(t, dataset.Copy(ctx, watch(target, 9), "", src, toSeries()...), errDied)
	before := snapshot(t, target)
	failWith(t, dataset.Copy(ctx, target, "", src, toSeries()...), dataset.ErrUnfinished)
	failWith(t, dataset.Copy(ctx, target, "", src, toSeries(dataset.Only(dataset.StageWrite))...), dataset.ErrUnfinished)
	failWith(t, dataset.Copy(ctx, target, "", twin, toSeries(dataset.Resume())...), dataset.ErrMismatch)
	for _, other := range []dataset.Option{dataset.SourceName("x"), dataset.MaxMemory(512), dataset.Format(2), chunked(8, 1, 1)} {
		failWith(t, dataset.Copy(ctx, target, "", src, toSeries(dataset.Resume(), other)...), dataset.ErrMismatch)
	}
	requireObjects(t, target, before)

	for edit, want := range map[[2]string]error{
		{`"version":1`, `"version":2`}: errors.ErrUnsupported,
		{`"write":[1`, `"write":[0`}:   zarr.ErrDamaged,
		{`"memory":256`, `"memory":`}:  zarr.ErrDamaged,
	} {
		edited := maps.Clone(before)
		edited[recordKey] = strings.ReplaceAll(before[recordKey], edit[0], edit[1])
		failWith(t, dataset.Copy(ctx, restored(t, edited), "", src, toSeries(dataset.Resume())...), want)
	}
}

func TestResumeAfterTheTemporaryStoreIsHarmed(t *testing.T) {
	ctx, target, temp := t.Context(), store.Memory(), store.Memory()
	source, src := smallHierarchy(t, 3, 0)
	succeed(t, dataset.Copy(ctx, target, "", src, toSeries(dataset.Temp(temp), dataset.Only(dataset.StageSpread))...))
	spilled := snapshot(t, temp)
	for key, value := range spilled {
		spilled[key] = value[:len(value)-1] + string([]byte{^value[len(value)-1]})
	}
	err := dataset.Copy(ctx, target, "", src, toSeries(dataset.Temp(restored(t, spilled)), dataset.Resume())...)
	if err == nil || !strings.Contains(err.Error(), "temporary object") {
		t.Fatalf("damage gave %v", err)
	}
	succeed(t, dataset.Copy(ctx, target, "", src, toSeries(dataset.Temp(store.Memory()), dataset.Resume())...))
	requireValues(t, target, source, "maps")
}

func TestResumeReplacesAGroupThatAReaderMade(t *testing.T) {
	source, src := smallHierarchy(t, 2, 0)
	target := store.Memory()
	succeed(t, dataset.Copy(t.Context(), target, "", src, dataset.Only(dataset.StagePrepare)))
	_, err := zarr.CreateGroup(t.Context(), target, "maps", zarr.GroupSpec{})
	failWith(t, err, dataset.ErrUnfinished)
	for _, key := range []string{"zarr.json", "maps/zarr.json"} {
		succeed(t, target.Put(t.Context(), key, []byte(`{"zarr_format": 3, "node_type": "group"}`), store.Condition{}))
	}
	succeed(t, dataset.Copy(t.Context(), target, "", src, dataset.Resume()))
	requireObjects(t, target, snapshot(t, source))
}

func TestResumeRemovesWhatAKillAtTheVeryEndLeft(t *testing.T) {
	_, src := smallHierarchy(t, 3, 0)
	for _, lock := range []string{"", "record.json.__lock"} {
		dir := t.TempDir()
		succeed(t, dataset.Copy(t.Context(), store.Local(dir), "", src))
		work := filepath.Join(dir, ".gozarr-copy")
		succeed(t, os.MkdirAll(filepath.Join(work, "done"), 0o777))
		if lock != "" {
			succeed(t, os.WriteFile(filepath.Join(work, lock), nil, 0o666))
		}
		succeed(t, dataset.Copy(t.Context(), store.Local(dir), "", src, dataset.Resume()))
		if left, err := os.ReadDir(work); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the copy left %v: %v", left, err)
		}
	}
}

func TestPartsAtOnceStoreEachChunkOnce(t *testing.T) {
	source, src := smallHierarchy(t, 3, 0)
	for _, parts := range []int{2, 3, 5, 8, 13, 21, 34} {
		target := watch(store.Memory(), immortal)
		var running sync.WaitGroup
		for part := range parts {
			running.Go(func() {
				if err := dataset.Copy(t.Context(), target, "", src, toSeries(dataset.Part(part, parts))...); err != nil {
					t.Errorf("part %d of %d: %v", part, parts, err)
				}
			})
		}
		running.Wait()
		requireValues(t, target, source, "maps", "deep/line")
		for key := range snapshot(t, target) {
			if strings.HasPrefix(key, ".") || strings.Contains(key, "/c/") && target.puts[key] != 1 {
				t.Fatalf("%d parts stored %s %d times, and left it", parts, key, target.puts[key])
			}
		}
	}
}

// The sample is a copy that died while writing. It must stay as it is, so that
// later versions are known to take up what this one began.
func TestResumeOfAFrozenSample(t *testing.T) {
	source := store.FS(os.DirFS("testdata/unfinished-v1/source"))
	kept := snapshot(t, store.FS(os.DirFS("testdata/unfinished-v1/target")))
	target := watch(restored(t, kept), immortal)
	succeed(t, dataset.Copy(t.Context(), target, "", nodeAt(t, source, ""), toSeries(dataset.Resume())...))
	requireValues(t, target, source, "maps", "deep/line")
	requireLittleRedone(t, target, kept)
}

// The sample is an overwrite that died between the old metadata and the old chunks.
// It must stay as it is. In its folder "broken", only keys below "c" are known to be chunks.
func TestResumeOfAFrozenOverwrite(t *testing.T) {
	source := store.FS(os.DirFS("testdata/unfinished-v1/source"))
	kept := snapshot(t, store.FS(os.DirFS("testdata/unfinished-v1/clearing")))
	target, fresh := restored(t, kept), store.Memory()
	succeed(t, dataset.Copy(t.Context(), target, "", nodeAt(t, source, ""), toSeries(dataset.Resume())...))
	succeed(t, dataset.Copy(t.Context(), fresh, "", nodeAt(t, source, ""), toSeries()...))
	want := snapshot(t, fresh)
	want["broken/2020"] = kept["broken/2020"]
	requireObjects(t, target, want)
}

func TestOverwriteEndsTheJobsThatWereUnfinishedInTheTarget(t *testing.T) {
	ctx, src := t.Context(), timeSeries(t, 3, 6, 7, 8, 9, 10)
	target := restored(t, snapshot(t, store.FS(os.DirFS("testdata/unfinished-append-v1/target"))))
	_, other := smallHierarchy(t, 3, 0)
	succeed(t, dataset.Copy(ctx, target, "inner", other, dataset.Only(dataset.StageWrite)))
	job := func(st store.Store) error { return dataset.Copy(ctx, st, "", nodeAt(t, src, ""), dataset.Overwrite()) }
	after := dieAtEachChange(t, snapshot(t, target), job, func(left *store.MemoryStore, after map[string]string) {
		succeed(t, job(left))
		requireObjects(t, left, after)
	})
	requireObjects(t, src, after)
}

// "rm -r target/*" spares hidden files.
func TestResumeDoesNotTrustTheJournalOfAnEmptiedTarget(t *testing.T) {
	source, src := smallHierarchy(t, 3, 0)
	target := store.Memory()
	for _, stage := range []dataset.Stage{dataset.StageSpread, dataset.StageWrite} {
		succeed(t, dataset.Copy(t.Context(), target, "", src, toSeries(dataset.Only(stage))...))
	}
	for _, removed := range [][]string{{"maps"}, {"maps", "deep"}, {"maps", "deep", recordKey}} {
		kept := snapshot(t, target)
		maps.DeleteFunc(kept, func(key, _ string) bool {
			return slices.ContainsFunc(removed, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		})
		job := func(st store.Store) error {
			return dataset.Copy(t.Context(), st, "", src, toSeries(dataset.Resume())...)
		}
		dieAtEachChange(t, kept, job, func(left *store.MemoryStore, _ map[string]string) {
			succeed(t, job(left))
			requireValues(t, left, source, "maps", "deep/line")
		})
	}
}
