package job

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/store"
)

// Growth is what the conventions ask of a job that makes some arrays longer along one axis.
type Growth struct {
	// Refusal, unless nil, says why they must not grow.
	Refusal error
	// Warnings say what will be out of date if they do.
	Warnings []string

	// root is the folder that the declarations' owners are relative to.
	root         string
	declarations []convention.Declaration
	// lengths has those of each array, by its path below root.
	lengths map[string][2]int
}

// PlanGrowth asks the conventions about making arrays longer along the axis dim. lengths has
// their lengths before and after, by their paths below the tree's root. It also reads the groups above, and changes nothing.
func PlanGrowth(ctx context.Context, t nodetree.Tree, lengths map[string][2]int, dim string) (*Growth, error) {
	whole, err := withGoverning(ctx, t)
	if err != nil {
		return nil, err
	}
	g := &Growth{root: whole[0].Path, lengths: map[string][2]int{}}
	for rel, both := range lengths {
		g.lengths[keypath.Relative(g.root, keypath.Join(t[0].Path, rel))] = both
	}
	growing := slices.Sorted(maps.Keys(g.lengths))
	d := convention.New(whole.Metadata())
	g.Refusal = d.CheckGrowth(growing, dim)
	g.Warnings = d.Warnings()
	g.declarations = d.Declarations(growing, dim)
	return g, nil
}

// withGoverning returns the tree of the outermost group above t that has a say in its shapes, or else t.
func withGoverning(ctx context.Context, t nodetree.Tree) (nodetree.Tree, error) {
	for _, dir := range keypath.Ancestors(t[0].Path) {
		group, err := hierarchy.Load(ctx, t[0].Store, dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case convention.Governs(group):
			return nodetree.Load(ctx, t[0].Store, dir)
		}
	}
	return t, nil
}

// Declare stores the axis's new length wherever a group declares it, and refreshes the consolidated metadata. It can be repeated.
func (g *Growth) Declare(ctx context.Context, st store.Writer) error { return g.declare(ctx, st, 1) }

// Undo is Declare for the old length.
func (g *Growth) Undo(ctx context.Context, st store.Writer) error { return g.declare(ctx, st, 0) }

func (g *Growth) declare(ctx context.Context, st store.Writer, which int) error {
	for _, declared := range g.declarations {
		length := g.lengths[declared.Array][which]
		dir := keypath.Join(g.root, declared.Owner)
		err := hierarchy.UpdateDoc(ctx, st, keypath.Join(dir, declared.Document), func(doc metadata.Doc) (metadata.Doc, error) {
			return declared.WithLength(doc, length), nil
		})
		if err != nil {
			return err
		}
		format := 2
		if declared.Document == metadata.NodeV3 {
			format = 3
		}
		if err := hierarchy.Refresh(ctx, st, format, dir); err != nil {
			return err
		}
	}
	return nil
}
