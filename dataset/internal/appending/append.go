// Package appending checks a dataset against another, and adds it along one axis.
//
// check.go decides whether that is sound, values.go moves the values, and record.go
// is what an unfinished append keeps in its target.
//
// The package imports packages job and matching, the block engine and what lies below them.
package appending

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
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

// Run appends the node at srcPath in src to the node at path in dst, along the axis named dim.
func Run(ctx context.Context, dst store.Store, path string, src store.Store, srcPath, dim string, s job.Settings) error {
	j := &appendJob{Settings: s, root: path, dim: dim}
	writer, err := objects.Writer(dst)
	if err != nil {
		return err
	}
	j.owner = hierarchy.NewOwner(writer, path)
	j.store = j.owner.Store
	return j.HoldExisting(ctx, j.owner, "append", func(below *hierarchy.Scan) error { return j.runOwned(ctx, below, src, srcPath) })
}

func (j *appendJob) runOwned(ctx context.Context, below *hierarchy.Scan, src store.Store, srcPath string) error {
	if err := j.checkNeighbours(ctx, below); err != nil {
		return err
	}
	if err := j.load(ctx, src, srcPath); err != nil {
		return err
	}
	if err := j.check(ctx); err != nil {
		if errors.Is(err, job.ErrMismatch) && j.isRerun() {
			return fmt.Errorf("%w; the append stays %w", err, job.ErrUnfinished)
		}
		return err
	}
	if j.DryRun || len(j.record.Lengths) == 0 && j.stopped == nil {
		return nil
	}
	if len(j.record.Lengths) == 0 {
		if err := j.discardStopped(ctx); err != nil {
			return err
		}
		return objects.DeleteAll(ctx, j.store, []string{j.recordKey()})
	}
	if err := j.claim(ctx); err != nil {
		return err
	}
	if err := j.run(ctx, (*pairing).writing); err != nil {
		return err
	}
	if err := j.sourceTree.CheckStillThere(ctx); err != nil {
		return err
	}
	err := j.publish(ctx)
	if err == nil {
		return j.release(ctx)
	}
	data, _ := objects.Read(ctx, j.store, j.recordKey(), metadata.MaxDocumentBytes) // only for the message
	if errors.Is(err, job.ErrMismatch) && j.owns(data) {
		return fmt.Errorf("%w, which stays %w", err, job.ErrUnfinished)
	}
	return err
}

type appendJob struct {
	job.Settings
	owner     *hierarchy.Owner
	store     store.Writer
	root, dim string

	sourceTree, targetTree nodetree.Tree
	sources, targets       map[string]*handle.Node
	surveys                map[string]*job.Survey
	pairs                  []*pairing
	record                 appendRecord
	growth                 *job.Growth
	// stopped is the record that the target had, or nil.
	stopped *appendRecord
	// overtaken says that the target has changed since that append.
	overtaken bool
}

// load reads both sides, the target as it was before any append that is unfinished.
func (j *appendJob) load(ctx context.Context, src store.Store, srcPath string) error {
	stopped := new(appendRecord)
	found, err := hierarchy.LoadRecord(ctx, j.store, j.recordKey(), stopped)
	if err != nil {
		return err
	}
	if found {
		j.stopped = stopped
	}
	if err := nodetree.LoadSource(ctx, src, srcPath, func(sources nodetree.Tree) error { return j.survey(ctx, sources) }); err != nil {
		return err
	}
	if j.targetTree, err = nodetree.Load(ctx, j.store, j.root); err != nil {
		return err
	}
	if (j.sourceTree[0].Array == nil) != (j.targetTree[0].Array == nil) {
		return fmt.Errorf("%w: one side is an array and the other a group", errs.ErrNodeType)
	}
	j.targets = j.targetTree.Arrays()
	if err := checkOneFormat(ctx, j.targets); err != nil || j.stopped == nil {
		return err
	}
	return j.rewind(ctx)
}

// survey looks at the source's objects, and begins the record.
func (j *appendJob) survey(ctx context.Context, sources nodetree.Tree) error {
	j.sourceTree = sources
	j.sources = sources.Arrays()
	paths := slices.Sorted(maps.Keys(j.sources))
	surveys := make([]*job.Survey, len(paths))
	err := sched.Each(ctx, store.TraitsOf(sources[0].Store).Reads, len(paths), func(i int) (err error) {
		surveys[i], err = job.TakeSurvey(ctx, j.sources[paths[i]])
		return errs.In(paths[i], err)
	})
	if err != nil {
		return err
	}
	var digests []any
	j.surveys = map[string]*job.Survey{}
	for i, path := range paths {
		j.sources[path] = surveys[i].Source
		j.surveys[path] = surveys[i]
		digests = append(digests, surveys[i].Digest)
	}
	j.record = appendRecord{Version: hierarchy.RecordVersion, Dim: j.dim, Lengths: map[string][2]int{}, Writing: true}
	j.record.Source, err = job.Fingerprint(sources.Metadata(), digests...)
	return err
}

// resized returns an array with another length along one axis. It stores nothing.
func resized(n *handle.Node, dim string, length int) (*handle.Node, error) {
	shape := slices.Clone(n.Array.Shape)
	shape[slices.Index(n.Array.Dims, dim)] = length
	m, err := n.Resized(n.Path, shape)
	if err != nil {
		return nil, err
	}
	return n.With(m)
}

// setLength changes the shape in an array's own document, and nothing else.
// It fails unless the axis has one of the expected lengths.
func setLength(ctx context.Context, p *handle.Node, dim string, length int, expected ...int) error {
	choose := func(stored *metadata.Node) ([]int, error) {
		shape := slices.Clone(stored.Array.Shape)
		axis := slices.Index(stored.Array.Dims, dim)
		if axis < 0 {
			return nil, fmt.Errorf("%w: the array has lost its axis %q", job.ErrMismatch, dim)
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
			expected = append(expected, p.start+p.count)
		}
		return setLength(ctx, p.target, j.dim, p.start+p.count, expected...)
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
