package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// A change to KEY follows TensorStore's protocol, so the two exclude each other:
//
//  1. Open KEY.__lock, creating it if need be, and lock that open file.
//  2. Confirm that the path still names that file. If not, its last holder has
//     renamed or removed it: start again.
//  3. Check the condition against KEY, which nobody else may now change.
//  4. Write the value into the lock file and sync it.
//  5. Rename it over KEY, which publishes the value and retires the lock in one
//     step, and sync the folder. To delete or give up, remove it instead.
//
// The lock of a writer that dies frees itself, and the next writer empties its
// file and uses it.

const (
	shortestPoll = 50 * time.Microsecond
	longestPoll  = 10 * time.Millisecond

	// folderAttempts bounds how often a writer makes folders that others then
	// tidy away before it can put its lock in them.
	folderAttempts = 100
)

// Put implements [Writer].
func (l *LocalStore) Put(ctx context.Context, key string, value []byte, cond Condition) error {
	lock, err := l.lock(ctx, key)
	if err != nil {
		return err
	}
	if err = lock.check(cond); err == nil {
		_, err = lock.writeAt(value, 0)
	}
	if err == nil {
		err = lock.publish()
	}
	return lock.release(err)
}

// Delete implements [Writer]. An unconditional delete also removes the folders
// that it leaves empty, but never the root.
func (l *LocalStore) Delete(ctx context.Context, key string, cond Condition) error {
	path, err := l.path(ctx, key)
	if err != nil {
		return err
	}
	// An absent key needs no lock, and no folders made to hold one.
	_, exists, err := l.current(path)
	if err != nil {
		return err
	}
	if !exists {
		return cond.check(key, false, "")
	}
	lock, err := l.lock(ctx, key)
	if err != nil {
		return err
	}
	if err = lock.check(cond); err == nil {
		err = lock.removeObject()
	}
	// A condition means that there are other writers. Ours make a vanished
	// folder again, but those of other libraries would fail.
	if err = lock.release(err); err == nil && cond == (Condition{}) {
		l.tidy(parentKey(key))
	}
	return err
}

// tidy removes dir and its parents while they are empty. A folder in which
// someone is writing holds a lock file, so it stays.
func (l *LocalStore) tidy(dir string) {
	for dir != "" && l.files.removeFolder(filePath{root: l.root, key: dir}) == nil {
		dir = parentKey(dir)
	}
}

// current describes the object at path, if there is one.
func (l *LocalStore) current(path filePath) (info fileInfo, exists bool, err error) {
	info, err = l.files.statPath(path)
	if err != nil && !isAbsent(err) {
		return info, false, path.fail("stat", err)
	}
	return info, err == nil && info.kind != kindFolder, nil
}

// lockFile is the held lock of one key.
type lockFile struct {
	store     *LocalStore
	key       string
	file      handle
	published bool
}

func (f *lockFile) path() filePath   { return filePath{f.store.root, f.key, lockSuffix} }
func (f *lockFile) target() filePath { return filePath{root: f.store.root, key: f.key} }
func (f *lockFile) folder() filePath { return filePath{root: f.store.root, key: parentKey(f.key)} }

// lock does steps 1 and 2, and returns an empty file. It polls, since a
// blocking call could not honour ctx.
func (l *LocalStore) lock(ctx context.Context, key string) (lockFile, error) {
	f := lockFile{store: l, key: key}
	if _, err := l.path(ctx, key); err != nil {
		return f, err
	}
	for pause := shortestPoll; ; pause = min(2*pause, longestPoll) {
		if err := f.open(); err != nil {
			return f, err
		}
		held, err := f.acquire()
		if held {
			return f, nil
		}
		_ = l.files.close(f.file) // nothing was written
		if err != nil {
			return f, f.path().fail("lock", err)
		}
		select {
		case <-ctx.Done():
			return f, f.path().fail("wait for", ctx.Err())
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

func (f *lockFile) open() (err error) {
	for range folderAttempts {
		f.file, err = f.store.files.openLock(f.path())
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err := f.store.makeFolders(f.folder().String()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err != nil {
		return f.path().fail("create", err)
	}
	return nil
}

// acquire reports whether the open file is now the key's lock, and empty.
func (f *lockFile) acquire() (bool, error) {
	files := f.store.files
	locked, err := files.tryLock(f.file)
	if !locked {
		return false, unlessGone(err)
	}
	opened, err := files.stat(f.file)
	if err != nil {
		return false, unlessGone(err)
	}
	named, err := files.statPath(f.path())
	if err != nil || named.id != opened.id {
		return false, unlessGone(err)
	}
	if opened.size > 0 {
		err = files.truncate(f.file)
	}
	return err == nil, err
}

// unlessGone drops an error which only says that a file is no longer there.
func unlessGone(err error) error {
	if isAbsent(err) || isStale(err) {
		return nil
	}
	return err
}

func (f *lockFile) check(cond Condition) error {
	if cond == (Condition{}) {
		return nil
	}
	info, exists, err := f.store.current(f.target())
	if err != nil {
		return err
	}
	return cond.check(f.key, exists, info.version())
}

func (f *lockFile) writeAt(p []byte, off int64) (done int, err error) {
	for done < len(p) {
		n, err := f.store.files.writeAt(f.file, p[done:], off+int64(done))
		done += n
		if err == nil && n == 0 {
			err = io.ErrShortWrite
		}
		if err != nil {
			return done, f.target().fail("write", err)
		}
	}
	return done, nil
}

func (f *lockFile) publish() error {
	l := f.store
	if l.sync {
		if err := l.files.sync(f.file); err != nil {
			return f.target().fail("sync", err)
		}
	}
	err := l.files.rename(f.file, f.path(), f.target())
	if err != nil && l.removeEmptyTree(f.key) {
		err = l.files.rename(f.file, f.path(), f.target())
	}
	if err != nil {
		return f.target().fail("replace", err)
	}
	f.published = true
	return l.syncFolder(f.folder())
}

func (f *lockFile) removeObject() error {
	if err := f.store.files.remove(f.target()); err != nil && !isAbsent(err) {
		return f.target().fail("delete", err)
	}
	return f.store.syncFolder(f.folder())
}

// release frees the lock. It returns err, or else its own error.
func (f *lockFile) release(err error) error {
	if !f.published {
		if removeErr := f.store.files.remove(f.path()); removeErr != nil && err == nil {
			err = f.path().fail("remove", removeErr)
		}
	}
	if closeErr := f.store.files.close(f.file); closeErr != nil && err == nil {
		err = f.target().fail("close", closeErr)
	}
	return err
}

// removeEmptyTree clears the way for an object at key, if a folder is there
// that holds only folders.
func (l *LocalStore) removeEmptyTree(key string) bool {
	path := filePath{root: l.root, key: key}
	if info, err := os.Lstat(path.String()); err != nil || !info.IsDir() {
		return false
	}
	names, _ := l.files.names(path) // if this fails, so does removeFolder
	for _, name := range names {
		if !l.removeEmptyTree(childKey(key, name)) {
			return false
		}
	}
	return l.files.removeFolder(path) == nil
}

// makeFolders makes dir and its missing parents, durably.
func (l *LocalStore) makeFolders(dir string) error {
	dir = strings.TrimRight(filepath.FromSlash(dir), string(filepath.Separator))
	parent, _ := filepath.Split(dir) // Dir would clean away ".."
	path := filePath{root: dir}
	err := l.files.makeFolder(path)
	if errors.Is(err, fs.ErrNotExist) && len(parent) < len(dir) && parent != "" {
		if err := l.makeFolders(parent); err != nil {
			return err
		}
		err = l.files.makeFolder(path)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return path.fail("make folder", err)
	}
	return l.syncFolder(filePath{root: parent})
}

func (l *LocalStore) syncFolder(dir filePath) error {
	if !l.sync {
		return nil
	}
	// If the folder is gone, a later delete has emptied it.
	if err := l.files.syncFolder(dir); err != nil && !isAbsent(err) {
		return dir.fail("sync", err)
	}
	return nil
}

// Stage implements [Stager]. It holds the key's lock until the commit or the
// close, so nobody else changes the key in between.
func (l *LocalStore) Stage(ctx context.Context, key string) (Staged, error) {
	lock, err := l.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	return &localStaged{lock: lock}, nil
}

type localStaged struct {
	mu       sync.RWMutex // shared by writes, so that none outlives the file
	lock     lockFile
	released bool

	failure  sync.Once
	writeErr error // a value with a hole must never be published
}

func (s *localStaged) WriteAt(p []byte, off int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.released {
		return 0, s.lock.target().fail("write", fs.ErrClosed)
	}
	n, err := s.lock.writeAt(p, off)
	if err != nil {
		s.failure.Do(func() { s.writeErr = fmt.Errorf("not committed: %w", err) })
	}
	return n, err
}

func (s *localStaged) Commit(ctx context.Context, cond Condition) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		return s.lock.target().fail("commit", fs.ErrClosed)
	}
	s.released = true
	err := errors.Join(s.writeErr, ctx.Err())
	if err == nil {
		err = s.lock.check(cond)
	}
	if err == nil {
		err = s.lock.publish()
	}
	return s.lock.release(err)
}

func (s *localStaged) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		return nil
	}
	s.released = true
	return s.lock.release(nil)
}
