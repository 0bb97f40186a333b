package bridge

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

const (
	// briefBytes bounds the chunks of a read that is too short to need interrupting.
	briefBytes = 32 << 20
	// leastChunkBytes is what opening a chunk costs, as bytes decoded.
	leastChunkBytes = 64 << 10
	// boxHeader is the number of words before the axes.
	boxHeader = 4
)

// boxRead is a read of spans into contiguous memory.
type boxRead struct {
	node    *node
	current *handle.Node
	region  nd.Region
	dst     nd.View
}

// boxReads lets the read of a cached element make no garbage.
var boxReads = sync.Pool{New: func() any { return new(boxRead) }}

// ReadBox is the operation "read" without JSON, for spans of an array of a fixed-size type.
// The words are little-endian int64s: the handle, the address and the size of contiguous memory,
// 1 if that is in F order, and then a start, a step and a count for each axis.
//
// A small read of a local store runs on the calling thread. If it succeeds, ReadBox
// reports true and there is no call to end. Otherwise it is as [Start].
func ReadBox(id int64, words []byte) (finished bool) {
	r := boxReads.Get().(*boxRead)
	err := guard(func() error {
		if err := r.parse(words); err != nil || !r.isBrief() {
			return err
		}
		finished = true
		return r.node.site.hold(func() error { return r.read(r.node.site.work) })
	})
	if err == nil && finished {
		*r = boxRead{region: r.region}
		boxReads.Put(r)
		return true
	}
	startBox(id, r, err)
	return false
}

// startBox makes a call of a read, or of its failure.
func startBox(id int64, r *boxRead, failed error) {
	start(id, func(ctx context.Context, _ *call) (any, error) {
		if failed != nil {
			return nil, failed
		}
		return r.node.site.use(ctx, func(ctx context.Context) (any, error) { return nil, r.read(ctx) })
	})
}

func (r *boxRead) read(ctx context.Context) error {
	return checkFile(ctx, r.node.file, r.current.Read(ctx, r.region, r.dst))
}

func (r *boxRead) parse(words []byte) (err error) {
	word := func(i int) int { return int(binary.LittleEndian.Uint64(words[8*i:])) }
	if len(words) < 8*boxHeader {
		return fmt.Errorf("a box of %d bytes lacks its header", len(words))
	}
	if r.node, err = lookup[*node](int64(word(0))); err != nil {
		return err
	}
	if r.current, err = r.node.readable(); err != nil {
		return err
	}
	shape := r.current.Array.Shape
	if len(words) != 8*(boxHeader+3*len(shape)) || word(2) < 0 {
		return fmt.Errorf("the box does not suit an array of %d axes", len(shape))
	}
	r.region.Axes = slices.Grow(r.region.Axes[:0], len(shape))[:len(shape)]
	var counts []int
	for axis, extent := range shape {
		at := boxHeader + 3*axis
		if r.region.Axes[axis], err = spanAxis(word(at), word(at+1), word(at+2), axis, extent); err != nil {
			return err
		}
		if count := word(at + 2); count != 1 {
			counts = append(counts, count)
		}
	}
	isFortran := word(3) == 1
	if isFortran {
		slices.Reverse(counts)
	}
	t, memory := r.current.Array.DType, foreign[byte](uintptr(word(1)), word(2))
	if r.dst, err = nd.HostBuffer(memory).View(t, counts...); err != nil {
		return err
	}
	if r.dst.Len()*t.Size() != len(memory) {
		return fmt.Errorf("the box does not fill its %d bytes", len(memory))
	}
	mem.Prefault(memory)
	if isFortran {
		r.dst, err = r.dst.Transpose()
	}
	return err
}

// isBrief reports whether the read is local and touches few chunks.
func (r *boxRead) isBrief() bool {
	chunks := r.node.chunks
	if chunks == nil || len(chunks) != len(r.region.Axes) {
		return false
	}
	touched, chunkBytes := 1.0, float64(r.dst.DType().Size())
	for i, axis := range r.region.Axes {
		length := max(chunks[i], 1)
		first, last := axis.Start/length, (axis.Start+(axis.Count-1)*axis.Step)/length
		touched *= float64(min(axis.Count, max(first-last, last-first)+1))
		chunkBytes *= float64(length)
	}
	return touched*max(chunkBytes, leastChunkBytes) <= briefBytes
}
