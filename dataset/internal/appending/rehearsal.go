package appending

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// rehearsing returns a sink that encodes each object as the append would, and reads it back from memory.
// It finds the values that the target's codecs refuse or give another meaning, while nothing is lost.
func (p *pairing) rehearsing(like blocks.Geometry) (blocks.Sink, error) {
	changes := &overlay{Wrapper: objects.Wrapper{Store: p.grown.Store}, kept: store.Memory()}
	stage, err := handle.Unpublished(changes, p.grown.Path, p.grown.Node, p.grown.Options)
	if err != nil {
		return nil, err
	}
	cells, array := blocks.CellsOf(stage), blocks.Whole(stage)
	// An object is held encoded, as it was given, and as it was read back.
	held := min(blocks.Product(append(cells.Largest(), 3, like.DType.Size())), mem.MaxBytes/16)
	forCodecs := like.Scratch
	like.Scratch = func(elementBytes int) int { return forCodecs(elementBytes) + held }
	perObject := max(like.Scratch(max(like.DType.Size(), 1)), 1)
	return blocks.Visitor{Like: like, Visit: func(ctx context.Context, box blocks.Box, values nd.View, scratch int) error {
		box = p.inTarget(box)
		touched := slices.Collect(cells.Touching(box))
		atOnce := max(min(scratch/perObject, like.Traits.Reads, len(touched)), 1)
		return sched.Each(ctx, atOnce, len(touched), func(i int) error {
			coords, _ := cells.Chunks(touched[i])
			object := cells.Box(touched[i])
			part := box.Intersect(object)
			given, err := box.Slice(values, part)
			if err == nil {
				err = p.rehearse(ctx, array, object, part, given, max(scratch/atOnce-held, 1))
			}
			return errors.Join(err, changes.forget(ctx, stage.Pipeline.Key(coords)))
		})
	}}, nil
}

// rehearse writes the new part of one object.
func (p *pairing) rehearse(ctx context.Context, stage *blocks.Array, object, part blocks.Box, given nd.View, scratch int) error {
	err := stage.Write(ctx, part, given, scratch)
	if errors.Is(err, nd.ErrType) {
		return matching.AsMismatch(err)
	}
	if err != nil || given.DType().Size() == 0 {
		return err
	}
	readBack := func(box blocks.Box) (nd.View, error) {
		values, err := nd.New(given.DType(), box.Shape...)
		if err != nil {
			return values, err
		}
		return values, stage.Read(ctx, box, values, scratch)
	}
	rounded, err := readBack(part)
	if err != nil {
		return err
	}
	if given, err = given.Clone(); err != nil {
		return err
	}
	if err := p.encoding.CheckRounding(given, rounded); err != nil {
		return matching.AsMismatch(err)
	}
	if object.Start[p.axis] >= p.start {
		return nil
	}
	// Old values share the object. If it was absent, the codecs now see its fill value for the first time.
	object.Shape[p.axis] = p.start - object.Start[p.axis]
	old, err := readBack(object)
	if err != nil {
		return err
	}
	return blocks.Comparing(blocks.Whole(p.target), p.differFromOld).Write(ctx, object, old, scratch)
}

func (p *pairing) differFromOld(box blocks.Box, i int, after, before []byte) error {
	if rounded, old, same := p.kept().Compare(after, before); !same {
		return job.Mismatchf("the target ends inside a chunk, and its codecs would round the old value at %v from %v to %v", box.Index(i), old, rounded)
	}
	return nil
}

// overlay is a store whose changes stay in memory.
type overlay struct {
	objects.Wrapper
	kept *store.MemoryStore
	// changed has the keys that kept answers for.
	changed sync.Map
}

// forget undoes the changes of a key.
func (o *overlay) forget(ctx context.Context, key string) error {
	o.changed.Delete(key)
	return o.kept.Delete(ctx, key, store.Condition{})
}

func (o *overlay) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if _, changed := o.changed.Load(key); changed {
		return o.kept.Open(ctx, key, first)
	}
	return o.Store.Open(ctx, key, first)
}

func (o *overlay) Put(ctx context.Context, key string, value []byte, _ store.Condition) error {
	o.changed.Store(key, true)
	return o.kept.Put(ctx, key, value, store.Condition{})
}

func (o *overlay) Delete(ctx context.Context, key string, _ store.Condition) error {
	o.changed.Store(key, true)
	return o.kept.Delete(ctx, key, store.Condition{})
}
