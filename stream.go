package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/pipeline"
	"github.com/gozarr/zarr/nd"
)

// StreamWriter writes an array plane by plane along its first axis, encoding
// and storing each chunk once. It holds two slabs of planes, each one chunk deep,
// however deep the shards are. It is not safe for concurrent use.
//
// Planes become visible as each row of stored objects is completed, and the rest
// at Close. Until then other writers to that row may have to wait. If one has
// changed an object that the stream fills only in part, the stream fails with
// [store.ErrConflict] rather than undo that write.
type StreamWriter struct {
	ctx   context.Context
	array *Array
	plane []int
	row   pipeline.Row

	// filling has the planes from start up to next, while spare is being stored.
	filling, spare nd.View
	start, next    int
	storing        chan error
	err            error
}

// Stream returns a writer whose first plane goes to position start of the first
// axis. Planes beyond the end grow the array, once they are stored. The writer
// must be closed, and ends when ctx does.
func (a *Array) Stream(ctx context.Context, start int) (*StreamWriter, error) {
	s, err := a.writable()
	if err != nil {
		return nil, err
	}
	shape := s.Array.Shape
	if len(shape) == 0 {
		return nil, fmt.Errorf("%w: an array without axes has no planes", nd.ErrShape)
	}
	if start < 0 || start > shape[0] {
		return nil, &nd.IndexError{Index: start, Extent: shape[0]}
	}
	return &StreamWriter{ctx: ctx, array: a, plane: shape[1:], start: start, next: start}, nil
}

// Write copies one plane, or a stack of them, and may return before they are
// stored. Once storing has failed, Write and Close return that error.
func (w *StreamWriter) Write(planes nd.View) (err error) {
	if w.err != nil {
		return w.err
	}
	shape := planes.Shape()
	if slices.Equal(shape, w.plane) {
		shape = append([]int{1}, shape...)
		if planes, err = planes.Broadcast(shape...); err != nil {
			return err
		}
	}
	pipe := w.array.state.Load().pipe
	switch {
	case len(shape) == 0 || !slices.Equal(shape[1:], w.plane):
		return fmt.Errorf("%w: a plane of the array has shape %v, but the view has %v", nd.ErrShape, w.plane, shape)
	case planes.DType().Packed() != pipe.DType:
		return fmt.Errorf("%w: the array holds %v, not %v", nd.ErrType, pipe.DType, planes.DType())
	case shape[0] > pipe.Grid[0].Reach()-w.next:
		return fmt.Errorf("%w: the grid ends at plane %d", nd.ErrShape, pipe.Grid[0].Reach())
	}
	for done := 0; done < shape[0] && w.err == nil; {
		end, endsRow := pipe.SlabEnd(w.start)
		// A full slab inside a row waits for the next plane, so that Close always has one to end the row with.
		if w.next == end {
			w.err = w.storeSlab(false)
			continue
		}
		n := min(shape[0]-done, end-w.next)
		w.err = w.take(planes, done, n, end-w.start)
		if done += n; w.err == nil && w.next == end && endsRow {
			w.err = w.storeSlab(true)
		}
	}
	return w.err
}

// take copies n planes, from the given one on, into a slab of the given depth.
func (w *StreamWriter) take(planes nd.View, from, n, depth int) (err error) {
	if w.filling.Rank() == 0 || w.filling.Shape()[0] < depth {
		if w.filling, err = nd.New(planes.DType().Packed(), append([]int{depth}, w.plane...)...); err != nil {
			return err
		}
	}
	at := w.next - w.start
	dst, dstErr := w.filling.Slice(nd.Select(nd.Span(at, at+n)))
	src, srcErr := planes.Slice(nd.Select(nd.Span(from, from+n)))
	if err := errors.Join(dstErr, srcErr, w.ctx.Err()); err != nil {
		return err
	}
	w.next += n
	return nd.Copy(dst, src)
}

// storeSlab starts to store the planes that are held, once the last slab is done.
func (w *StreamWriter) storeSlab(endsRow bool) error {
	if err := w.wait(); err != nil {
		return err
	}
	slab, start, end, done := w.filling, w.start, w.next, make(chan error, 1)
	w.filling, w.spare, w.start, w.storing = w.spare, slab, end, done
	go func() { done <- exported(w.store(slab, start, end, endsRow)) }()
	return nil
}

func (w *StreamWriter) wait() error {
	if w.storing == nil {
		return nil
	}
	defer func() { w.storing = nil }()
	return <-w.storing
}

func (w *StreamWriter) store(slab nd.View, start, end int, endsRow bool) error {
	pipe := w.array.state.Load().pipe
	if !slices.Equal(pipe.Shape[1:], w.plane) {
		return fmt.Errorf("%w: the array was resized to %v during the stream", nd.ErrShape, pipe.Shape)
	}
	grows := end > pipe.Shape[0]
	if grows {
		pipe = pipe.WithShape(append([]int{end}, w.plane...))
	}
	region, regionErr := nd.Select(nd.Span(start, end)).Resolve(pipe.Shape, nil)
	planes, planesErr := slab.Slice(nd.Select(nd.Span(0, end-start)))
	if err := errors.Join(regionErr, planesErr); err != nil {
		return err
	}
	if err := w.row.Add(w.ctx, pipe, region, planes, endsRow); err != nil || !grows || !endsRow {
		return err
	}
	_, err := w.array.reshape(w.ctx, func(stored *meta.Array) ([]int, error) {
		return append([]int{max(stored.Shape[0], end)}, stored.Shape[1:]...), nil
	})
	return err
}

// Close stores the planes that are left, and reports whether all were stored.
func (w *StreamWriter) Close() error {
	if errors.Is(w.err, errStreamClosed) {
		return nil
	}
	if w.err == nil && w.next > w.start {
		w.err = w.storeSlab(true)
	}
	if err := w.wait(); w.err == nil {
		w.err = err
	}
	w.row.Close()
	w.filling, w.spare = nd.View{}, nd.View{}
	if w.err != nil {
		return w.err
	}
	w.err = errStreamClosed
	return nil
}

var errStreamClosed = fmt.Errorf("stream: %w", fs.ErrClosed)
