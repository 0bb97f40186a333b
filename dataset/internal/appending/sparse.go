package appending

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/nd"
)

// listedPerVisit is about how many entries of a listing cost as much as the visit of one absent chunk.
const listedPerVisit = 256

// occupied returns the boxes of the source outside which both sides read as their fill values and
// those agree, or nil if all must be visited. They include what the target stores in the source's
// place, so that what a killed job or another program left beyond the edge is overwritten.
// It is only for a source that is taken whole, and replaces nothing.
func (p *pairing) occupied(ctx context.Context) (iter.Seq[blocks.Box], error) {
	stored := p.origin.survey.Stored
	if stored == nil {
		return nil, nil
	}
	cells := blocks.CellsOf(p.source).Len()
	if len(stored.Cells) >= cells-cells/2 || !p.absentReadsAlike() {
		return nil, nil
	}
	target := cmp.Or(p.grown, p.target)
	// A visit costs a chunk of the target, or what lies in one of the source.
	visits := max(cells, blocks.Product(p.source.Array.Shape)/blocks.Product(target.Array.Grid.Largest()))
	boxes, listed := slices.Collect(stored.Boxes()), 0
	for object, err := range target.Pipeline.Objects(ctx) {
		listed++
		switch {
		case objects.CannotList(err), listed/listedPerVisit > visits:
			return nil, nil
		case err != nil:
			return nil, err
		case object.Coords == nil:
			continue
		}
		start, shape := target.Array.Grid.Box(object.Coords, target.Array.Shape)
		if p.axis >= 0 {
			end := start[p.axis] + shape[p.axis] - p.start
			start[p.axis] = max(start[p.axis]-p.start, 0)
			shape[p.axis] = max(end-start[p.axis], 0)
		}
		if !slices.Contains(shape, 0) {
			boxes = append(boxes, blocks.Box{Start: start, Shape: shape})
		}
	}
	return slices.Values(boxes), nil
}

// absentReadsAlike reports whether an absent chunk of the source, once converted, is an absent chunk of the target.
func (p *pairing) absentReadsAlike() bool {
	from, to := p.source.Array, p.target.Array
	// Under a null fill value, some readers find anything at all in an absent chunk.
	if p.axis >= 0 && to.Fill.IsNull() && !from.Fill.IsNull() {
		return false
	}
	if p.convert == nil {
		return job.ReadAlike(from.Fill, to.Fill, to.DType)
	}
	given, givenErr := from.Fill.View(from.DType)
	kept, keptErr := to.Fill.View(to.DType)
	converted, err := nd.New(to.DType)
	if cmp.Or(givenErr, keptErr, err) != nil || p.convert(converted, given) != nil {
		return false
	}
	var a, b bytes.Buffer
	return blocks.WriteCanonical(&a, converted) == nil && blocks.WriteCanonical(&b, kept) == nil && bytes.Equal(a.Bytes(), b.Bytes())
}

// checkDroppedNaNs finds sources that may have lost the payloads of their NaNs, where the target tells NaNs
// apart. Under a fill value of NaN, zarr-python stores no chunk that holds only NaNs, whatever their bits.
// Only a sample of the target's last step is looked at.
func (c *checker) checkDroppedNaNs(ctx context.Context) error {
	for _, p := range c.pairs {
		from, to := p.source.Array, p.target.Array
		if !p.changes() || !cf.IsNaN(from.Fill) || from.Fill == to.Fill || to.DType.Kind() != nd.KindFloat || slices.Contains(to.Shape, 0) {
			continue
		}
		if stored := p.origin.survey.Stored; stored == nil || len(stored.Cells) == blocks.CellsOf(p.origin.stored).Len() {
			continue
		}
		last := blocks.Box{Start: make([]int, len(to.Shape)), Shape: slices.Clone(to.Shape)}
		last.Start[p.axis], last.Shape[p.axis] = p.start-1, 1
		sample, err := blocks.ReadSample(ctx, blocks.Whole(p.target), last)
		if err != nil {
			return errs.In(p.path, err)
		}
		tellsApart := false
		err = blocks.Each(sample, func(element []byte) error {
			tellsApart = tellsApart || cf.HasPayload(to.DType, element)
			return nil
		})
		if err != nil {
			return err
		}
		if tellsApart {
			c.Add(p.path, cf.Difference{Weight: cf.Mislabelled, Text: "the target tells NaNs apart by their bits, and the source's absent chunks " +
				"do not say which NaNs they held; write the source with the target's fill value, or with all its chunks"})
		}
	}
	return nil
}
