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

func emit(yield func(Entry, error) bool, entry Entry) error {
	if !yield(entry, nil) {
		return errStopped
	}
	return nil
}

// List implements [Lister]. It follows symbolic links as Open does, except one
// that leads back to a folder that it is in. It hides lock files.
func (l *LocalStore) List(ctx context.Context, dir string, recursive bool) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		walk := localWalk{store: l, recursive: recursive, yield: yield}
		if err := walk.start(ctx, dir); err != nil && !errors.Is(err, errStopped) {
			yield(Entry{}, err)
		}
	}
}

type localWalk struct {
	store     *LocalStore
	recursive bool
	yield     func(Entry, error) bool
	inside    []fileID // the folders from the start down to here
}

func (w *localWalk) start(ctx context.Context, dir string) error {
	path, err := filePath{root: w.store.root}, errors.Join(w.store.rootErr, ctx.Err())
	if dir != "" {
		path, err = w.store.path(ctx, dir)
	}
	if err != nil {
		return err
	}
	info, err := w.store.files.statPath(path)
	if err != nil || info.kind != kindFolder {
		return listError(path, err)
	}
	return w.folder(ctx, path, info.id, "")
}

// folder lists dir, which is reached through link unless that is empty.
func (w *localWalk) folder(ctx context.Context, dir filePath, id fileID, link string) error {
	names, err := w.store.files.names(dir)
	if err != nil {
		return listError(dir, err)
	}
	w.inside = append(w.inside, id)
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		if strings.HasSuffix(name, lockSuffix) {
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
	info, err := w.store.files.statPath(path)
	if link == "" && info.link {
		link = path.key
	}
	switch {
	case err != nil:
		return listError(path, err)
	case info.kind != kindFolder:
		return emit(w.yield, Entry{Key: path.key, Size: info.size, Link: link})
	case slices.Contains(w.inside, info.id):
		return nil
	case w.recursive:
		return w.folder(ctx, path, info.id, link)
	}
	return emit(w.yield, Entry{Key: path.key, Folder: true, Link: link})
}

// listError is nil for what has been deleted since it was named.
func listError(path filePath, err error) error {
	if err == nil || isAbsent(err) {
		return nil
	}
	return path.fail("list", err)
}
