package dataset

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

// Append adds the dataset src to the end of dst, along the axis named dim. Both
// are groups, or both arrays. Attributes stay as they are in dst.
//
// It changes nothing, and fails with [ErrMismatch], unless the same arrays have
// that axis on both sides, the others are equal, the axis's coordinate keeps its
// direction without overlap, and every value fits. Values are converted to the
// target's type, missing value, scale, offset and units of time where that is exact.
//
// Chunks are stored first, the shapes next and consolidated metadata last. An
// append that was stopped is finished by running it again. Until then any other
// fails with [ErrUnfinished], unless [Overwrite] lets it discard the stopped one.
// If another program has resized the target since, the stopped one can only be
// discarded, and the target keeps the shapes that it has.
//
// It also heeds [DryRun], [MaxMemory] and [Progress].
func Append(ctx context.Context, dst, src zarr.Node, dim string, opts ...Option) error {
	j := &appendJob{settings: newSettings(opts), root: dst.Path(), dim: dim}
	var err error
	if j.store, err = objects.Writer(dst.Store()); err != nil {
		return err
	}
	if err := j.load(ctx, src); err != nil {
		return err
	}
	if err := j.check(ctx); err != nil || j.dryRun || len(j.record.Lengths) == 0 {
		return err
	}
	if err := j.claim(ctx); err != nil {
		return err
	}
	if err := j.run(ctx, (*pairing).writing); err != nil {
		return err
	}
	if err := checkAllStillThere(ctx, slices.Collect(maps.Values(j.sources))); err != nil {
		return err
	}
	if err := j.publish(ctx); err != nil {
		if data, _ := objects.Read(ctx, j.store, j.recordKey(), meta.MaxDocumentBytes); errors.Is(err, ErrMismatch) && j.owns(data) {
			return fmt.Errorf("%w, which stays %w", err, ErrUnfinished)
		}
		return publicError(err)
	}
	return errors.Join(j.release(ctx), dst.Reload(ctx))
}

type appendJob struct {
	*settings
	store     store.Writer
	root, dim string

	sources, targets map[string]placed
	pairs            []*pairing
	record           appendRecord
	// stopped is the record that the target had, or nil.
	stopped *appendRecord
	// overtaken says that the target has changed since that append.
	overtaken bool
	// neighbours are the keys at which an append to a node above or below has its record.
	neighbours []string
}

func arraysOf(tree []meta.Member, st store.Store, root string) map[string]placed {
	arrays := map[string]placed{}
	for _, m := range tree {
		if m.Array != nil {
			arrays[m.Path] = placed{Node: m.Node, store: st, dir: objects.Join(root, m.Path)}
		}
	}
	return arrays
}

// load reads both sides, the target as it was before any append that is unfinished.
func (j *appendJob) load(ctx context.Context, src zarr.Node) error {
	stopped := new(appendRecord)
	if found, err := loadJSON(ctx, j.store, j.recordKey(), stopped); err != nil {
		return err
	} else if found {
		j.stopped = stopped
	}
	sources, err := loadTree(ctx, src.Store(), src.Path())
	if err != nil {
		return err
	}
	targets, err := loadTree(ctx, j.store, j.root)
	if err != nil {
		return err
	}
	if (sources[0].Array == nil) != (targets[0].Array == nil) {
		return fmt.Errorf("%w: one side is an array and the other a group", zarr.ErrNodeType)
	}
	j.sources, j.targets = arraysOf(sources, src.Store(), src.Path()), arraysOf(targets, j.store, j.root)
	if err := checkOneFormat(ctx, slices.Collect(maps.Values(j.targets))); err != nil {
		return err
	}
	for _, dir := range meta.Ancestors(j.root) {
		j.neighbours = append(j.neighbours, objects.Join(dir, appendRecordName))
	}
	for _, m := range targets[1:] {
		j.neighbours = append(j.neighbours, objects.Join(objects.Join(j.root, m.Path), appendRecordName))
	}
	if err := j.checkNeighbours(ctx); err != nil {
		return err
	}
	var digests []any
	for _, path := range slices.Sorted(maps.Keys(j.sources)) {
		s, err := surveyArray(ctx, j.sources[path])
		if err != nil {
			return inNode(path, err)
		}
		if j.sources[path], err = s.guard(ctx, j.sources[path], path != ""); err != nil {
			return inNode(path, err)
		}
		digests = append(digests, hex.EncodeToString(s.digest))
	}
	j.record = appendRecord{Version: recordVersion, Dim: j.dim, Lengths: map[string][2]int{}, Writing: true}
	if j.record.Source, err = fingerprint(sources, digests...); err != nil || j.stopped == nil {
		return err
	}
	return j.rewind(ctx)
}

// resized returns an array with another length along one axis. It stores nothing.
func resized(p placed, dim string, length int) (_ placed, err error) {
	shape := slices.Clone(p.Array.Shape)
	shape[slices.Index(p.Array.Dims, dim)] = length
	p.Node, err = p.Resized(p.dir, shape)
	return p, publicError(err)
}

// setLength changes the shape in an array's own document, and nothing else.
// It fails unless the axis has one of the expected lengths.
func setLength(ctx context.Context, p placed, dim string, length int, expected ...int) error {
	choose := func(stored *meta.Node) ([]int, error) {
		shape := slices.Clone(stored.Array.Shape)
		axis := slices.Index(stored.Array.Dims, dim)
		if axis < 0 {
			return nil, fmt.Errorf("%w: the array has lost its axis %q", ErrMismatch, dim)
		}
		if !slices.Contains(expected, shape[axis]) {
			return nil, changedMeanwhile(p)
		}
		shape[axis] = length
		return shape, nil
	}
	_, err := meta.Reshape(ctx, p.store.(store.Writer), p.dir, p.Node, choose, func(*meta.Node, []int) error { return nil })
	return err
}

// changedMeanwhile is no [store.ErrConflict], since trying again does not help.
func changedMeanwhile(p placed) error {
	return fmt.Errorf("%w: another writer has resized %q during the append", ErrMismatch, "/"+p.dir)
}

// checkShapes fails unless the target's arrays have the shapes that were checked.
func (j *appendJob) checkShapes(ctx context.Context) error {
	return inParallel(ctx, store.TraitsOf(j.store).Reads, len(j.pairs), func(i int) error {
		target := j.pairs[i].target
		shape, err := meta.StoredShape(ctx, j.store, target.dir, target.Name())
		if err == nil && !slices.Equal(shape, target.Array.Shape) {
			return changedMeanwhile(target)
		}
		return publicError(err)
	})
}

// publish stores the new shapes, and then each summary that holds them in one step.
func (j *appendJob) publish(ctx context.Context) error {
	// Only a run that was stopped after writing can have stored a new shape. Otherwise that is another writer's.
	mayHaveGrown := !j.record.Writing
	if err := j.endWriting(ctx); err != nil {
		return err
	}
	var grown []placed
	for _, p := range j.pairs {
		if p.axis < 0 {
			continue
		}
		expected := []int{p.start}
		if mayHaveGrown {
			expected = append(expected, p.start+p.count)
		}
		if err := setLength(ctx, p.target, j.dim, p.start+p.count, expected...); err != nil {
			return err
		}
		grown = append(grown, p.target)
	}
	return refreshTogether(ctx, j.store, grown)
}
