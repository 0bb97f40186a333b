package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

// Migrate turns a v2 array or hierarchy into v3 in place, so that xarray sees
// the same dataset. Chunks keep their bytes and their keys. It returns the paths,
// relative to node, of the nodes that were in v2.
//
// Nothing changes unless every node can be converted. All the v3 metadata is
// stored before any of v2 is removed, so the hierarchy can be read throughout,
// and a migration that was stopped is finished by running it again. Nothing else
// may write to it meanwhile.
//
// It heeds [DryRun]. Without [Overwrite], it refuses a node that has both v2
// metadata and other v3 metadata than it would store. Even with it, v3 metadata
// is never replaced at the cost of values or attributes that only it has.
//
// It refuses a member that is a symbolic link, since that may belong to another hierarchy.
func Migrate(ctx context.Context, node zarr.Node, opts ...Option) ([]string, error) {
	s := newSettings(opts)
	st, err := objects.Writer(node.Store())
	if err != nil {
		return nil, err
	}
	m := migration{store: st, root: node.Path(), overwrite: s.overwrite}
	if err := m.plan(ctx); err != nil {
		return nil, err
	}
	var paths []string
	for i, member := range m.tree {
		if m.converted[i] {
			paths = append(paths, member.Path)
		}
	}
	if s.dryRun {
		return paths, nil
	}
	if err := m.apply(ctx); err != nil {
		return paths, publicError(err)
	}
	return paths, node.Reload(ctx)
}

type migration struct {
	store     store.Writer
	root      string
	overwrite bool
	// tree is the hierarchy in v3. converted marks the nodes that had v2 metadata, or none.
	tree      []meta.Member
	converted []bool
}

func (m *migration) plan(ctx context.Context) (err error) {
	for _, parent := range meta.Ancestors(m.root) {
		if n, err := meta.Load(ctx, m.store, parent); err == nil && n.Format == 2 {
			return fmt.Errorf("%w: the node lies in a v2 group, whose readers would lose it; migrate that group", fs.ErrInvalid)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return publicError(err)
		}
	}
	if m.tree, err = loadTree(ctx, m.store, m.root); err != nil {
		return err
	}
	if err := m.checkNoLinks(ctx); err != nil {
		return err
	}
	m.converted = make([]bool, len(m.tree))
	summarized, problems := make([]bool, len(m.tree)), make([]error, len(m.tree))
	err = inParallel(ctx, store.TraitsOf(m.store).Reads, len(m.tree), func(i int) (err error) {
		summarized[i], err = m.planNode(ctx, i)
		problems[i] = inNode(m.tree[i].Path, publicError(err))
		return nil
	})
	if err != nil {
		return err
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	chosen := map[string]bool{}
	for i, member := range m.tree {
		if summarized[i] {
			chosen[member.Path] = true
		}
	}
	return summarize(ctx, m.tree, chosen)
}

// planNode converts one node of the tree, and reports whether it is a consolidated group.
func (m *migration) planNode(ctx context.Context, i int) (summarized bool, err error) {
	member := &m.tree[i]
	now := placed{Node: member.Node, store: m.store, dir: objects.Join(m.root, member.Path)}
	if summarized, err = isConsolidated(ctx, now); err != nil {
		return false, err
	}
	old := now
	if now.Docs[meta.NodeV3] != nil {
		if old.Node, err = meta.Load(ctx, withoutV3{m.store, now.dir}, now.dir); errors.Is(err, fs.ErrNotExist) {
			return summarized, nil
		} else if err != nil {
			return false, err
		}
		was, err := isConsolidated(ctx, old)
		if summarized = summarized || was; err != nil {
			return false, err
		}
	}
	if old.Array == nil {
		member.Node, err = meta.Build(old.dir, 3, nil, old.Attrs)
	} else {
		member.Node, err = migratedArray(ctx, old, member.Path != "" || m.root != "")
	}
	if m.converted[i] = true; err != nil {
		return false, err
	}
	if now.Docs[meta.NodeV3] != nil {
		member.Node, err = m.replaceV3(now, member.Node)
	}
	return summarized, err
}

// replaceV3 returns what a node becomes that has v3 metadata already, given the conversion of its v2 metadata.
func (m *migration) replaceV3(stored placed, converted *meta.Node) (*meta.Node, error) {
	doc := maps.Clone(stored.Docs[meta.NodeV3])
	delete(doc, "consolidated_metadata")
	if sameJSON(doc, converted.Docs[meta.NodeV3]) {
		return converted, nil
	}
	if stored.Array != nil && !covers(converted.Array, stored.Array) {
		return nil, fmt.Errorf("%w: its %s describes values that its v2 metadata does not; remove whichever is out of date", ErrMismatch, meta.NodeV3)
	}
	if !m.overwrite {
		return nil, fmt.Errorf("beside its v2 metadata, another %s: %w", meta.NodeV3, fs.ErrExist)
	}
	attrs := maps.Clone(stored.Attrs)
	for name, value := range converted.Attrs {
		if other, both := attrs[name]; both && !sameJSON(value, other) {
			return nil, fmt.Errorf("%w: its v2 and v3 metadata disagree on the attribute %q; remove whichever is out of date", ErrMismatch, name)
		}
		attrs[name] = value
	}
	converted.Docs[meta.NodeV3]["attributes"] = attrs
	return meta.Parse(stored.dir, converted.Docs)
}

// covers reports whether an array reads every stored value of another in the same folder.
func covers(a, other *meta.Array) bool {
	return a != nil && a.DType == other.DType &&
		a.Keys.Prefixed == other.Keys.Prefixed && a.Keys.Separator == other.Keys.Separator &&
		slices.Equal(a.Grid.Largest(), other.Grid.Largest()) &&
		slices.EqualFunc(a.Shape, other.Shape, func(mine, theirs int) bool { return mine >= theirs })
}

// checkNoLinks fails if a member of any group is a symbolic link.
func (m *migration) checkNoLinks(ctx context.Context) error {
	if store.TraitsOf(m.store).Remote {
		return nil
	}
	members := map[string]bool{}
	for _, member := range m.tree {
		members[objects.Join(m.root, member.Path)] = true
	}
	for _, group := range m.tree {
		if group.Array != nil {
			continue
		}
		for entry, err := range objects.List(ctx, m.store, objects.Join(m.root, group.Path), false) {
			if err != nil {
				return err
			}
			if members[entry.Key] && entry.Link != "" {
				return fmt.Errorf("%w: the member %q is a symbolic link, and the hierarchy that it leads into would lose it; copy this one instead", fs.ErrInvalid, entry.Link)
			}
		}
	}
	return nil
}

// checkOneFormat fails if an array has metadata in both formats, of which a change would reach only one.
func checkOneFormat(ctx context.Context, arrays []placed) error {
	for _, p := range arrays {
		if p.Format != 3 {
			continue
		}
		key := objects.Join(p.dir, meta.ArrayV2)
		doc, err := meta.LoadDoc(ctx, p.store, key)
		if err != nil {
			return publicError(err)
		}
		if doc != nil {
			return fmt.Errorf("%w: %s lies beside %s, so a migration from v2 has not ended; migrate first", ErrMismatch, key, meta.NodeV3)
		}
	}
	return nil
}

// withoutV3 hides the v3 document of one folder.
type withoutV3 struct {
	store.Store
	dir string
}

func (s withoutV3) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if key == objects.Join(s.dir, meta.NodeV3) {
		return nil, fs.ErrNotExist
	}
	return s.Store.Open(ctx, key, first)
}

// migratedArray returns the v3 metadata that reads a v2 array's chunks where they are.
func migratedArray(ctx context.Context, old placed, inGroup bool) (*meta.Node, error) {
	spec, err := specOfNode(ctx, old.Node)
	if err != nil {
		return nil, err
	}
	stored := old.stored()
	keys, err := stored.StoredKeys(ctx)
	if err != nil {
		return nil, err
	}
	spec = asFormat(spec, 3, inGroup)
	spec.Keys = zarr.KeyEncoding(keys.Key("", []int{0, 0}))
	node, err := nodeOfSpec(ctx, spec)
	if err != nil {
		return nil, err
	}
	for object, err := range stored.Objects(ctx) {
		if err != nil {
			return nil, err
		}
		if object.Coords == nil {
			continue
		}
		alike, err := decodeAlike(ctx, old, node, cellNumber(object.Coords, old.Array.Grid.Counts(spec.Shape)))
		if err == nil && !alike {
			err = fmt.Errorf("%w: in Zarr v3 these filters would give other values", codec.ErrUnsupported)
		}
		return node, err
	}
	return node, nil
}

// apply stores the root's v3 metadata last and removes its v2 metadata first, so
// that a reader who starts from either finds every member in that format.
func (m *migration) apply(ctx context.Context) error {
	defer pipeline.ChangedAll()
	put := func(member meta.Member) error {
		return putDocs(ctx, m.store, objects.Join(m.root, member.Path), member.Docs)
	}
	// The attributes outlive the document that makes the node, so that a rerun never converts a node without them.
	removeV2 := func(member meta.Member) error {
		for _, name := range []string{meta.SummaryV2, meta.ArrayV2, meta.GroupV2, meta.AttrsV2} {
			key := objects.Join(objects.Join(m.root, member.Path), name)
			if err := m.store.Delete(ctx, key, store.Condition{}); err != nil {
				return inNode(key, err)
			}
		}
		return nil
	}
	root, members := m.tree[0], m.tree[1:]
	eachMember := func(do func(meta.Member) error) error {
		return inParallel(ctx, store.TraitsOf(m.store).Writes, len(members), func(i int) error { return do(members[i]) })
	}
	if slices.Contains(m.converted, true) {
		if err := eachMember(put); err != nil {
			return err
		}
		if err := put(root); err != nil {
			return err
		}
		if err := refreshAbove(ctx, m.store, m.root, m.tree); err != nil {
			return err
		}
	}
	if err := removeV2(root); err != nil {
		return err
	}
	return eachMember(removeV2)
}
