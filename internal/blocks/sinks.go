package blocks

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Visitor is a sink that hands each block to a function.
type Visitor struct {
	Like  Geometry
	Visit func(ctx context.Context, box Box, values nd.View, scratch int) error
}

// Geometry implements [Sink].
func (v Visitor) Geometry() Geometry { return v.Like }

// Write implements [Sink].
func (v Visitor) Write(ctx context.Context, box Box, values nd.View, scratch int) error {
	return v.Visit(ctx, box, values, scratch)
}

// Stream gives use all the values of a source in C order, a block at a time.
func Stream(ctx context.Context, source Source, o Options, use func(values nd.View) error) error {
	from := source.Geometry()
	sink := Visitor{
		Like:  Geometry{Shape: from.Shape, DType: from.DType, Ordered: true},
		Visit: func(_ context.Context, _ Box, values nd.View, _ int) error { return use(values) },
	}
	return Run(ctx, o, New(source, nil, sink))
}

// Visit gives use the values of a source, in blocks that suit its chunks and in no promised
// order. It makes one call at a time. See [Transfer.Occupied] for occupied, which may be nil.
func Visit(ctx context.Context, source Source, occupied iter.Seq[Box], o Options, use func(box Box, values nd.View) error) error {
	var mu sync.Mutex
	like := source.Geometry()
	like.Objects = like.Chunks
	like.Encoding = 0
	sink := Visitor{Like: like, Visit: func(_ context.Context, box Box, values nd.View, _ int) error {
		mu.Lock()
		defer mu.Unlock()
		return use(box, values)
	}}
	t := New(source, nil, sink)
	t.Occupied = occupied
	return Run(ctx, o, t)
}

// Visiting returns a transfer that gives use the values of a source, in blocks that suit its chunks and several at a time.
func Visiting(source Source, use func(ctx context.Context, values nd.View) error) *Transfer {
	like := source.Geometry()
	like.Objects = like.Chunks
	like.Encoding = 0
	visit := func(ctx context.Context, _ Box, values nd.View, _ int) error { return use(ctx, values) }
	return New(source, nil, Visitor{Like: like, Visit: visit})
}

// Comparing returns a sink that holds each block against the same box of another
// source. For each element whose bits differ it calls differ, which must be safe for concurrent use.
func Comparing(other Source, differ func(box Box, i int, given, found []byte) error) Sink {
	return Beside(other, func(box Box, given, found nd.View) error {
		return eachDifference(given, found, func(i int, x, y []byte) error { return differ(box, i, x, y) })
	})
}

// Beside returns a sink that gives use each block with the same box of another source, several at
// a time. The budget holds only if the elements of that source are no larger than the block's.
func Beside(other Source, use func(box Box, given, found nd.View) error) Sink {
	like := other.Geometry()
	like.Objects = like.Chunks
	like.Traits.Writes = like.Traits.Reads
	like.Encoding = like.Decoding
	like.Doubles = true
	return Visitor{Like: like, Visit: func(ctx context.Context, box Box, values nd.View, scratch int) error {
		buffer := mem.Borrow(values.Len() * like.DType.Size())
		defer buffer.Release()
		otherValues, err := ViewIn(buffer.B, like.DType, box.Shape)
		if err != nil {
			return err
		}
		if err := other.Read(ctx, box, otherValues, scratch); err != nil {
			return err
		}
		return use(box, values, otherValues)
	}}
}

// ViewIn returns a view on a buffer, or a new one if its elements are strings or blobs.
func ViewIn(buffer []byte, t nd.DType, shape []int) (nd.View, error) {
	if t.Size() == 0 {
		return nd.New(t, shape...)
	}
	return nd.HostBuffer(buffer).View(t, shape...)
}

func eachDifference(a, b nd.View, differ func(i int, x, y []byte) error) error {
	first, err := elementsOf(a)
	if err != nil {
		return err
	}
	second, err := elementsOf(b)
	if err != nil || first.equal(second, a.Len()) {
		return err
	}
	for i := range a.Len() {
		x, y := first.at(i), second.at(i)
		if bytes.Equal(x, y) {
			continue
		}
		if err := differ(i, x, y); err != nil {
			return err
		}
	}
	return nil
}

// Index returns the position of the i-th element of a box, in C order.
func (b Box) Index(i int) []int {
	index := Unravel(i, b.Shape)
	for axis := range index {
		index[axis] += b.Start[axis]
	}
	return index
}

// Rehearsal returns the array on a store that keeps no change, if its codecs may
// refuse a value of its type, and otherwise nil. Writing there first finds such a value while nothing is lost.
func Rehearsal(n *handle.Node) (*handle.Node, error) {
	if !slices.ContainsFunc(n.Array.Codecs, metadata.MayRefuse) {
		return nil, nil
	}
	return n.Through(discarding{objects.Wrapper{Store: n.Store}})
}

type discarding struct{ objects.Wrapper }

func (discarding) Put(context.Context, string, []byte, store.Condition) error { return nil }
func (discarding) Delete(context.Context, string, store.Condition) error      { return nil }

// Put stores the values of a source in part of an array. Nothing changes if the array's
// codecs refuse one of them. After any other failure, began says whether some may be stored.
func Put(ctx context.Context, n *handle.Node, sel nd.Selection, source Source, o Options) (began bool, err error) {
	write := func(n *handle.Node) error {
		sink, err := Select(n, sel)
		if err != nil {
			return err
		}
		return Run(ctx, o, New(source, nil, sink))
	}
	rehearsal, err := Rehearsal(n)
	if err == nil && rehearsal != nil {
		err = write(rehearsal)
	}
	if err != nil {
		return false, err
	}
	return true, write(n)
}
