package dataset

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

// isConsolidated reports whether a node is a group with a summary, sound or not.
func isConsolidated(ctx context.Context, p placed) (bool, error) {
	if p.Array != nil {
		return false, nil
	}
	_, found, err := meta.LoadSummary(ctx, p.store, p.dir, p.Node)
	if _, damaged := errors.AsType[*meta.Error](err); found || damaged {
		return true, nil
	}
	return false, err
}

// summarize gives the chosen groups of a tree consolidated metadata, which it adds to their documents.
func summarize(ctx context.Context, tree []meta.Member, chosen map[string]bool) error {
	if len(chosen) == 0 {
		return nil
	}
	scratch := store.Memory()
	for _, m := range tree {
		if err := putDocs(ctx, scratch, m.Path, m.Docs); err != nil {
			return err
		}
	}
	for _, m := range tree {
		if !chosen[m.Path] {
			continue
		}
		name := meta.NodeV3
		if m.Format == 2 {
			name = meta.SummaryV2
		}
		err := meta.Consolidate(ctx, scratch, m.Path, m.Format)
		if err == nil {
			m.Docs[name], err = meta.LoadDoc(ctx, scratch, objects.Join(m.Path, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refreshAbove enters a stored tree in the summaries of the groups above its root.
func refreshAbove(ctx context.Context, st store.Writer, root string, tree []meta.Member) error {
	summarized := false
	for _, parent := range meta.Ancestors(root) {
		n, err := meta.Load(ctx, st, parent)
		if err == nil && !summarized {
			summarized, err = isConsolidated(ctx, placed{Node: n, store: st, dir: parent})
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return publicError(err)
		}
	}
	for i := 0; summarized && i < len(tree); i++ {
		if err := meta.Refresh(ctx, st, objects.Join(root, tree[i].Path), tree[i].Format); err != nil {
			return publicError(err)
		}
	}
	return nil
}

// refreshTogether is meta.Refresh for several arrays, such that no reader of a summary sees only some of them change.
func refreshTogether(ctx context.Context, st store.Writer, arrays []placed) error {
	groups := map[string]bool{}
	for _, a := range arrays {
		for _, group := range meta.Ancestors(a.dir) {
			groups[objects.Join(group, meta.NodeV3)], groups[objects.Join(group, meta.SummaryV2)] = true, true
		}
	}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(groups))) {
		err := objects.Update(ctx, st, key, meta.MaxDocumentBytes, func(old []byte) ([]byte, error) {
			if old == nil {
				return nil, nil
			}
			return refreshedSummary(ctx, st, key, old, arrays)
		})
		if err != nil {
			return inNode(key, err)
		}
	}
	return nil
}

// refreshedSummary returns what a group's document becomes, or nil if it stays.
func refreshedSummary(ctx context.Context, st store.Store, key string, old []byte, arrays []placed) ([]byte, error) {
	scratch := store.Memory()
	if err := scratch.Put(ctx, key, old, store.Condition{}); err != nil {
		return nil, err
	}
	for _, a := range arrays {
		n, err := meta.Load(ctx, st, a.dir)
		if err == nil {
			err = putDocs(ctx, scratch, a.dir, n.Docs)
		}
		if err == nil {
			err = meta.Refresh(ctx, scratch, a.dir, n.Format)
		}
		if err != nil {
			return nil, err
		}
	}
	refreshed, err := objects.Read(ctx, scratch, key, meta.MaxDocumentBytes)
	if slices.Equal(refreshed, old) {
		return nil, err
	}
	return refreshed, err
}

// checkNoneLeftOut fails if a group's summary is the only metadata of an array that has
// chunks. xarray reads such an array, and a job that went by the members would drop it.
func checkNoneLeftOut(ctx context.Context, group placed, members []meta.Member) error {
	listed, _, err := meta.LoadSummary(ctx, group.store, group.dir, group.Node)
	if _, damaged := errors.AsType[*meta.Error](err); damaged || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, m := range members {
		known[m.Path] = m.Docs != nil
	}
	for _, m := range listed {
		if m.Array == nil || known[m.Path] {
			continue
		}
		lost := placed{Node: m.Node, store: group.store, dir: objects.Join(group.dir, m.Path)}
		for object, err := range lost.stored().Objects(ctx) {
			if err != nil {
				return err
			}
			if object.Coords != nil {
				return &meta.Error{Key: objects.Join(lost.dir, m.Name()), Err: errOnlySummarized}
			}
		}
	}
	return nil
}

var errOnlySummarized = errors.New("it is absent, though the array has chunks and is in the consolidated metadata; consolidating again restores it")
