package hierarchy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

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
//
// The error wraps errs.ErrCannotList only if dir itself has no listing, or
// its listing is forbidden. No other failure lets consolidated metadata stand in.
func Walk(ctx context.Context, st store.Store, dir string, format int, deep bool) ([]metadata.Member, error) {
	w := walker{ctx: ctx, store: st, root: dir, format: format, deep: deep}
	w.group.Start(ctx, sched.Limits{Waiting: store.TraitsOf(st).Reads})
	defer w.group.Stop()
	members, err := w.walk(dir, 0)
	metadata.SortMembers(members)
	return members, err
}

type walker struct {
	ctx    context.Context
	store  store.Store
	root   string
	format int
	deep   bool
	group  sched.Group
}

func (w *walker) walk(dir string, depth int) ([]metadata.Member, error) {
	if depth > metadata.MaxDepth {
		return nil, fmt.Errorf("the depth of the hierarchy at %q is %w of %d", dir, errs.ErrLimit, metadata.MaxDepth)
	}
	var folders []string
	began := depth > 0
	for entry, err := range objects.List(w.ctx, w.store, dir, false) {
		if !began && errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w: %w", errs.ErrCannotList, err)
		}
		if err != nil {
			return nil, err
		}
		began = true
		if entry.Folder {
			folders = append(folders, entry.Key)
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
	below, err := w.walk(dir, depth+1)
	switch {
	case err != nil || implicit && len(below) == 0:
		return nil, err
	case w.deep:
		members = append(members, below...)
	}
	return members, nil
}
