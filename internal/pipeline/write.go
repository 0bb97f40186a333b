package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// A shard that outgrows these sizes is staged in the store instead of held in memory.
const (
	localHoldBytes  = 256 << 10
	remoteHoldBytes = 64 << 20
)

// growth is whether an array may reach beyond the pipeline's shape. A call looks that up once at most.
type growth struct {
	once  sync.Once
	grown bool
	err   error
}

func (wr *call) grown() (bool, error) {
	g := &wr.growth
	g.once.Do(func() {
		if g.grown || wr.p.StoredShape == nil {
			return
		}
		var stored []int
		stored, g.err = wr.p.StoredShape(wr.ctx)
		g.grown = stored != nil && !slices.EqualFunc(stored, wr.p.Shape, func(now, known int) bool { return now <= known })
	})
	return g.grown, g.err
}

// writer returns the store, once the array is known to be writable.
func (p *Pipeline) writer(ctx context.Context) (store.Writer, error) {
	writer, err := objects.Writer(p.store)
	if err != nil {
		return nil, err
	}
	_, err = p.StoredKeys(ctx)
	return writer, err
}

func (p *Pipeline) beginWriting(ctx context.Context, region nd.Region, src nd.View, growing bool) (*call, error) {
	if err := p.CheckEncode(); err != nil {
		return nil, err
	}
	writer, err := p.writer(ctx)
	if err != nil {
		return nil, err
	}
	c, err := p.begin(ctx, region, src, p.traits.Writes)
	if err != nil {
		return nil, err
	}
	c.writer, c.growth = writer, growth{grown: growing}
	return c, nil
}

// Write stores src, which is in host memory, in a region of the array.
// growing says that other writers may be extending the array at this moment.
func (p *Pipeline) Write(ctx context.Context, region nd.Region, src nd.View, growing bool) error {
	wr, err := p.beginWriting(ctx, region, src, growing)
	if err != nil {
		return err
	}
	defer wr.end()
	return wr.eachPiece(p.Grid, func(wr *call, w *worker, _ int) error {
		key := wr.p.Key(w.piece.Coords)
		return wr.inObject(key, wr.writeObject(w, key, w.piece))
	})
}

// guardEdge keeps a write at the array's edge from erasing what was appended
// there since the shape was read: it makes all of the piece's box count as
// inside. It reports whether it did.
func (wr *call) guardEdge(piece grid.Piece) (bool, error) {
	spans, reachesEdge := piece.Part.Spans, false
	for axis := range spans {
		s := &spans[axis]
		_, size := wr.p.Grid[axis].Bounds(piece.Coords[axis])
		reachesEdge = reachesEdge || s.Extent < size && (piece.Part.Points || s.Position(s.Count-1) == s.Extent-1)
	}
	if !reachesEdge {
		return false, nil
	}
	grown, err := wr.grown()
	for axis := 0; grown && axis < len(spans); axis++ {
		_, spans[axis].Extent = wr.p.Grid[axis].Bounds(piece.Coords[axis])
	}
	return grown, err
}

// writeObject replaces one object. If the piece does not cover it, the old one
// is read, and the write is made again should another writer get in between.
func (wr *call) writeObject(w *worker, key string, piece grid.Piece) error {
	c, err := wr.p.chainAt(piece.Coords)
	if err != nil {
		return err
	}
	if _, err := wr.guardEdge(piece); err != nil {
		return err
	}
	defer changed(piece.Coords)
	if piece.Part.Covers() && !wr.p.GeneralPath {
		return wr.replace(w, c, key, source{}, store.Condition{}, piece.Part)
	}
	unlock, _, err := wr.p.updating.lock(wr.ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	return objects.Retry(wr.ctx, func() error {
		old, cond, err := objects.OpenForUpdate(wr.ctx, wr.writer, key, c.updateRange())
		if err != nil {
			return err
		}
		if old != nil {
			defer old.Close()
		}
		err = wr.replace(w, c, key, objectSource(old), cond, piece.Part)
		if errors.Is(err, errCannotRemove) {
			err = wr.keepingFill().replace(w, c, key, objectSource(old), cond, piece.Part)
		}
		return err
	})
}

// updateRange returns the bytes of an object that a partial write will need first.
func (c *chain) updateRange() store.Range {
	if c.isPlainShard() && c.bytes > wholeFetchBytes {
		return c.shard.indexRange()
	}
	return store.Range{}
}

func (j *job) replace(w *worker, c *chain, key string, old source, cond store.Condition, part grid.Part) error {
	defer w.free()
	if c.isPlainShard() && !j.p.GeneralPath {
		out := sink{store: j.writer, key: key, holdBytes: localHoldBytes}
		if j.p.traits.Remote {
			out.holdBytes = min(remoteHoldBytes, int64(j.p.Memory/2))
		}
		b := c.shard.beginWrite(out)
		defer b.close()
		present, err := b.writeOver(j, old, w.permute(part, c.order))
		if err != nil {
			return err
		}
		return b.publish(j.ctx, present, cond)
	}
	data, err := c.write(j, w, old, part)
	switch {
	case err != nil:
		return err
	case data == nil:
		return remove(j.ctx, j.writer, key, cond)
	}
	return j.writer.Put(j.ctx, key, data, cond)
}

// publish stores a finished shard, or removes the old one if no chunk is present.
func (b *shardWrite) publish(ctx context.Context, present bool, cond store.Condition) error {
	if present {
		return b.out.commit(ctx, cond)
	}
	b.out.close()
	return remove(ctx, b.out.store, b.out.key, cond)
}

// remove deletes an object that would hold only the fill. If it was absent
// already, the write is complete and counts as earlier than any other.
func remove(ctx context.Context, st store.Writer, key string, cond store.Condition) error {
	if cond.IfAbsent {
		return nil
	}
	err := st.Delete(ctx, key, cond)
	if cond.IfVersion != "" && errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%w: %w", errCannotRemove, err)
	}
	return err
}

// errCannotRemove comes from services that have conditions for writes but not for deletes.
var errCannotRemove = errors.New("cannot safely remove an object that holds only the fill")

func (j job) keepingFill() *job {
	p := *j.p
	p.KeepFill, j.p = true, &p
	return &j
}

// WriteStored replaces the object at coords with data, or removes it if data is nil.
func (p *Pipeline) WriteStored(ctx context.Context, coords []int, data []byte) error {
	writer, err := p.writer(ctx)
	if err != nil {
		return err
	}
	defer changed(coords)
	key := p.Key(coords)
	if data == nil {
		err = writer.Delete(ctx, key, store.Condition{})
	} else {
		err = writer.Put(ctx, key, data, store.Condition{})
	}
	if err != nil {
		return &ObjectError{key, err}
	}
	return nil
}
