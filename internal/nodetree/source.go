package nodetree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

var errUnsettled = errors.New("the source's arrays keep changing while they are opened")

// LoadSource loads the source of a job, and has survey look at its objects. It does both again if
// the nodes change meanwhile, since the objects may then be those of other arrays. It refuses
// what another job has changed only in part, since that is no whole dataset.
func LoadSource(ctx context.Context, st store.Store, dir string, survey func(Tree) error) error {
	const strictTries, tries = 2, 6
	for try := range tries {
		tree, err := Load(ctx, st, dir)
		if err != nil {
			return err
		}
		// A source that changes during every survey is growing, and need only be whole as it was loaded.
		strict := try < strictTries
		if strict {
			err = survey(tree)
		}
		unsettled := tree.checkSettled(ctx)
		switch {
		case errors.Is(unsettled, errUnsettled):
		case unsettled != nil || strict:
			return cmp.Or(unsettled, err)
		default:
			return survey(tree)
		}
	}
	return errUnsettled
}

// checkSettled looks at the nodes again. A job that was half way while the tree was
// loaded either still has its record, or has since changed one of the nodes.
func (t Tree) checkSettled(ctx context.Context) error {
	st, dir := t[0].Store, t[0].Path
	if err := t.checkNotReplacing(ctx); err != nil {
		return err
	}
	if t[0].Array != nil {
		now, err := hierarchy.Load(ctx, st, dir)
		if err == nil && !SameDocs(now, t[0].Node.Node) {
			return errUnsettled
		}
		return err
	}
	if t[0].listing == nil {
		return nil // a store without a listing shows no other records
	}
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
		if now == nil || !SameDocs(now, m.Node) {
			return errUnsettled
		}
	}
	return nil
}

// checkNotReplacing fails if an append that has not ended changes old values of one of the tree's arrays.
func (t Tree) checkNotReplacing(ctx context.Context) error {
	st, dir := t[0].Store, t[0].Path
	if _, isForeign := store.As[virtual.Foreign](st); isForeign {
		return nil
	}
	targets := keypath.Ancestors(dir)
	for _, m := range t {
		targets = append(targets, m.Path)
	}
	record, err := hierarchy.FindReplacing(ctx, st, dir, targets...)
	if record == nil {
		return err
	}
	return fmt.Errorf("in the source, %w (%s), and may have replaced only some of its steps", errs.ErrAppending, record.Key())
}

// SameDocs reports whether two nodes have the same metadata.
func SameDocs(a, b *metadata.Node) bool {
	return maps.EqualFunc(a.Docs, b.Docs, func(x, y metadata.Doc) bool { return jsondoc.Equal(x, y) })
}

// checkNotPublishing fails if an append to one of some targets may have grown only some of the arrays below dir.
func checkNotPublishing(ctx context.Context, st store.Store, dir string, targets []string) error {
	for _, target := range targets {
		stopped, err := hierarchy.FindAppend(ctx, st, dir, target)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		if stopped != nil && !stopped.Writing {
			return fmt.Errorf("in the source, %w (%s), and may have grown only some arrays", errs.ErrAppending, stopped.Key())
		}
	}
	return nil
}
