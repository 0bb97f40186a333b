package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

var errUnsettled = errors.New("the source's arrays keep changing while they are opened")

// LoadSource is LoadTree for the source of a job. It refuses a group that another
// job has changed only in part, since what opens of that is no whole dataset.
func LoadSource(ctx context.Context, st store.Store, dir string) (tree Tree, err error) {
	const tries = 5
	for range tries {
		tree, err = LoadTree(ctx, st, dir)
		if err != nil || tree[0].Array != nil {
			return tree, err
		}
		if err = tree.checkSettled(ctx); !errors.Is(err, errUnsettled) {
			break
		}
	}
	return tree, err
}

// checkSettled looks at a group again. A job that was half way while the tree was
// loaded either still has its record, or has since changed one of the nodes.
func (t Tree) checkSettled(ctx context.Context) error {
	st, dir := t[0].Store, t[0].Path
	scan, err := hierarchy.ScanBelow(ctx, st, dir)
	if err != nil {
		return err
	}
	if !scan.Listed {
		return nil
	}
	if err := hierarchy.CheckFinished(ctx, st, scan.Copies...); err != nil {
		return fmt.Errorf("in the source, %v", err) //nolint:errorlint // ErrUnfinished speaks of the target
	}
	for _, target := range append(scan.Appends, keypath.Ancestors(dir)...) {
		stopped, err := hierarchy.FindAppend(ctx, st, dir, target)
		if err != nil {
			return err
		}
		if stopped != nil && !stopped.Writing {
			return fmt.Errorf("in the source, %w (%s), and may have grown only some arrays", errs.ErrAppending, keypath.Join(target, hierarchy.AppendRecordName))
		}
	}
	if len(scan.Arrays()) != len(t.Arrays()) || scan.Nodes[dir] == nil {
		return errUnsettled
	}
	for _, m := range t.Arrays() {
		now := scan.Nodes[m.Path]
		if now == nil || now.Array == nil || now.Format != m.Format || !slices.Equal(now.Array.Shape, m.Array.Shape) {
			return errUnsettled
		}
	}
	return nil
}
