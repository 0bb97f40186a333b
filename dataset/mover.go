package dataset

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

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
	sources := slices.Collect(m.spread.blocks.Touching(box))
	var group sched.Group
	group.Start(ctx, m.spill.GetLimits(m.elementBytes))
	defer group.Stop()
	return group.For(len(sources), func(i int) error {
		if _, spread := m.spread.task(sources[i]); spread {
			return m.spill.Get(ctx, sources[i], block, values)
		}
		// Nothing is stored there, so this reads only the fill value.
		part := box.Intersect(m.spread.blocks.Box(sources[i]))
		piece, err := box.Slice(values, part)
		if err != nil {
			return err
		}
		return m.src.Read(ctx, part.Selection(), piece)
	})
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
