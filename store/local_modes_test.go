//go:build unix

package store

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// watchedFiles notes the permissions that each file which is given bytes had when it was made.
type watchedFiles struct {
	systemFiles
	atBirth map[handle]uint32
	written []uint32
}

func (w *watchedFiles) create(p filePath, perm uint32) (handle, error) {
	h, err := w.systemFiles.create(p, perm)
	if err != nil {
		return h, err
	}
	info, err := w.stat(h)
	w.atBirth[h] = info.access.perm
	return h, err
}

func (w *watchedFiles) writeAt(h handle, p []byte, off int64) (int, error) {
	w.written = append(w.written, w.atBirth[h])
	return w.systemFiles.writeAt(h, p, off)
}

func TestReplacedFilesKeepTheirAccess(t *testing.T) {
	for _, perm := range []os.FileMode{0o600, 0o640, 0o644, 0o666, 0o444, 0o755} {
		for name, replace := range map[string]func(*LocalStore) error{
			"Put":   func(l *LocalStore) error { return l.Put(t.Context(), "k", []byte("new value"), Condition{}) },
			"Stage": func(l *LocalStore) error { return stageCarelessly(t.Context(), l, "k", "new value") },
		} {
			l := Local(t.TempDir(), NoSync())
			files := &watchedFiles{atBirth: map[handle]uint32{}}
			l.files = files
			path := l.at("k")
			check(t, os.WriteFile(path.String(), nil, 0o600), os.Chmod(path.String(), perm))
			if os.Geteuid() == 0 && perm != 0o644 {
				check(t, os.Chown(path.String(), 1234, 5678))
			}
			before, err := files.statPath(path)
			check(t, err, replace(l))
			after, err := files.statPath(path)
			if err != nil || after.access != before.access || after.size == 0 {
				t.Errorf("%s: %+v became %+v (error %v)", name, before, after, err)
			}
			if slices.ContainsFunc(files.written, func(born uint32) bool { return born&0o077&^uint32(perm) != 0 }) {
				t.Errorf("%s: the value of a file with mode %o went into one made with %o", name, perm, files.written)
			}
		}
	}
}

func TestTidyingKeepsAPrivateFolder(t *testing.T) {
	dir := t.TempDir()
	l := Local(dir, NoSync())
	check(t, l.Put(t.Context(), "secret/k", nil, Condition{}), os.Chmod(dir, 0o755), os.Chmod(filepath.Join(dir, "secret"), 0o700))
	check(t, l.Delete(t.Context(), "secret/k", Condition{}), l.Put(t.Context(), "secret/k", nil, Condition{}))
	if info, err := os.Stat(filepath.Join(dir, "secret")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v (error %v)", info.Mode(), err)
	}
}

func TestAbandonedFilesGoAndLiveOnesStay(t *testing.T) {
	ctx, l := t.Context(), Local(t.TempDir(), NoSync())
	live, err := l.Stage(ctx, "k")
	check(t, err)
	defer live.Close()
	for _, path := range []filePath{{l.root, "k", lockSuffix}, l.temporaryPath("k", 1), l.temporaryPath("k", 2), l.temporaryPath("k", 3)} {
		check(t, os.WriteFile(path.String(), []byte("left by a writer that died"), 0o666))
	}
	for entry, err := range l.List(ctx, "", true) {
		t.Errorf("the listing shows %+v (error %v)", entry, err)
	}
	check(t, l.Put(ctx, "k", []byte("v"), Condition{}))
	names, err := l.files.names(l.at(""))
	slices.Sort(names)
	if value, _ := valueAt(ctx, l, "k"); value != "v" || !slices.Equal(names, []string{"k", "k.0.__lock.__lock"}) {
		t.Errorf("the value is %q, and the folder holds %q (error %v)", value, names, err)
	}
	check(t, l.RemoveAbandoned(ctx, "", false), live.Commit(ctx, Condition{}))
}
