package appending

import (
	"context"
	"errors"
	"slices"
	"sort"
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
	cells := blocks.CellsOf(stage)
	// An object is held encoded, as it was given, and as it was read back.
	held := min(blocks.Product(append(cells.Largest(), 3, like.DType.Size())), mem.MaxBytes/16)
	forCodecs := like.Scratch
	like.Scratch = func(elementBytes int) int { return forCodecs(elementBytes) + held }
	perObject := max(like.Scratch(max(like.DType.Size(), 1)), 1)
	written := p.written()
	return blocks.Visitor{Like: like, Visit: func(ctx context.Context, box blocks.Box, values nd.View, scratch int) error {
		touched := slices.Collect(cells.Touching(p.inTarget(written, box)))
		atOnce := max(min(scratch/perObject, like.Traits.Reads, len(touched)), 1)
		return sched.Each(ctx, atOnce, len(touched), func(i int) error {
			coords, _ := cells.Chunks(touched[i])
			object := cells.Box(touched[i])
			part := box.Intersect(p.amongWritten(written, object))
			if slices.Contains(part.Shape, 0) {
				return nil
			}
			given, err := box.Slice(values, part)
			if err == nil {
				err = p.rehearse(ctx, stage, written, object, part, given, max(scratch/atOnce-held, 1))
			}
			return errors.Join(err, changes.forget(ctx, stage.Pipeline.Key(coords)))
		})
	}}, nil
}

// inTarget returns the least box of the grown target that holds a box of the written values.
func (p *pairing) inTarget(written nd.Axis, box blocks.Box) blocks.Box {
	first := blocks.Position(written, box.Start[p.axis])
	last := blocks.Position(written, box.Start[p.axis]+box.Shape[p.axis]-1)
	return withSpan(box, p.axis, first, last+1)
}

// amongWritten returns the box of the written values that lie in a box of the grown target.
func (p *pairing) amongWritten(written nd.Axis, box blocks.Box) blocks.Box {
	before := func(position int) int {
		return sort.Search(written.Count, func(i int) bool { return blocks.Position(written, i) >= position })
	}
	return withSpan(box, p.axis, before(box.Start[p.axis]), before(box.Start[p.axis]+box.Shape[p.axis]))
}

// withSpan returns a box that on one axis reaches from start up to end.
func withSpan(box blocks.Box, axis, start, end int) blocks.Box {
	box = blocks.Box{Start: slices.Clone(box.Start), Shape: slices.Clone(box.Shape)}
	box.Start[axis] = start
	box.Shape[axis] = end - start
	return box
}

// rehearse writes the new part of one object, which is a box of the written values.
func (p *pairing) rehearse(ctx context.Context, stage *handle.Node, written nd.Axis, object, part blocks.Box, given nd.View, scratch int) error {
	positions := pickEach(span(part.Start[p.axis], part.Shape[p.axis]), func(i int) int { return blocks.Position(written, i) })
	place, err := within(stage, part, p.axis, axisOf(positions))
	if err != nil {
		return err
	}
	err = place.Write(ctx, wholeOf(place), given, scratch)
	if errors.Is(err, nd.ErrType) {
		return matching.AsMismatch(err)
	}
	if err != nil || given.DType().Size() == 0 {
		return err
	}
	rounded, err := readAll(ctx, place, scratch)
	if err != nil {
		return err
	}
	if given, err = given.Clone(); err != nil {
		return err
	}
	if err := p.encoding.CheckRounding(given, rounded); err != nil {
		return matching.AsMismatch(err)
	}
	return p.checkOthersStay(ctx, stage, object, scratch)
}

// checkOthersStay compares the old values that share an object with new ones.
// If it was absent, the codecs have now seen its fill value for the first time.
func (p *pairing) checkOthersStay(ctx context.Context, stage *handle.Node, object blocks.Box, scratch int) error {
	var others []int
	for position := object.Start[p.axis]; position < min(object.Start[p.axis]+object.Shape[p.axis], p.start); position++ {
		if _, isReplaced := slices.BinarySearch(p.steps.to, position); !isReplaced {
			others = append(others, position)
		}
	}
	if others == nil {
		return nil
	}
	after, afterErr := within(stage, object, p.axis, axisOf(others))
	before, beforeErr := within(p.target, object, p.axis, axisOf(others))
	if err := errors.Join(afterErr, beforeErr); err != nil {
		return err
	}
	values, err := readAll(ctx, after, scratch)
	if err != nil {
		return err
	}
	differ := func(box blocks.Box, i int, after, before []byte) error {
		rounded, old, same := p.kept().Compare(after, before)
		if same {
			return nil
		}
		index := blocks.Box{Start: object.Start, Shape: box.Shape}.Index(i)
		index[p.axis] = others[index[p.axis]-object.Start[p.axis]]
		return job.Mismatchf("new values share a chunk with old ones, and its codecs would round the old value at %v from %v to %v", index, old, rounded)
	}
	return blocks.Comparing(before, differ).Write(ctx, wholeOf(before), values, scratch)
}

func wholeOf(source blocks.Source) blocks.Box {
	shape := source.Geometry().Shape
	return blocks.Box{Start: make([]int, len(shape)), Shape: shape}
}

func readAll(ctx context.Context, source blocks.Source, scratch int) (nd.View, error) {
	whole := wholeOf(source)
	values, err := nd.New(source.Geometry().DType, whole.Shape...)
	if err != nil {
		return values, err
	}
	return values, source.Read(ctx, whole, values, scratch)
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
