package pipeline

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// worker is the memory that one task reuses from chunk to chunk. Each level of
// sharding has its own.
type worker struct {
	piece    grid.Piece
	permuted []grid.Span
	axes     []strided.Axis
	offsets  []int
	numbers  []int
	span     [1]strided.Span
	reader   sourceReader
	claimed  []claimedExtent
	// promised has the recipients of all the task's chunks, and recipients those of the chunk in hand.
	promised, recipients []recipient

	// This scratch memory is in use until the next call of free.
	borrowed []*mem.Scratch
	regions  []*mem.Region
	strings  []string
	blobs    [][]byte
}

var workers = sync.Pool{New: func() any { return new(worker) }}

func getWorker() *worker { return workers.Get().(*worker) }

func (w *worker) release() {
	w.free()
	w.axes, w.reader = w.axes[:0], sourceReader{}
	clear(w.promised)
	w.promised, w.recipients = w.promised[:0], nil
	workers.Put(w)
}

// free releases all the scratch memory.
func (w *worker) free() {
	for _, s := range w.borrowed {
		s.Release()
	}
	for _, r := range w.regions {
		r.Free()
	}
	w.regions = w.regions[:0]
	clear(w.borrowed)
	clear(w.strings)
	clear(w.blobs)
	w.borrowed, w.strings, w.blobs = w.borrowed[:0], w.strings[:0], w.blobs[:0]
}

func (w *worker) borrow(n int) []byte {
	s := mem.Borrow(n)
	w.borrowed = append(w.borrowed, s)
	return s.B
}

// releaseLast releases the latest buffer early.
func (w *worker) releaseLast() {
	last := len(w.borrowed) - 1
	w.borrowed[last].Release()
	w.borrowed[last], w.borrowed = nil, w.borrowed[:last]
}

// elements returns scratch memory for a chunk.
func (w *worker) elements(f *form) strided.Elements {
	switch f.dtype {
	case nd.String:
		return strided.Elements{Strings: extend(&w.strings, f.count)}
	case nd.Bytes:
		return strided.Elements{Blobs: extend(&w.blobs, f.count)}
	}
	return strided.Elements{Bytes: w.borrow(f.bytes)}
}

// extend lengthens *s by n items and returns them.
func extend[T any](s *[]T, n int) []T {
	old := len(*s)
	*s = slices.Grow(*s, n)[:old+n]
	return (*s)[old : old+n : old+n]
}

// permute returns part with its axes in the given order, valid until the next call.
func (w *worker) permute(part grid.Part, order []int) grid.Part {
	if order == nil {
		return part
	}
	w.permuted = w.permuted[:0]
	for _, from := range order {
		w.permuted = append(w.permuted, part.Spans[from])
	}
	return grid.Part{Spans: w.permuted, Points: part.Points}
}

// run does a copy along w.axes. Without spans, elements are copied whole at the given size.
func (w *worker) run(job strided.Job, size int) {
	job.Axes = w.axes
	if job.Spans == nil && size > 0 {
		w.span[0] = strided.Span{Len: size}
		job.Spans = w.span[:]
	}
	job.Run()
	w.axes = w.axes[:0]
}

// sourceReader lets a codec read a source, and remembers a failure of the store,
// which is not the fault of the stored bytes.
type sourceReader struct {
	ctx context.Context
	src source
	err error
}

func (r *sourceReader) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 || off > r.src.size-int64(len(p)) {
		return 0, io.ErrUnexpectedEOF
	}
	if err := r.src.readAt(r.ctx, p, off); err != nil {
		r.err = err
		return 0, err
	}
	return len(p), nil
}
