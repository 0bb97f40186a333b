package store

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	shortestPoll = 50 * time.Microsecond
	longestPoll  = 10 * time.Millisecond

	// folderAttempts bounds how often a writer makes folders that others then
	// tidy away before it can put its file in them.
	folderAttempts = 100

	// Permissions of new files, before the umask.
	ordinary = 0o666
	private  = 0o600
)

// heldFile is a key's lock file or one of its temporary files: open, locked,
// and known to be the file that its path names. Only the holder may rename or
// remove it. See local_write.go for the protocol.
type heldFile struct {
	store *LocalStore
	path  filePath
	file  handle
	info  fileInfo
	// created is true if this holder made the file.
	created bool
	// local is true if the file system never answers from an outdated cache.
	local bool
	// published is true once the file has been renamed over its key.
	published bool
}

func (f *heldFile) target() filePath { return f.store.at(f.path.key) }
func (f *heldFile) folder() filePath { return f.store.at(parentKey(f.path.key)) }

// lock takes the lock of key. It polls, since a blocking call could not honour ctx.
func (l *LocalStore) lock(ctx context.Context, key string) (heldFile, error) {
	for pause := shortestPoll; ; pause = min(2*pause, longestPoll) {
		f := heldFile{store: l, path: filePath{l.root, key, lockSuffix}}
		err := f.create(ordinary)
		if err != nil {
			return f, err
		}
		held, err := f.take()
		if held || err != nil {
			return f, err
		}
		select {
		case <-ctx.Done():
			return f, f.path.fail("wait for", ctx.Err())
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

// temporaryPath names the nth temporary file of key. It ends as a lock does, so
// that TensorStore hides it too, and it is the lock of no valid key.
func (l *LocalStore) temporaryPath(key string, n int) filePath {
	return filePath{l.root, key, "." + strconv.Itoa(n) + lockSuffix + lockSuffix}
}

// temporary makes a file for the next value of key, under the first name that
// no live writer has. It removes what dead writers left under the names that it
// passes, and under those that follow.
func (l *LocalStore) temporary(ctx context.Context, key string, perm uint32) (heldFile, error) {
	for n := 0; ctx.Err() == nil; {
		f := heldFile{store: l, path: l.temporaryPath(key, n)}
		if err := f.create(perm); err != nil {
			return f, err
		}
		if !f.created {
			if removed, _ := l.removeIfAbandoned(f.path); !removed {
				n++
			}
			continue
		}
		held, err := f.take()
		if err != nil {
			return f, err
		}
		if !held {
			continue // another writer took it for abandoned before it was locked
		}
		for found := true; found; {
			n++
			_, found = l.removeIfAbandoned(l.temporaryPath(key, n))
		}
		return f, nil
	}
	return heldFile{}, ctx.Err()
}

// removeIfAbandoned removes a lock or temporary file that nobody holds. found
// is true if a file was seen there. A failure only leaves the file in place, so
// none is reported.
func (l *LocalStore) removeIfAbandoned(path filePath) (removed, found bool) {
	if _, err := l.files.statPath(path); err != nil {
		return false, false
	}
	f := heldFile{store: l, path: path}
	held, _ := f.take()
	return held && f.release(nil) == nil, true
}

// RemoveAbandoned removes the lock files and temporary files that killed writers
// have left below the folder dir, and the folders that this leaves empty. It
// spares the files of live writers, and follows no links. If dir is the caller's
// own, so that no folder in it is a user's, those that were already empty go too.
func (l *LocalStore) RemoveAbandoned(ctx context.Context, dir string, own bool) error {
	path, err := l.folderPath(ctx, dir)
	if err != nil {
		return err
	}
	names, err := l.files.names(path)
	if err != nil {
		return listError(path, err)
	}
	if own && len(names) == 0 {
		l.tidy(dir)
	}
	for _, name := range names {
		child := l.at(childKey(dir, name))
		if strings.HasSuffix(name, lockSuffix) {
			if removed, _ := l.removeIfAbandoned(child); removed {
				l.tidy(dir)
			}
			continue
		}
		info, err := l.files.statPath(child)
		if err != nil || info.kind != kindFolder || info.link {
			continue
		}
		if err := l.RemoveAbandoned(ctx, child.key, own); err != nil {
			return err
		}
	}
	return nil
}

// create makes and opens the file, and its folders, unless the file exists.
func (f *heldFile) create(perm uint32) (err error) {
	l := f.store
	for range folderAttempts {
		f.file, err = l.files.create(f.path, perm)
		if err == nil {
			f.created = true
			return nil
		}
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) && !isStale(err) {
			break
		}
		if _, err := l.checkAbsent(f.path.key); err != nil {
			return f.target().fail("write", err)
		}
		if err := l.makeFolders(f.folder().String()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return f.path.fail("create", err)
}

// take opens the file, unless create has, and tries once to become its holder.
// If that fails, the file is closed.
func (f *heldFile) take() (held bool, err error) {
	files := f.store.files
	if !f.created {
		f.file, err = files.openLock(f.path)
	}
	if err == nil {
		held, err = f.lockAndConfirm()
		if !held {
			_ = files.close(f.file) // nothing was written
		}
	}
	if err != nil && !isGone(err) {
		return false, f.path.fail("lock", err)
	}
	return held, nil
}

func (f *heldFile) lockAndConfirm() (bool, error) {
	l := f.store
	locked, err := l.files.tryLock(f.file)
	if !locked {
		return false, err
	}
	f.info, err = l.files.stat(f.file)
	if err != nil {
		return false, err
	}
	f.local = l.isLocal(f.folder(), f.info.id.device)
	if !f.local {
		if err := l.files.refresh(f.folder()); err != nil {
			return false, err
		}
	}
	named, err := l.statFresh(f.path, f.local)
	return err == nil && named.id == f.info.id, err
}

// release frees the file, and removes it unless it was published. It returns
// err, or else its own error.
func (f *heldFile) release(err error) error {
	if !f.published {
		if removeErr := f.store.files.remove(f.path); removeErr != nil && err == nil {
			err = f.path.fail("remove", removeErr)
		}
	}
	if closeErr := f.store.files.close(f.file); closeErr != nil && err == nil {
		err = f.target().fail("close", closeErr)
	}
	return err
}

// TryLock takes the lock of key until unlock is called or the process dies. It
// fails with [ErrConflict] if the lock is held. The key's folder must be the
// caller's own: unlock removes it, with the locks of dead processes, once it is otherwise empty.
func (l *LocalStore) TryLock(ctx context.Context, key string) (unlock func() error, err error) {
	if _, err := l.path(ctx, key); err != nil {
		return nil, err
	}
	f := heldFile{store: l, path: filePath{l.root, key, lockSuffix}}
	if err := f.create(ordinary); err != nil {
		return nil, err
	}
	held, err := f.take()
	if err != nil {
		return nil, err
	}
	if !held {
		return nil, f.path.fail("lock", ErrConflict)
	}
	return func() error {
		err := f.release(nil)
		names, _ := l.files.names(f.folder()) // a failure only leaves the folder
		if slices.ContainsFunc(names, func(name string) bool { return !isHidden(name) }) {
			return err
		}
		for _, name := range names {
			if strings.HasSuffix(name, lockSuffix) {
				l.removeIfAbandoned(l.at(childKey(f.folder().key, name)))
			}
		}
		if f.folder().key != "" && l.files.removeFolder(f.folder()) == nil {
			l.tidy(parentKey(f.folder().key))
		}
		return err
	}, nil
}
