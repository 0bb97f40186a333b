package pipeline

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// extent is where one inner chunk lies in a shard. An absent one has the offset -1.
type extent struct {
	off, size int64
	// n is the number of its piece in a plan, or its place in the index.
	n int
}

func sortExtents(extents []extent) {
	byOffset := func(a, b extent) int { return cmp.Compare(a.off, b.off) }
	if !slices.IsSortedFunc(extents, byOffset) {
		slices.SortFunc(extents, byOffset)
	}
}

// merge returns how many of the sorted extents to read together, and where that read ends.
func merge(extents []extent, maxCount int, maxBytes, maxGap int64) (count int, end int64) {
	start := extents[0].off
	end = start + extents[0].size
	for count = 1; count < min(len(extents), maxCount); count++ {
		e := extents[count]
		if e.off < 0 != (start < 0) || e.off-end > maxGap || e.off+e.size-start > maxBytes {
			break
		}
		end = max(end, e.off+e.size)
	}
	return count, end
}

// shardRead is the pooled state of reading one part of one shard.
type shardRead struct {
	*shard
	job     *job
	src     source
	plan    grid.Plan
	extents []extent
	// batches has the inner chunks that each task reads together.
	batches [][]extent
	// shared is zero unless the chunks are shared with other reads.
	shared shardVersion
	passes passes
}

// claimedExtent is an inner chunk that a task will decode. Its recipients lie in the worker's promised, from lo up to hi.
type claimedExtent struct {
	extent
	lo, hi int
}

var shardReads = sync.Pool{New: func() any { return new(shardRead) }}

func (s *shard) readUnindexed(j *job, w *worker, src source, part grid.Part) error {
	x, err := s.readIndex(j, w, src)
	if err != nil {
		return err
	}
	return s.read(j, src, x, part, shardVersion{})
}

// read gives the caller one part of the shard in src. It shares the chunks with other reads, unless shared is zero.
func (s *shard) read(j *job, src source, x index, part grid.Part, shared shardVersion) error {
	r := shardReads.Get().(*shardRead)
	r.shard, r.job, r.src = s, j, src
	r.shared = shared
	defer func() {
		r.shard, r.job, r.src = nil, nil, source{}
		shardReads.Put(r)
	}()
	if err := r.planBatches(x, part); err != nil {
		return err
	}
	return r.passes.run(r.readBatches)
}

func (r *shardRead) readBatches() error {
	if len(r.batches) == 1 {
		return r.readBatch(0)
	}
	return r.job.group.For(len(r.batches), r.readBatch)
}

func (r *shardRead) planBatches(x index, part grid.Part) error {
	r.plan.Split(part, r.grid)
	r.extents, r.batches = slices.Grow(r.extents[:0], r.plan.Len()), r.batches[:0]
	for n := range r.plan.Len() {
		off, size, err := r.locate(x, r.plan.Chunk(n, r.numbering), r.src.size)
		if err != nil {
			return err
		}
		r.extents = append(r.extents, extent{off, size, n})
	}
	sortExtents(r.extents)
	traits := &r.job.p.traits
	maxCount, maxBytes := r.perBatch(batchBytes), int64(2*batchBytes)
	if traits.Remote && r.src.object != nil && (r.plan.Len() < r.count || r.count*r.inner.bytes > wholeFetchBytes) {
		maxCount, maxBytes = r.perBatch(wholeFetchBytes), remoteBatchBytes
	}
	if r.job.p.GeneralPath {
		maxCount = 1
	}
	for rest := r.extents; len(rest) > 0; {
		count, _ := merge(rest, maxCount, maxBytes, traits.MergeGap)
		r.batches, rest = append(r.batches, rest[:count]), rest[count:]
	}
	return nil
}

func (r *shardRead) readBatch(i int) error {
	w := getWorker()
	defer w.release()
	claimed, j := r.claim(w, r.batches[i]), r.job
	if len(claimed) == 0 {
		return nil
	}
	src, base := r.src, int64(0)
	// A chunk on its own is left to read what it needs, unless each read is a request.
	alone := len(claimed) == 1 && (!j.p.traits.Remote || r.inner.isRaw() || r.inner.bytes > wholeFetchBytes)
	if start := claimed[0].off; start >= 0 && src.object != nil && !alone {
		end := start
		for _, e := range claimed {
			end = max(end, e.off+e.size)
		}
		buffer := mem.Borrow(int(end - start))
		defer buffer.Release()
		if err := src.readAt(j.ctx, buffer.B, start); err != nil {
			return err
		}
		src, base = memorySource(buffer.B), start
	}
	for _, e := range claimed {
		var chunk source
		if e.off >= 0 {
			chunk = src.sub(e.off-base, e.size)
		}
		r.plan.Piece(e.n, &w.piece)
		w.recipients = w.promised[e.lo:e.hi]
		if err := r.inner.read(j, w, chunk, w.piece.Part); err != nil {
			return inInnerChunk(w.piece.Coords, err)
		}
	}
	return nil
}

// claim returns the chunks of a batch that this pass must decode, and promises them to other reads.
func (r *shardRead) claim(w *worker, batch []extent) []claimedExtent {
	w.claimed = slices.Grow(w.claimed[:0], len(batch))
	for _, e := range batch {
		lo := len(w.promised)
		if r.shared.coords != nil {
			r.plan.Piece(e.n, &w.piece)
			inArray := w.piece.Coords
			for axis, shard := range r.shared.coords {
				inArray[axis] += shard * r.counts[axis]
			}
			if !r.job.active.claim(inArray, &r.passes) {
				continue
			}
			w.promised = r.job.active.promise(w.promised, inArray, r.shared)
		}
		w.claimed = append(w.claimed, claimedExtent{e, lo, len(w.promised)})
	}
	return w.claimed
}
