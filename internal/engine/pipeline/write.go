package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/syncbatch"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// A shard that outgrows these sizes is staged in the store instead of held in memory.
const (
	localHoldBytes  = 256 << 10
	remoteHoldBytes = 64 << 20
)

// writer returns the store, once the array is known to be writable.
func (p *Pipeline) writer(ctx context.Context) (store.Writer, error) {
	writer, err := objects.Writer(p.store)
	if err != nil {
		return nil, err
	}
	_, err = p.StoredKeys(ctx)
	return writer, err
}

func (p *Pipeline) beginWriting(ctx context.Context, region nd.Region, src nd.View, keepBeyond bool) (*call, error) {
	writer, err := p.writer(ctx)
	if err != nil {
		return nil, err
	}
	c, err := p.begin(ctx, region, src, writer)
	if err != nil {
		return nil, err
	}
	c.keepBeyond = keepBeyond
	c.mayRoundAgain = p.chain.lossy && !p.fillsChunks(c.part)
	return c, nil
}

// Write stores src, which is in host memory, in a region of the array.
//
// With keepBeyond it keeps what lies beyond the shape in the objects on the edge,
// which must then be read. Only a writer that has the array to itself may do without.
func (p *Pipeline) Write(ctx context.Context, region nd.Region, src nd.View, keepBeyond bool) error {
	if err := p.CheckEncode(); err != nil {
		return err
	}
	wr, err := p.beginWriting(ctx, region, src, keepBeyond)
	if err != nil {
		return err
	}
	defer wr.end()
	return wr.writeObjects()
}

func (wr *call) writeObjects() (err error) {
	wr.plan.Split(wr.part, wr.p.Grid)
	if traits := wr.p.traits; traits.Folder != "" && traits.Writes > 0 && wr.plan.Len() > 1 && !wr.p.GeneralPath {
		ctx := wr.ctx
		var syncs *syncbatch.Batch
		wr.ctx, syncs = syncbatch.Begin(ctx, wr.writer)
		defer func() {
			wr.ctx = ctx
			if syncErr := syncs.Finish(ctx, traits.Writes); syncErr != nil {
				err = errors.Join(syncErr, err)
			}
		}()
	}
	return wr.eachPlanned(func(wr *call, w *worker, _ int) error {
		key := wr.p.Key(w.piece.Coords)
		return wr.inObject(key, wr.writeObject(w, key, w.piece))
	})
}

// setExtents says how much of a piece's object counts as inside an array of the
// given shape. With a nil shape all of it does, so that a write keeps what lies beyond the edge.
func (p *Pipeline) setExtents(piece grid.Piece, shape []int) {
	for axis := range piece.Part.Spans {
		start, size := p.Grid[axis].Bounds(piece.Coords[axis])
		if shape != nil {
			size = min(size, shape[axis]-start)
		}
		piece.Part.Spans[axis].Extent = size
	}
}

// writeObject replaces one object. If the piece does not cover it, the old one
// is read, and the write is made again should another writer get in between.
func (wr *call) writeObject(w *worker, key string, piece grid.Piece) error {
	p := wr.p
	c, err := p.chainAt(piece.Coords)
	if err != nil {
		return err
	}
	defer p.changed(piece.Coords, key)
	first := c.updateRange()
	if c.isPlainShard() && wr.replacesAll(piece.Part) {
		first = c.shard.indexRange()
	}
	if wr.keepBeyond {
		p.setExtents(piece, nil)
	}
	if wr.replacesAll(piece.Part) && p.guard == nil && wr.erasure == nil && !p.GeneralPath {
		return wr.replace(w, c, key, source{}, store.Condition{}, piece.Part)
	}
	unlock, err := p.updating.Lock(wr.ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	return objects.Retry(wr.ctx, func() error {
		old, cond, err := objects.OpenForUpdate(p.opening(wr.ctx), wr.writer, key, first)
		if err != nil {
			return err
		}
		if old != nil {
			defer old.Close()
		}
		src := objectSource(old)
		if wr.replacesAll(piece.Part) && wr.erasure == nil && !p.GeneralPath {
			src = source{}
		}
		err = wr.update(w, c, key, src, cond, piece.Part)
		if errors.Is(err, errs.ErrDamaged) && wr.keepBeyond {
			return wr.repair(w, c, key, src, cond, piece, err)
		}
		return err
	})
}

// update is replace for a write with a condition.
func (j *job) update(w *worker, c *chain, key string, old source, cond store.Condition, part grid.Part) error {
	err := j.replace(w, c, key, old, cond, part)
	if errors.Is(err, errCannotRemove) {
		return j.keepingFill().replace(w, c, key, old, cond, part)
	}
	return err
}

// repair writes a piece over a damaged object on the edge, giving up what lies
// beyond the stored shape. It returns damage if the piece does not cover what is damaged.
func (wr *call) repair(w *worker, c *chain, key string, old source, cond store.Condition, piece grid.Piece, damage error) error {
	if wr.p.Watch == nil {
		return damage
	}
	shape, err := wr.p.Watch.Shape(wr.ctx)
	if err != nil {
		return err
	}
	shape = slices.Clone(shape)
	for axis := range shape {
		shape[axis] = max(shape[axis], wr.p.Shape[axis])
	}
	wr.p.setExtents(piece, shape)
	defer wr.p.setExtents(piece, nil)
	err = wr.update(w, c, key, old, cond, piece.Part)
	if errors.Is(err, errs.ErrDamaged) && wr.replacesAll(piece.Part) {
		return wr.update(w, c, key, source{}, cond, piece.Part)
	}
	return err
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
		b.keepEmpty = j.keepsEmptyShard()
		defer b.close()
		if err := b.setOld(j, old); err != nil {
			return err
		}
		if err := b.add(j, w.permute(part, c.order)); err != nil {
			return err
		}
		if proceed, err := j.mayReplace(cond); !proceed {
			return err
		}
		present, err := b.finish(j)
		if err != nil {
			return err
		}
		return b.publish(j.ctx, present, cond)
	}
	data, err := c.write(j, w, old, part)
	if err != nil {
		return err
	}
	if proceed, err := j.mayReplace(cond); !proceed {
		return err
	}
	if data == nil {
		return remove(j.ctx, j.writer, key, cond)
	}
	return j.writer.Put(j.ctx, key, data, cond)
}

// keepsEmptyShard reports whether a shard stays although an erasure has taken its last chunk.
func (j *job) keepsEmptyShard() bool { return j.erasure != nil && j.p.KeepFill }

// mayReplace reports whether the object that a write has read under cond is to be replaced.
func (j *job) mayReplace(cond store.Condition) (bool, error) {
	if e := j.erasure; e != nil && (e.trial || !e.changed.Load()) {
		return false, nil
	}
	if j.p.guard == nil || cond.IfAbsent {
		return true, nil
	}
	err := j.p.guard(j.ctx)
	return err == nil, err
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
	j.p = j.p.KeepingFill()
	return &j
}

// WriteStored replaces the object at coords with data, or removes it if data is nil.
func (p *Pipeline) WriteStored(ctx context.Context, coords []int, data []byte) error {
	writer, err := p.writer(ctx)
	if err != nil {
		return err
	}
	key := p.Key(coords)
	defer p.changed(coords, key)
	if p.guard == nil {
		err = putOrDelete(ctx, writer, key, data, store.Condition{})
	} else {
		err = objects.Retry(ctx, func() error { return p.writeStoredGuarded(ctx, writer, key, data) })
	}
	return errs.InChunk(key, err)
}

func (p *Pipeline) writeStoredGuarded(ctx context.Context, st store.Writer, key string, data []byte) error {
	old, cond, err := objects.OpenForUpdate(p.opening(ctx), st, key, store.Range{Length: 1})
	if err != nil {
		return err
	}
	if old != nil {
		defer old.Close()
	}
	if err := p.guard(ctx); err != nil {
		return err
	}
	return putOrDelete(ctx, st, key, data, cond)
}

func putOrDelete(ctx context.Context, st store.Writer, key string, data []byte, cond store.Condition) error {
	if data != nil {
		return st.Put(ctx, key, data, cond)
	}
	err := remove(ctx, st, key, cond)
	if errors.Is(err, errCannotRemove) {
		return st.Delete(ctx, key, store.Condition{})
	}
	return err
}
