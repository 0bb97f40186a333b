package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
)

// errStopped unwinds a walk whose caller wants no more.
var errStopped = errors.New("the listing was stopped")

// An emitter passes an entry to the caller of List, with an error if it is a broken link.
// It returns errStopped if the caller wants no more.
type emitter func(Entry, error) error

// listing yields what walk emits, and then the error that ended it.
func listing(walk func(emitter) error) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		err := walk(func(entry Entry, err error) error {
			if !yield(entry, err) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Entry{}, err)
		}
	}
}

// isHidden reports whether a file is a writer's own, or one that an NFS client
// keeps because it was replaced or removed while open.
func isHidden(name string) bool {
	if digits, ok := strings.CutPrefix(name, ".nfs"); ok && len(digits) >= 16 && strings.Trim(digits, "0123456789abcdef") == "" {
		return true
	}
	return strings.HasSuffix(name, lockSuffix)
}

// List implements [Lister]. It follows symbolic links as Open does, except one
// that leads back to a folder that it is in. A broken link is an error. It hides
// lock files and temporary files.
func (l *LocalStore) List(ctx context.Context, dir string, recursive bool) iter.Seq2[Entry, error] {
	return listing(func(emit emitter) error {
		walk := localWalk{store: l, recursive: recursive, emit: emit}
		return walk.start(ctx, dir)
	})
}

type localWalk struct {
	store       *LocalStore
	recursive   bool
	keepsInodes bool
	emit        emitter
	inside      []fileID // the folders from the start down to here
}

func (w *localWalk) start(ctx context.Context, dir string) error {
	l := w.store
	path, err := l.folderPath(ctx, dir)
	if err != nil {
		return err
	}
	info, err := l.find(path)
	switch {
	case err != nil:
		return listError(path, err)
	case info.kind == kindBrokenLink:
		return path.fail("list", brokenLink(path.String()))
	case info.kind != kindFolder:
		return nil
	case dir == "" && l.isBareMountPoint(info.id):
		return path.fail("list", errRootGone)
	}
	l.noteRoot()
	w.keepsInodes = l.files.keepsInodes(path)
	return w.folder(ctx, path, info.id, "")
}

// folder lists dir, which is reached through link unless that is empty.
func (w *localWalk) folder(ctx context.Context, dir filePath, id fileID, link string) error {
	names, err := w.store.files.names(dir)
	if isAbsent(err) {
		_, err = w.store.checkAbsent(dir.key)
	}
	if err != nil {
		return listError(dir, err)
	}
	w.inside = append(w.inside, id)
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		if isHidden(name) {
			continue
		}
		if err := w.child(ctx, filePath{root: dir.root, key: childKey(dir.key, name)}, link); err != nil {
			return err
		}
	}
	w.inside = w.inside[:len(w.inside)-1]
	return nil
}

func (w *localWalk) child(ctx context.Context, path filePath, link string) error {
	info, err := w.store.find(path)
	if link == "" && info.link {
		link = path.key
	}
	switch {
	case err != nil:
		return listError(path, err)
	case info.kind == kindBrokenLink:
		return w.emit(Entry{Key: path.key, Link: link}, brokenLink(path.String()))
	case info.kind != kindFolder:
		if !w.keepsInodes {
			info.id.inode = 0
		}
		return w.emit(Entry{Key: path.key, Size: info.size, Version: info.version(), Link: link}, nil)
	case slices.Contains(w.inside, info.id):
		return nil
	case w.recursive:
		return w.folder(ctx, path, info.id, link)
	}
	return w.emit(Entry{Key: path.key, Folder: true, Link: link}, nil)
}

// listError is nil for what has been deleted since it was named.
func listError(path filePath, err error) error {
	if err == nil || isAbsent(err) {
		return nil
	}
	return path.fail("list", err)
}
