package pipeline

import (
	"context"

	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// SlabEnd returns where the slab that holds a position on the first axis ends,
// and whether a row of stored objects ends there too. A slab is the thinnest
// layer of the array that can be encoded on its own.
func (p *Pipeline) SlabEnd(position int) (end int, endsRow bool) {
	_, start, size := p.Grid[0].Locate(position)
	end = start + size
	if p.streamsShards() {
		end = position + p.slabDepth() - position%p.slabDepth()
	}
	return end, end == start+size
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
}

// Add writes the next slab, which spans every axis but the first. With last it
// publishes the row, and r is empty again.
func (r *Row) Add(ctx context.Context, p *Pipeline, region nd.Region, src nd.View, last bool) error {
	if !p.streamsShards() {
		return p.Write(ctx, region, src, false)
	}
	wr, err := p.beginWriting(ctx, region, src, false)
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
		return wr.inObject(key, wr.addSlab(w, &r.shards[n], key, last))
	})
}

func (wr *call) addSlab(w *worker, slot **openShard, key string, last bool) error {
	c, j := wr.p.chain, &wr.job
	grown, err := wr.guardEdge(w.piece)
	if err != nil {
		return err
	}
	rows := w.piece.Part.Spans[0]
	startsLate := *slot == nil && rows.Start > 0
	endsEarly := last && rows.Start+rows.Count < rows.Extent
	if *slot == nil {
		out := sink{store: wr.writer, key: key, holdBytes: localHoldBytes}
		*slot = &openShard{shardWrite: c.shard.beginWrite(out)}
	}
	s := *slot
	if !s.consulted && (startsLate || endsEarly || grown) {
		s.consulted = true
		if s.object, s.cond, err = objects.OpenForUpdate(wr.ctx, wr.writer, key, c.shard.indexRange()); err != nil {
			return err
		}
		if err := s.setOld(j, objectSource(s.object)); err != nil {
			return err
		}
	}
	if err := s.add(j, w.permute(w.piece.Part, c.order)); err != nil || !last {
		return err
	}
	present, err := s.finish(j)
	if err != nil {
		return err
	}
	defer changed(w.piece.Coords)
	return s.publish(wr.ctx, present, s.cond)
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
