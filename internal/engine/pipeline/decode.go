package pipeline

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/nd"
)

// read gives the caller one part of the chunk or shard that src holds.
// If it decodes a whole chunk, it also gives w.recipients their parts.
func (c *chain) read(j *job, w *worker, src source, part grid.Part) error {
	defer w.free()
	if j.gathering != nil && (!src.present || !c.splits()) {
		return j.gathering.read(c, w, src, part)
	}
	if !src.present {
		return j.deliverFill(w, c, part)
	}
	if err := c.checkStoredSize(src.size); err != nil {
		return err
	}
	part = w.permute(part, c.order)
	if c.splits() {
		src, err := c.unwrap(j, w, src)
		if err != nil {
			return err
		}
		return c.shard.readUnindexed(j, w, src, part)
	}
	if done, err := c.readInRanges(j, w, src, part); done {
		return err
	}
	if done, err := c.readParallel(j, src, part); done {
		return err
	}
	stored, err := src.load(j.ctx, w)
	if err != nil {
		return err
	}
	defer c.endCompute(c.beginCompute(j))
	into, length := j.run(&c.form, part)
	if length == c.count*c.unit && len(w.recipients) == 0 {
		return c.decodeInto(j, w, into, stored)
	}
	chunk, err := c.decode(j, w, strided.Elements{}, stored)
	if err != nil {
		return err
	}
	for _, to := range w.recipients {
		to.deliver(c, chunk)
	}
	j.deliver(w, &c.form, part, chunk, 0, true)
	return nil
}

// beginCompute takes a turn to compute, unless the chunks inside a shard will take theirs.
func (c *chain) beginCompute(j *job) *job {
	if c.shard == nil {
		j.group.BeginCompute()
	}
	return j
}

func (c *chain) endCompute(j *job) {
	if c.shard == nil {
		j.group.EndCompute()
	}
}

func (c *chain) checkStoredSize(size int64) error {
	switch {
	case c.storedSize >= 0 && size != int64(c.storedSize):
		return damaged("it has %d bytes, but a chunk of %v %v takes %d", size, c.shape, c.dtype, c.storedSize)
	case size == 0:
		return damaged("it is empty")
	case c.isPlainShard(): // it is never held whole, and may have gaps
	case size > int64(c.bound.limit()):
		return damaged("it has %d bytes, far more than a chunk of %v %v can take", size, c.shape, c.dtype)
	case size/2 > int64(c.maxBytes):
		return fmt.Errorf("its %d bytes are %w of %d", size, errs.ErrLimit, c.maxBytes)
	}
	return nil
}

// unwrap undoes the codecs around a shard.
func (c *chain) unwrap(j *job, w *worker, src source) (source, error) {
	if c.stages == nil || !src.present {
		return src, nil
	}
	data, err := src.load(j.ctx, w)
	if err == nil {
		data, err = c.decodeStages(j, w, nil, data)
	}
	return memorySource(data), err
}

// decodeInto decodes a whole chunk into dst.
func (c *chain) decodeInto(j *job, w *worker, dst strided.Elements, stored []byte) error {
	chunk, err := c.decode(j, w, dst, stored)
	if err == nil && len(chunk.Bytes) > 0 && &chunk.Bytes[0] != &dst.Bytes[0] {
		copy(dst.Bytes, chunk.Bytes)
	}
	return err
}

// decode returns a whole chunk. It lies in the room that is offered, if any, or
// in w's scratch memory, or in stored itself.
func (c *chain) decode(j *job, w *worker, offered strided.Elements, stored []byte) (strided.Elements, error) {
	roomFor := func(f *form, last bool) strided.Elements {
		if last && (offered.Bytes != nil || offered.Strings != nil || offered.Blobs != nil) {
			return offered
		}
		return w.elements(f)
	}
	var direct []byte
	if c.isBytes() {
		direct = offered.Bytes
	}
	data, err := c.decodeStages(j, w, direct, stored)
	if err != nil {
		return strided.Elements{}, err
	}
	chunk := strided.Elements{Bytes: data}
	switch {
	case c.shard != nil:
		chunk = w.elements(&c.serial)
		err = c.shard.readUnindexed(j.on(chunk), w, memorySource(data), grid.Whole(c.serial.shape, c.serial.strides))
	case c.serializer != nil:
		// Every variable-length element takes a byte at least, which bounds what is allocated.
		if c.serial.dtype.Size() == 0 && len(data) < c.serial.count {
			return chunk, damaged("%d bytes cannot hold %d elements", len(data), c.serial.count)
		}
		chunk = roomFor(&c.serial, c.filters == nil)
		if err = c.serializer.DecodeElements(nd.Elements(chunk), data); err != nil && !errors.Is(err, codec.ErrUnsupported) {
			err = damaged("%w", err)
		}
	case c.converter.Needed():
		chunk = roomFor(&c.serial, c.filters == nil)
		c.converter.Convert(chunk.Bytes, data)
	}
	for i := len(c.filters) - 1; i >= 0 && err == nil; i-- {
		f := &c.filters[i]
		decoded := roomFor(&f.in, i == 0)
		if err = f.DecodeArray(nd.Elements(decoded), nd.Elements(chunk)); err != nil {
			err = damaged("codec %q: %w", f.name, err)
		}
		chunk = decoded
	}
	return chunk, err
}

// decodeStages undoes the bytes-to-bytes codecs, the last step into direct unless that is nil.
func (c *chain) decodeStages(j *job, w *worker, direct, data []byte) (_ []byte, err error) {
	for i := range slices.Backward(c.stages) {
		s := &c.stages[i]
		var into []byte
		if i == 0 {
			into = direct
		}
		data, err = c.decodeStage(j, w, s, into, data)
		switch {
		case j.isCancellation(err):
			return nil, err
		case errors.Is(err, io.ErrShortBuffer) && s.decodedSize >= 0:
			return nil, damaged("codec %q: it decodes to more than the chunk's %d bytes", s.name, s.decodedSize)
		case errors.Is(err, io.ErrShortBuffer):
			return nil, c.tooLargeToDecode(s)
		case errors.Is(err, codec.ErrUnsupported), errors.Is(err, errs.ErrLimit):
			return nil, fmt.Errorf("codec %q: %w", s.name, err)
		case err != nil:
			return nil, damaged("codec %q: %w", s.name, err)
		case s.decodedSize >= 0 && len(data) != s.decodedSize:
			return nil, damaged("codec %q: it decodes to %d bytes, not the chunk's %d", s.name, len(data), s.decodedSize)
		}
	}
	return data, nil
}

// decodedLimit returns the most that a stage may decode to.
func (c *chain) decodedLimit(s *stage) int {
	switch {
	case s.decodedSize >= 0:
		return s.decodedSize
	case s.decodedBound == unbounded:
		return min(c.maxBytes, quota.Whole())
	}
	return min(s.decodedBound.limit(), c.maxBytes)
}

// tooLargeToDecode returns the error of a stage whose size varies, and exceeds decodedLimit.
func (c *chain) tooLargeToDecode(s *stage) error {
	limit := c.decodedLimit(s)
	if limit == s.decodedBound.limit() {
		return damaged("codec %q: it decodes to more than %d bytes, far more than a chunk of %v %v can take", s.name, limit, c.shape, c.dtype)
	}
	return fmt.Errorf("codec %q: its decoded size is %w of %d bytes", s.name, errs.ErrLimit, limit)
}

// trustedBytes is the most that is allocated for a size that only the metadata states.
// Beyond it, a buffer grows only as the stored bytes prove to need it.
const trustedBytes = 64 << 20

// decodeToScratch decodes into at most limit bytes of w's scratch memory.
func (s *stage) decodeToScratch(w *worker, src []byte, limit int) (data []byte, err error) {
	size := s.decodedSize
	if size < 0 || size > trustedBytes {
		size = min(max(size, 4<<10), trustedBytes) + 4*min(len(src), limit)
		if sized, ok := s.BytesToBytes.(codec.SizeReader); ok {
			if stated, ok := sized.DecodedSize(src); ok && stated > limit {
				return nil, io.ErrShortBuffer
			} else if ok {
				size = stated
			}
		}
	}
	for ; ; size = 4 * max(size, 1) {
		size = min(size, limit)
		if s.decodedSize < 0 && size > pooledGuessBytes {
			data, err = s.decodeToRegion(w, src, size)
		} else {
			data, err = s.decodeToBorrowed(w, src, size)
		}
		if !errors.Is(err, io.ErrShortBuffer) || size == limit {
			return data, err
		}
	}
}

// pooledGuessBytes is the largest buffer of a guessed size that comes from the pools.
const pooledGuessBytes = 32 << 20

func (s *stage) decodeToBorrowed(w *worker, src []byte, size int) ([]byte, error) {
	data, err := s.Decode(w.borrow(size), src)
	if err != nil {
		w.releaseLast()
	}
	return data, err
}

// decodeToRegion takes only the pages that are written, and leaves no garbage if the size was guessed too small.
func (s *stage) decodeToRegion(w *worker, src []byte, size int) ([]byte, error) {
	region, err := mem.NewRegion(size)
	if err != nil {
		return nil, fmt.Errorf("its decoded size is %w of the memory: %w", errs.ErrLimit, err)
	}
	data, err := s.Decode(region.Bytes, src)
	if err != nil {
		region.Free()
		return nil, err
	}
	w.regions = append(w.regions, region)
	return data, nil
}
