package dataset_test

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func requireMention(t *testing.T, err error, word string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), word) {
		t.Fatalf("got error %v, want one that mentions %q", err, word)
	}
}

func TestCopyPassesNoDamageOn(t *testing.T) {
	for name, spec := range map[string]zarr.Spec{
		"chunk":       {Shape: []int{64}, Chunks: []int{32}},
		"shard":       {Shape: []int{64}, Chunks: []int{8}, Shards: []int{32}},
		"large chunk": {Shape: []int{12 << 20}, Chunks: []int{6 << 20}},
		"large shard": {Shape: []int{24 << 20}, Chunks: []int{1 << 20}, Shards: []int{12 << 20}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, source, backup := t.Context(), store.Memory(), store.Memory()
			spec.DType = nd.Uint8
			src := seeded(t, source, "", spec, 0)
			succeed(t, dataset.Copy(ctx, backup, "", src))
			sound := snapshot(t, source)
			requireObjects(t, backup, sound)

			flipped := []byte(sound["c/1"])
			flipped[len(flipped)/2] ^= 1
			for _, damaged := range [][]byte{flipped, flipped[:len(flipped)/3], {}} {
				succeed(t, source.Put(ctx, "c/1", damaged, store.Condition{}))
				target := store.Memory()
				err := dataset.Copy(ctx, target, "", src)
				failWith(t, err, zarr.ErrDamaged)
				requireMention(t, err, "c/1")
				if _, stored := snapshot(t, target)["c/1"]; stored {
					t.Fatal("the damaged chunk was stored")
				}
				failWith(t, dataset.Copy(ctx, backup, "", src, dataset.Overwrite()), zarr.ErrDamaged)
				failWith(t, copyQuietly(t, backup, source, dataset.Overwrite(), dataset.Part(0, 4), dataset.Only(dataset.StagePrepare)), zarr.ErrDamaged)
				requireObjects(t, backup, sound)
			}
		})
	}
}

// vanishing loses some keys once a number of chunks have been opened.
type vanishing struct {
	store.Store
	mu    sync.Mutex
	opens int
	lost  func(key string) bool
}

func (v *vanishing) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	v.mu.Lock()
	if strings.HasPrefix(key, "c/") {
		v.opens--
	}
	gone := v.opens < 0 && v.lost(key)
	v.mu.Unlock()
	if gone {
		return nil, fs.ErrNotExist
	}
	return v.Store.Open(ctx, key, first)
}

type listedVanishing struct {
	*vanishing
	lister store.Lister
}

func (v listedVanishing) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return v.lister.List(ctx, dir, recursive)
}

func TestSourceThatVanishesIsNoFill(t *testing.T) {
	ctx, source := t.Context(), store.Memory()
	spec := zarr.Spec{Shape: []int{64, 4}, DType: nd.Uint8, Chunks: []int{1, 4}, Dims: []string{"t", "x"}, Codecs: []codec.Spec{}}
	seeded(t, source, "", spec, 0)
	all := func(string) bool { return true }
	chunks := func(key string) bool { return strings.HasPrefix(key, "c/") }
	for name, open := range map[string]func() store.Store{
		"moved":         func() store.Store { return listedVanishing{&vanishing{Store: source, opens: 20, lost: all}, source} },
		"being removed": func() store.Store { return listedVanishing{&vanishing{Store: source, opens: 20, lost: chunks}, source} },
		"not listed":    func() store.Store { return &vanishing{Store: source, opens: 20, lost: all} },
	} {
		t.Run(name, func(t *testing.T) {
			for _, opts := range [][]dataset.Option{{dataset.MaxMemory(64)}, {dataset.MaxMemory(64), chunked(2, 4)}} {
				target := store.Memory()
				if dataset.Copy(ctx, target, "", nodeAt(t, open(), ""), opts...) == nil {
					t.Fatal("the copy succeeded")
				}
				// No task may count as done that took a lost chunk for fill values.
				var back store.Store = source
				if name == "not listed" {
					back = struct{ store.Store }{source}
				}
				succeed(t, dataset.Copy(ctx, target, "", nodeAt(t, back, ""), append(opts, dataset.Resume())...))
				requireValues(t, target, source, "")
			}
			if dataset.Append(ctx, seeded(t, store.Memory(), "", spec, 1), nodeAt(t, open(), ""), "t") == nil {
				t.Error("the append succeeded")
			}
		})
	}
}

func TestResumeWritesAgainWhatTheTargetHasLost(t *testing.T) {
	ctx, source := t.Context(), store.Memory()
	a := seeded(t, source, "", zarr.Spec{Shape: []int{32}, DType: nd.Uint8, Chunks: []int{2}, Codecs: []codec.Spec{}}, 0)
	succeed(t, zarr.Write(ctx, a, nd.Select(nd.Span(8, 16)), make([]uint8, 8)))
	for _, layout := range []dataset.Option{chunked(2), chunked(4)} {
		written := store.Memory()
		succeed(t, dataset.Copy(ctx, written, "", a, layout, dataset.MaxMemory(64), dataset.Only(dataset.StageWrite)))
		before := snapshot(t, written)

		// Chunks of fill values were rightly left out, and are no reason to work again.
		intact := watch(restored(t, before), immortal)
		succeed(t, dataset.Copy(ctx, intact, "", a, layout, dataset.Resume()))
		if intact.written > 0 {
			t.Errorf("resuming an intact target stored %v", intact.puts)
		}
		for _, harm := range []func(map[string]string){
			func(all map[string]string) { delete(all, "c/1") },
			func(all map[string]string) { all["c/1"] = "" },
		} {
			harmed := maps.Clone(before)
			harm(harmed)
			target := restored(t, harmed)
			failWith(t, dataset.Copy(ctx, target, "", a, layout, dataset.Only(dataset.StageFinish)), dataset.ErrUnfinished)
			succeed(t, dataset.Copy(ctx, target, "", a, layout, dataset.Resume()))
			requireValues(t, target, source, "")
		}
	}
}

func TestResumeOfAFrozenSampleThatHasLostAChunk(t *testing.T) {
	source := store.FS(os.DirFS("testdata/unfinished-v1/source"))
	kept := snapshot(t, store.FS(os.DirFS("testdata/unfinished-v1/target")))
	delete(kept, "maps/c/0/0/1")
	target := restored(t, kept)
	succeed(t, dataset.Copy(t.Context(), target, "", nodeAt(t, source, ""), toSeries(dataset.Resume())...))
	requireValues(t, target, source, "maps", "deep/line")
}

func TestLossyCodecDoesNotRoundAgain(t *testing.T) {
	ctx, source := t.Context(), store.Memory()
	jpeg := zarr.Spec{
		Shape: []int{24, 32}, DType: nd.Uint8, Chunks: []int{16, 16}, Dims: []string{"y", "x"}, Format: 2,
		Codecs: []codec.Spec{{Name: "imagecodecs_jpeg", Config: codec.Config{"level": 80}}},
	}
	src := seeded(t, source, "", jpeg, 0)
	before := snapshot(t, source)
	kept, rechunked := store.Memory(), store.Memory()
	succeed(t, dataset.Copy(ctx, kept, "", src))
	requireObjects(t, kept, before)
	succeed(t, dataset.Copy(ctx, rechunked, "", src, chunked(10, 10)))
	requireValues(t, rechunked, source, "")

	requireMention(t, dataset.Append(ctx, src, nodeAt(t, rechunked, ""), "y"), "lossy")
	requireObjects(t, source, before)
}

func TestACodecThatCannotTakeTheNewChunksGivesWay(t *testing.T) {
	source, target := store.Memory(), store.Memory()
	png := zarr.Spec{Shape: []int{4, 6, 8}, DType: nd.Uint8, Chunks: []int{1, 6, 8}, Codecs: []codec.Spec{{Name: "imagecodecs_png"}}}
	succeed(t, dataset.Copy(t.Context(), target, "", seeded(t, source, "", png, 0), chunked(4, 6, 8), unheard))
	requireValues(t, target, source, "")

	// One that the caller chose does not.
	chosen := dataset.Layout(func(_ string, spec *zarr.Spec) error {
		spec.Codecs = png.Codecs
		return nil
	})
	failWith(t, dataset.Copy(t.Context(), store.Memory(), "", nodeAt(t, target, ""), chosen), codec.ErrUnsupported)
}

// forbidding refuses to list one folder.
type forbidding struct {
	*store.MemoryStore
	dir string
}

func (f forbidding) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	if dir == f.dir {
		return func(yield func(store.Entry, error) bool) { yield(store.Entry{}, fs.ErrPermission) }
	}
	return f.MemoryStore.List(ctx, dir, recursive)
}

func TestForbiddenFolderDoesNotMakeACopyTrustConsolidatedMetadata(t *testing.T) {
	source, _ := smallHierarchy(t, 3, 0)
	failWith(t, dataset.Copy(t.Context(), store.Memory(), "", nodeAt(t, forbidding{source, "deep"}, "")), fs.ErrPermission)
}

// link makes a symbolic link below dir.
func link(t *testing.T, dir, name, to string) {
	t.Helper()
	name = filepath.Join(dir, name)
	succeed(t, errors.Join(os.RemoveAll(name), os.MkdirAll(filepath.Dir(name), 0o777)))
	if err := os.Symlink(filepath.Join(dir, to), name); err != nil {
		t.Skip(err)
	}
}

func TestJobsDeleteNothingThroughALink(t *testing.T) {
	spec := zarr.Spec{Shape: []int{4, 4}, DType: nd.Uint8, Chunks: []int{2, 2}, Format: 2, Keys: zarr.KeysNested}
	for _, linked := range []string{"rain", "rain/0", "rain/0/1", "rain/.zarray"} {
		t.Run(linked, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			archive, view := store.Local(dir+"/archive", store.NoSync()), store.Local(dir+"/view", store.NoSync())
			seeded(t, archive, "rain", spec, 0)
			seeded(t, view, "rain", spec, 0)
			link(t, dir, "view/"+linked, "archive/"+linked)
			before, other := snapshot(t, archive), store.Memory()
			seeded(t, other, "rain", spec, 1)

			failWith(t, dataset.Copy(ctx, archive, "", nodeAt(t, view, ""), dataset.Overwrite()), dataset.ErrOverlap)
			requireObjects(t, archive, before)
			if linked == "rain" {
				requireMention(t, migrateRoot(t, view), "link")
			}
			succeed(t, dataset.Copy(ctx, view, "", nodeAt(t, other, ""), dataset.Overwrite()))
			requireObjects(t, archive, before)
			requireObjects(t, view, snapshot(t, other))
		})
	}
}

func TestStoppedMigrationLosesNoLaterChange(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	spec := zarr.Spec{Shape: []int{4}, DType: nd.Uint8, Chunks: []int{2}, Dims: []string{"t"}, Format: 2, Attrs: zarr.Attrs{"units": "K"}}
	seeded(t, st, "", spec, 0)
	failWith(t, migrateRoot(t, watch(st, 1)), errDied)
	stopped := snapshot(t, st)
	requireMention(t, dataset.Append(ctx, nodeAt(t, st, ""), seeded(t, store.Memory(), "", spec, 1), "t"), "migrat")

	succeed(t, nodeAt(t, st, "").(*zarr.Array).Resize(ctx, []int{6}))
	failWith(t, migrateRoot(t, st, dataset.Overwrite()), dataset.ErrMismatch)

	for name, want := range map[string]error{"units": dataset.ErrMismatch, "title": nil} {
		st = restored(t, stopped)
		node := nodeAt(t, st, "")
		succeed(t, node.UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
			attrs[name] = "later"
			return nil
		}))
		failWith(t, migrateRoot(t, st, dataset.Overwrite()), want)
		if got := nodeAt(t, st, "").Attrs()[name]; got != "later" {
			t.Errorf("the attribute %s became %v", name, got)
		}
	}
}

func TestJobsUpdateTheHandleOfTheirTarget(t *testing.T) {
	spec := zarr.Spec{Shape: []int{4}, DType: nd.Uint8, Dims: []string{"t"}, Format: 2}
	dst := seeded(t, store.Memory(), "", spec, 0)
	succeed(t, dataset.Append(t.Context(), dst, seeded(t, store.Memory(), "", spec, 1), "t"))
	_, err := dataset.Migrate(t.Context(), dst)
	succeed(t, err)
	if dst.Shape()[0] != 8 || dst.Format() != 3 {
		t.Errorf("the handle has the shape %v in format %d", dst.Shape(), dst.Format())
	}
}

// The records were stored by the first release, for a source with GDAL's spelling of a setting.
func TestResumeOfACopyThatKeptAForeignSpelling(t *testing.T) {
	source := store.FS(os.DirFS("testdata/unfinished-v1-spelling/source"))
	target := restored(t, snapshot(t, store.FS(os.DirFS("testdata/unfinished-v1-spelling/target"))))
	succeed(t, dataset.Copy(t.Context(), target, "", nodeAt(t, source, ""), dataset.Resume()))
	requireValues(t, target, source, "")
}
