package zarr

import (
	"context"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Group is a node that holds other nodes.
type Group handle.Ref

// OpenGroup opens the group at a path in a store. It changes nothing.
func OpenGroup(ctx context.Context, st store.Store, path string, opts ...Option) (*Group, error) {
	return openAs[*Group](ctx, st, path, opts, "an array, not a group")
}

// Member describes a node below a group. Open it to use it: its own metadata
// then counts, should the consolidated metadata be out of date.
type Member struct {
	// Path is relative to the group.
	Path   string
	Format int
	Attrs  Attrs
	// Array is nil for a group. An array that uses an unknown extension is listed,
	// though it does not open. If that is its data type, DType is the zero value.
	Array *Spec
}

// Members returns the nodes directly in the group, in order of name. Files and
// folders that are not nodes are skipped.
//
// On a remote store, or one that cannot list, it uses consolidated metadata if
// there is any; see [IgnoreConsolidated].
func (g *Group) Members(ctx context.Context) ([]Member, error) { return g.members(ctx, false) }

// Walk is [Group.Members] for all the nodes below the group, each group before
// its members. A folder that holds nodes but has no metadata counts as a group.
func (g *Group) Walk(ctx context.Context) ([]Member, error) { return g.members(ctx, true) }

func (g *Group) members(ctx context.Context, deep bool) ([]Member, error) {
	found, err := g.current().Members(ctx, deep)
	if err != nil {
		return nil, err
	}
	var members []Member
	for _, m := range found {
		member := Member{Path: m.Path, Format: m.Format, Attrs: metadata.CloneDoc(m.Attrs)}
		if m.Array != nil {
			member.Array = new(Spec(m.Spec()))
		}
		members = append(members, member)
	}
	return members, nil
}

// Consolidate stores all the metadata below the group in one document, so that a
// reader can list it in one request. It is built from the nodes' own metadata.
// An array that has chunks but has lost its own metadata gets that back from the
// consolidated metadata that is being replaced. So does a group that has members
// and attributes. To remove such an array, consolidate and then [Delete] it.
func (g *Group) Consolidate(ctx context.Context) error {
	return g.ref().Update(ctx, func(st store.Writer, old *handle.Node) (*handle.Node, error) {
		if err := hierarchy.CheckStored(ctx, st, old.Path, old.Node); err != nil {
			return nil, err
		}
		if err := hierarchy.Consolidate(ctx, st, g.Path(), old.Format); err != nil {
			return nil, err
		}
		return handle.Open(ctx, st, old.Path, old.Options)
	})
}

// Consolidated reports whether the group has consolidated metadata.
func (g *Group) Consolidated(ctx context.Context) (bool, error) {
	_, ok, err := hierarchy.LoadConsolidated(ctx, g.Store(), g.Path(), g.current().Node)
	if ok {
		return true, nil
	}
	return false, err
}
