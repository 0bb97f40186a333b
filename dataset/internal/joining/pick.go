package joining

import (
	"context"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
)

// pick returns the nodes of a source that the join takes, with metadata that is true of them alone.
// The axis's coordinates always stay, since they order the sources.
func (j *joiner) pick(ctx context.Context, whole nodetree.Tree) (nodetree.Tree, error) {
	request := subset.Request{Vars: j.Subset.Vars, Drop: j.dropsIn(whole)}
	if request.IsZero() {
		return slices.Clone(whole), nil
	}
	d := convention.New(whole.Metadata())
	part, err := whole.Pick(ctx, d, request)
	if err != nil {
		return nil, err
	}
	byPath := map[string]nodetree.Member{}
	for _, m := range whole {
		byPath[m.Rel] = m
		if matching.IsCoordinate(m.Node, j.axis.Name) && part.Kept[matching.ParentOf(m.Rel)] {
			part.Kept[m.Rel] = true
		}
	}
	members, meaning, err := d.Subset(part, nil) // nothing is cut
	if err != nil {
		return nil, err
	}
	if j.reference == nil {
		j.warnings = meaning.Warnings()
	}
	tree := make(nodetree.Tree, len(members))
	for i, m := range members {
		tree[i] = byPath[m.Path]
		if m.Node == tree[i].Node.Node {
			continue
		}
		root := whole[0]
		if tree[i].Node, err = handle.Unpublished(root.Store, keypath.Join(root.Path, m.Path), m.Node, root.Options); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// dropsIn returns those of the names to drop that a source has, or nil. One source may have what the others lack.
func (j *joiner) dropsIn(tree nodetree.Tree) (names []string) {
	for _, name := range j.Subset.Drop {
		at := strings.Trim(name, "/")
		if slices.ContainsFunc(tree, func(m nodetree.Member) bool { return m.Rel == at }) {
			j.dropped.Store(name, true)
			names = append(names, name)
		}
	}
	return names
}

// checkDrops fails for a name to drop that no source has.
func (j *joiner) checkDrops(ctx context.Context) error {
	for _, name := range j.Subset.Drop {
		if _, isKnown := j.dropped.Load(name); !isKnown {
			whole := j.reference.whole
			_, err := whole.Pick(ctx, convention.New(whole.Metadata()), subset.Request{Drop: []string{name}})
			return err
		}
	}
	return nil
}
