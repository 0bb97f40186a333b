package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
)

// StreamWriter writes an array plane by plane along its first axis, encoding
// and storing each chunk once. It holds two slabs of planes, each one chunk deep,
// however deep the shards are. It is not safe for concurrent use.
//
// Planes become visible as each row of stored objects is completed, and the rest
// at Flush or Close. A stream fails with [ErrChanged] if the array is deleted or
// replaced, or shrunk under it.
type StreamWriter struct {
	ctx context.Context
	// pipe says where slabs end.
	pipe  *pipeline.Pipeline
	plane []int
	first int
	// place is what AppendStream has reserved, or nil.
	place *place

	// filling has the planes from start up to next, while spare is being stored.
	filling, spare nd.View
	start, next    int
	// target belongs to the goroutine that stores a slab, until storing has its outcome.
	target  streamTarget
	storing chan sched.Outcome
	err     error
	// refused is why the last Write took none of its planes, or nil. The stream can go on.
	refused error
}

// Stream returns a writer whose first plane goes to position start of the first
// axis. Planes beyond the end grow the array, once they are stored. The writer
// must be closed, and ends when ctx does.
//
// It fails with [store.ErrConflict] rather than undo what another writer has done:
// changed an object that the stream fills only in part, or moved the end at which it
// would grow the array. To add planes while others do, use [Array.AppendStream].
func (a *Array) Stream(ctx context.Context, start int) (*StreamWriter, error) {
	node, err := a.streamable()
	if err != nil {
		return nil, err
	}
	stored, err := node.Watch.Shape(ctx)
	if err != nil {
		return nil, err
	}
	if stored[0] < node.Array.Shape[0] {
		// The stream grows the array from its stored end.
		node, err = a.withShape(node.Node, append([]int{stored[0]}, node.Array.Shape[1:]...))
		if err != nil {
			return nil, err
		}
	}
	if length := node.Array.Shape[0]; start < 0 || start > length {
		return nil, &nd.IndexError{Index: start, Extent: length}
	}
	return a.newStream(ctx, node, start), nil
}

// AppendStream grows the array by count planes along its first axis, and returns
// a writer that fills them. [StreamWriter.Start] tells where they are. Like
// [Array.Append] it reserves its place first, so any number of both may run at once.
// Until they are stored, its planes read as the fill value, and they stay so if the process is killed.
//
// Close gives back the planes that were not stored. If another place lies behind
// them by then, they stay, and Close fails and says which they are.
func (a *Array) AppendStream(ctx context.Context, count int) (*StreamWriter, error) {
	known, err := a.streamable()
	if err != nil {
		return nil, err
	}
	if count < 0 {
		return nil, fmt.Errorf("%w: cannot append %d planes", nd.ErrShape, count)
	}
	p, err := a.reserve(ctx, 0, true, func(stored *metadata.Node) (int, error) {
		return count, known.CheckSame(a.Path(), stored)
	})
	if err != nil {
		return nil, err
	}
	w := a.newStream(ctx, p.node, p.start)
	w.place = &p
	return w, nil
}

func (a *Array) streamable() (*handle.Node, error) {
	node, err := a.writable()
	if err == nil && len(node.Array.Shape) == 0 {
		return nil, fmt.Errorf("%w: an array without axes has no planes", nd.ErrShape)
	}
	return node, err
}

func (a *Array) newStream(ctx context.Context, node *handle.Node, start int) *StreamWriter {
	return &StreamWriter{
		ctx: ctx, pipe: node.Pipeline, plane: node.Array.Shape[1:],
		first: start, start: start, next: start,
		target: streamTarget{array: a, node: node},
	}
}

// Start returns the position of the stream's first plane on the first axis.
func (w *StreamWriter) Start() int { return w.first }

// Write copies one plane, or a stack of them, and may return before they are
// stored. Once storing has failed, Write, Flush and Close return that error.
// Planes of the wrong shape or type are refused, and the stream can go on.
func (w *StreamWriter) Write(planes nd.View) error {
	if w.err != nil {
		return w.err
	}
	planes, w.refused = w.asStack(planes)
	if w.refused != nil {
		return w.refused
	}
	count := planes.Shape()[0]
	for done := 0; done < count && w.err == nil; {
		end, endsRow := w.slabEnd()
		// A full slab inside a row waits for the next plane, so that Flush always has one to end the row with.
		if w.next == end {
			w.err = w.storeSlab(false)
			continue
		}
		n := min(count-done, end-w.next)
		w.err = w.take(planes, done, n, end-w.start)
		done += n
		if w.err == nil && w.next == end && endsRow {
			w.err = w.storeSlab(true)
		}
	}
	return w.err
}

// asStack returns one plane or several as a stack, if they suit the stream.
func (w *StreamWriter) asStack(planes nd.View) (nd.View, error) {
	stack, err := handle.Stack(planes, w.plane, w.pipe.DType)
	if err != nil || w.place == nil {
		return stack, err
	}
	if count := stack.Shape()[0]; count > w.place.end-w.next {
		return nd.View{}, fmt.Errorf("%w: %d more planes do not fit the %d that were reserved", nd.ErrShape, count, w.place.end-w.place.start)
	}
	return stack, nil
}

// isShared reports whether the slab that is being filled lies in a row where other appends may have their places.
func (w *StreamWriter) isShared() bool {
	if w.place == nil {
		return false
	}
	start, end := w.pipe.RowAt(w.start)
	return start < w.place.start || end > w.place.end
}

// sharedSlabBytes is how much of a shared row is gathered, since each slab rewrites the row's shards.
const sharedSlabBytes = 128 << 20

// slabEnd returns where the slab that is being filled ends, and whether it is stored as soon as it is full.
func (w *StreamWriter) slabEnd() (end int, endsRow bool) {
	end, endsRow = w.pipe.SlabEnd(w.start)
	if !w.isShared() {
		return end, endsRow
	}
	_, rowEnd := w.pipe.RowAt(w.start)
	planeBytes, _ := mem.Product(max(w.pipe.DType.Size(), 1), w.plane...)
	depth := min(sharedSlabBytes, w.pipe.Memory/4) / max(planeBytes, 1)
	return min(max(end, w.start+depth), rowEnd, w.place.end), true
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
	planes, err := w.filling.Slice(nd.Select(nd.Span(0, w.next-w.start)))
	if err != nil {
		return err
	}
	full := slab{planes: planes, start: w.start, end: w.next, endsRow: endsRow, shared: w.isShared()}
	w.filling, w.spare = w.spare, w.filling
	w.start = w.next
	done := make(chan sched.Outcome, 1)
	w.storing = done
	go sched.Catch(func() error { return w.target.store(w.ctx, full) }, func(o sched.Outcome) { done <- o })
	return nil
}

// wait waits for the slab that is being stored. A panic there goes on here, and leaves the stream failed.
func (w *StreamWriter) wait() error {
	if w.storing == nil {
		return nil
	}
	outcome := <-w.storing
	w.storing = nil
	earlier := w.err
	w.err = errStreamPanicked
	err := outcome.Resume()
	w.err = earlier
	return err
}

// Flush stores all the planes written so far, and the stream goes on. When it returns,
// readers see them, and they are as durable as any write to the store.
//
// The objects of an unfinished row are stored again with their later planes, so a
// Flush inside a row costs up to one more write of that row's chunks or shards.
func (w *StreamWriter) Flush() error {
	if w.err == nil && w.next > w.start {
		w.err = w.storeSlab(true)
	}
	if err := w.wait(); w.err == nil {
		w.err = err
	}
	return w.err
}

// Close stores the planes that are left, and reports whether all were stored. It also fails
// if the last Write was refused, so a loop may stop at any error and leave the report to Close.
func (w *StreamWriter) Close() error {
	if errors.Is(w.err, errStreamClosed) {
		return nil
	}
	defer w.target.close(w.ctx)
	w.err = w.Flush()
	w.filling, w.spare = nd.View{}, nd.View{}
	if w.place != nil {
		w.target.row.Close()
		unused := *w.place
		w.place = nil
		unused.start = max(unused.start, w.target.stored)
		w.err = errors.Join(w.err, w.target.array.giveBack(w.ctx, unused))
	}
	if w.refused != nil {
		w.err = errors.Join(w.refused, w.err)
		w.refused = nil
	}
	if w.err != nil {
		return w.err
	}
	w.err = errStreamClosed
	return nil
}

var (
	errStreamClosed   = fmt.Errorf("stream: %w", fs.ErrClosed)
	errStreamPanicked = errors.New("stream: storing planes ended in a panic")
)
