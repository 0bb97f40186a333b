package copying

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/pyramid"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/internal/sys/sched"
)

const (
	// pyramidMoves is how often, on average, a pyramid may decode a value of its source.
	pyramidMoves = 1.125
	// pyramidBytes is a pyramid's default budget for each processor. Its blocks would grow with the
	// planes of a source until they filled a larger one, and the temporary store costs little beside its codecs.
	pyramidBytes = 64 << 20
)

// pyramidBudget returns the memory of a pyramid that is given none.
func pyramidBudget(transfers []*blocks.Transfer) (int, error) {
	usual, err := blocks.Budget(0, transfers...)
	if err != nil {
		return 0, err
	}
	wanted := min(max(sched.Processors(), 2)*pyramidBytes, quota.Budget())
	if _, err := blocks.Budget(wanted/2, transfers...); err != nil {
		return usual, nil //nolint:nilerr // large chunks or shards get the budget of a copy
	}
	return wanted, nil
}

// makeTransfers looks at the source's objects, and chains the transfers of the levels.
func (im *image) makeTransfers(ctx context.Context) error {
	survey, err := job.TakeSurvey(ctx, im.source)
	if err != nil {
		return err
	}
	values := im.Source(survey.Source, pyramid.IsReadInRanges(ctx, im.source))
	survey.Translate(values.InArray)
	first := im.levels[0]
	first.Transfer = blocks.New(values, nil, blocks.Whole(first.Target))
	hasOtherFill := func(a *Array) bool {
		return !job.ReadAlike(im.source.Array.Fill, a.Target.Array.Fill, im.source.Array.DType)
	}
	if sparse := survey.Sparse(); sparse != nil && !slices.ContainsFunc(im.levels, hasOtherFill) {
		first.Occupied = func(yield func(blocks.Box) bool) {
			for box := range sparse.Boxes() {
				if !yield(values.InImage(box)) {
					return
				}
			}
		}
	}
	for k, a := range im.levels {
		if err := a.Target.CheckEncode(); err != nil {
			return err
		}
		if k > 0 {
			a.Transfer = im.levels[k-1].NextLevel(im.Halvings[k-1], blocks.Whole(a.Target), a.Target.Array.Fill)
		}
		a.Name, a.survey = a.Rel, survey
	}
	return nil
}

// plainArrays returns the arrays that are no levels of a pyramid.
func (j *Job) plainArrays() []*Array {
	isLevel := map[*Array]bool{}
	for _, im := range j.images {
		for _, a := range im.levels {
			isLevel[a] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(j.arrays), func(a *Array) bool { return isLevel[a] })
}

// imageFacts returns what decides the values of the levels, and may not show in their metadata.
func (j *Job) imageFacts() (facts []any) {
	for _, im := range j.images {
		facts = append(facts, im.dir, im.Image.Method, fmt.Sprint(im.Order))
	}
	return facts
}

// occupiedIn returns the boxes that must be compared to confirm the stored level k, or nil for all.
// They are boxes of the level before, unless k is 0.
func (im *image) occupiedIn(ctx context.Context, k int, stored *handle.Node) iter.Seq[blocks.Box] {
	finer := im.levels[max(k-1, 0)]
	if finer.Occupied == nil {
		return nil
	}
	found := blocks.Whole(stored).Occupied(ctx)
	if found == nil {
		return nil
	}
	boxes := slices.Collect(finer.Occupied)
	for box := range found {
		for axis := range box.Start {
			if k > 0 && im.Halvings[k-1].Halves(axis, len(box.Start)) {
				box.Start[axis] *= 2
				box.Shape[axis] *= 2
			}
		}
		boxes = append(boxes, box.Intersect(finer.Whole()))
	}
	return slices.Values(boxes)
}

// confirmAll is confirm for a job that may be a pyramid.
func (j *Job) confirmAll(ctx context.Context) error {
	rest := *j
	rest.arrays = j.plainArrays()
	if err := rest.confirm(ctx); err != nil || j.images == nil {
		return err
	}
	differ := func(blocks.Box, int, []byte, []byte) error {
		return fmt.Errorf("the target is not an unfinished pyramid, nor a finished one of this source: %w", fs.ErrExist)
	}
	var transfers []*blocks.Transfer
	for _, im := range j.images {
		var finer blocks.Source
		for k, a := range im.levels {
			stored, err := handle.Open(ctx, j.dst, a.Target.Path, handle.Defaults())
			if err != nil {
				return err
			}
			var t *blocks.Transfer
			if k == 0 {
				t = blocks.New(im.Source(im.source, pyramid.IsReadInRanges(ctx, im.source)), nil, blocks.Comparing(blocks.Whole(stored), differ))
			} else {
				t = blocks.CompareHalved(finer, im.Halvings[k-1], blocks.Whole(stored), differ)
			}
			t.Name, t.Occupied = a.Rel, im.occupiedIn(ctx, k, stored)
			transfers = append(transfers, t)
			finer = blocks.Whole(stored)
		}
	}
	return blocks.Run(ctx, blocks.Options{Memory: j.record.Memory, TempBytes: blocks.TempBytes, Progress: j.Progress}, transfers...)
}
