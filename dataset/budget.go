package dataset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/internal/sys/mem"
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

// scratch returns what one worker needs to move values straight from source to target.
func (m *mover) scratch() int {
	if m.raw != nil {
		return min(bytesOf(m.elementBytes, m.from.objects.Largest()), pipeline.VerifyPieceBytes) + m.raw.from.VerifyScratch()
	}
	return m.from.scratch(m.elementBytes) + m.to.scratch(m.elementBytes)
}

// spillingScratch returns what a lane needs beside its block if values go through
// the temporary store, so that only one side is at work in each stage.
func (m *mover) spillingScratch() int {
	return max(m.from.scratch(m.elementBytes), m.to.scratch(m.elementBytes))
}

// divide shares out a lane's scratch memory so that both sides can have as many workers.
func (m *mover) divide(scratch int) (source, target int) {
	if m.plan.Spread != nil {
		return scratch, scratch
	}
	from, to := m.from.scratch(m.elementBytes), m.to.scratch(m.elementBytes)
	source = int(float64(scratch) * (float64(from) / float64(from+to)))
	return source, scratch - source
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
	// Two lanes let one compute while the other waits for a store. They are not
	// worth much smaller blocks, since the pieces grow with the square.
	problem.SpilledBlockBytes = problem.BlockBytes / 2
	if fits := budget/2 - m.spillingScratch() - rechunk.SpillBytes; fits >= problem.BlockBytes/3 {
		problem.SpilledBlockBytes = min(problem.SpilledBlockBytes, fits)
	}
	return problem.Solve()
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
