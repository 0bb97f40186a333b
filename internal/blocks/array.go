package blocks

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Array is a region of a Zarr array, as a [Source] and as a [Sink]. Its boxes count
// the region's positions. An axis that an integer has picked has one.
type Array struct {
	node     *handle.Node
	axes     []nd.Axis
	geometry Geometry
}

// Whole returns all of an array.
func Whole(n *handle.Node) *Array {
	axes := make([]nd.Axis, len(n.Array.Shape))
	for i, extent := range n.Array.Shape {
		axes[i] = nd.Axis{Step: 1, Count: extent}
	}
	return newArray(n, axes)
}

// Select returns part of an array.
func Select(n *handle.Node, sel nd.Selection) (*Array, error) {
	region, err := n.Resolve(sel)
	if err != nil {
		return nil, err
	}
	if region.Points {
		return nil, fmt.Errorf("%w: points cannot be streamed", nd.ErrSelection)
	}
	return newArray(n, region.Axes), nil
}

func newArray(n *handle.Node, axes []nd.Axis) *Array {
	objects, chunks := n.Array.Grid, n.Array.Grid
	chunkShape, objectShape := n.ChunkShape(), objects.Largest()
	if !slices.Equal(chunkShape, objectShape) {
		chunks = grid.Regular(chunkShape)
	}
	g := Geometry{DType: n.Array.DType, Traits: store.TraitsOf(n.Store)}
	g.Scratch = func(elementBytes int) int {
		return pipelineScratch(bytesOf(elementBytes, chunkShape), bytesOf(elementBytes, objectShape), g.Traits)
	}
	// A shard with codecs around it is held as it is stored and as they decode it.
	wrapped := 2 * n.Pipeline.WrappedShardBytes()
	g.Decoding = n.Pipeline.CodecMemory(false) + wrapped
	g.Encoding = n.Pipeline.CodecMemory(true) + wrapped
	for i, axis := range axes {
		g.Shape = append(g.Shape, axis.Count)
		g.Chunks = append(g.Chunks, cutsOf(axis, chunks[i]))
		g.Objects = append(g.Objects, cutsOf(axis, objects[i]))
	}
	return &Array{node: n, axes: axes, geometry: g}
}

// pipelineScratch estimates what the pipeline holds for one chunk: the chunk both
// encoded and decoded, and for a shard its index, a batch, and what a request carries.
func pipelineScratch(chunk, object int, traits store.Traits) int {
	const indexEntryBytes, batchBytes, requestBytes = 16, 1 << 20, 8 << 20
	if chunk == object {
		return 2 * chunk
	}
	held := batchBytes
	if traits.Remote {
		held = requestBytes
	}
	return 2*chunk + object/chunk*indexEntryBytes + min(object, held)
}

// Geometry implements [Source] and [Sink].
func (a *Array) Geometry() Geometry { return a.geometry }

// Read implements [Source].
func (a *Array) Read(ctx context.Context, box Box, dst nd.View, scratch int) error {
	if a.node.Unreadable != nil {
		return a.node.Unreadable
	}
	return a.node.WithScratch(scratch).Read(ctx, a.region(box), dst)
}

// Write implements [Sink].
func (a *Array) Write(ctx context.Context, box Box, values nd.View, scratch int) error {
	if err := a.node.CheckEncode(); err != nil {
		return err
	}
	return a.node.WithScratch(scratch).Write(ctx, a.region(box), values)
}

func (a *Array) region(box Box) nd.Region {
	axes := slices.Clone(a.axes)
	for i := range axes {
		axis := &axes[i]
		axis.Count = box.Shape[i]
		axis.Dropped = false
		if axis.List != nil {
			axis.List = axis.List[box.Start[i]:][:axis.Count]
		} else {
			axis.Start += box.Start[i] * axis.Step
		}
	}
	return nd.Region{Axes: axes}
}

// Position returns where the i-th position of a region's axis lies in the array.
func Position(axis nd.Axis, i int) int {
	if axis.List != nil {
		return axis.List[i]
	}
	return axis.Start + i*axis.Step
}

// cutsOf returns the chunks of a region's axis: runs of its positions that share no chunk of the array with other runs.
func cutsOf(axis nd.Axis, chunks grid.Axis) grid.Axis {
	if axis.Count == 0 || axis.List == nil && axis.Start == 0 && axis.Step == 1 {
		return chunks
	}
	runsOf := runsOfSpan
	if axis.List != nil {
		runsOf = runsOfList
	}
	cuts, _ := grid.Listed(runsOf(axis, chunks)) // the runs are not empty, and cover one axis
	return cuts
}

func runsOfList(axis nd.Axis, chunks grid.Axis) (runs []grid.Run) {
	lastVisit := map[int]int{}
	for i, position := range axis.List {
		chunk, _, _ := chunks.Locate(position)
		lastVisit[chunk] = i
	}
	start, reach := 0, 0
	for i, position := range axis.List {
		chunk, _, _ := chunks.Locate(position)
		reach = max(reach, lastVisit[chunk])
		if reach == i {
			runs = grid.AppendRun(runs, i+1-start)
			start = i + 1
		}
	}
	return runs
}

// runsOfSpan follows the first chunks exactly, and takes the rest to be of one
// length. With a step, those may share a chunk with their neighbours, which costs only time.
func runsOfSpan(axis nd.Axis, chunks grid.Axis) (runs []grid.Run) {
	const mostExact = 1 << 14
	step := max(axis.Step, -axis.Step, 1)
	done := 0
	for n := 0; n < mostExact && done < axis.Count; n++ {
		position := Position(axis, done)
		_, start, size := chunks.Locate(position)
		ahead := size - 1 - (position - start)
		if axis.Step < 0 {
			ahead = position - start
		}
		length := min(ahead/step+1, axis.Count-done)
		runs = grid.AppendRun(runs, length)
		done += length
	}
	if left := axis.Count - done; left > 0 {
		length := min(divideUp(grid.Grid{chunks}.Largest()[0], step), left)
		runs = append(runs, grid.Run{Size: length, Count: left / length})
		if left%length > 0 {
			runs = grid.AppendRun(runs, left%length)
		}
	}
	return runs
}

// Pick reads some positions of a region: on each axis of the region's shape, those in picks.
func Pick(ctx context.Context, n *handle.Node, region nd.Region, picks [][]int) (nd.View, error) {
	const mostBytes = 512 << 20
	var shape []int
	indices := make([]nd.Index, len(region.Axes))
	for i, axis := range region.Axes {
		if axis.Dropped {
			indices[i] = nd.At(axis.Start)
			continue
		}
		var positions []int
		for _, pick := range picks[len(shape)] {
			positions = append(positions, Position(axis, pick))
		}
		indices[i] = nd.Take(positions...)
		shape = append(shape, len(positions))
	}
	picked, err := n.Resolve(nd.Select(indices...))
	if err != nil {
		return nd.View{}, err
	}
	if size := n.Array.DType.Size(); bytesOf(max(size, 1), shape) > mostBytes {
		return nd.View{}, fmt.Errorf("%w: %d elements of %d bytes each; select fewer", errs.ErrLimit, Product(shape), size)
	}
	values, err := nd.New(n.Array.DType, shape...)
	if err != nil {
		return values, err
	}
	return values, n.Read(ctx, picked, values)
}

// Occupied returns boxes outside which the region holds only the fill value. It is nil
// unless the region has many chunks, and a listing shows that few of them are stored.
func (a *Array) Occupied(ctx context.Context) iter.Seq[Box] {
	const sparseness = 64
	most := Product(a.geometry.Objects.Counts(a.geometry.Shape)) / sparseness
	if most < sparseness || !a.runsForwards() {
		return nil
	}
	// Whatever is wrong with a listing, reading every value is right.
	stored, err := TakeInventory(ctx, a.node, most)
	if err != nil {
		return nil
	}
	return a.boxesOf(stored)
}

func (a *Array) runsForwards() bool {
	return !slices.ContainsFunc(a.axes, func(axis nd.Axis) bool { return axis.List != nil || axis.Step < 0 })
}

// boxesOf yields the parts of a region that runs forwards which the objects of an inventory hold.
func (a *Array) boxesOf(stored *Inventory) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		for box := range stored.Boxes() {
			for i, axis := range a.axes {
				before := func(position int) int {
					return min(divideUp(max(position-axis.Start, 0), max(axis.Step, 1)), axis.Count)
				}
				start, end := before(box.Start[i]), before(box.Start[i]+box.Shape[i])
				box.Start[i], box.Shape[i] = start, end-start
			}
			if !slices.Contains(box.Shape, 0) && !yield(box) {
				return
			}
		}
	}
}
