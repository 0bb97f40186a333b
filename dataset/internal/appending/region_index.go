package appending

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/handle"
)

// leaveOutIndexes takes the region indexes out of the source. Their chunk numbers say nothing of the target.
func (c *checker) leaveOutIndexes() {
	for _, index := range convention.New(c.source.tree.Metadata()).IndexPaths() {
		delete(c.sources, index)
		if c.targets[index] == nil {
			c.Add(index, cf.Difference{Text: "the target has no region index, and gets none"})
		}
	}
}

// renewIndexes pairs each VCF Zarr region index of the target with the rows that it must have afterwards. Its last row
// may change, which is a replaced step like any other. The convention refuses an append beside an index that is not renewed.
func (c *checker) renewIndexes(ctx context.Context) error {
	byPath := map[string]*pairing{}
	for _, p := range c.pairs {
		byPath[p.path] = p
	}
	for _, index := range convention.New(c.targetTree.Metadata()).RegionIndexes(c.axis.Name) {
		columns := []*pairing{byPath[index.Contig], byPath[index.Position], byPath[index.Length]}
		unusable := func(p *pairing) bool {
			return p == nil || p.axis != 0 || len(p.steps.to) > 0 || !job.IsSignedArray(p.target, 1) || !job.IsSignedArray(p.source, 1)
		}
		old := c.targets[index.Path]
		if slices.ContainsFunc(columns, unusable) || !job.IsSignedArray(old, 2) || old.Array.Shape[1] != convention.RegionIndexFields {
			continue
		}
		c.indexes = append(c.indexes, index.Path)
		if !columns[0].changes() {
			continue
		}
		p, err := pairIndex(ctx, index, old, columns)
		if err == nil {
			err = c.findChanged(ctx, []*pairing{p})
		}
		if err != nil {
			return errs.In(index.Path, err)
		}
		c.indexPairs = append(c.indexPairs, p)
	}
	return nil
}

// pairIndex returns a pairing whose source is the whole of the new index, in memory.
func pairIndex(ctx context.Context, index convention.StaleIndex, old *handle.Node, columns []*pairing) (*pairing, error) {
	rows, err := indexRows(ctx, index, columns)
	if err != nil {
		return nil, err
	}
	renewed, err := job.HoldIndex(ctx, old, rows)
	if err != nil {
		return nil, err
	}
	p := &pairing{path: index.Path, source: renewed, target: old, origin: origin{stored: renewed}, start: old.Array.Shape[0]}
	added := renewed.Array.Shape[0] - p.start
	if added < 0 {
		return nil, job.Mismatchf("it has more rows than the target's variants need, so it is not their index; remove it")
	}
	shared := pickEach(span(0, p.start), func(row int) int { return row })
	return p, p.place(placement{span(p.start, added), shared, shared}, true)
}

// indexRows enters the target's variants and then the source's. A row gives the first and the
// last of its positions as their range, so on each contig the new variants must follow the old ones.
func indexRows(ctx context.Context, index convention.StaleIndex, columns []*pairing) (rows []int64, err error) {
	var old, added [3]blocks.Source
	for i, p := range columns {
		old[i], added[i] = blocks.Whole(p.target), p.taken().values()
	}
	count, farthest := 0, map[int64]int64{}
	enter := func(contig, position, length int64) error {
		rows = index.AppendVariant(rows, count, contig, position, length)
		farthest[contig] = max(farthest[contig], position)
		count++
		return nil
	}
	if err := job.EachVariant(ctx, old, enter); err != nil {
		return nil, err
	}
	err = job.EachVariant(ctx, added, func(contig, position, length int64) error {
		if position < farthest[contig] {
			return job.Mismatchf("the variants would overlap or turn back: on contig %d, position %d would follow %d", contig, position, farthest[contig])
		}
		return enter(contig, position, length)
	})
	return rows, err
}
