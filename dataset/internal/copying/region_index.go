package copying

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/nodetree"
)

// renewIndexes gives each VCF Zarr index that the new chunks would make wrong another
// source, which lies in memory. arrays has the planned arrays by their paths.
func (j *Job) renewIndexes(ctx context.Context, arrays map[string]*Array) error {
	if j.verbatim {
		return nil
	}
	for _, stale := range j.meaning.Recut(func(at string) []int { return arrays[at].Target.Spec().Chunks }) {
		columns := []*Array{arrays[stale.Contig], arrays[stale.Position], arrays[stale.Length]}
		unusable := func(a *Array) bool {
			return a == nil || !job.IsSignedArray(a.source, 1) || len(a.Target.Array.Shape) != 1 ||
				!slices.Equal(a.Target.Array.Shape, columns[1].Target.Array.Shape)
		}
		old := arrays[stale.Path].source
		if slices.ContainsFunc(columns, unusable) || !job.IsSignedArray(old, 2) {
			j.meaning.Notef(stale.Path, "the chunk numbers in it no longer hold, and it cannot be made anew from these arrays; queries may miss variants")
			continue
		}
		rows, err := indexRows(ctx, stale, columns)
		if err != nil {
			return errs.In(stale.Path, err)
		}
		renewed, err := job.HoldIndex(ctx, old, rows)
		if err == nil {
			arrays[stale.Path], err = j.planArray(ctx, nodetree.Member{Rel: stale.Path, Node: renewed})
		}
		if err != nil {
			return errs.In(stale.Path, err)
		}
	}
	return nil
}

// indexRows reads the contigs, positions and lengths of the variants.
func indexRows(ctx context.Context, stale convention.StaleIndex, columns []*Array) (rows []int64, err error) {
	var values [3]blocks.Source
	for i, a := range columns {
		values[i] = a.values(a.source)
	}
	count := 0
	err = job.EachVariant(ctx, values, func(contig, position, length int64) error {
		rows = stale.AppendVariant(rows, count, contig, position, length)
		count++
		return nil
	})
	return rows, err
}
