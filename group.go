package zarr

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

// Group is a node that holds other nodes.
type Group struct{ node }

// OpenGroup opens the group at a path in a store. It changes nothing.
func OpenGroup(ctx context.Context, st store.Store, path string, opts ...Option) (*Group, error) {
	return openAs[*Group](ctx, st, path, opts, "an array, not a group")
}

// Member describes a node below a group. Open it to use it: its own metadata
// then counts, should the group's summary be out of date.
type Member struct {
	// Path is relative to the group.
	Path   string
	Format int
	Attrs  Attrs
	// Array is nil for a group.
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
	found, err := g.find(ctx, deep)
	if err != nil {
		return nil, exported(err)
	}
	var members []Member
	for _, m := range found {
		if !deep && strings.Contains(m.Path, "/") {
			continue
		}
		member := Member{Path: m.Path, Format: m.Format, Attrs: cloneObject(m.Attrs)}
		if m.Array != nil {
			member.Array = new(specOf(m.Node))
		}
		members = append(members, member)
	}
	return members, nil
}

func (g *Group) find(ctx context.Context, deep bool) ([]meta.Member, error) {
	own := g.state.Load().Node
	_, canList := g.store.(store.Lister)
	if !canList || store.TraitsOf(g.store).Remote && !g.options.ignoreConsolidated {
		if members, ok, err := meta.LoadSummary(ctx, g.store, g.path, own); ok || err != nil {
			return members, err
		}
	}
	members, err := meta.Walk(ctx, g.store, g.path, own.Format, deep)
	if errors.Is(err, ErrCannotList) {
		err = fmt.Errorf("%w, and the group has no consolidated metadata; open its members by name", err)
	}
	return members, err
}

// Consolidate stores a summary of all the metadata below the group, so that a
// reader can list it in one request. It is built from the nodes' own metadata.
// An array that has chunks but has lost its own metadata gets that back from the
// consolidated metadata that is being replaced.
func (g *Group) Consolidate(ctx context.Context) error {
	return g.update(ctx, func(st store.Writer, old *state) (*state, error) {
		if err := meta.Consolidate(ctx, st, g.path, old.Format); err != nil {
			return nil, err
		}
		loaded, err := meta.Load(ctx, st, g.path)
		return &state{Node: loaded}, err
	})
}

// Consolidated reports whether the group has consolidated metadata.
func (g *Group) Consolidated(ctx context.Context) (bool, error) {
	_, ok, err := meta.LoadSummary(ctx, g.store, g.path, g.state.Load().Node)
	if ok {
		return true, nil
	}
	return false, exported(err)
}
