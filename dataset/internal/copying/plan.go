package copying

import (
	"context"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// plan works out the target's metadata and the record of a new copy.
func (j *Job) plan(ctx context.Context) error {
	consolidated := make([]bool, len(j.sources))
	for i, source := range j.sources {
		target, err := j.addNode(source)
		if err != nil {
			return errs.In(source.Rel, err)
		}
		j.tree = append(j.tree, metadata.Member{Path: source.Rel, Node: target})
		consolidated[i], err = hierarchy.IsConsolidated(ctx, source.Store, source.Path, source.Node.Node)
		if err != nil {
			return err
		}
	}
	if err := job.Consolidate(j.tree, consolidated); err != nil {
		return err
	}
	err := sched.Each(ctx, store.TraitsOf(j.sources[0].Store).Reads, len(j.arrays), func(i int) error {
		return errs.In(j.arrays[i].Rel, j.arrays[i].makeTransfer(ctx))
	})
	if err != nil {
		return err
	}
	return j.makeRecord()
}
