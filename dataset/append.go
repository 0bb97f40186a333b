package dataset

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/store"
)

// appendRecordName is the object, in the target, of an append that has begun.
const appendRecordName = ".gozarr-append.json"

// appendRecord keeps other appends out, and tells a rerun where this one began.
type appendRecord struct {
	Version int    `json:"version"`
	Source  string `json:"source"`
	Dim     string `json:"dim"`
	// Lengths holds each array's length along Dim before and after.
	Lengths map[string][2]int `json:"lengths"`
}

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
	if err := j.publish(ctx); err != nil {
		return publicError(err)
	}
	return j.store.Delete(ctx, j.recordKey(), store.Condition{})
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
}

func (j *appendJob) recordKey() string { return objects.Join(j.root, appendRecordName) }

// isRerun reports whether the job finishes an append that was stopped.
func (j *appendJob) isRerun() bool {
	return j.stopped != nil && j.stopped.Source == j.record.Source && j.stopped.Dim == j.dim
}

func arraysOf(tree []meta.Member, st store.Store, root string) map[string]placed {
	arrays := map[string]placed{}
	for _, m := range tree {
		if m.Array != nil {
			arrays[m.Path] = placed{m.Node, st, objects.Join(root, m.Path)}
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
	var digests []any
	for _, path := range slices.Sorted(maps.Keys(j.sources)) {
		s, err := surveyArray(ctx, j.sources[path])
		if err != nil {
			return inNode(path, err)
		}
		digests = append(digests, hex.EncodeToString(s.digest))
	}
	j.record = appendRecord{Version: recordVersion, Dim: j.dim, Lengths: map[string][2]int{}}
	if j.record.Source, err = fingerprint(sources, digests...); err != nil || j.stopped == nil {
		return err
	}
	if !j.isRerun() && !j.overwrite {
		return fmt.Errorf("an append of another source is %w, or still running (%s)", ErrUnfinished, j.recordKey())
	}
	for path, lengths := range stopped.Lengths {
		target, found := j.targets[path]
		if !found || !slices.Contains(target.Array.Dims, stopped.Dim) ||
			!slices.Contains(lengths[:], target.Array.Shape[slices.Index(target.Array.Dims, stopped.Dim)]) {
			return fmt.Errorf("%w: %q has changed since the unfinished append that %s records", ErrMismatch, path, j.recordKey())
		}
		if j.targets[path], err = resized(ctx, target, stopped.Dim, lengths[0]); err != nil {
			return inNode(path, err)
		}
	}
	return nil
}

// resized returns an array with another length along one axis. It stores nothing.
func resized(ctx context.Context, p placed, dim string, length int) (placed, error) {
	scratch := store.Memory()
	err := meta.Save(ctx, scratch, "", p.Node)
	if err == nil {
		p.Node, err = setLength(ctx, placed{p.Node, scratch, ""}, dim, length)
	}
	return p, publicError(err)
}

// setLength changes the shape in an array's own document, and nothing else.
func setLength(ctx context.Context, p placed, dim string, length int) (*meta.Node, error) {
	choose := func(stored *meta.Array) ([]int, error) {
		shape, axis := slices.Clone(stored.Shape), slices.Index(stored.Dims, dim)
		if axis < 0 {
			return nil, fmt.Errorf("%w: the array has lost its axis %q", ErrMismatch, dim)
		}
		shape[axis] = length
		return shape, nil
	}
	return meta.UpdateShape(ctx, p.store.(store.Writer), p.dir, p.Node, choose, func(*meta.Node, []int) error { return nil })
}

// claim stores the record, and makes sure that the target is still what was checked.
func (j *appendJob) claim(ctx context.Context) error {
	if j.isRerun() {
		return nil
	}
	if j.stopped != nil {
		if err := j.discardStopped(ctx); err != nil {
			return publicError(err)
		}
	}
	err := saveJSON(ctx, j.store, j.recordKey(), j.record, store.Condition{IfAbsent: j.stopped == nil})
	if errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("another append has just begun, and is %w", ErrUnfinished)
	} else if err != nil {
		return err
	}
	for _, p := range j.pairs {
		shape, err := meta.StoredShape(ctx, j.store, p.target.dir, p.target.Name())
		if err == nil && !slices.Equal(shape, p.target.Array.Shape) {
			err = fmt.Errorf("%w: its shape changed during the checks", store.ErrConflict)
		}
		if err != nil {
			return errors.Join(inNode(p.path, err), j.store.Delete(context.WithoutCancel(ctx), j.recordKey(), store.Condition{}))
		}
	}
	return nil
}

// discardStopped undoes an unfinished append: its shapes first, and then its chunks.
func (j *appendJob) discardStopped(ctx context.Context) error {
	for path, lengths := range j.stopped.Lengths {
		target := j.targets[path]
		if _, err := setLength(ctx, target, j.stopped.Dim, lengths[0]); err != nil {
			return err
		}
		if err := meta.Refresh(ctx, j.store, target.dir, target.Format); err != nil {
			return err
		}
		grown, err := resized(ctx, target, j.stopped.Dim, lengths[1])
		if err != nil {
			return err
		}
		values, err := grown.bind(defaultMemory)
		if err != nil {
			return err
		}
		if err := values.pipe.Shrink(ctx, target.Array.Shape); err != nil {
			return err
		}
	}
	return nil
}

// publish stores the new shapes, and then each summary that holds them in one step.
func (j *appendJob) publish(ctx context.Context) error {
	var grown []placed
	for _, p := range j.pairs {
		if p.axis < 0 {
			continue
		}
		if _, err := setLength(ctx, p.target, j.dim, j.record.Lengths[p.path][1]); err != nil {
			return err
		}
		grown = append(grown, p.target)
	}
	return refreshTogether(ctx, j.store, grown)
}

// refreshTogether is meta.Refresh for several arrays, such that no reader of a summary sees only some of them change.
func refreshTogether(ctx context.Context, st store.Writer, arrays []placed) error {
	groups := map[string]bool{}
	for _, a := range arrays {
		for _, group := range meta.Ancestors(a.dir) {
			groups[objects.Join(group, meta.NodeV3)], groups[objects.Join(group, meta.SummaryV2)] = true, true
		}
	}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(groups))) {
		err := objects.Update(ctx, st, key, meta.MaxDocumentBytes, func(old []byte) ([]byte, error) {
			if old == nil {
				return nil, nil
			}
			return refreshedSummary(ctx, st, key, old, arrays)
		})
		if err != nil {
			return inNode(key, err)
		}
	}
	return nil
}

// refreshedSummary returns what a group's document becomes, or nil if it stays.
func refreshedSummary(ctx context.Context, st store.Store, key string, old []byte, arrays []placed) ([]byte, error) {
	scratch := store.Memory()
	if err := scratch.Put(ctx, key, old, store.Condition{}); err != nil {
		return nil, err
	}
	for _, a := range arrays {
		n, err := meta.Load(ctx, st, a.dir)
		if err == nil {
			err = putDocs(ctx, scratch, a.dir, n.Docs)
		}
		if err == nil {
			err = meta.Refresh(ctx, scratch, a.dir, n.Format)
		}
		if err != nil {
			return nil, err
		}
	}
	refreshed, err := objects.Read(ctx, scratch, key, meta.MaxDocumentBytes)
	if slices.Equal(refreshed, old) {
		return nil, err
	}
	return refreshed, err
}
