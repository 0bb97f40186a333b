package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// midway returns an option that calls do once, when a job has done some of its work.
func midway(do func()) dataset.Option {
	called := false
	return dataset.Progress(func(done, _ int64) {
		if done > 0 && !called {
			called = true
			do()
		}
	})
}

func TestAJobKeepsOthersFromAboveAndBelowButNotBeside(t *testing.T) {
	ctx, dir, src := t.Context(), t.TempDir(), nodeAt(t, timeSeries(t, 2, 1, 2), "")
	st := store.Local(dir, store.NoSync())
	succeed(t, dataset.Copy(ctx, st, "g", src))
	succeed(t, dataset.Copy(ctx, st, "beside", src))
	more := nodeAt(t, timeSeries(t, 2, 3), "")
	rivals := func() {
		_, migrated := dataset.Migrate(ctx, nodeAt(t, st, ""))
		_, created := zarr.CreateGroup(ctx, st, "g/new", zarr.GroupSpec{}, zarr.Overwrite())
		for i, err := range []error{
			migrated, created, zarr.Delete(ctx, st, "g/v"), zarr.Delete(ctx, st, ""),
			dataset.Copy(ctx, st, "g", src, dataset.Overwrite()),
			dataset.Copy(ctx, store.Local(dir+"/g"), "", src, dataset.Overwrite()),
			dataset.Copy(ctx, store.Local(dir+"/g/v"), "", nodeAt(t, src.Store(), "v"), dataset.Overwrite()),
			dataset.Append(ctx, nodeAt(t, st, "g"), more, "time"),
			dataset.Append(ctx, nodeAt(t, st, "g"), more, "time", dataset.Overwrite()),
		} {
			if !errors.Is(err, zarr.ErrBusy) {
				t.Errorf("rival %d got %v", i, err)
			}
		}
		if err := dataset.Append(ctx, nodeAt(t, st, "beside"), more, "time"); err != nil {
			t.Error(err)
		}
	}
	succeed(t, dataset.Append(ctx, nodeAt(t, st, "g"), more, "time", midway(rivals)))
	requireObjects(t, store.Local(dir+"/g"), snapshot(t, store.Local(dir+"/beside")))
	requireValues(t, store.Local(dir+"/g"), timeSeries(t, 2, 1, 2, 3), "time", "v")
}

func TestAnOverwriteThatDiesLeavesNoArrayWithHoles(t *testing.T) {
	for format := 2; format <= 3; format++ {
		old, _ := smallHierarchy(t, format, 0)
		succeed(t, old.Put(t.Context(), "maps/notes.txt", []byte("mine"), store.Condition{}))
		for _, at := range []string{"", "maps", "deep"} {
			create := func(st store.Store) error {
				_, err := zarr.CreateGroup(t.Context(), st, at, zarr.GroupSpec{Format: format}, zarr.Overwrite())
				return err
			}
			dieAtEachChange(t, snapshot(t, old), create, func(left *store.MemoryStore, after map[string]string) {
				for _, array := range []string{"maps", "deep/line"} {
					if _, err := zarr.Open(t.Context(), left, array); err == nil {
						requireValues(t, left, old, array)
					}
				}
				succeed(t, create(left))
				requireObjects(t, left, after)
			})
		}
	}
}

// The sample is a Delete of the root that died between the metadata and the chunks. It must stay as it is.
func TestDeleteFinishesAFrozenRemoval(t *testing.T) {
	left := restored(t, snapshot(t, store.FS(os.DirFS("testdata/unfinished-removal-v1"))))
	_, err := zarr.CreateGroup(t.Context(), left, "", zarr.GroupSpec{})
	failWith(t, err, dataset.ErrUnfinished)
	succeed(t, zarr.Delete(t.Context(), left, ""))
	requireObjects(t, left, map[string]string{"2020": "mine\n"})
}

func TestAMigrationHidesNoChangeOfAnotherWriter(t *testing.T) {
	ctx, st := t.Context(), timeSeries(t, 2, 1, 2)
	writer := &interrupted{st, "x/zarr.json", func() {
		_, err := nodeAt(t, st, "x").(*zarr.Array).Append(ctx, 0, viewOf(t, int32(3)))
		succeed(t, err)
	}}
	failWith(t, migrateRoot(t, writer), zarr.ErrChanged)
	succeed(t, migrateRoot(t, st))
	x, err := zarr.Read[int32](ctx, nodeAt(t, st, "x").(*zarr.Array), nd.Select())
	if succeed(t, err); fmt.Sprint(x.Data) != "[1 2 3]" {
		t.Errorf("got %v", x.Data)
	}
}

func viewOf(t *testing.T, values ...int32) nd.View {
	view, err := nd.ViewOf(values, len(values))
	succeed(t, err)
	return view
}

// line is an array of many chunks, of which the last is not full.
func line(t *testing.T, st store.Store) *zarr.Array {
	return seeded(t, st, "", zarr.Spec{Shape: []int{401}, DType: nd.Int32, Chunks: []int{2}, Codecs: []codec.Spec{}}, 0)
}

func TestACopyFailsIfItsSourceIsRewrittenButNotIfItGrows(t *testing.T) {
	ctx, small := t.Context(), dataset.MaxMemory(64)
	src := line(t, store.Memory())
	rewrite := midway(func() { succeed(t, zarr.Write(ctx, src, nd.Select(), make([]int32, 401))) })
	if err := dataset.Copy(ctx, store.Memory(), "", src, small, rewrite); err == nil {
		t.Error("a copy of a source that was emptied succeeded")
	}
	src = line(t, store.Memory())
	rewrite = midway(func() { succeed(t, zarr.Write(ctx, src, nd.Box([]int{398}, []int{1}), []int32{7})) })
	if err := dataset.Copy(ctx, store.Memory(), "", src, small, rewrite); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
	src = line(t, store.Memory())
	target := store.Memory()
	succeed(t, dataset.Copy(ctx, target, "", src, small, midway(func() {
		_, err := src.Append(ctx, 0, viewOf(t, 7))
		succeed(t, err)
	})))
	requireValues(t, target, line(t, store.Memory()).Store(), "")
}

func TestResumeNoticesAChangeThatNoSampleShows(t *testing.T) {
	for _, canList := range []bool{true, false} {
		st, target := store.Memory(), store.Memory()
		src, from := line(t, st), store.Store(st)
		if !canList {
			from = struct{ store.Store }{st}
		}
		resume := func(st store.Store) error {
			return dataset.Copy(t.Context(), st, "", nodeAt(t, from, ""), dataset.MaxMemory(64), dataset.Resume())
		}
		// A copy that is interrupted journals all that it has done. One that dies may have journaled nothing yet.
		ctx, interrupt := context.WithCancel(t.Context())
		atHalf := dataset.Progress(func(done, total int64) {
			if done > total/2 {
				interrupt()
			}
		})
		failWith(t, dataset.Copy(ctx, target, "", nodeAt(t, from, ""), dataset.MaxMemory(64), atHalf), context.Canceled)
		interrupt()
		untouched := restored(t, snapshot(t, target))
		// What has not been copied yet may change.
		succeed(t, zarr.Write(t.Context(), src, nd.Box([]int{390}, []int{1}), []int32{7}))
		succeed(t, resume(untouched))
		requireValues(t, untouched, st, "")
		// Any one early chunk may have been in the hands of a worker that stalled.
		for _, position := range []int{3, 13, 23, 33} {
			succeed(t, zarr.Write(t.Context(), src, nd.Box([]int{position}, []int{1}), []int32{7}))
		}
		failWith(t, resume(target), dataset.ErrMismatch)
	}
}

// sizes counts the bytes of all that is stored.
type sizes struct {
	*store.MemoryStore
	bytes atomic.Int64
}

func (s *sizes) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	s.bytes.Add(int64(len(value)))
	return s.MemoryStore.Put(ctx, key, value, cond)
}

func TestJobsWriteInProportionToTheArrays(t *testing.T) {
	written := func(arrays int) (copying, discarding int64) {
		ctx, src, dst := t.Context(), store.Memory(), &sizes{MemoryStore: store.Memory()}
		for i := range arrays {
			addVariable(t, src, fmt.Sprint("v", i), alongTime, int32(1))
		}
		succeed(t, nodeAt(t, src, "").(*zarr.Group).Consolidate(ctx))
		succeed(t, dataset.Copy(ctx, dst, "", nodeAt(t, src, "")))
		copying = dst.bytes.Swap(0)
		failWith(t, appendInTime(t, watch(dst.MemoryStore, 2*arrays+2), src), errDied)
		addVariable(t, src, "v0", alongTime, int32(2))
		succeed(t, appendInTime(t, dst, src, dataset.Overwrite()))
		return copying, dst.bytes.Load()
	}
	copyFew, discardFew := written(40)
	copyMany, discardMany := written(400)
	if copyMany > 15*copyFew || discardMany > 15*discardFew {
		t.Errorf("ten times the arrays: a copy writes %d for %d, and an append %d for %d", copyMany, copyFew, discardMany, discardFew)
	}
}

func TestAGroupWithAnUnfinishedMemberSaysSo(t *testing.T) {
	ctx, st := t.Context(), timeSeries(t, 3, 1, 2)
	other := nodeAt(t, timeSeries(t, 3, 7), "")
	published := &interrupted{st, "new/zarr.json", func() {
		members, err := nodeAt(t, st, "").(*zarr.Group).Members(ctx)
		if succeed(t, err); len(members) != 3 {
			t.Errorf("the members are %v", members)
		}
		if err := dataset.Copy(ctx, store.Memory(), "", nodeAt(t, st, "")); err == nil || !strings.Contains(err.Error(), `"new" is unfinished`) {
			t.Errorf("a copy of the group got %v", err)
		}
		failWith(t, appendInTime(t, st, other.Store(), dataset.DryRun()), dataset.ErrUnfinished)
		verified, err := dataset.Verify(ctx, nodeAt(t, st, ""), nil)
		if succeed(t, err); verified.Counts[dataset.ProblemInconsistent] == 0 {
			t.Errorf("Verify found %v", verified.Counts)
		}
	}}
	succeed(t, dataset.Copy(ctx, published, "new", other))
	if published.during != nil {
		t.Error("the copy never published its root")
	}
}

// refusing stores nothing while it holds more than most objects.
type refusing struct {
	*store.MemoryStore
	most  int
	cause error
}

func (s refusing) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	count := 0
	for range s.List(ctx, "", true) {
		count++
	}
	if count > s.most {
		return s.cause
	}
	return s.MemoryStore.Put(ctx, key, value, cond)
}

func TestDeleteMakesRoomOnAFullDisk(t *testing.T) {
	full, _ := smallHierarchy(t, 3, 0)
	roomy := restored(t, snapshot(t, full))
	succeed(t, zarr.Delete(t.Context(), refusing{full, 10, syscall.ENOSPC}, "maps"))
	succeed(t, zarr.Delete(t.Context(), roomy, "maps"))
	requireObjects(t, full, snapshot(t, roomy))
}

func TestAJobWithNothingToDoNeedsNoRightToWrite(t *testing.T) {
	ctx, src := t.Context(), nodeAt(t, timeSeries(t, 3, 1), "")
	readOnly := refusing{timeSeries(t, 3, 1), 0, fs.ErrPermission}
	succeed(t, dataset.Copy(ctx, readOnly, "", src, dataset.Resume()))
	failWith(t, dataset.Copy(ctx, readOnly, "", src), fs.ErrExist)
	failWith(t, zarr.Delete(ctx, readOnly, "v"), fs.ErrPermission)
	succeed(t, migrateRoot(t, readOnly))
}

func TestAppendDoesNotGrowAnArrayOfAnotherGroupThroughALink(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	for _, name := range []string{"real", "view"} {
		succeed(t, dataset.Copy(ctx, store.Local(filepath.Join(dir, name), store.NoSync()), "", nodeAt(t, timeSeries(t, 3, 1), "")))
	}
	view, link := store.Local(filepath.Join(dir, "view"), store.NoSync()), filepath.Join(dir, "view", "v")
	succeed(t, os.Rename(link, filepath.Join(dir, "elsewhere")))
	if err := os.Symlink(filepath.Join(dir, "real", "v"), link); err != nil {
		t.Skip(err)
	}
	failWith(t, appendInTime(t, view, timeSeries(t, 3, 2)), dataset.ErrMismatch)
	succeed(t, errors.Join(os.Remove(link), os.Symlink(filepath.Join(dir, "elsewhere"), link)))
	succeed(t, appendInTime(t, view, timeSeries(t, 3, 2)))
	requireObjects(t, view, snapshot(t, timeSeries(t, 3, 1, 2)))
}

func TestAnEmptySourceDiscardsAStoppedAppend(t *testing.T) {
	dst := timeSeries(t, 3, 1, 2)
	failWith(t, appendInTime(t, watch(dst, 3), timeSeries(t, 3, 3, 4, 5)), errDied)
	empty := timeSeries(t, 3, 9)
	succeed(t, nodeAt(t, empty, "time").(*zarr.Array).Resize(t.Context(), []int{0}))
	succeed(t, nodeAt(t, empty, "v").(*zarr.Array).Resize(t.Context(), []int{2, 0}))
	succeed(t, appendInTime(t, dst, empty, dataset.Overwrite()))
	requireObjects(t, dst, snapshot(t, timeSeries(t, 3, 1, 2)))
}

func TestAnAppendNamesTheSideFilesThatItLeaves(t *testing.T) {
	dst, src := timeSeries(t, 3, 1), timeSeries(t, 3, 2)
	for _, file := range []struct {
		st  store.Writer
		key string
	}{{dst, "same.txt"}, {src, "same.txt"}, {src, "v/new.txt"}} {
		succeed(t, file.st.Put(t.Context(), file.key, []byte("text"), store.Condition{}))
	}
	var said string
	succeed(t, appendInTime(t, dst, src, dataset.Warn(func(message string) { said += message })))
	if !strings.Contains(said, "v/new.txt") || strings.Contains(said, "same.txt") {
		t.Errorf("it said %q", said)
	}
}

func TestAnOverwriteSeesBeforehandThatAFileIsInTheWay(t *testing.T) {
	for _, names := range [][2]string{{"t", "t/part.0"}, {"t/part.0", "t"}} {
		ctx, dst := t.Context(), store.Local(t.TempDir(), store.NoSync())
		var sources [2]zarr.Node
		for i, name := range names {
			st := timeSeries(t, 3, int32(i))
			succeed(t, st.Put(ctx, name, nil, store.Condition{}))
			sources[i] = nodeAt(t, st, "")
		}
		succeed(t, dataset.Copy(ctx, dst, "", sources[0]))
		before := snapshot(t, dst)
		failWith(t, dataset.Copy(ctx, dst, "", sources[1], dataset.Overwrite()), fs.ErrExist)
		requireObjects(t, dst, before)
	}
}

func TestTheLastPartNoticesThatAnothersSourceHasChanged(t *testing.T) {
	st, target := store.Memory(), store.Memory()
	src := line(t, st)
	run := func(opts ...dataset.Option) error {
		return dataset.Copy(t.Context(), target, "", nodeAt(t, struct{ store.Store }{st}, ""), append(opts, dataset.MaxMemory(64))...)
	}
	succeed(t, run(dataset.Part(0, 2)))
	succeed(t, zarr.Write(t.Context(), src, nd.Box([]int{3}, []int{1}), []int32{7}))
	failWith(t, run(dataset.Part(1, 2)), dataset.ErrMismatch)
	failWith(t, run(dataset.Only(dataset.StageFinish)), dataset.ErrMismatch)
	succeed(t, run(dataset.Resume(), dataset.Overwrite()))
	requireValues(t, target, st, "")
}

func TestResumeRemovesAChunkThatTheSourceLacks(t *testing.T) {
	ctx, st, target := t.Context(), store.Memory(), store.Memory()
	src := line(t, st)
	succeed(t, st.Delete(ctx, "c/5", store.Condition{}))
	succeed(t, dataset.Copy(ctx, target, "", src, dataset.Only(dataset.StageWrite)))
	succeed(t, target.Put(ctx, "c/5", []byte("12345678"), store.Condition{}))
	succeed(t, dataset.Copy(ctx, target, "", src, dataset.Resume()))
	requireObjects(t, target, snapshot(t, st))
}

func TestAStoreRootedInsideAnUnfinishedCopySeesIt(t *testing.T) {
	ctx, dir, src := t.Context(), t.TempDir(), timeSeries(t, 3, 1)
	succeed(t, dataset.Copy(ctx, store.Local(dir), "", nodeAt(t, src, ""), dataset.Only(dataset.StagePrepare)))
	failWith(t, dataset.Copy(ctx, store.Local(filepath.Join(dir, "v")), "", nodeAt(t, src, "x")), dataset.ErrUnfinished)
}

func TestASparseCopyKeepsNoChunkThatItsSourceLacks(t *testing.T) {
	ctx, st, target := t.Context(), store.Memory(), store.Memory()
	src, err := zarr.Create(ctx, st, "", zarr.Spec{Shape: []int{1 << 30}, DType: nd.Uint8, Chunks: []int{1}, Codecs: []codec.Spec{}})
	succeed(t, err)
	succeed(t, zarr.Write(ctx, src, nd.Box([]int{0}, []int{1}), []uint8{7}))
	succeed(t, dataset.Copy(ctx, target, "", src, dataset.Only(dataset.StageWrite)))
	succeed(t, target.Put(ctx, "c/1000000000", []byte{9}, store.Condition{}))
	succeed(t, dataset.Copy(ctx, target, "", src, dataset.Resume()))
	requireObjects(t, target, snapshot(t, st))
}

// paused holds back every write from the first of a key until resumed is closed, and then lets them arrive.
type paused struct {
	*store.MemoryStore
	key            string
	once           sync.Once
	began, resumed chan struct{}
}

func (s *paused) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	if key == s.key {
		s.once.Do(func() { close(s.began) })
	}
	select {
	case <-s.began:
		<-s.resumed
	default:
	}
	return s.MemoryStore.Put(context.WithoutCancel(ctx), key, value, cond)
}

func TestALatePublishDoesNotReplaceThatOfTheNextOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, target, quiet := t.Context(), store.Memory(), dataset.Warn(func(string) {})
		first, second := nodeAt(t, timeSeries(t, 3, 1), "time"), nodeAt(t, timeSeries(t, 3, 2, 3), "time")
		slow := &paused{MemoryStore: target, key: "zarr.json", began: make(chan struct{}), resumed: make(chan struct{})}
		ended := make(chan error)
		go func() { ended <- dataset.Copy(ctx, slow, "", first) }()
		<-slow.began
		succeed(t, dataset.Copy(ctx, target, "", second, dataset.Overwrite(), quiet))
		want := snapshot(t, target)
		close(slow.resumed)
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "lost its target") {
			t.Errorf("the paused copy got %v", err)
		}
		requireObjects(t, target, want)
	})
}
