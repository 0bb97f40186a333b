package appending

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/copying"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// RunOrCreate is [Run], but makes an absent target by a copy that can be resumed.
//
// The copy never overwrites. It looks at the target again once it owns it, so of two that find it absent only one creates it.
func RunOrCreate(ctx context.Context, dst store.Store, path string, src store.Store, srcPath, dim string, s job.Settings) error {
	path, err := hierarchy.CleanPath(path)
	if err != nil {
		return err
	}
	// A copy removes its record after it has stored the metadata, so the record is read first.
	stopped, err := loadCopyRecord(ctx, dst, path)
	if err != nil {
		return err
	}
	exists, err := hierarchy.Exists(ctx, dst, path)
	if err != nil {
		return err
	}
	// A move that has arrived still needs its record to finish.
	if exists && (stopped == nil || stopped.MovedTo != "" && stopped.State == hierarchy.StatePublished) {
		return Run(ctx, dst, path, src, srcPath, dim, s)
	}
	copied, err := planCreation(ctx, src, srcPath, dim, s)
	if err != nil {
		return err
	}
	err = runCopy(ctx, dst, path, src, srcPath, copied)
	isOther := errors.Is(err, job.ErrMismatch) || errors.Is(err, fs.ErrExist)
	if !isOther {
		return err
	}
	exists, existsErr := hierarchy.Exists(ctx, dst, path)
	unfinished := hierarchy.CheckFinished(ctx, dst, path)
	isWhole := exists && unfinished == nil
	switch {
	case existsErr != nil:
		return existsErr
	case isWhole && s.DryRun:
		return Run(ctx, dst, path, src, srcPath, dim, s)
	case isWhole:
	case !errors.Is(unfinished, job.ErrUnfinished):
		return errors.Join(err, unfinished)
	case !s.Overwrite:
		return fmt.Errorf("the target holds an %w copy that this append cannot take up (%v)", job.ErrUnfinished, err) //nolint:errorlint // the append itself is no mismatch
	case s.DryRun:
		return nil
	}
	if err := clearCopy(ctx, dst, path, !isWhole, s); err != nil {
		return err
	}
	s.Warn = copied.Warn
	if isWhole {
		return Run(ctx, dst, path, src, srcPath, dim, s)
	}
	s.Overwrite = false
	return RunOrCreate(ctx, dst, path, src, srcPath, dim, s)
}

// copyRecord is what an append needs of the record of a copy, a move or a removal. The last has no Source.
type copyRecord struct {
	State, Source string
	MovedTo       string `json:"moved_to"`
}

// loadCopyRecord returns nil if there is none.
func loadCopyRecord(ctx context.Context, st store.Store, path string) (*copyRecord, error) {
	r := new(copyRecord)
	found, err := hierarchy.LoadRecord(ctx, st, keypath.Join(path, hierarchy.CopyRecordName), r)
	if !found {
		return nil, err
	}
	return r, err
}

// planCreation checks the source as an append to an empty target would, and returns the settings of its copy.
func planCreation(ctx context.Context, src store.Store, srcPath, dim string, s job.Settings) (job.Settings, error) {
	from, err := loadSource(ctx, src, srcPath, dim, s)
	if err != nil {
		return s, err
	}
	axis, err := matching.FindAxis(dim, from.tree)
	if err != nil {
		return s, err
	}
	j := &appendJob{Settings: s, store: store.Memory(), root: from.tree[0].Path, axis: axis, source: from}
	if err := j.checkAgainstEmpty(ctx); err != nil {
		return s, err
	}
	said := map[string]bool{}
	warn := s.Warn
	s.Warn = func(message string) {
		if !said[message] {
			said[message] = true
			warn(message)
		}
	}
	s.Layout = growingLayout(from.tree, axis, s.Layout)
	s.Overwrite = false
	s.Resume = true
	return s, nil
}

// checkAgainstEmpty checks the axis of the source against a target that is like the source, but has no steps.
func (j *appendJob) checkAgainstEmpty(ctx context.Context) (err error) {
	c := newChecker(j)
	c.from = matching.NewSurroundings(j.source.tree[0].Store, j.root)
	c.to = matching.NewSurroundings(j.store, j.root)
	arrays := j.source.tree.Arrays()
	for _, m := range j.source.tree {
		c.from.Nodes[m.Path], c.to.Nodes[m.Path] = m.Node, m.Node
	}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		source := c.from.Variable(arrays[name])
		axis := j.axis.In(source.Array)
		if axis < 0 {
			continue
		}
		empty := source
		if empty.Node, err = emptied(source.Node, axis); err != nil {
			return errs.In(name, err)
		}
		c.to.Nodes[source.Path] = empty.Node
		p, err := newPairing(name, empty, source, j.source.origins[source.Path], j.axis)
		if err != nil {
			return errs.In(name, err)
		}
		c.pairs = append(c.pairs, p)
	}
	if _, err := c.placeGroups(ctx); err != nil {
		return err
	}
	_, warnings := c.Report(cf.Mislabelled)
	for _, warning := range warnings {
		j.Warn(warning)
	}
	return nil
}

// emptied returns an array that is like n, but has no positions along one axis.
func emptied(n *handle.Node, axis int) (*handle.Node, error) {
	short, err := resized(n, axis, 0)
	if err != nil {
		return nil, err
	}
	return handle.Unpublished(store.Memory(), n.Path, short.Node, n.Options)
}

func runCopy(ctx context.Context, dst store.Store, path string, src store.Store, srcPath string, s job.Settings) error {
	j, err := copying.New(ctx, dst, path, src, srcPath, s)
	if err != nil {
		return err
	}
	if s.DryRun {
		_, _, err := j.Preview(ctx)
		return err
	}
	return j.Run(ctx)
}

// clearCopy removes the records of a copy that was stopped when it was whole. With discard it also
// removes a copy that is not, or finishes such a removal. It spares what a copy has yet to overwrite.
func clearCopy(ctx context.Context, dst store.Store, path string, discard bool, s job.Settings) error {
	writer, err := objects.Writer(dst)
	if err != nil {
		return err
	}
	owner := hierarchy.NewOwner(writer, path)
	return s.Hold(ctx, owner, "append", func(*hierarchy.Scan) error {
		switch stopped, err := loadCopyRecord(ctx, owner.Store, path); {
		case err != nil || stopped == nil:
			return err
		case stopped.State == hierarchy.StatePublished:
			return removeCopyRecords(ctx, owner.Store, path)
		case !discard || stopped.State != hierarchy.StateCopying && stopped.Source != "":
			return hierarchy.CheckFinished(ctx, owner.Store, path)
		}
		return hierarchy.Remove(ctx, owner.Store, path, nil, nil)
	})
}

// removeCopyRecords empties the work folder of all but what an append has saved there. The record goes last.
func removeCopyRecords(ctx context.Context, st store.Writer, path string) error {
	folder, record := keypath.Join(path, hierarchy.WorkFolder), keypath.Join(path, hierarchy.CopyRecordName)
	keys, _, err := hierarchy.ListOwn(ctx, st, folder)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == record || keypath.IsWithin(key, savedFolder(path)) })
	if err := objects.DeleteAll(ctx, st, keys); err != nil {
		return err
	}
	return errors.Join(objects.DeleteAll(ctx, st, []string{record}), hierarchy.RemoveAbandoned(ctx, st, folder, true))
}
