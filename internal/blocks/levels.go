package blocks

// The levels of a pyramid are a chain of transfers. A write task stores its block, halves it
// in place, and puts the result in the temporary store, as a spread task of the next level
// would. So the source is read once, each object is stored once, and no level is made from
// values that a codec has rounded.

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/blocks/downsample"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/nd"
)

// NextLevel returns the transfer that fills a sink with t's values, halved. Both sinks need regular grids.
// Where t is not occupied, its source must hold fill.
//
// The new transfer always spills, and has no spread tasks to run. It adopts its plan
// after t does, and each of its tasks runs after those of t that it [Transfer.Needs].
func (t *Transfer) NextLevel(h downsample.Halving, sink Sink, fill nd.Fill) *Transfer {
	like := sink.Geometry()
	like.Chunks = like.Objects
	like.Scratch, like.Decoding = nil, 0
	next := New(uniform{like, fill}, nil, sink)
	next.finer = t
	t.coarser = next
	t.halving = h
	if t.Occupied != nil {
		next.Occupied = halvedBoxes(h, t.Occupied)
	}
	return next
}

// Level returns how many levels lie before the transfer.
func (t *Transfer) Level() int {
	if t.finer == nil {
		return 0
	}
	return t.finer.Level() + 1
}

// Needs yields the write tasks of the level before that hold some of the values of a write task.
func (t *Transfer) Needs(task int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for block := range t.spread.Touching(t.write.Box(t.write.Block(task))) {
			if needed, ok := t.spread.task(block); ok && !yield(needed) {
				return
			}
		}
	}
}

// uniform is a source of one value.
type uniform struct {
	like Geometry
	fill nd.Fill
}

func (f uniform) Geometry() Geometry { return f.like }

func (f uniform) Read(_ context.Context, _ Box, dst nd.View, _ int) error { return dst.Fill(f.fill) }

// halvedBox returns the elements of the next level that have a part in a box.
func halvedBox(h downsample.Halving, box Box) Box {
	half := Box{slices.Clone(box.Start), slices.Clone(box.Shape)}
	for axis := len(box.Start) - h.Axes; axis < len(box.Start); axis++ {
		half.Start[axis] /= 2
		half.Shape[axis] = divideUp(box.Start[axis]+box.Shape[axis], 2) - half.Start[axis]
	}
	return half
}

func halvedBoxes(h downsample.Halving, boxes iter.Seq[Box]) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		for box := range boxes {
			if !yield(halvedBox(h, box)) {
				return
			}
		}
	}
}

// evenGrid returns the least cells of whole cells of g that begin at even positions where they are halved.
func evenGrid(h downsample.Halving, g grid.Grid) grid.Grid {
	extents := g.Largest()
	for axis, extent := range extents {
		if h.Halves(axis, len(g)) && extent%2 == 1 {
			extents[axis] *= 2
		}
	}
	return grid.Regular(extents)
}

// units returns the grid of the least blocks that the transfer can write.
func (t *Transfer) units() grid.Grid {
	if t.coarser == nil {
		return t.to.Objects
	}
	return evenGrid(t.halving, t.to.Objects)
}

// objectsPerUnit returns how many objects a cell of units spans on each axis.
func (t *Transfer) objectsPerUnit() []int {
	if t.coarser == nil {
		return ones(len(t.from.Shape))
	}
	per := t.units().Largest()
	for axis, extent := range t.to.Objects.Largest() {
		per[axis] /= extent
	}
	return per
}

// suitsLevels is [Transfer.Suits] for what the levels before and after ask of a plan.
func (t *Transfer) suitsLevels(plan Plan) bool {
	isWhole := func(per, perUnit int) bool { return per%perUnit == 0 }
	return slices.EqualFunc(plan.Write, t.objectsPerUnit(), isWhole) && (t.finer == nil || plan.Spread == nil)
}

// solveInUnits returns the solution of a problem whose target is the grid of units.
func (t *Transfer) solveInUnits(p problem) Plan {
	if t.finer != nil {
		p.MaxMoves = math.Inf(1) // any block can be gathered
	}
	if t.coarser != nil {
		p.SpilledBlockBytes /= 2 // so that a source that is too wide for direct blocks takes no more memory than they do
	}
	plan := p.Solve()
	for axis, perUnit := range t.objectsPerUnit() {
		plan.Write[axis] *= perUnit
	}
	return plan
}

// halvedTasks returns the write tasks as the next level sees them. They keep their numbers.
func (t *Transfer) halvedTasks() Tasks {
	extents := t.halving.Shape(t.write.Largest())
	for axis := range extents {
		extents[axis] = max(extents[axis], 1)
	}
	return Tasks{Cut(grid.Regular(extents), t.coarser.from.Shape, ones(len(extents))), t.write.only}
}

// passOn gives the next level its part of a block that has been written, whose values it overwrites.
func (t *Transfer) passOn(ctx context.Context, block int, values nd.View) error {
	if t.coarser == nil {
		return nil
	}
	halved, err := t.halving.InPlace(values)
	if err != nil {
		return err
	}
	return t.coarser.spill.Put(ctx, block, halved, func(int) bool { return true })
}

// CompareHalved returns a transfer that holds the halved values of one source against another. See [Comparing] for differ.
func CompareHalved(finer Source, h downsample.Halving, coarser Source, differ func(box Box, i int, given, found []byte) error) *Transfer {
	comparing := Comparing(coarser, differ)
	like := comparing.Geometry()
	like.Shape = finer.Geometry().Shape
	like.Chunks = evenGrid(h, finer.Geometry().Chunks)
	like.Objects = like.Chunks
	return New(finer, nil, Visitor{Like: like, Visit: func(ctx context.Context, box Box, values nd.View, scratch int) error {
		halved, err := h.InPlace(values)
		if err != nil {
			return err
		}
		return comparing.Write(ctx, halvedBox(h, box), halved, scratch)
	}})
}
