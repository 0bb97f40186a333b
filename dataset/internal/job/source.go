package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
		// A store without a listing shows no records.
		if err != nil || tree[0].listing == nil {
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
	// Each record is read before the nodes that it speaks of, since it goes after they have changed.
	if err := checkNotPublishing(ctx, st, dir, keypath.Ancestors(dir)); err != nil {
		return err
	}
	scan, err := hierarchy.ScanBelow(ctx, st, dir)
	if err != nil {
		return err
	}
	if err := hierarchy.CheckFinished(ctx, st, scan.Copies...); err != nil {
		return fmt.Errorf("in the source, %v", err) //nolint:errorlint // ErrUnfinished speaks of the target
	}
	if scan.Copies != nil || scan.Publishing != nil {
		return cmp.Or(checkNotPublishing(ctx, st, dir, scan.Publishing), errUnsettled)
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

// checkNotPublishing fails if an append to one of some targets may have grown only some of the arrays below dir.
func checkNotPublishing(ctx context.Context, st store.Store, dir string, targets []string) error {
	for _, target := range targets {
		stopped, err := hierarchy.FindAppend(ctx, st, dir, target)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		if stopped != nil && !stopped.Writing {
			key := keypath.Join(target, hierarchy.AppendRecordName)
			return fmt.Errorf("in the source, %w (%s), and may have grown only some arrays", errs.ErrAppending, key)
		}
	}
	return nil
}
