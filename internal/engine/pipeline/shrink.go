package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	// Beyond this many chunks, a listing of those that exist is likely to be cheaper than asking for each.
	mostVisitedBlindly = 4096
	// eraseBatch is the most objects that are open at once, and share one call of the guard.
	eraseBatch = 64
)

// erasure is a write of the fill value that creates no chunk, and leaves alone one that it would not change.
type erasure struct {
	// trial makes it store nothing.
	trial   bool
	changed atomic.Bool
}

// Shrink erases what lies outside shape and inside the pipeline's own: it resets
// that part of the chunks on the edge, and then removes the chunks outside.
// It changes nothing if one of them lies behind a symbolic link.
func (p *Pipeline) Shrink(ctx context.Context, shape []int) error {
	shape = p.clip(shape)
	checkLinks := sync.OnceValue(func() error { return p.checkLinks(ctx, shape) })
	eraser := p.Guarded(func(ctx context.Context) error {
		if err := checkLinks(); err != nil || p.guard == nil {
			return err
		}
		return p.guard(ctx)
	})
	affected, err := p.affectedChunks(ctx, shape)
	if err != nil {
		return err
	}
	if err := eraser.eraseEdge(ctx, affected, shape, false); err != nil {
		return err
	}
	for batch := range batches(affected, func(coords []int) bool { return !p.Grid.Has(coords, shape) }) {
		if err := objects.Retry(ctx, func() error { return eraser.removeAll(ctx, batch) }); err != nil {
			return err
		}
	}
	return nil
}

// CheckShrink reports why Shrink would be refused: for a link, for damage on the edge, or by a codec. It changes nothing.
func (p *Pipeline) CheckShrink(ctx context.Context, shape []int) error {
	shape = p.clip(shape)
	if err := p.checkLinks(ctx, shape); err != nil {
		return err
	}
	affected, err := p.affectedChunks(ctx, shape)
	if err != nil {
		return err
	}
	return p.eraseEdge(ctx, affected, shape, true)
}

// clip returns the part of shape that lies inside the pipeline's, whose grid may reach no further.
func (p *Pipeline) clip(shape []int) []int {
	shape = slices.Clone(shape)
	for axis := range shape {
		shape[axis] = min(shape[axis], p.Shape[axis])
	}
	return shape
}

// checkLinks fails if a chunk that reaches outside shape lies in a folder that is a symbolic link.
func (p *Pipeline) checkLinks(ctx context.Context, shape []int) error {
	if _, canList := p.store.(store.Lister); !canList || p.traits.Remote {
		return nil
	}
	for object, err := range p.Objects(ctx) {
		if err != nil {
			return err
		}
		if object.Coords == nil || object.Link == "" || object.Link == object.Key {
			continue
		}
		start, extents := p.Grid.Box(object.Coords, p.Shape)
		for axis := range shape {
			if start[axis]+extents[axis] > shape[axis] {
				return fmt.Errorf("%q is a symbolic link, and nothing is erased through one", object.Link)
			}
		}
	}
	return nil
}

// batches yields the wanted coordinates, a batch at a time.
func batches(all iter.Seq[[]int], wanted func([]int) bool) iter.Seq[[][]int] {
	return func(yield func([][]int) bool) {
		var batch [][]int
		for coords := range all {
			if wanted(coords) {
				batch = append(batch, slices.Clone(coords))
			}
			if len(batch) < min(eraseBatch, quota.Files().Workers) {
				continue
			}
			if !yield(batch) {
				return
			}
			batch = nil
		}
		if batch != nil {
			yield(batch)
		}
	}
}

// removeAll removes the objects that are stored at the given coordinates, if the guard agrees.
func (p *Pipeline) removeAll(ctx context.Context, batch [][]int) error {
	writer, err := p.writer(ctx)
	if err != nil {
		return err
	}
	var group sched.Group
	group.Start(ctx, sched.Limits{Compute: p.Workers, Waiting: p.traits.Writes})
	defer group.Stop()
	found := make([]store.Object, len(batch))
	defer func() {
		for _, object := range found {
			if object != nil {
				object.Close()
			}
		}
	}()
	err = group.For(len(batch), func(i int) error {
		key := p.Key(batch[i])
		object, err := writer.Open(p.opening(ctx), key, store.Range{Length: 1})
		if err == nil {
			found[i] = object
		} else if !errors.Is(err, fs.ErrNotExist) {
			return &errs.ChunkError{Key: key, Err: err}
		}
		return nil
	})
	if err != nil || !slices.ContainsFunc(found, func(object store.Object) bool { return object != nil }) {
		return err
	}
	if err := p.guard(ctx); err != nil {
		return err
	}
	defer closePinned(func(key string) bool { return strings.HasPrefix(key, p.dir) })
	return group.For(len(batch), func(i int) error {
		if found[i] == nil {
			return nil
		}
		key := p.Key(batch[i])
		defer p.changed(batch[i], key)
		return errs.InChunk(key, putOrDelete(ctx, writer, key, nil, store.Condition{IfVersion: found[i].Version()}))
	})
}

// affectedChunks yields each chunk that may hold an element outside shape, once.
func (p *Pipeline) affectedChunks(ctx context.Context, shape []int) (iter.Seq[[]int], error) {
	// The chunks are those of one box for each axis that shrinks, less the earlier boxes.
	var boxes [][2][]int
	hi, total := p.Grid.Counts(p.Shape), 0
	for axis := range shape {
		if shape[axis] >= p.Shape[axis] {
			continue
		}
		lo := make([]int, len(shape))
		lo[axis], _, _ = p.Grid[axis].Locate(shape[axis])
		boxes = append(boxes, [2][]int{lo, slices.Clone(hi)})
		hi[axis] -= lo[axis]
		count, ok := mem.Product(1, hi...)
		if !ok || count > mostVisitedBlindly {
			count = mostVisitedBlindly + 1
		}
		total += count
		hi[axis] = lo[axis]
	}
	if _, ok := p.store.(store.Lister); !ok || total <= mostVisitedBlindly {
		return func(yield func([]int) bool) {
			for _, box := range boxes {
				for coords := range grid.Each(box[0], box[1]) {
					if !yield(coords) {
						return
					}
				}
			}
		}, nil
	}
	var stored [][]int
	for object, err := range p.Objects(ctx) {
		if err != nil {
			return nil, err
		}
		if object.Coords != nil && !grid.Contains(hi, object.Coords) {
			stored = append(stored, object.Coords)
		}
	}
	return slices.Values(stored), nil
}

// eraseEdge resets the cut-off part of the affected chunks that stay.
func (p *Pipeline) eraseEdge(ctx context.Context, affected iter.Seq[[]int], shape []int, trial bool) error {
	limits := sched.Limits{Compute: p.Workers, Waiting: p.traits.Writes}
	if p.chain != nil {
		limits = p.limits(p.traits.Writes, true)
	}
	var group sched.Group
	group.Start(ctx, limits)
	defer group.Stop()
	for batch := range batches(affected, func(coords []int) bool { return p.Grid.Has(coords, shape) }) {
		if err := group.For(len(batch), func(i int) error { return p.eraseOutside(ctx, batch[i], shape, trial) }); err != nil {
			return err
		}
	}
	return nil
}

// eraseOutside resets the cut-off part of a chunk on the edge.
func (p *Pipeline) eraseOutside(ctx context.Context, coords, shape []int, trial bool) error {
	if p.chain == nil {
		if absent, err := p.isAbsent(ctx, coords); absent || err != nil {
			return err
		}
		return &errs.ChunkError{Key: p.Key(coords), Err: fmt.Errorf("%w: it lies on the edge, and cannot be decoded to erase what is beyond", codec.ErrUnsupported)}
	}
	start, extents := p.Grid.Box(coords, p.Shape)
	fill, err := p.Fill.View(p.DType)
	if err != nil {
		return err
	}
	for axis := range shape {
		end := start[axis] + extents[axis]
		if end <= shape[axis] {
			continue
		}
		from, size := slices.Clone(start), slices.Clone(extents)
		from[axis], size[axis] = shape[axis], end-shape[axis]
		region, err := nd.Box(from, size).Resolve(p.Shape, nil)
		if err != nil {
			return err
		}
		values, err := fill.Broadcast(size...)
		if err != nil {
			return err
		}
		if err := p.erase(ctx, region, values, trial); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pipeline) erase(ctx context.Context, region nd.Region, fill nd.View, trial bool) error {
	wr, err := p.beginWriting(ctx, region, fill, false)
	if err != nil {
		return err
	}
	defer wr.end()
	wr.erasure = &erasure{trial: trial}
	return wr.writeObjects()
}

// errAlreadyFill reports a chunk that an erasure would not change.
var errAlreadyFill = errors.New("nothing to erase")

// reset is assemble for an erasure.
func (c *chain) reset(j *job, w *worker, stored []byte, part grid.Part) (strided.Elements, error) {
	old, chunk := w.elements(&c.form), w.elements(&c.form)
	if err := c.decodeInto(j, w, old, stored); err != nil {
		return chunk, err
	}
	copy(chunk.Bytes, old.Bytes)
	copy(chunk.Strings, old.Strings)
	copy(chunk.Blobs, old.Blobs)
	j.collect(w, &c.form, part, chunk)
	if bytes.Equal(chunk.Bytes, old.Bytes) && slices.Equal(chunk.Strings, old.Strings) && slices.EqualFunc(chunk.Blobs, old.Blobs, bytes.Equal) {
		return chunk, errAlreadyFill
	}
	j.erasure.changed.Store(true)
	if err := j.p.CheckEncode(); err != nil {
		return chunk, fmt.Errorf("the edge cuts through it, and it cannot be written again: %w", err)
	}
	return chunk, nil
}

func (p *Pipeline) isAbsent(ctx context.Context, coords []int) (bool, error) {
	object, key, err := p.OpenStored(ctx, coords, store.Range{Length: 1})
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, &errs.ChunkError{Key: key, Err: err}
	}
	return false, object.Close()
}
