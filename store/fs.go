package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"sync/atomic"
	"syscall"
)

// FS returns a read-only store of the files in fsys, such as an [embed.FS].
// Its objects have no version, so the files must not change while in use. A
// file that is not an [io.ReaderAt] is read into memory when it is opened.
//
// If fsys is an [fs.ReadLinkFS], a broken symbolic link is an error. So is a root
// that vanishes after it has been used.
func FS(fsys fs.FS) Lister { return fsStore{fsys, new(atomic.Bool)} }

type fsStore struct {
	fsys     fs.FS
	rootSeen *atomic.Bool
}

func isNotFound(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// checkAbsent is called when nothing was found at key, and returns an error if
// that is because the way there is broken.
func (s fsStore) checkAbsent(key string) error {
	for ; key != ""; key = parentKey(key) {
		info, err := fs.Lstat(s.fsys, key)
		if isNotFound(err) {
			continue
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return err
		}
		if _, err := fs.Stat(s.fsys, key); !isNotFound(err) {
			return err
		}
		target, _ := fs.ReadLink(s.fsys, key) // only for the message
		return fmt.Errorf("%s is a broken symbolic link to %q", key, target)
	}
	_, err := fs.Stat(s.fsys, ".")
	if isNotFound(err) && s.rootSeen.Load() {
		return errRootGone
	}
	return nil
}

// noteRoot remembers that the root exists, in a file system that can tell.
func (s fsStore) noteRoot() {
	if s.rootSeen.Load() {
		return
	}
	if _, err := fs.Stat(s.fsys, "."); err == nil {
		s.rootSeen.Store(true)
	}
}

func (s fsStore) Open(ctx context.Context, key string, _ Range) (Object, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	file, err := s.fsys.Open(key)
	if isNotFound(err) {
		return nil, &fs.PathError{Op: "open", Path: key, Err: cmp.Or(s.checkAbsent(key), fs.ErrNotExist)}
	}
	if err != nil {
		return nil, err
	}
	s.noteRoot()
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = &fs.PathError{Op: "open", Path: key, Err: errFolder}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if at, ok := file.(io.ReaderAt); ok {
		return &fsObject{Closer: file, at: at, key: key, size: info.Size()}, nil
	}
	value, err := io.ReadAll(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return &memoryObject{key: key, value: value}, nil
}

func (s fsStore) List(ctx context.Context, dir string, recursive bool) iter.Seq2[Entry, error] {
	return listing(func(emit emitter) error { return s.walk(ctx, dir, "", recursive, emit) })
}

// walk lists dir, which is reached through outerLink unless that is empty.
func (s fsStore) walk(ctx context.Context, dir, outerLink string, recursive bool, emit emitter) error {
	if err := checkListing(ctx, dir); err != nil {
		return err
	}
	name := dir
	if dir == "" {
		name = "."
	}
	info, err := fs.Stat(s.fsys, name)
	if isNotFound(err) {
		return s.checkAbsent(dir)
	}
	if err != nil || !info.IsDir() {
		return err
	}
	s.noteRoot()
	children, err := fs.ReadDir(s.fsys, name)
	if err != nil {
		return err
	}
	for _, child := range children {
		if isHidden(child.Name()) {
			continue
		}
		key := childKey(dir, child.Name())
		link := outerLink
		if link == "" && child.Type()&fs.ModeSymlink != 0 {
			link = key
		}
		info, err := fs.Stat(s.fsys, key)
		switch {
		case isNotFound(err) && child.Type()&fs.ModeSymlink != 0:
			err = emit(Entry{Key: key, Link: link}, cmp.Or(s.checkAbsent(key), err))
		case err != nil:
			return err
		case !info.IsDir():
			err = emit(Entry{Key: key, Size: info.Size(), Link: link}, nil)
		case recursive:
			err = s.walk(ctx, key, link, true, emit)
		default:
			err = emit(Entry{Key: key, Folder: true, Link: link}, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type fsObject struct {
	io.Closer
	at   io.ReaderAt
	key  string
	size int64
}

func (o *fsObject) Size() int64      { return o.size }
func (o *fsObject) Version() Version { return "" }

func (o *fsObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := checkRead(ctx, o.key, o.size, off, len(p)); err != nil || len(p) == 0 {
		return err
	}
	n, err := o.at.ReadAt(p, off)
	if n == len(p) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		err = ErrConflict
	}
	return fmt.Errorf("read %s: %w", o.key, err)
}
