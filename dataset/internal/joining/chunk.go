package joining

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"sync"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func (s *Store) openChunk(ctx context.Context, a *array, key string, coords []int, first store.Range) (store.Object, error) {
	if a.isComputed {
		return s.openComputed(ctx, a, coords)
	}
	p := a.parts[0]
	if a.grows() {
		start, depth := a.stored.Grid[a.axis].Bounds(coords[a.axis])
		p = a.partsIn(start, start+1)[0]
		coords[a.axis] = (start - p.start) / depth
	}
	o, err := s.sources.acquire(ctx, p.input)
	if err != nil {
		return nil, inSource(p.input, err)
	}
	object, err := o.openStored(ctx, p.input, a, coords, first)
	if object != nil {
		return &passed{Object: object, in: p.input, stamp: a.in(p.input).stamp, release: func() { s.sources.release(o) }}, nil
	}
	s.sources.release(o)
	if err != nil {
		return nil, inSource(p.input, err)
	}
	return nil, absent(key)
}

// openStored returns an object of a source's array, or nil if the array is there and lacks it.
func (o *opened) openStored(ctx context.Context, in *input, a *array, coords []int, first store.Range) (store.Object, error) {
	survey, err := o.array(ctx, in, a)
	if err != nil {
		return nil, err
	}
	object, _, err := survey.Source.Pipeline.OpenStored(ctx, coords, first)
	switch {
	case err == nil:
		return object, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case in.isForeign || survey.Stored != nil:
		return nil, nil
	}
	// Without a listing, only its metadata shows that the whole array has not gone.
	return nil, survey.Source.CheckWhole(ctx)
}

// passed is an object of a source, which stays open as long as the object does.
type passed struct {
	store.Object
	in      *input
	stamp   uint64
	release func()
	closing sync.Once
}

func (p *passed) Version() store.Version {
	if p.Object.Version() == "" {
		return ""
	}
	return versionOf(p.stamp + blocks.HashVersion(p.Object.Version()))
}

func (p *passed) ReadAt(ctx context.Context, b []byte, off int64) error {
	return inSource(p.in, p.Object.ReadAt(ctx, b, off))
}

func (p *passed) Close() error {
	defer p.closing.Do(p.release)
	return p.Object.Close()
}

func versionOf(hash uint64) store.Version { return store.Version(strconv.FormatUint(hash, 32)) }

// computed is a chunk that is made from the sources' values when it is first read.
type computed struct {
	sources *cache
	array   *array
	// box is the whole chunk, which may reach beyond the array's edge.
	box     blocks.Box
	version store.Version
	size    int64

	mu sync.Mutex
	// data is nil until the chunk is read in part. A chunk of text has it from the start, since that gives its size.
	data []byte
}

func (s *Store) openComputed(ctx context.Context, a *array, coords []int) (_ store.Object, err error) {
	c := &computed{sources: s.sources, array: a, version: a.version}
	for axis, at := range coords {
		start, extent := a.stored.Grid[axis].Bounds(at)
		c.box.Start = append(c.box.Start, start)
		c.box.Shape = append(c.box.Shape, extent)
	}
	if !a.isHeld {
		if c.version, err = c.findVersion(ctx); err != nil {
			return nil, err
		}
	}
	if a.stored.DType.Size() > 0 {
		c.size = int64(sizeOf(a.stored.DType, c.box.Shape))
		return c, nil
	}
	if c.data, err = c.encodeText(ctx); err != nil {
		return nil, err
	}
	c.size = int64(len(c.data))
	return c, nil
}

// eachPart calls use for each source that the chunk has values of, with their place in the join and in the source.
func (c *computed) eachPart(ctx context.Context, use func(p *piece, s *job.Survey, inJoin, inSource blocks.Box) error) error {
	a := c.array
	start := c.box.Start[a.axis]
	for _, p := range a.partsIn(start, start+c.box.Shape[a.axis]) {
		shared := c.box.Intersect(a.boxOf(p))
		own := blocks.Box{Start: slices.Clone(shared.Start), Shape: shared.Shape}
		own.Start[a.axis] -= p.start
		err := c.sources.withArray(ctx, p.input, a, func(s *job.Survey) error { return use(a.in(p.input), s, shared, own) })
		if err != nil {
			return inSource(p.input, err)
		}
	}
	return nil
}

// findVersion sums up the versions of the objects that the chunk is made from.
func (c *computed) findVersion(ctx context.Context) (store.Version, error) {
	var sum job.Versions
	err := c.eachPart(ctx, func(p *piece, s *job.Survey, inJoin, own blocks.Box) error {
		versions, err := s.VersionsIn(ctx, slices.Values([]blocks.Box{own}))
		versions.Tally = job.Tally(inJoin.Start[c.array.axis], versions.Tally+p.stamp)
		sum = sum.Plus(versions)
		return err
	})
	if sum.Unknown {
		return "", err
	}
	return versionOf(sum.Tally), err
}

// fill sets the part of the chunk's values that lies inside the array.
func (c *computed) fill(ctx context.Context, values nd.View) error {
	if c.array.isHeld {
		return c.fillFromMemory(values)
	}
	return c.eachPart(ctx, func(p *piece, s *job.Survey, inJoin, own blocks.Box) error {
		dst, err := c.box.Slice(values, inJoin)
		if err != nil {
			return err
		}
		source := blocks.Whole(s.Source)
		if p.encoding.Equal(c.array.encoding) {
			return source.Read(ctx, own, dst, 0)
		}
		t := p.layout.dtype
		buffer := mem.Borrow(t.Size() * dst.Len())
		defer buffer.Release()
		stored, err := blocks.ViewIn(buffer.B, t, own.Shape)
		if err != nil {
			return err
		}
		if err := source.Read(ctx, own, stored, 0); err != nil {
			return err
		}
		return c.array.store(dst, stored, p)
	})
}

func (c *computed) fillFromMemory(values nd.View) error {
	whole := blocks.Box{Start: make([]int, len(c.box.Shape)), Shape: c.array.stored.Shape}
	inside := c.box.Intersect(whole)
	src, srcErr := whole.Slice(c.array.values, inside)
	dst, dstErr := c.box.Slice(values, inside)
	if err := errors.Join(srcErr, dstErr); err != nil {
		return err
	}
	return nd.Copy(dst, src)
}

// encodeText returns a chunk of strings or blobs: their count, and then each after its length.
func (c *computed) encodeText(ctx context.Context) ([]byte, error) {
	values, err := nd.New(c.array.stored.DType, c.box.Shape...)
	if err != nil {
		return nil, err
	}
	if err := c.fill(ctx, values); err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(binary.LittleEndian.AppendUint32(nil, uint32(values.Len())))
	err = blocks.WriteCanonical(data, values)
	return data.Bytes(), err
}

// encode sets data to the whole of a chunk whose elements have a fixed size.
func (c *computed) encode(ctx context.Context, data []byte) error {
	clear(data)
	values, err := nd.HostBuffer(data).View(c.array.stored.DType, c.box.Shape...)
	if err != nil {
		return err
	}
	return c.fill(job.Unwitnessed(ctx), values)
}

func (c *computed) Size() int64            { return c.size }
func (c *computed) Version() store.Version { return c.version }
func (*computed) Close() error             { return nil }

func (c *computed) ReadAt(ctx context.Context, p []byte, off int64) error {
	if off < 0 || int64(len(p)) > c.size-off {
		return io.ErrUnexpectedEOF
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.data == nil && int64(len(p)) == c.size {
		return c.encode(ctx, p)
	}
	if c.data == nil {
		data := make([]byte, c.size)
		if err := c.encode(ctx, data); err != nil {
			return err
		}
		c.data = data
	}
	copy(p, c.data[off:])
	return nil
}
