package blocks

import (
	"cmp"
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
)

// Zip is [Stream] for several sources of one shape. It gives use the same run of elements from each, as views of one axis.
// Each source is cut as suits its own chunks, within a share of the options' memory. The progress is that of the first.
func Zip(ctx context.Context, sources []Source, o Options, use func(runs []nd.View) error) (err error) {
	const fullBlocks = 4
	n := len(sources)
	o.Memory = max(cmp.Or(o.Memory, quota.Budget())/n, 1)
	o.BlockBytes = max(min(o.BlockBytes, fullBlocks*o.BlockBytes/n), 1)
	o.UnitBytes /= n
	o.TempBytes /= int64(n)

	ctx, cancel := context.WithCancel(ctx)
	streams := make([]*pulled, n)
	for i, source := range sources {
		streams[i] = pull(ctx, source, o)
		o.Progress = nil
	}
	defer func() {
		// A stream that was not cut short may yet fail, in tidying up.
		if err == nil {
			for _, s := range streams {
				err = cmp.Or(err, s.finish())
			}
		}
		cancel()
		for _, s := range streams {
			s.release()
			<-s.ended
		}
	}()

	runs := make([]nd.View, n)
	for left := Product(sources[0].Geometry().Shape); left > 0; {
		length := left
		for _, s := range streams {
			if err := s.refill(); err != nil {
				return err
			}
			length = min(length, s.block.Len()-s.taken)
		}
		for i, s := range streams {
			if runs[i], err = Flat(s.block, s.taken, s.taken+length); err != nil {
				return err
			}
			s.taken += length
		}
		if err := use(runs); err != nil {
			return err
		}
		left -= length
	}
	return nil
}

// pulled is a stream on a goroutine of its own, which waits while one of its blocks is held.
type pulled struct {
	blocks   chan nd.View
	released chan struct{}
	ended    chan struct{}
	outcome  sched.Outcome

	block  nd.View
	isHeld bool
	taken  int
}

func pull(ctx context.Context, source Source, o Options) *pulled {
	p := &pulled{blocks: make(chan nd.View), released: make(chan struct{}), ended: make(chan struct{})}
	handOver := func(values nd.View) error {
		select {
		case p.blocks <- values:
			<-p.released
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	go sched.Catch(func() error { return Stream(ctx, source, o, handOver) }, func(outcome sched.Outcome) {
		p.outcome = outcome
		close(p.ended)
	})
	return p
}

// refill holds a block that has elements left. The stream must have some.
func (p *pulled) refill() error {
	if p.isHeld && p.taken < p.block.Len() {
		return nil
	}
	p.release()
	select {
	case p.block = <-p.blocks:
		p.isHeld, p.taken = true, 0
		return nil
	case <-p.ended:
		return p.outcome.Resume()
	}
}

func (p *pulled) release() {
	if p.isHeld {
		p.isHeld = false
		p.released <- struct{}{}
	}
}

// finish waits for the end of a stream whose elements have all been taken.
func (p *pulled) finish() error {
	p.release()
	<-p.ended
	return p.outcome.Resume()
}

// Flat returns the elements of a block from lo up to hi in C order, as a block of one axis.
func Flat(block nd.View, lo, hi int) (nd.View, error) {
	all, err := block.Elements()
	switch t := block.DType(); {
	case err != nil:
		return nd.View{}, err
	case t == nd.String:
		return nd.ViewOf(all.Strings[lo:hi], hi-lo)
	case t == nd.Bytes:
		return nd.ViewOf(all.Blobs[lo:hi], hi-lo)
	default:
		return nd.HostBuffer(all.Bytes[lo*t.Size():hi*t.Size()]).View(t, hi-lo)
	}
}

// Broadcast returns a source with its axes among those of a larger shape: its axis i becomes
// the axis along[i]. Its values repeat along the others.
func Broadcast(source Source, along, shape []int) Source {
	if len(along) == len(shape) && slices.IsSorted(along) {
		return source
	}
	own := source.Geometry()
	b := &broadcast{source: source, along: along, geometry: own}
	b.geometry.Shape = shape
	b.geometry.Chunks = grid.Regular(ones(len(shape)))
	b.geometry.Objects = grid.Regular(ones(len(shape)))
	added := len(along)
	for axis := range shape {
		i := slices.Index(along, axis)
		if i < 0 {
			i = added
			added++
		} else {
			b.geometry.Chunks[axis], b.geometry.Objects[axis] = own.Chunks[i], own.Objects[i]
		}
		b.order = append(b.order, i)
	}
	return b
}

type broadcast struct {
	source   Source
	along    []int
	geometry Geometry
	// order transposes the source's axes, followed by those that it lacks.
	order []int
}

func (b *broadcast) Geometry() Geometry { return b.geometry }

func (b *broadcast) Read(ctx context.Context, box Box, dst nd.View, scratch int) error {
	own := Box{make([]int, len(b.along)), make([]int, len(b.along))}
	for i, axis := range b.along {
		own.Start[i], own.Shape[i] = box.Start[axis], box.Shape[axis]
	}
	buffer := mem.Borrow(Product(own.Shape) * b.geometry.DType.Size())
	defer buffer.Release()
	values, err := ViewIn(buffer.B, b.geometry.DType, own.Shape)
	if err != nil {
		return err
	}
	if err := b.source.Read(ctx, own, values, scratch); err != nil {
		return err
	}
	if values, err = values.Reshape(slices.Concat(own.Shape, ones(len(b.order)-len(b.along)))...); err != nil {
		return err
	}
	if values, err = values.Transpose(b.order...); err != nil {
		return err
	}
	if values, err = values.Broadcast(box.Shape...); err != nil {
		return err
	}
	return nd.Copy(dst, values)
}
