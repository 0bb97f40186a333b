// Package appending checks a dataset against another, and adds it along one axis.
//
// check.go decides whether that is sound, axis.go and steps.go find where the source's steps go, and values.go
// moves the values. repeat.go notices a source that is given twice.
// record.go and replace.go are what an unfinished append keeps in its target, and
// stopped.go finishes or undoes one. create.go makes a target that is absent.
//
// The package imports packages job, matching and copying, the block engine and what lies below them.
package appending

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Run appends the node at srcPath in src to the node at path in dst, along the axis that dim names or numbers.
func Run(ctx context.Context, dst store.Store, path string, src store.Store, srcPath, dim string, s job.Settings) error {
	j := &appendJob{Settings: s, root: path}
	if err := s.CheckVirtual(dst, src); err != nil {
		return err
	}
	writer, err := objects.Writer(dst)
	if err != nil {
		return err
	}
	j.owner = hierarchy.NewOwner(writer, path)
	j.store = j.owner.Store
	return j.HoldExisting(ctx, j.owner, "append", func(below *hierarchy.Scan) error {
		if err := j.checkNeighbours(ctx, below); err != nil {
			return err
		}
		if err := j.load(ctx, src, srcPath, dim); err != nil {
			return err
		}
		return j.runOwned(ctx)
	})
}

type appendJob struct {
	job.Settings
	owner *hierarchy.Owner
	store store.Writer
	root  string
	axis  matching.Axis

	source     *source
	targetTree nodetree.Tree
	// sources and targets have the arrays by their paths below the roots. The former only describe their values.
	sources, targets map[string]*handle.Node
	pairs            []*pairing
	record           appendRecord
	growth           *job.Growth

	// stopped is the record that the target had, or nil.
	stopped *appendRecord
	// overtaken says that the target has changed since that append.
	overtaken bool
	// toUndo has the lengths that discarding it leaves, and those up to which it may have stored chunks.
	toUndo map[string][2]int
}

// load reads both sides.
func (j *appendJob) load(ctx context.Context, src store.Store, srcPath, dim string) (err error) {
	if j.stopped, err = j.loadRecord(ctx); err != nil {
		return err
	}
	if j.source, err = loadSource(ctx, src, srcPath, dim, j.Settings); err != nil {
		return err
	}
	if j.targetTree, err = nodetree.Load(ctx, j.store, j.root); err != nil {
		return err
	}
	if (j.source.tree[0].Array == nil) != (j.targetTree[0].Array == nil) {
		return fmt.Errorf("%w: one side is an array and the other a group", errs.ErrNodeType)
	}
	if j.axis, err = matching.FindAxis(dim, j.targetTree, j.source.tree); err != nil {
		return err
	}
	hasAxis := func(m nodetree.Member) bool { return m.Array != nil && j.axis.In(m.Array) >= 0 }
	if !slices.ContainsFunc(slices.Concat(j.targetTree, j.source.tree), hasAxis) {
		return j.axis.Absent(j.source.tree)
	}
	j.sources = j.source.tree.Arrays()
	j.targets = j.targetTree.Arrays()
	return checkOneFormat(ctx, j.targets)
}

func (j *appendJob) runOwned(ctx context.Context) error {
	if isDone, err := j.meetStopped(ctx); isDone || err != nil {
		return err
	}
	if err := j.check(ctx); err != nil {
		if errors.Is(err, job.ErrMismatch) && j.isRerun() {
			return fmt.Errorf("%w; the append stays %w", err, job.ErrUnfinished)
		}
		return err
	}
	switch {
	case j.DryRun:
		return nil
	case len(j.record.Lengths) > 0:
		return j.write(ctx)
	case j.stopped == nil:
		return nil
	}
	if err := j.discardStopped(ctx); err != nil {
		return err
	}
	return objects.DeleteAll(ctx, j.store, []string{j.recordKey()})
}

// write does an append that has been checked.
func (j *appendJob) write(ctx context.Context) error {
	if err := j.claim(ctx); err != nil {
		return err
	}
	if err := j.saveReplaced(ctx); err != nil {
		return err
	}
	if err := j.writeValues(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(j.pairs, (*pairing).metGrowth) {
		if err := move(ctx, j.Settings, j.pairs, (*pairing).rechecking); err != nil {
			return err
		}
	}
	if err := j.source.taken().CheckStillThere(ctx); err != nil {
		return err
	}
	err := j.publish(ctx)
	if err == nil {
		return j.cleanUp(ctx, &j.record)
	}
	stored, _ := j.loadRecord(ctx) // only for the message
	if errors.Is(err, job.ErrMismatch) && j.record.isOfSameAppend(stored) {
		return fmt.Errorf("%w, which stays %w", err, job.ErrUnfinished)
	}
	return err
}

// resized returns an array with another length along one axis. It stores nothing.
func resized(n *handle.Node, axis, length int) (*handle.Node, error) {
	shape := slices.Clone(n.Array.Shape)
	shape[axis] = length
	m, err := n.Resized(n.Path, shape)
	if err != nil {
		return nil, err
	}
	return n.With(m)
}

// setLength changes the shape in an array's own document, and nothing else.
// It fails unless the axis has one of the expected lengths.
func setLength(ctx context.Context, p *handle.Node, axis, length int, expected ...int) error {
	choose := func(stored *metadata.Node) ([]int, error) {
		shape := slices.Clone(stored.Array.Shape)
		if len(shape) != len(p.Array.Shape) || !slices.Equal(stored.Array.Dims, p.Array.Dims) {
			return nil, fmt.Errorf("%w: another writer has changed the axes of %q during the append", job.ErrMismatch, "/"+p.Path)
		}
		if !slices.Contains(expected, shape[axis]) {
			return nil, changedMeanwhile(p)
		}
		shape[axis] = length
		return shape, nil
	}
	_, err := hierarchy.Reshape(ctx, p.Store.(store.Writer), p.Path, p.Node, choose, func(*metadata.Node, []int) error { return nil })
	return err
}

// changedMeanwhile is no [store.ErrConflict], since trying again does not help.
func changedMeanwhile(p *handle.Node) error {
	return fmt.Errorf("%w: another writer has resized %q during the append", job.ErrMismatch, "/"+p.Path)
}

// checkShapes fails unless the target's arrays have the shapes that were checked.
func (j *appendJob) checkShapes(ctx context.Context) error {
	return sched.Each(ctx, store.TraitsOf(j.store).Reads, len(j.pairs), func(i int) error {
		target := j.pairs[i].target
		shape, err := target.Watch.Shape(ctx)
		if errors.Is(err, errs.ErrChanged) || err == nil && !slices.Equal(shape, target.Array.Shape) {
			return changedMeanwhile(target)
		}
		return err
	})
}

// publish stores the new shapes, and then each document of consolidated metadata that holds them, in one step.
func (j *appendJob) publish(ctx context.Context) error {
	// Only a run that was stopped after writing can have stored a new shape. Otherwise that is another writer's.
	mayHaveGrown := !j.record.Writing
	if err := j.owner.Confirm(ctx); err != nil {
		return err
	}
	if err := j.endWriting(ctx); err != nil {
		return err
	}
	growing := slices.DeleteFunc(slices.Clone(j.pairs), func(p *pairing) bool { return p.axis < 0 })
	grown := make([]*handle.Node, len(growing))
	err := sched.Each(ctx, store.TraitsOf(j.store).Writes, len(growing), func(i int) error {
		p := growing[i]
		grown[i] = p.target
		expected := []int{p.start}
		if mayHaveGrown {
			expected = append(expected, p.lengths()[1])
		}
		return setLength(ctx, p.target, p.axis, p.lengths()[1], expected...)
	})
	if err != nil {
		return err
	}
	if err := j.growth.Declare(ctx, j.store); err != nil {
		return err
	}
	return j.refresh(ctx, grown)
}

// refresh enters some arrays in the consolidated metadata.
func (j *appendJob) refresh(ctx context.Context, arrays []*handle.Node) error {
	byFormat := map[int][]string{}
	for _, n := range arrays {
		byFormat[n.Format] = append(byFormat[n.Format], n.Path)
	}
	return errors.Join(hierarchy.Refresh(ctx, j.store, 2, byFormat[2]...), hierarchy.Refresh(ctx, j.store, 3, byFormat[3]...))
}

// checkOneFormat fails if an array has metadata in both formats, of which a change would reach only one.
func checkOneFormat(ctx context.Context, arrays map[string]*handle.Node) error {
	for _, p := range arrays {
		if p.Format != 3 {
			continue
		}
		key := keypath.Join(p.Path, metadata.ArrayV2)
		doc, err := hierarchy.LoadDoc(ctx, p.Store, key)
		if err != nil {
			return err
		}
		if doc != nil {
			return fmt.Errorf("%w: %s lies beside %s, so a migration from v2 has not ended; migrate first", job.ErrMismatch, key, metadata.NodeV3)
		}
	}
	return nil
}
