package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// job is what the tasks of one call share.
type job struct {
	ctx   context.Context
	p     *Pipeline
	group *sched.Group
	// writer is nil in a read.
	writer store.Writer
	// findings is nil in a write.
	findings *findings
	// active is nil unless the job is a read that shares chunks with others.
	active *activeRead
	// erasure is nil unless the write only resets what is stored.
	erasure *erasure
	// data and offset are the caller's memory, in which parts name places.
	data   strided.Elements
	offset int
	// stream is true if that memory is too large to stay in the cache.
	stream bool
	// toCaller and fromCaller map a padded struct to a stored one. They are nil for other types.
	toCaller, fromCaller []strided.Span
	// keepsFields is true in a write whose memory lacks some of the stored fields.
	keepsFields bool
	// mayRoundAgain is true in a write to part of a chunk under a lossy codec.
	mayRoundAgain bool
	// conversion is nil unless the caller's memory holds another type of number.
	conversion *conversion
	// gathering is nil unless the job's points stand for the chunks that several regions need.
	gathering *gathering
}

const streamBytes = 64 << 20

// call is a job and its plan. It is pooled, so that a small read allocates little.
type call struct {
	job
	workers sched.Group
	plan    grid.Plan
	// innerPlan cuts the part into the chunks inside shards.
	innerPlan grid.Plan
	spans     []grid.Span
	part      grid.Part
	found     findings
	passes    passes
	// keepBeyond makes a write keep what lies beyond the shape in an object on the edge.
	keepBeyond bool
}

var calls = sync.Pool{New: func() any { return new(call) }}

// begin checks that v suits the region, and pairs the two. writer is nil for a read. The call must be ended.
func (p *Pipeline) begin(ctx context.Context, region nd.Region, v nd.View, writer store.Writer) (*call, error) {
	strides, err := Strides(make([]int, 0, usualRank), region, v)
	if err != nil {
		return nil, err
	}
	j := job{ctx: ctx, p: p, writer: writer}
	if err := j.setMemory(v); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := calls.Get().(*call)
	c.job, c.group = j, &c.workers
	c.part = grid.NewPart(c.spans[:0], region, p.Shape, strides)
	c.spans = c.part.Spans
	if writer == nil {
		c.workers.Start(ctx, p.limits(p.traits.Reads, false))
	} else {
		c.workers.Start(ctx, p.limits(p.traits.Writes, true))
	}
	return c, nil
}

// setMemory makes v the caller's memory, if its type suits the job.
func (j *job) setMemory(v nd.View) (err error) {
	j.offset = v.Offset()
	j.stream = v.Len() >= streamBytes/max(j.p.DType.Size(), 1)
	if v.DType() != j.p.DType {
		if err := j.adapt(v.DType()); err != nil {
			return err
		}
	}
	j.data, err = elementsOf(v)
	return err
}

func (c *call) end() {
	c.workers.Stop()
	c.job = job{}
	calls.Put(c)
}

// usualRank is the rank up to which a call's set-up stays on the stack.
const usualRank = 8

// Strides appends the stride of v along each axis of the region. The two must
// have one shape, but for axes of length 1.
func Strides(strides []int, region nd.Region, v nd.View) ([]int, error) {
	axes := region.Axes
	if region.Points {
		axes = axes[:1]
	}
	extents, distances := v.Shape(), v.Strides()
	next := 0
	// nextAxis returns v's next axis whose length is not 1, or the length 1 after the last.
	nextAxis := func() (extent, stride int) {
		for extent = 1; extent == 1 && next < len(extents); next++ {
			extent, stride = extents[next], distances[next]
		}
		return extent, stride
	}
	matches := true
	for i := range axes {
		extent, stride := 1, 0
		if axes[i].Count != 1 {
			extent, stride = nextAxis()
		}
		strides = append(strides, stride)
		matches = matches && extent == axes[i].Count
	}
	if left, _ := nextAxis(); !matches || left != 1 {
		return nil, fmt.Errorf("%w: the selection has shape %v, and the values %v", nd.ErrShape, region.Shape(), v.Shape())
	}
	return strides, nil
}

// eachPiece cuts the call's part along g and runs task on the pieces, which it finds in w.piece.
func (c *call) eachPiece(g grid.Grid, task func(c *call, w *worker, n int) error) error {
	c.plan.Split(c.part, g)
	return c.eachPlanned(task)
}

func (c *call) eachPlanned(task func(c *call, w *worker, n int) error) error {
	count := c.plan.Len()
	if count == 1 {
		return c.runPiece(0, task)
	}
	return c.group.For(count, func(i int) error {
		return c.runPiece(sched.Spread(i, count, c.group.Workers()), task)
	})
}

func (c *call) runPiece(n int, task func(c *call, w *worker, n int) error) error {
	w := getWorker()
	defer w.release()
	c.plan.Piece(n, &w.piece)
	return task(c, w, n)
}

// on returns a job of the same call whose memory is one packed chunk.
func (j *job) on(chunk strided.Elements) *job {
	return &job{ctx: j.ctx, p: j.p, group: j.group, writer: j.writer, data: chunk}
}

// inObject names the object that an error arose in, unless the call was cancelled.
func (j *job) inObject(key string, err error) error {
	if err == nil {
		return nil
	}
	if cancelled := j.ctx.Err(); cancelled != nil && errors.Is(err, cancelled) {
		return cancelled
	}
	return &errs.ChunkError{Key: key, Err: err}
}

// run returns the caller's memory for a part that is one unbroken run there and
// in a chunk of form f, so that it needs no copy.
func (j *job) run(f *form, part grid.Part) (e strided.Elements, length int) {
	lo, length, ok := part.Run(f.strides, f.unit)
	if !ok || j.toCaller != nil || j.conversion != nil || j.p.GeneralPath {
		return e, 0
	}
	lo += j.offset
	switch hi := lo + length; f.dtype {
	case nd.String:
		e.Strings = j.data.Strings[lo:hi:hi]
	case nd.Bytes:
		e.Blobs = j.data.Blobs[lo:hi:hi]
	default:
		e.Bytes = j.data.Bytes[lo:hi:hi]
	}
	return e, length
}

// pair sets w.axes to the loops over part, with the caller's memory as the
// target and as the source a chunk with the given strides, which are all 0 if nil.
func (j *job) pair(w *worker, part grid.Part, strides []int) (callerOff, chunkOff int) {
	callerOff = j.offset
	if part.Points {
		first := &part.Spans[0]
		w.offsets = slices.Grow(w.offsets[:0], first.Count)[:first.Count]
		offsets := w.offsets
		clear(offsets)
		for axis, stride := range strides {
			s := &part.Spans[axis]
			chunkOff += s.Start * stride
			for i, at := range s.At[:len(offsets)] {
				offsets[i] += at * stride
			}
		}
		w.axes = append(w.axes, strided.Axis{Count: first.Count, Dst: first.Stride, Src: 1, DstAt: first.Out, SrcAt: offsets})
		return callerOff, chunkOff
	}
	for axis := range part.Spans {
		s, stride := &part.Spans[axis], 0
		if strides != nil {
			stride = strides[axis]
		}
		callerOff, chunkOff = callerOff+s.Offset, chunkOff+s.Start*stride
		w.axes = append(w.axes, strided.Axis{Count: s.Count, Dst: s.Stride, Src: s.Step * stride, DstAt: s.Out, SrcAt: s.At})
	}
	return callerOff, chunkOff
}

// deliver copies part to the caller from chunk, which lacks its first skipped bytes.
// The caller may keep the chunk's blobs if they are fresh.
func (j *job) deliver(w *worker, f *form, part grid.Part, chunk strided.Elements, skipped int, fresh bool) {
	callerOff, chunkOff := j.pair(w, part, f.strides)
	if j.conversion != nil {
		j.conversion.run(w, j.data, callerOff, chunk, chunkOff-skipped)
		return
	}
	w.run(strided.Job{
		Dst: j.data, DstOff: callerOff, Src: chunk, SrcOff: chunkOff - skipped,
		Spans: j.toCaller, Stream: j.stream, ShareBlobs: fresh && chunk.Blobs != nil && !part.HasLists(),
	}, f.dtype.Size())
}

// deliverFill gives the caller the part of a chunk that is not stored.
func (j *job) deliverFill(w *worker, c *chain, part grid.Part) error {
	if j.p.Strict && j.writer == nil {
		return errs.ErrAbsent
	}
	callerOff, _ := j.pair(w, part, nil)
	if j.conversion != nil {
		j.conversion.run(w, j.data, callerOff, c.fill, 0)
		return nil
	}
	w.run(strided.Job{Dst: j.data, DstOff: callerOff, Src: c.fill, Spans: j.toCaller, Stream: j.stream}, c.dtype.Size())
	return nil
}

// collect copies part from the caller into chunk.
func (j *job) collect(w *worker, f *form, part grid.Part, chunk strided.Elements) {
	callerOff, chunkOff := j.pair(w, part, f.strides)
	for i := range w.axes {
		a := &w.axes[i]
		a.Dst, a.Src = a.Src, a.Dst
		a.DstAt, a.SrcAt = a.SrcAt, a.DstAt
	}
	w.run(strided.Job{
		Dst: chunk, DstOff: chunkOff, Src: j.data, SrcOff: callerOff, Spans: j.fromCaller, ShareBlobs: true,
	}, f.dtype.Size())
}
