package meta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// maxWalkDepth ends a walk through links that lead in a circle.
const maxWalkDepth = 100

// Member is a node and its path below a group.
type Member struct {
	Path string
	*Node
}

func sortMembers(members []Member) {
	slices.SortFunc(members, func(a, b Member) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
}

// Walk lists the nodes in the folder dir, and with deep those below them, each
// group before its members. A folder without metadata is skipped, unless it
// holds nodes: then it counts as a group of the given format that has no documents.
//
// The error wraps objects.ErrCannotList only if dir itself has no listing, or
// its listing is forbidden. No other failure lets consolidated metadata stand in.
func Walk(ctx context.Context, st store.Store, dir string, format int, deep bool) ([]Member, error) {
	w := walker{ctx: ctx, store: st, root: dir, format: format, deep: deep}
	w.group.Start(ctx, sched.Limits{Waiting: store.TraitsOf(st).Reads})
	defer w.group.Stop()
	members, err := w.walk(dir, 0)
	sortMembers(members)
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

func (w *walker) walk(dir string, depth int) ([]Member, error) {
	if depth > maxWalkDepth {
		return nil, fmt.Errorf("the depth of the hierarchy at %q is %w of %d", dir, objects.ErrLimit, maxWalkDepth)
	}
	var folders []string
	began := depth > 0
	for entry, err := range objects.List(w.ctx, w.store, dir, false) {
		if !began && errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w: %w", objects.ErrCannotList, err)
		}
		if err != nil {
			return nil, err
		}
		began = true
		if entry.Folder {
			folders = append(folders, entry.Key)
		}
	}
	found := make([][]Member, len(folders))
	err := w.group.For(len(folders), func(i int) (err error) {
		found[i], err = w.visit(folders[i], depth)
		return err
	})
	return slices.Concat(found...), err
}

func (w *walker) visit(dir string, depth int) ([]Member, error) {
	node, err := Load(w.ctx, w.store, dir)
	implicit := errors.Is(err, fs.ErrNotExist)
	if implicit {
		node = &Node{Format: w.format, Attrs: Doc{}}
	} else if err != nil {
		return nil, err
	}
	members := []Member{{objects.Relative(w.root, dir), node}}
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
