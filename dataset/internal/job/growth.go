package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Growth is what the conventions ask of a job that makes some arrays longer along one axis.
type Growth struct {
	// Refusal, unless nil, says why they must not grow. It wraps ErrMismatch.
	Refusal error
	// Warnings say what will be out of date if they do.
	Warnings []string

	// root is the folder that the declarations' owners are relative to.
	root         string
	declarations []convention.Declaration
}

// PlanGrowth asks the conventions about making arrays longer along the axis dim. Their paths are
// relative to the tree's root. It also reads the groups above, and changes nothing.
func (t Tree) PlanGrowth(ctx context.Context, paths []string, dim string) (*Growth, error) {
	whole, err := t.withGoverning(ctx)
	if err != nil {
		return nil, err
	}
	g := &Growth{root: whole[0].Path}
	growing := make([]string, len(paths))
	for i, rel := range paths {
		growing[i] = keypath.Relative(g.root, keypath.Join(t[0].Path, rel))
	}
	d := convention.New(whole.Metadata())
	if err := d.CheckGrowth(growing, dim); err != nil {
		g.Refusal = fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	g.Warnings = d.Warnings()
	g.declarations = d.Declarations(growing, dim)
	return g, nil
}

// withGoverning returns the tree of the outermost group above t that has a say in its shapes, or else t.
func (t Tree) withGoverning(ctx context.Context) (Tree, error) {
	for _, dir := range keypath.Ancestors(t[0].Path) {
		group, err := hierarchy.Load(ctx, t[0].Store, dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case convention.Governs(group):
			return LoadTree(ctx, t[0].Store, dir)
		}
	}
	return t, nil
}

// SetLength stores the axis's length wherever a group declares it, and refreshes the consolidated
// metadata. It can be repeated, and the old length undoes it.
func (g *Growth) SetLength(ctx context.Context, st store.Writer, length int) error {
	for _, declared := range g.declarations {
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
