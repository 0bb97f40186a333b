package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/display"
	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/mem"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// BudgetError reports a [MaxMemory] in which a job cannot work. It wraps [zarr.ErrLimit].
type BudgetError struct {
	// Least is the smallest number of bytes that would do.
	Least int
}

// Error names the least budget.
func (e *BudgetError) Error() string {
	return fmt.Sprintf("the memory budget is too small for chunks or shards of this size: the least is %d bytes (%s)", e.Least, display.Size(e.Least))
}

// Unwrap returns [zarr.ErrLimit].
func (*BudgetError) Unwrap() error { return zarr.ErrLimit }

// budget returns the memory of a job that needs at least so much.
func (s *settings) budget(least int) (int, error) {
	// Unasked, metadata may claim no more than a few of the largest chunks would.
	if least > cmp.Or(s.memory, maxChunkBytes) {
		return 0, &BudgetError{least}
	}
	return cmp.Or(s.memory, max(defaultMemory, least)), nil
}

// geometry is how one side of a copy is cut.
type geometry struct {
	// objects places what is stored as one, and chunks what is decoded as one.
	objects, chunks grid.Grid
	sharded         bool
	traits          store.Traits
}

func geometryOf(objects grid.Grid, chunkShape []int, st store.Store) geometry {
	g := geometry{objects: objects, chunks: objects, traits: store.TraitsOf(st)}
	if g.sharded = !slices.Equal(chunkShape, objects.Largest()); g.sharded {
		g.chunks = grid.Regular(chunkShape)
	}
	return g
}

// bytesOf returns the size of a box, or more than any memory.
func bytesOf(elementBytes int, shape []int) int {
	if n, ok := mem.Product(elementBytes, shape...); ok {
		return min(n, mem.MaxBytes/16)
	}
	return mem.MaxBytes / 16
}

// scratch estimates what the engine holds for one worker: a chunk both encoded
// and decoded, and for a shard its index, a batch, and what a request carries.
func (g geometry) scratch(elementBytes int) int {
	const indexEntryBytes, batchBytes, requestBytes = 16, 1 << 20, 8 << 20
	chunk := bytesOf(elementBytes, g.chunks.Largest())
	if !g.sharded {
		return 2 * chunk
	}
	shard, held := bytesOf(elementBytes, g.objects.Largest()), batchBytes
	if g.traits.Remote {
		held = requestBytes
	}
	return 2*chunk + shard/chunk*indexEntryBytes + min(shard, held)
}

// mover moves the values of one array, a block at a time.
type mover struct {
	path     string
	shape    []int
	dtype    nd.DType
	from, to geometry
	// elementBytes is an estimate for strings and blobs.
	elementBytes int
	src, dst     valueStore
	// raw is nil unless stored objects are copied as they are.
	raw *rawCopier

	plan rechunk.Plan
	// spread has no blocks unless values go through the temporary store.
	spread, write tasks
	spill         rechunk.Spill
}

// tasks are the blocks of an array that have to be done.
type tasks struct {
	blocks *rechunk.Blocks
	// only lists their numbers in order, or is nil for all.
	only []int
}

func (t tasks) len() int {
	if t.only != nil || t.blocks == nil {
		return len(t.only)
	}
	return t.blocks.Len()
}

// block returns the block of a task.
func (t tasks) block(task int) int {
	if t.only == nil {
		return task
	}
	return t.only[task]
}

// task is the inverse of block.
func (t tasks) task(block int) (int, bool) {
	if t.only == nil {
		return block, true
	}
	return slices.BinarySearch(t.only, block)
}

func (m *mover) bytes() int64 {
	n, _ := mem.Product(m.elementBytes, m.shape...)
	return int64(n)
}

// taskBytes returns the bytes of an average task.
func (m *mover) taskBytes(t tasks) int64 {
	if t.len() == 0 {
		return 0
	}
	return m.bytes() / int64(t.blocks.Len())
}

func (m *mover) scratch() int {
	if m.raw != nil {
		return min(bytesOf(m.elementBytes, m.from.objects.Largest()), rawBufferBytes)
	}
	return m.from.scratch(m.elementBytes) + m.to.scratch(m.elementBytes)
}

// least returns the smallest budget in which the array can be moved.
func (m *mover) least() int {
	if m.bytes() == 0 {
		return 0
	}
	if m.raw != nil {
		return m.scratch()
	}
	one := slices.Repeat([]int{1}, len(m.shape))
	chunk, object := rechunk.Cut(m.from.chunks, m.shape, one), rechunk.Cut(m.to.objects, m.shape, one)
	return max(bytesOf(m.elementBytes, chunk.Largest()), bytesOf(m.elementBytes, object.Largest())) + m.scratch()
}

// solve plans blocks within a budget, and enough of them for the given number of parts.
func (m *mover) solve(budget, parts int, maxMoves float64) rechunk.Plan {
	const workers = 16
	problem := rechunk.Problem{
		Shape: m.shape, ElementBytes: m.elementBytes, Source: m.from.chunks, Target: m.to.objects, MaxMoves: maxMoves,
		BlockBytes: budget - max(m.scratch(), min(budget/4, workers*m.scratch())),
	}
	if parts > 1 {
		problem.BlockBytes = int(min(int64(problem.BlockBytes), m.bytes()/int64(parts)))
	}
	return problem.Solve()
}

// adopt cuts the array by a plan. Unless present is nil, only those of the source's objects matter.
func (m *mover) adopt(plan rechunk.Plan, present []int) {
	cells := rechunk.Cut(m.from.objects, m.shape, slices.Repeat([]int{1}, len(m.shape)))
	cut := func(g grid.Grid, per []int) tasks {
		t := tasks{blocks: rechunk.Cut(g, m.shape, per)}
		if present == nil {
			return t
		}
		touched := map[int]bool{}
		for _, cell := range present {
			for block := range t.blocks.Touching(cells.Box(cell)) {
				touched[block] = true
			}
		}
		t.only = slices.AppendSeq([]int{}, maps.Keys(touched))
		slices.Sort(t.only)
		return t
	}
	if m.plan, m.write, m.spread = plan, cut(m.to.objects, plan.Write), (tasks{}); plan.Spread != nil {
		m.spread = cut(m.from.chunks, plan.Spread)
		m.spill.From, m.spill.To = m.spread.blocks, m.write.blocks
	}
}

// blockBytes returns the memory of the largest block.
func (m *mover) blockBytes() int {
	if m.raw != nil || m.bytes() == 0 {
		return 0
	}
	largest := bytesOf(m.elementBytes, m.write.blocks.Largest())
	if m.plan.Spread != nil {
		largest = max(largest, bytesOf(m.elementBytes, m.spread.blocks.Largest()))
	}
	return largest
}

// spreadBlock moves one block of the source to the temporary store, as far as the wanted tasks need it.
func (m *mover) spreadBlock(ctx context.Context, l *lane, task int, wanted taskSpan) error {
	needed := func(block int) bool {
		task, ok := m.write.task(block)
		return ok && wanted.holds(task)
	}
	block := m.spread.block(task)
	box, isNeeded := m.spread.blocks.Box(block), false
	for to := range m.write.blocks.Touching(box) {
		isNeeded = isNeeded || needed(to)
	}
	if !isNeeded {
		return nil
	}
	values, err := l.view(m.dtype, box.Shape)
	if err != nil {
		return err
	}
	if err := m.src.Read(ctx, box.Selection(), values); err != nil {
		return err
	}
	return m.spill.Put(ctx, block, values, needed)
}

// writeBlock stores one block of the target.
func (m *mover) writeBlock(ctx context.Context, l *lane, task int) error {
	block := m.write.block(task)
	if m.raw != nil {
		lo, hi := m.write.blocks.Chunks(block)
		return m.raw.copyBlock(ctx, lo, hi, max(l.scratch/m.scratch(), 1))
	}
	box := m.write.blocks.Box(block)
	values, err := l.view(m.dtype, box.Shape)
	if err != nil {
		return err
	}
	if m.plan.Spread == nil {
		err = m.src.Read(ctx, box.Selection(), values)
	} else {
		err = m.gather(ctx, block, values)
	}
	if err != nil {
		return err
	}
	return m.dst.Write(ctx, box.Selection(), values)
}

// gather fills a block of the target from the temporary store.
func (m *mover) gather(ctx context.Context, block int, values nd.View) error {
	box := m.write.blocks.Box(block)
	for from := range m.spread.blocks.Touching(box) {
		if _, spread := m.spread.task(from); spread {
			if err := m.spill.Get(ctx, from, block, values); err != nil {
				return err
			}
			continue
		}
		// Nothing is stored there, so this reads only the fill value.
		part := box.Intersect(m.spread.blocks.Box(from))
		piece, err := box.Slice(values, part)
		if err == nil {
			err = m.src.Read(ctx, part.Selection(), piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// measureElements returns the size of an element. For strings and blobs it
// judges by the start of a box, and allows for longer ones elsewhere.
func measureElements(ctx context.Context, src valueStore, t nd.DType, box rechunk.Box) (int, error) {
	const headerBytes = 32
	if t.Size() > 0 || slices.Contains(box.Shape, 0) {
		return cmp.Or(t.Size(), headerBytes), nil
	}
	e, err := readSample(ctx, src, t, box)
	if err != nil {
		return 0, err
	}
	total := 0
	for _, s := range e.Strings {
		total += len(s)
	}
	for _, b := range e.Blobs {
		total += len(b)
	}
	return headerBytes + 2*total/(len(e.Strings)+len(e.Blobs)), nil
}
