package pipeline

import (
	"context"
	"errors"
	"math"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// SlabEnd returns where the slab that holds a position on the first axis ends,
// and whether a row of stored objects ends there too. A slab is the thinnest
// layer of the array that can be encoded on its own.
func (p *Pipeline) SlabEnd(position int) (end int, endsRow bool) {
	if reach := p.Grid[0].Reach(); position >= reach {
		// A rectilinear grid goes on with the length of its last chunk.
		size := 1
		if reach > 0 {
			_, _, size = p.Grid[0].Locate(reach - 1)
		}
		return position + size - (position-reach)%size, true
	}
	_, start, size := p.Grid[0].Locate(position)
	end = start + size
	if p.streamsShards() {
		end = position + p.slabDepth() - position%p.slabDepth()
	}
	return end, end == start+size
}

// RowAt returns where the row of stored objects that holds a position on the first axis starts and ends.
func (p *Pipeline) RowAt(position int) (start, end int) {
	_, start, size := p.Grid[0].Locate(position)
	return start, start + size
}

func (p *Pipeline) streamsShards() bool { return p.regular && p.chain.isPlainShard() }

func (p *Pipeline) slabDepth() int { return unpermute(p.chain.shard.chunks, p.chain.order)[0] }

// Row is one row of shards that is being built slab by slab, so that each inner
// chunk is encoded and stored once. The zero Row is empty.
type Row struct{ shards []*openShard }

type openShard struct {
	*shardWrite
	// consulted is true once the stored shard, object, has been looked for.
	consulted bool
	object    store.Object
	cond      store.Condition
	// damage is why the stored shard is of no use, which matters only if some of it is to be kept.
	damage error
}

// Add writes the next slab, which spans every axis but the first. With last it
// publishes the row, and r is empty again.
func (r *Row) Add(ctx context.Context, p *Pipeline, region nd.Region, src nd.View, last bool) error {
	if !p.streamsShards() {
		return p.Write(ctx, region, src, true)
	}
	wr, err := p.beginWriting(ctx, region, src, true)
	if err != nil {
		return err
	}
	defer wr.end()
	if r.shards == nil {
		count := 1
		for _, n := range p.Grid.Counts(p.Shape)[1:] {
			count *= n
		}
		r.shards = make([]*openShard, count)
	}
	if last {
		defer r.Close()
	}
	return wr.eachPiece(p.Grid, func(_ *call, w *worker, n int) error {
		key := p.Key(w.piece.Coords)
		return wr.inObject(key, wr.addSlab(w, r, n, key, last))
	})
}

// addSlab adds to the nth shard of a row.
func (wr *call) addSlab(w *worker, r *Row, n int, key string, last bool) error {
	c, j := wr.p.chain, &wr.job
	slot := &r.shards[n]
	rows := w.piece.Part.Spans[0]
	startsLate := *slot == nil && rows.Start > 0
	endsEarly := last && rows.Start+rows.Count < rows.Extent
	wr.p.setExtents(w.piece, nil)
	// A shard of which the stream writes every element need not be looked at.
	keepsSome := startsLate || last && rows.Start+rows.Count < w.piece.Part.Spans[0].Extent ||
		!grid.Part{Spans: w.piece.Part.Spans[1:]}.Covers()
	if *slot == nil {
		out := sink{store: wr.writer, key: key, holdBytes: localHoldBytes}
		if n >= quota.Files().Staged {
			out.holdBytes = math.MaxInt64
		}
		*slot = &openShard{shardWrite: c.shard.beginWrite(out)}
	}
	s := *slot
	if !s.consulted && (keepsSome || wr.p.guard != nil) {
		if err := s.consult(j, key); err != nil {
			return err
		}
	}
	if s.damage != nil && (startsLate || endsEarly) {
		return s.damage
	}
	if err := s.add(j, w.permute(w.piece.Part, c.order)); err != nil || !last {
		return err
	}
	if s.consulted {
		if proceed, err := j.mayReplace(s.cond); !proceed {
			return err
		}
	}
	present, err := s.finish(j)
	if err != nil {
		return err
	}
	defer wr.p.changed(w.piece.Coords, key)
	err = s.publish(wr.ctx, present, s.cond)
	if !errors.Is(err, errCannotRemove) {
		return err
	}
	// A shard with only its index reads the same, and can be stored on a condition.
	s.keepEmpty = true
	s.out = sink{store: wr.writer, key: key, holdBytes: localHoldBytes}
	if s.indexAtStart {
		s.out.reserve(s.index.storedSize)
	}
	if _, err := s.finish(j); err != nil {
		return err
	}
	return s.out.commit(wr.ctx, s.cond)
}

// consult opens the stored shard, which the new one may then replace only in that version.
func (s *openShard) consult(j *job, key string) (err error) {
	s.consulted = true
	if s.object, s.cond, err = objects.OpenForUpdate(j.p.opening(j.ctx), j.writer, key, s.indexRange()); err != nil {
		return err
	}
	err = s.setOld(j, objectSource(s.object))
	if errors.Is(err, errs.ErrDamaged) {
		s.damage = err
		return s.setOld(j, source{})
	}
	return err
}

// Close discards whatever has not been published.
func (r *Row) Close() {
	for _, s := range r.shards {
		if s == nil {
			continue
		}
		if s.close(); s.object != nil {
			s.object.Close()
		}
	}
	r.shards = nil
}
