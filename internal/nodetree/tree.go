// Package nodetree opens a node and all below it, as the jobs and the readers of datasets need them.
//
// It imports the block engine and what lies below it.
package nodetree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// Member is a node of the hierarchy that a job works on.
type Member struct {
	// Rel is its path below the job's root, and "" for the root.
	Rel string
	*handle.Node
	// listing is nil except in the root of a hierarchy that was listed.
	listing *listing
}

// listing has the files that a walk came by.
type listing struct{ files []store.Entry }

// Tree is a node and all below it, each group before its members.
type Tree []Member

// Load opens the nodes by their own metadata. It trusts consolidated metadata only where it cannot list.
func Load(ctx context.Context, st store.Store, dir string) (Tree, error) {
	root, err := handle.Open(ctx, st, dir, handle.Defaults())
	if err != nil {
		return nil, err
	}
	return LoadBelow(ctx, root)
}

// LoadBelow is [Load] for a root that is open. The other nodes get its options.
func LoadBelow(ctx context.Context, root *handle.Node) (Tree, error) {
	st, dir := root.Store, root.Path
	tree := Tree{{Node: root}}
	if root.Array != nil {
		return tree, nil
	}
	members, files, err := hierarchy.WalkWithFiles(ctx, st, dir, root.Format)
	if errors.Is(err, errs.ErrCannotList) {
		return loadUnlisted(ctx, root, err)
	}
	if err != nil {
		return nil, err
	}
	tree[0].listing = &listing{files}
	for _, m := range members {
		n, err := handle.New(st, keypath.Join(dir, m.Path), m.Node, root.Options)
		if err != nil {
			return nil, err
		}
		tree = append(tree, Member{Rel: m.Path, Node: n})
	}
	return tree, tree.checkNoneLeftOut(ctx)
}

// LoadToRead is [LoadBelow], and also finds the members in consolidated metadata where listing is forbidden.
func LoadToRead(ctx context.Context, root *handle.Node) (Tree, error) {
	tree, err := LoadBelow(ctx, root)
	if errors.Is(err, fs.ErrPermission) && store.TraitsOf(root.Store).Remote {
		return loadUnlisted(ctx, root, err)
	}
	return tree, err
}

// loadUnlisted finds the members of a group in its consolidated metadata. That
// may be out of date, so a member's own metadata counts if it has any.
func loadUnlisted(ctx context.Context, root *handle.Node, listErr error) (Tree, error) {
	members, found, err := hierarchy.LoadConsolidated(ctx, root.Store, root.Path, root.Node)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("%w, and the group has no consolidated metadata; name its members one by one", listErr)
	}
	tree := make(Tree, 1+len(members))
	tree[0].Node = root
	err = sched.Each(ctx, store.TraitsOf(root.Store).Reads, len(members), func(i int) error {
		path := keypath.Join(root.Path, members[i].Path)
		n, err := handle.Open(ctx, root.Store, path, root.Options)
		if errors.Is(err, fs.ErrNotExist) {
			n, err = handle.Unpublished(root.Store, path, members[i].Node, root.Options)
		}
		tree[1+i] = Member{Rel: members[i].Path, Node: n}
		return err
	})
	return tree, err
}

var errOnlyConsolidated = errors.New("it is absent, though the array has chunks and is in the consolidated metadata; consolidating again restores it")

// checkNoneLeftOut fails if only the root's consolidated metadata describes an array that
// has chunks. xarray reads such an array, and a job that went by the members would drop it.
func (t Tree) checkNoneLeftOut(ctx context.Context) error {
	root := t[0]
	listed, _, err := hierarchy.LoadConsolidated(ctx, root.Store, root.Path, root.Node.Node)
	if hierarchy.IsMalformed(err) {
		return nil
	}
	if err != nil {
		return err
	}
	described := map[string]bool{}
	for _, m := range t {
		described[m.Rel] = m.Docs != nil
	}
	for _, m := range listed {
		if m.Array == nil || described[m.Path] {
			continue
		}
		lost, err := handle.Unpublished(root.Store, keypath.Join(root.Path, m.Path), m.Node, root.Options)
		if err != nil {
			return err
		}
		stored, err := blocks.TakeInventory(ctx, lost, 0)
		if err != nil {
			return err
		}
		if len(stored.Cells) > 0 {
			return &errs.MetadataError{Key: keypath.Join(lost.Path, m.Name()), Err: errOnlyConsolidated}
		}
	}
	return nil
}

// Metadata returns the tree's nodes with their paths below its root.
func (t Tree) Metadata() []metadata.Member {
	members := make([]metadata.Member, len(t))
	for i, m := range t {
		members[i] = metadata.Member{Path: m.Rel, Node: m.Node.Node}
	}
	return members
}

// Arrays returns the tree's arrays by their paths below its root.
func (t Tree) Arrays() map[string]*handle.Node {
	arrays := map[string]*handle.Node{}
	for _, m := range t {
		if m.Array != nil {
			arrays[m.Rel] = m.Node
		}
	}
	return arrays
}

// CheckStillThere fails if one of the tree's arrays has been removed, replaced or shrunk, or if an append is
// replacing its steps. A job calls it last, since the chunks that it found absent may have gone with their array.
func (t Tree) CheckStillThere(ctx context.Context) error {
	if file, isForeign := store.As[virtual.Foreign](t[0].Store); isForeign {
		return file.CheckUnchanged(ctx)
	}
	if err := t.checkNotReplacing(ctx); err != nil {
		return err
	}
	return sched.Each(ctx, store.TraitsOf(t[0].Store).Reads, len(t), func(i int) error {
		if t[i].Array == nil {
			return nil
		}
		return t[i].CheckWhole(ctx)
	})
}
