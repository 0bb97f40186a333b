package hierarchy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Walk lists the nodes in the folder dir, and with deep those below them, each
// group before its members. A folder without metadata is skipped, unless it
// holds nodes: then it counts as a group of the given format that has no documents.
// The target of an unfinished copy or removal is skipped too.
//
// The error wraps errs.ErrCannotList only if dir itself has no listing, or
// its listing is forbidden. No other failure lets consolidated metadata stand in.
func Walk(ctx context.Context, st store.Store, dir string, format int, deep bool) ([]metadata.Member, error) {
	w := walker{ctx: ctx, store: st, root: dir, format: format, deep: deep}
	return w.run()
}

// WalkWithFiles is a deep Walk that also returns, in no fixed order, the files that lie outside the
// folders of arrays. Documents are among them, but not the .zmetadata that lacks its dot.
func WalkWithFiles(ctx context.Context, st store.Store, dir string, format int) ([]metadata.Member, []store.Entry, error) {
	w := walker{ctx: ctx, store: st, root: dir, format: format, deep: true, keepsFiles: true}
	members, err := w.run()
	return members, w.files, err
}

// FailuresFolder holds the logs of a sweep's failed cells, which are removed with its values.
const FailuresFolder = ".gozarr-failures"

// IsJobFile reports whether a key is, or lies in, something that a job keeps for itself.
// The key is relative to the node that is worked on.
func IsJobFile(key string) bool {
	return strings.HasPrefix(key, ".gozarr-") || strings.Contains(key, "/.gozarr-")
}

func (w *walker) run() ([]metadata.Member, error) {
	w.group.Start(w.ctx, sched.Limits{Waiting: store.TraitsOf(w.store).Reads})
	defer w.group.Stop()
	members, err := w.walk(w.root, 0, false)
	metadata.SortMembers(members)
	return members, err
}

func (w *walker) keep(dir string, file store.Entry) error {
	if keypath.Relative(dir, file.Key) == undottedConsolidatedV2 {
		doc, err := loadUndotted(w.ctx, w.store, dir)
		if doc != nil || err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files = append(w.files, file)
	return nil
}

type walker struct {
	ctx    context.Context
	store  store.Store
	root   string
	format int
	deep   bool
	group  sched.Group

	keepsFiles bool
	mu         sync.Mutex
	files      []store.Entry
}

func (w *walker) walk(dir string, depth int, implicit bool) ([]metadata.Member, error) {
	if depth > metadata.MaxDepth {
		return nil, fmt.Errorf("the depth of the hierarchy at %q is %w of %d", dir, errs.ErrLimit, metadata.MaxDepth)
	}
	var folders []string
	var files []store.Entry
	began := depth > 0
	for entry, err := range objects.List(w.ctx, w.store, dir, false) {
		if !began && errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w: %w", errs.ErrCannotList, err)
		}
		if err != nil {
			return nil, err
		}
		began = true
		switch name := keypath.Relative(dir, entry.Key); {
		case name == WorkFolder && implicit:
			unfinished, err := objects.Exists(w.ctx, w.store, keypath.Join(dir, CopyRecordName))
			if unfinished || err != nil {
				return nil, err
			}
		case IsJobFile(name):
		case entry.Folder:
			folders = append(folders, entry.Key)
		case w.keepsFiles:
			files = append(files, entry)
		}
	}
	for _, file := range files {
		if err := w.keep(dir, file); err != nil {
			return nil, err
		}
	}
	found := make([][]metadata.Member, len(folders))
	err := w.group.For(len(folders), func(i int) (err error) {
		found[i], err = w.visit(folders[i], depth)
		return err
	})
	return slices.Concat(found...), err
}

func (w *walker) visit(dir string, depth int) ([]metadata.Member, error) {
	node, err := Load(w.ctx, w.store, dir)
	implicit := errors.Is(err, fs.ErrNotExist)
	if implicit {
		node = &metadata.Node{Format: w.format, Attrs: metadata.Doc{}}
	} else if err != nil {
		return nil, err
	}
	members := []metadata.Member{{Path: keypath.Relative(w.root, dir), Node: node}}
	if node.Array != nil || !w.deep && !implicit {
		return members, nil
	}
	below, err := w.walk(dir, depth+1, implicit)
	switch {
	case err != nil || implicit && len(below) == 0:
		return nil, err
	case w.deep:
		members = append(members, below...)
	}
	return members, nil
}
