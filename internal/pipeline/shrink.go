package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/mem"
	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/internal/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Beyond this many chunks, a listing of those that exist is likely to be cheaper than asking for each.
const mostVisitedBlindly = 4096

// Shrink erases what lies outside shape, so that growing again shows the fill:
// it resets the cut-off part of the chunks on the edge, and then removes those
// outside. The edge goes first, since damage or a codec may refuse it.
func (p *Pipeline) Shrink(ctx context.Context, shape []int) error {
	if err := p.CheckEncode(); err != nil && p.cutsChunks(shape) {
		return fmt.Errorf("the shape %v cuts through chunks, which cannot be written again: %w", shape, err)
	}
	// The grid may not reach the new length of an axis that grows.
	shape = slices.Clone(shape)
	for axis := range shape {
		shape[axis] = min(shape[axis], p.Shape[axis])
	}
	affected, err := p.affectedChunks(ctx, shape)
	if err != nil {
		return err
	}
	var group sched.Group
	group.Start(ctx, sched.Limits{Compute: p.Workers, Waiting: p.traits.Writes, Total: p.limits(0).Total})
	defer group.Stop()
	eraser := *p
	eraser.StoredShape = nil
	for _, onEdge := range []bool{true, false} {
		var batch [][]int
		flush := func() error {
			defer func() { batch = batch[:0] }()
			return group.For(len(batch), func(i int) error {
				if onEdge {
					return eraser.eraseOutside(ctx, batch[i], shape)
				}
				return p.WriteStored(ctx, batch[i], nil)
			})
		}
		for coords := range affected {
			if p.Grid.Has(coords, shape) != onEdge {
				continue
			}
			if batch = append(batch, slices.Clone(coords)); len(batch) == mostVisitedBlindly {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return nil
}

// cutsChunks reports whether shrinking to shape leaves any chunk with only a part of its elements.
func (p *Pipeline) cutsChunks(shape []int) bool {
	for axis, n := range shape {
		if n >= p.Shape[axis] {
			continue
		}
		if _, start, _ := p.Grid[axis].Locate(n); start < n {
			return !slices.Contains(shape, 0)
		}
	}
	return false
}

// affectedChunks yields each chunk that may hold an element outside shape, once.
func (p *Pipeline) affectedChunks(ctx context.Context, shape []int) (iter.Seq[[]int], error) {
	// The chunks are those of one box for each axis that shrinks, less the earlier boxes.
	var boxes [][2][]int
	hi, total := p.Grid.Counts(p.Shape), 0
	for axis := range shape {
		if shape[axis] >= p.Shape[axis] {
			continue
		}
		lo := make([]int, len(shape))
		lo[axis], _, _ = p.Grid[axis].Locate(shape[axis])
		boxes = append(boxes, [2][]int{lo, slices.Clone(hi)})
		hi[axis] -= lo[axis]
		count, _ := mem.Product(1, hi...)
		total, hi[axis] = total+count, lo[axis]
	}
	if _, ok := p.store.(store.Lister); !ok || total <= mostVisitedBlindly {
		return func(yield func([]int) bool) {
			for _, box := range boxes {
				for coords := range grid.Each(box[0], box[1]) {
					if !yield(coords) {
						return
					}
				}
			}
		}, nil
	}
	var stored [][]int
	for object, err := range p.Objects(ctx) {
		if err != nil {
			return nil, err
		}
		if object.Coords != nil && !grid.Contains(hi, object.Coords) {
			stored = append(stored, object.Coords)
		}
	}
	return slices.Values(stored), nil
}

// eraseOutside resets the cut-off part of a chunk on the edge.
func (p *Pipeline) eraseOutside(ctx context.Context, coords, shape []int) error {
	start, extents := p.Grid.Box(coords, p.Shape)
	// Where the fill is stored, writing it would bring an absent chunk into being.
	if p.KeepFill || p.Fill.IsNull() {
		if absent, err := p.isAbsent(ctx, coords); absent || err != nil {
			return err
		}
	}
	fill, err := p.Fill.View(p.DType)
	if err != nil {
		return err
	}
	for axis := range shape {
		end := start[axis] + extents[axis]
		if end <= shape[axis] {
			continue
		}
		from, size := slices.Clone(start), slices.Clone(extents)
		from[axis], size[axis] = shape[axis], end-shape[axis]
		region, err := nd.Box(from, size).Resolve(p.Shape, nil)
		if err != nil {
			return err
		}
		values, err := fill.Broadcast(size...)
		if err != nil {
			return err
		}
		if err := p.Write(ctx, region, values, false); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pipeline) isAbsent(ctx context.Context, coords []int) (bool, error) {
	key := p.Key(coords)
	object, err := p.open(ctx, coords, &key, store.Range{Length: 1})
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, &ObjectError{key, err}
	}
	return false, object.Close()
}

// Object is something stored in an array's folder.
type Object struct {
	store.Entry
	// Coords is nil unless the object is a chunk inside the array.
	Coords []int
}

// Objects lists the array's folder.
func (p *Pipeline) Objects(ctx context.Context) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		keys, err := p.StoredKeys(ctx)
		if err != nil {
			yield(Object{}, err)
			return
		}
		counts := p.Grid.Counts(p.Shape)
		for entry, err := range objects.List(ctx, p.store, p.dir, true) {
			coords, ok := keys.Parse(objects.Relative(p.dir, entry.Key), len(counts))
			if !ok || !grid.Contains(counts, coords) {
				coords = nil
			}
			if !yield(Object{entry, coords}, err) {
				return
			}
		}
	}
}
