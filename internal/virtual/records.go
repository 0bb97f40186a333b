package virtual

import (
	"context"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
)

const (
	// Records are read together if no more than this lies between them.
	localGapBytes  = 4 << 10
	remoteGapBytes = 32 << 10
	// spanBytes bounds one such read.
	spanBytes = 1 << 20
	// spansAtOnce is how many requests one chunk keeps in flight.
	spansAtOnce = 32
)

// records are runs of length bytes that begin stride bytes apart. A position counts only the bytes in them.
type records struct {
	file                   *File
	offset, length, stride int64
}

// place returns the offset in the file of a position.
func (r records) place(position int64) int64 {
	return r.offset + position/r.length*r.stride + position%r.length
}

// chunk returns n bytes from a position.
func (r records) chunk(position, n int64) Chunk {
	c := Chunk{File: r.file, Offset: r.place(position), Size: n}
	if position%r.length+n > r.length {
		c.Read = func(ctx context.Context, p []byte, off int64) error { return r.gather(ctx, p, position+off) }
	}
	return c
}

// gather fills p from a position, with one read for each span of neighbouring records.
func (r records) gather(ctx context.Context, p []byte, position int64) error {
	remote := r.file.traits.Remote
	span := r.length
	if gap := r.stride - r.length; gap <= localGapBytes || remote && gap <= remoteGapBytes {
		span *= max(spanBytes/r.stride, 1)
	}
	end := position + int64(len(p))
	start := position - position%r.length
	read := func(i int) error {
		lo := max(start+int64(i)*span, position)
		hi := min(start+int64(i+1)*span, end)
		return r.readSpan(ctx, p[lo-position:hi-position], lo)
	}
	count := int((end - start + span - 1) / span)
	if remote {
		return sched.Each(ctx, spansAtOnce, count, read)
	}
	for i := range count {
		if err := read(i); err != nil {
			return err
		}
	}
	return nil
}

func (r records) readSpan(ctx context.Context, p []byte, position int64) (err error) {
	off := r.place(position)
	n := r.place(position+int64(len(p))-1) + 1 - off
	if n == int64(len(p)) {
		return r.file.ReadAt(ctx, p, off)
	}
	var span []byte
	if r.file.traits.Remote {
		span, err = r.file.Metadata(ctx, off, n) // the other arrays in these records need the same bytes
	} else {
		scratch := mem.Borrow(int(n))
		defer scratch.Release()
		span = scratch.B[:n]
		err = r.file.ReadAt(ctx, span, off)
	}
	if err != nil {
		return err
	}
	piece := r.length - position%r.length
	for len(p) > 0 {
		done := copy(p, span[:min(piece, int64(len(span)))])
		p = p[done:]
		span = span[min(piece+r.stride-r.length, int64(len(span))):]
		piece = r.length
	}
	return nil
}
