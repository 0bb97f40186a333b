package variables

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// held keeps one result for each array, and has it worked out once however many ask at a time. It keeps no error.
type held[T any] struct{ entries sync.Map }

type heldEntry[T any] struct {
	// turn is a lock that a context can give up waiting for.
	turn  chan struct{}
	value atomic.Pointer[T]
}

func (h *held[T]) get(ctx context.Context, array *metadata.Node, load func() (*T, error)) (*T, error) {
	found, ok := h.entries.Load(array)
	if !ok {
		found, _ = h.entries.LoadOrStore(array, &heldEntry[T]{turn: make(chan struct{}, 1)})
	}
	entry := found.(*heldEntry[T])
	if value := entry.value.Load(); value != nil {
		return value, nil
	}
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if value := entry.value.Load(); value != nil {
		return value, nil
	}
	value, err := load()
	if err != nil {
		return nil, err
	}
	entry.value.Store(value)
	return value, nil
}

// maxHeldBytes bounds an array that [Variable.ReadHeld] keeps.
const maxHeldBytes = 32 << 20

// ReadHeld is [Variable.Read] for those who ask again and again. A coordinate or its
// bounds, unless large, is read whole and only once for a dataset and all its parts.
func (v *Variable) ReadHeld(ctx context.Context) (nd.View, error) {
	a := v.Node.Array
	size, ok := mem.Product(max(a.DType.Size(), 1), a.Shape...)
	if v.Role == convention.Data || !ok || size == 0 || size > maxHeldBytes {
		return v.Read(ctx)
	}
	whole, err := v.whole.stored.get(ctx, v.Node.Node, func() (*nd.View, error) {
		values, err := v.whole.at(v.Path).Read(ctx)
		return &values, err
	})
	if err != nil {
		return nd.View{}, err
	}
	values := *whole
	for i, axis := range v.Axes {
		if values, err = take(values, i, axis.Positions); err != nil {
			return nd.View{}, err
		}
	}
	if values, err = values.Clone(); err != nil {
		return nd.View{}, err
	}
	if v.shift.Degrees != nil {
		if err := subset.Relabel(v.Node.Node, v.shift, values, v.shift.Axis, 0); err != nil {
			return nd.View{}, err
		}
	}
	return values.Reshape(v.Region().Shape()...)
}

// take returns some positions on one axis of a view, which keeps that axis. The result may alias it.
func take(values nd.View, axis int, positions nd.Axis) (nd.View, error) {
	along := func(v nd.View, index nd.Index) (nd.View, error) {
		return v.Slice(nd.Select(append(make([]nd.Index, axis), index)...))
	}
	if positions.List == nil && positions.Step == 1 {
		return along(values, nd.Span(positions.Start, positions.Start+positions.Count))
	}
	shape := append([]int(nil), values.Shape()...)
	shape[axis] = positions.Count
	taken, err := nd.New(values.DType(), shape...)
	if err != nil {
		return taken, err
	}
	for i := range positions.Count {
		from, err := along(values, nd.At(blocks.Position(positions, i)))
		if err != nil {
			return taken, err
		}
		to, err := along(taken, nd.At(i))
		if err != nil {
			return taken, err
		}
		if err := nd.Copy(to, from); err != nil {
			return taken, err
		}
	}
	return taken, nil
}
