package store

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/gozarr/zarr/internal/sys/syncbatch"
)

// slowDisk ends each sync of a folder when and how the test says.
type slowDisk struct {
	systemFiles
	syncs chan folderSync
}

type folderSync struct {
	folder string
	result chan error
}

func (*slowDisk) sync(handle) error { return nil }

func (d *slowDisk) syncFolder(p filePath) error {
	s := folderSync{filepath.Base(p.String()), make(chan error)}
	d.syncs <- s
	return <-s.result
}

type syncTest struct {
	*testing.T
	store *LocalStore
	disk  *slowDisk
}

func withSlowDisk(t *testing.T, test func(s syncTest)) {
	root := filepath.Join(t.TempDir(), "root")
	if err := Local(root, NoSync()).Put(t.Context(), "a/old", nil, Condition{}); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s := syncTest{t, Local(root), &slowDisk{syncs: make(chan folderSync, 16)}}
		s.store.files = s.disk
		test(s)
		if len(s.disk.syncs) > 0 || len(s.store.syncs.queues) > 0 || len(s.store.syncs.made) > 0 {
			t.Errorf("left over: %d syncs, queues %v, folders %v", len(s.disk.syncs), s.store.syncs.queues, s.store.syncs.made)
		}
	})
}

// start runs f until it ends or waits for the disk.
func (syncTest) start(f func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	synctest.Wait()
	return done
}

func (s syncTest) put(ctx context.Context, key string) chan error {
	return s.start(func() error { return s.store.Put(ctx, key, []byte("v"), Condition{}) })
}

// endSync ends the one sync that is running, which must be that of folder.
func (s syncTest) endSync(folder string, result error) {
	s.Helper()
	if n := len(s.disk.syncs); n != 1 {
		s.Fatalf("%d syncs are running", n)
	}
	running := <-s.disk.syncs
	if running.folder != folder {
		s.Errorf("%s is synced instead of %s", running.folder, folder)
	}
	running.result <- result
	synctest.Wait()
}

func (s syncTest) wantWaiting(writes ...chan error) {
	s.Helper()
	if slices.ContainsFunc(writes, func(done chan error) bool { return len(done) > 0 }) {
		s.Fatal("a write has returned before it is durable")
	}
}

func (s syncTest) wantEnded(want error, writes ...chan error) {
	s.Helper()
	for _, done := range writes {
		if len(done) == 0 {
			s.Fatal("a write is still waiting")
		}
		if err := <-done; !errors.Is(err, want) {
			s.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestWritersShareASyncThatBeganAfterTheirChanges(t *testing.T) {
	withSlowDisk(t, func(s syncTest) {
		ctx := s.Context()
		first, second, third := s.put(ctx, "a/1"), s.put(ctx, "a/2"), s.put(ctx, "a/3")
		deletion := s.start(func() error { return s.store.Delete(ctx, "a/old", Condition{}) })
		s.endSync("a", nil)
		s.wantEnded(nil, first)
		s.wantWaiting(second, third, deletion)
		s.endSync("a", nil)
		s.wantEnded(nil, second, third, deletion)
	})
}

func TestAFailedSyncFailsAllWhoWaitAndNobodyLater(t *testing.T) {
	withSlowDisk(t, func(s syncTest) {
		ctx, batch := syncbatch.Begin(s.Context(), s.store)
		s.wantEnded(nil, s.put(ctx, "a/batched"))
		first, second := s.put(s.Context(), "a/1"), s.put(s.Context(), "a/2")
		s.endSync("a", syscall.EIO)
		s.wantEnded(syscall.EIO, first, second)

		later := s.put(s.Context(), "a/3")
		s.endSync("a", nil)
		s.wantEnded(nil, later, s.put(ctx, "a/batched-later"))
		s.wantEnded(syscall.EIO, s.start(func() error { return batch.Finish(ctx, 1) }))
	})
}

func TestABatchPostponesOnlyTheNewNamesOfItsOwnStore(t *testing.T) {
	withSlowDisk(t, func(s syncTest) {
		ctx, batch := syncbatch.Begin(s.Context(), s.store)
		wrapped, _ := syncbatch.Begin(s.Context(), struct{ *LocalStore }{s.store})
		for key, ctx := range map[string]context.Context{"a/old": ctx, "a/wrapped": wrapped} {
			write := s.put(ctx, key)
			s.wantWaiting(write)
			s.endSync("a", nil)
			s.wantEnded(nil, write)
		}
		s.wantEnded(nil, s.put(ctx, "a/1"), s.put(ctx, "a/2"))
		finish := s.start(func() error { return batch.Finish(ctx, 1) })
		s.wantWaiting(finish)
		s.endSync("a", nil)
		s.wantEnded(nil, finish)
	})
}

func TestAWriterWaitsForTheNameOfAFolderThatAnotherMade(t *testing.T) {
	withSlowDisk(t, func(s syncTest) {
		maker, other := s.put(s.Context(), "b/1"), s.put(s.Context(), "b/2")
		s.endSync("root", syscall.EIO)
		s.wantEnded(syscall.EIO, maker, other)

		later := s.put(s.Context(), "b/3")
		s.endSync("root", nil)
		s.endSync("b", nil)
		s.wantEnded(nil, later)
	})
}

func TestABatchedValueIsSyncedBeforeItIsNamed(t *testing.T) {
	l, files := Local(t.TempDir()), new(faultyFiles)
	l.files = files
	ctx, batch := syncbatch.Begin(t.Context(), l)
	err := errors.Join(l.Put(ctx, "1", []byte("v"), Condition{}), stageCarelessly(ctx, l, "2", "a staged value"), batch.Finish(ctx, 1))
	got := slices.DeleteFunc(files.log, func(op string) bool { return !strings.HasPrefix(op, "sync") && op != "rename" })
	if want := []string{"sync", "rename", "sync", "rename", "sync " + filepath.Base(l.root)}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q: %v", got, want, err)
	}
}
