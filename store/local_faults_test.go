package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// faultyFiles makes the operation numbered failAt fail, and with lasting all
// after it too, as when the process is killed. Every write is short.
type faultyFiles struct {
	systemFiles
	failAt  int
	lasting bool
	network bool
	fault   error
	log     []string
	failed  string // the first operation that failed
	open    int
}

func (f *faultyFiles) step(op string) error {
	f.log = append(f.log, op)
	if len(f.log) == f.failAt {
		f.failed = op
	} else if !f.lasting || f.failed == "" {
		return nil
	}
	return f.fault
}

func (f *faultyFiles) do(op string, call func() error) error {
	if err := f.step(op); err != nil {
		return err
	}
	return call()
}

func get[T any](f *faultyFiles, op string, call func() (T, error)) (result T, err error) {
	if err = f.step(op); err == nil {
		result, err = call()
	}
	return result, err
}

func (f *faultyFiles) opened(h handle, err error) (handle, error) {
	if err == nil {
		f.open++
	}
	return h, err
}

func (f *faultyFiles) openRead(p filePath) (handle, error) {
	return f.opened(get(f, "open", func() (handle, error) { return f.systemFiles.openRead(p) }))
}

func (f *faultyFiles) create(p filePath, perm uint32) (handle, error) {
	return f.opened(get(f, "create", func() (handle, error) { return f.systemFiles.create(p, perm) }))
}

func (f *faultyFiles) isLocal(filePath) (bool, error) { return !f.network, nil }

func (f *faultyFiles) refresh(filePath) error { return f.step("refresh") }

func (f *faultyFiles) openLock(p filePath) (handle, error) {
	return f.opened(get(f, "open", func() (handle, error) { return f.systemFiles.openLock(p) }))
}

func (f *faultyFiles) close(h handle) error {
	f.open--
	return errors.Join(f.systemFiles.close(h), f.step("close"))
}

func (f *faultyFiles) tryLock(h handle) (bool, error) {
	return get(f, "lock", func() (bool, error) { return f.systemFiles.tryLock(h) })
}

func (f *faultyFiles) stat(h handle) (fileInfo, error) {
	return get(f, "stat", func() (fileInfo, error) { return f.systemFiles.stat(h) })
}

func (f *faultyFiles) statPath(p filePath) (fileInfo, error) {
	return get(f, "stat", func() (fileInfo, error) { return f.systemFiles.statPath(p) })
}

func (f *faultyFiles) names(p filePath) ([]string, error) {
	return get(f, "list", func() ([]string, error) { return f.systemFiles.names(p) })
}

func (f *faultyFiles) readAt(h handle, p []byte, off int64) (int, error) {
	return get(f, "read", func() (int, error) { return f.systemFiles.readAt(h, p[:min(len(p), 4)], off) })
}

func (f *faultyFiles) writeAt(h handle, p []byte, off int64) (int, error) {
	return get(f, "write", func() (int, error) { return f.systemFiles.writeAt(h, p[:min(len(p), 4)], off) })
}

func (f *faultyFiles) setAccess(h handle, a access) error {
	return f.do("chmod", func() error { return f.systemFiles.setAccess(h, a) })
}

func (f *faultyFiles) sync(handle) error { return f.step("sync") }

func (f *faultyFiles) syncFolder(p filePath) error {
	return f.step("sync " + filepath.Base(p.String()))
}

func (f *faultyFiles) rename(h handle, from, to filePath) error {
	return f.do("rename", func() error { return f.systemFiles.rename(h, from, to) })
}

func (f *faultyFiles) remove(p filePath) error {
	return f.do("remove", func() error { return f.systemFiles.remove(p) })
}

func (f *faultyFiles) makeFolder(p filePath) error {
	return f.do("mkdir", func() error { return f.systemFiles.makeFolder(p) })
}

const absent = "(absent)"

func valueAt(ctx context.Context, s Store, key string) (string, error) {
	obj, err := s.Open(ctx, key, Range{})
	if errors.Is(err, fs.ErrNotExist) {
		return absent, nil
	}
	if err != nil {
		return "", err
	}
	value := make([]byte, obj.Size())
	err = errors.Join(obj.ReadAt(ctx, value, 0), obj.Close())
	return string(value), err
}

func stageCarelessly(ctx context.Context, l *LocalStore, key, value string) error {
	staged, err := l.Stage(ctx, key)
	if err != nil {
		return err
	}
	_, _ = staged.WriteAt([]byte(value[5:]), 5) // Commit must report a failure here
	_, _ = staged.WriteAt([]byte(value[:5]), 0)
	return errors.Join(staged.Commit(ctx, Condition{}), staged.Close())
}

func TestEveryFileOperationMayFail(t *testing.T) {
	const before, after = "the old value", "a new value"
	ctx := t.Context()
	for _, c := range []struct {
		name, key, was, want string
		run                  func(l *LocalStore, key string) error
	}{
		{"create", "new/deep/k", absent, after, func(l *LocalStore, key string) error {
			return l.Put(ctx, key, []byte(after), Condition{IfAbsent: true})
		}},
		{"replace", "a/k", before, after, func(l *LocalStore, key string) error { return l.Put(ctx, key, []byte(after), Condition{}) }},
		{"conflict", "a/k", before, before, func(l *LocalStore, key string) error {
			if err := l.Put(ctx, key, []byte(after), Condition{IfAbsent: true}); !errors.Is(err, ErrConflict) {
				return err
			}
			return nil
		}},
		{"stage", "a/k", before, after, func(l *LocalStore, key string) error { return stageCarelessly(ctx, l, key, after) }},
		{"delete", "a/k", before, absent, func(l *LocalStore, key string) error { return l.Delete(ctx, key, Condition{}) }},
		{"read", "a/k", before, before, func(l *LocalStore, key string) error {
			_, err := valueAt(ctx, l, key)
			return err
		}},
		{"list", "a/k", before, before, func(l *LocalStore, _ string) (err error) {
			for _, err = range l.List(ctx, "", true) {
			}
			return err
		}},
	} {
		for _, plan := range []faultyFiles{{fault: syscall.ENOSPC}, {fault: syscall.EIO}, {fault: syscall.EIO, lasting: true}, {fault: syscall.EIO, network: true}} {
			for plan.failAt = 1; ; plan.failAt++ {
				files, dir := plan, t.TempDir()
				sound, faulty := Local(dir, NoSync()), Local(dir)
				faulty.files = &files
				if err := errors.Join(sound.Put(ctx, "a/k", []byte(before), Condition{}),
					os.WriteFile(filepath.Join(dir, "a", "k"+lockSuffix), []byte("left by a writer that died"), 0o666)); err != nil {
					t.Fatal(err)
				}
				err := c.run(faulty, c.key)
				what := fmt.Sprintf("%s, failing at %d of %v", c.name, plan.failAt, files.log)
				// Tidying up may fail unreported, but nothing that the result rests on.
				mustFail := slices.Contains([]string{"create", "write", "read", "list", "chmod", "rename", "mkdir"}, files.failed) ||
					strings.HasPrefix(files.failed, "sync")
				if (err == nil && mustFail) || (err != nil && !errors.Is(err, plan.fault)) {
					t.Errorf("%s: got error %v", what, err)
				}
				got, readErr := valueAt(ctx, sound, c.key)
				if readErr != nil || (got != c.want && (err == nil || got != c.was)) || files.open != 0 {
					t.Errorf("%s: the value is %q (error %v), and %d files are open", what, got, readErr, files.open)
				}
				err = sound.Put(ctx, c.key, []byte("x"), Condition{})
				if got, _ := valueAt(ctx, sound, c.key); got != "x" {
					t.Errorf("%s: the next write left %q (error %v)", what, got, err)
				}
				if files.failed == "" {
					break
				}
			}
		}
	}
}

func TestWhatIsSyncedAndWhen(t *testing.T) {
	root := filepath.Join(t.TempDir(), "top", "root")
	if err := os.Mkdir(filepath.Dir(root), 0o777); err != nil {
		t.Fatal(err)
	}
	logOf := func(l *LocalStore) []string {
		files := new(faultyFiles)
		l.files = files
		if err := l.Put(t.Context(), "a/k", []byte("v"), Condition{}); err != nil {
			t.Fatal(err)
		}
		return files.log
	}
	durable := slices.DeleteFunc(logOf(Local(root)), func(op string) bool { return !strings.HasPrefix(op, "sync") && op != "rename" })
	if want := []string{"sync top", "sync root", "sync", "rename", "sync a"}; !slices.Equal(durable, want) {
		t.Errorf("got %q, want %q", durable, want)
	}
	unsynced := Local(root, NoSync())
	logOf(unsynced) // the first write also looks at the root
	if got, want := logOf(unsynced), []string{"create", "lock", "stat", "stat", "stat", "write", "rename", "close"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// passingInodes is a mount that numbers a file anew at each look.
type passingInodes struct {
	systemFiles
	looks uint64
}

func (*passingInodes) keepsInodes(filePath) bool { return false }

func (f *passingInodes) statPath(p filePath) (fileInfo, error) {
	info, err := f.systemFiles.statPath(p)
	if info.kind == kindRegular {
		f.looks++
		info.id.inode += f.looks
	}
	return info, err
}

func TestAListedVersionOutlastsTheInodesOfFUSE(t *testing.T) {
	dir := t.TempDir()
	mounted := Local(dir)
	mounted.files = new(passingInodes)
	var versions []Version
	for _, value := range []string{"old", "", "newer"} {
		if value != "" {
			if err := Local(dir, NoSync()).Put(t.Context(), "key", []byte(value), Condition{}); err != nil {
				t.Fatal(err)
			}
		}
		for entry := range mounted.List(t.Context(), "", true) {
			versions = append(versions, entry.Version)
		}
	}
	if len(versions) != 3 || versions[0] != versions[1] || versions[1] == versions[2] {
		t.Errorf("got %v", versions)
	}
}
