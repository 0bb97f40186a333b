package blocks

import (
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
)

const (
	// SpreadMoves is how often a value is moved on its way through the temporary
	// store: out of the source, into that store and out of it.
	SpreadMoves = 3

	// A block grows to usualBytes, so that the cost of a task does not show,
	// unless it would then hold more than usualChunks.
	usualBytes  = 16 << 20
	usualChunks = 4096
	// spreadBytes bounds the blocks on both sides of the temporary store.
	spreadBytes = 256 << 20
	// sampledBlocks is how many blocks of an axis stand for all of them.
	sampledBlocks = 256
	// sparseGain is the least gain for which a block of a sparse array grows, since it mostly grows over absent chunks.
	sparseGain = 0.25
)

// problem is one array to be rechunked.
type problem struct {
	Shape        []int
	ElementBytes int
	// Source places the chunks that are decoded as a whole, and Target the objects that are stored as one.
	Source, Target grid.Grid
	// BlockBytes is the memory for one block. A block holds one chunk even if that is more.
	BlockBytes int
	// SpilledBlockBytes is the same for a block on either side of the temporary store.
	SpilledBlockBytes int
	// MaxMoves is how often a value may be decoded before the temporary store is the cheaper way.
	MaxMoves float64
	// Write, unless nil, fixes the blocks of the target.
	Write []int
	// Sparse is true if only some blocks are moved.
	Sparse bool
}

// Plan gives the blocks of a copy, as the chunks that each spans on each axis.
type Plan struct {
	// Write cuts the target.
	Write []int `json:"write"`
	// Spread cuts the source. It is nil unless values go through the temporary store.
	Spread []int `json:"spread,omitempty"`
}

// Solve returns blocks that decode the source as few times as the memory allows.
func (p problem) Solve() Plan {
	writeWithin := func(limit int) []int {
		if p.Write != nil {
			return p.Write
		}
		return p.choose(p.Target, p.Source, limit)
	}
	direct := writeWithin(p.BlockBytes)
	if decodes(p.Target, p.Source, p.Shape, direct) <= p.MaxMoves {
		return Plan{Write: direct}
	}
	limit := min(p.SpilledBlockBytes, spreadBytes)
	return Plan{Write: writeWithin(limit), Spread: p.choose(p.Source, p.Target, limit)}
}

// slabs returns a grid, and spans on it, whose blocks follow each other in C
// order. A block has about want elements, or up to most where that spares cutting a chunk.
func slabs(shape []int, chunks grid.Grid, want, most int) (grid.Grid, []int) {
	extents := make([]int, len(shape))
	for axis, n := range shape {
		extents[axis] = max(n, 1)
	}
	g, per := grid.Regular(extents), ones(len(shape))
	depths := chunks.Largest()
	for axis := range extents {
		row, depth := Product(extents[axis+1:]), min(depths[axis], extents[axis])
		switch {
		case row > most, row > want && depth == 1:
			g[axis] = grid.Regular([]int{1})[0]
			continue
		case depth <= most/row:
			g[axis] = chunks[axis]
			per[axis] = max(want/(depth*row), 1)
		default:
			g[axis] = grid.Regular([]int{most / row})[0]
		}
		break
	}
	return g, per
}

// decodes returns how often, on average, an element is decoded if each block of
// own's chunks is filled from chunks of other.
func decodes(own, other grid.Grid, shape, per []int) float64 {
	total, counts := 1.0, own.Counts(shape)
	for i := range shape {
		total *= axisDecodes(&own[i], &other[i], shape[i], counts[i], per[i])
	}
	return total
}

func axisDecodes(own, other *grid.Axis, extent, count, per int) float64 {
	if count == 0 {
		return 1
	}
	var decoded float64
	end := 0
	for n, lo := 0, 0; n < sampledBlocks && lo < count; n++ {
		hi := lo + min(per, count-lo)
		var start int
		start, end = bounds(own, lo, hi, extent)
		first, _, _ := other.Locate(start)
		last, _, _ := other.Locate(end - 1)
		from, to := bounds(other, first, last+1, extent)
		decoded += float64(to - from)
		lo = hi
	}
	return decoded / float64(end)
}

// choose returns blocks of own's chunks of at most limit bytes. Starting from
// one chunk, it takes the step that saves the most decoding for its growth.
func (p problem) choose(own, other grid.Grid, limit int) []int {
	per := ones(len(p.Shape))
	if slices.Contains(p.Shape, 0) {
		return per
	}
	counts, sizes, otherSizes := own.Counts(p.Shape), own.Largest(), other.Largest()
	// most returns how many chunks a block of the given bytes can span on one axis.
	most := func(axis, bytes int) int {
		row := Product(Cut(own, p.Shape, per).Largest()) / span(sizes[axis], per[axis], p.Shape[axis])
		if extent := bytes / p.ElementBytes / row; extent < p.Shape[axis] {
			return min(extent/sizes[axis], counts[axis])
		}
		return counts[axis]
	}
	for {
		bestAxis, bestPer, bestGain := 0, 0, 0.0
		for i := range slices.Backward(per) {
			now, fits := axisDecodes(&own[i], &other[i], p.Shape[i], counts[i], per[i]), most(i, limit)
			for _, next := range candidates(per[i], fits, counts[i], sizes[i], otherSizes[i]) {
				saved := now / axisDecodes(&own[i], &other[i], p.Shape[i], counts[i], next)
				// The margin settles ties for the last axis, whose runs are contiguous.
				if gain := math.Log(saved) / math.Log(float64(next)/float64(per[i])); gain > bestGain+1e-6 {
					bestAxis, bestPer, bestGain = i, next, gain
				}
			}
		}
		if bestPer == 0 || p.Sparse && bestGain < sparseGain {
			break
		}
		per[bestAxis] = bestPer
	}
	// Joining whole blocks removes boundaries and adds none, so it costs no decoding.
	for i := range slices.Backward(per) {
		times := min(most(i, min(usualBytes, limit/4))/per[i], usualChunks/Product(per))
		per[i] *= max(times, 1)
	}
	return per
}

// candidates returns the spans above now and up to fits that are worth trying.
func candidates(now, fits, count, size, otherSize int) []int {
	if fits <= now {
		return nil
	}
	aligned := otherSize / gcd(size, otherSize)
	spans := []int{2 * now, aligned, divideUp(otherSize, size), divideUp(count, divideUp(count, fits)), fits}
	slices.Sort(spans)
	return slices.DeleteFunc(spans, func(n int) bool { return n <= now || n > fits })
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
