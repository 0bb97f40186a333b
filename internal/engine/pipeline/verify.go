package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// VerifyPieceBytes is how much of an object Verify holds at a time, unless one chunk is larger.
const VerifyPieceBytes = 4 << 20

// VerifyScratch estimates the memory that Verify needs beside one piece.
func (p *Pipeline) VerifyScratch() int {
	if p.chain == nil {
		return 0
	}
	return p.chain.verifyScratch()
}

func (c *chain) verifyScratch() int {
	switch {
	case c.isRaw():
		return 0
	case c.isPlainShard():
		return c.shard.index.bytes + c.shard.inner.verifyScratch()
	}
	return 2 * min(c.bytes, math.MaxInt/8)
}

// OpenStored opens the object at coords, and returns its key even if that fails.
func (p *Pipeline) OpenStored(ctx context.Context, coords []int, first store.Range) (store.Object, string, error) {
	key := p.Key(coords)
	object, err := p.open(ctx, coords, &key, first)
	return object, key, err
}

// Verify reads the stored object of the chunk or shard at coords once, and fails
// with errs.ErrDamaged unless all of it decodes. It passes the object's bytes to use,
// in order, and never passes bytes that it has found damaged. An object of up to
// VerifyPieceBytes comes in one piece.
//
// What this build cannot decode is passed on unchecked, as is every object of an
// Unbound pipeline. With a nil use, a chunk that this build cannot decode is an error.
func (p *Pipeline) Verify(ctx context.Context, coords []int, object store.Object, use func([]byte) error) error {
	v := verification{src: objectSource(object), use: use}
	v.job = job{ctx: ctx, p: p, group: new(sched.Group)}
	if p.chain == nil {
		return v.passRest()
	}
	c, err := p.chainAt(coords)
	if err != nil {
		return err
	}
	if err := c.checkStoredSize(v.src.size); err != nil {
		return err
	}
	v.group.Start(ctx, p.limits(0, false))
	defer v.group.Stop()
	switch {
	case c.isRaw():
		return v.passRest()
	case c.isPlainShard() && v.src.size > VerifyPieceBytes:
		return v.passShard(c.shard)
	}
	return v.pass(v.src.size, func(data source) error { return c.verify(&v.job, data) })
}

// verification is one call of Verify.
type verification struct {
	job
	src source
	use func([]byte) error
	// passed counts the bytes that use has been given.
	passed int64
}

// pass reads the bytes up to end, lets check see them, and gives them to use.
func (v *verification) pass(end int64, check func(data source) error) error {
	buffer := mem.Borrow(int(end - v.passed))
	defer buffer.Release()
	if err := v.src.readAt(v.ctx, buffer.B, v.passed); err != nil {
		return err
	}
	err := check(memorySource(buffer.B))
	v.passed = end
	cannotCheck := errors.Is(err, codec.ErrUnsupported) || errors.Is(err, errs.ErrLimit)
	if v.use == nil || err != nil && !cannotCheck {
		return err
	}
	return v.use(buffer.B)
}

// passUnchecked gives use the bytes up to end, of which there may be none only in an empty object.
func (v *verification) passUnchecked(end int64) error {
	for {
		err := v.pass(min(end, v.passed+VerifyPieceBytes), func(source) error { return nil })
		if err != nil || v.passed == end {
			return err
		}
	}
}

func (v *verification) passRest() error { return v.passUnchecked(v.src.size) }

// passShard goes through a shard that is too large to hold, a run of inner chunks at a time.
func (v *verification) passShard(s *shard) error {
	extents, err := s.storedExtents(&v.job, v.src)
	if err != nil {
		return err
	}
	for len(extents) > 0 {
		if extents[0].off > v.passed {
			if err := v.passUnchecked(extents[0].off); err != nil {
				return err
			}
		}
		// An index may point twice at the same bytes, which have been passed on by now.
		if extents[0].off < v.passed {
			if err := s.verifyExtents(&v.job, v.src, 0, extents[:1]); err != nil {
				return err
			}
			extents = extents[1:]
			continue
		}
		start := v.passed
		count, end := merge(extents, len(extents), VerifyPieceBytes, VerifyPieceBytes)
		err := v.pass(end, func(data source) error { return s.verifyExtents(&v.job, data, start, extents[:count]) })
		if err != nil {
			return err
		}
		extents = extents[count:]
	}
	if v.passed == v.src.size {
		return nil
	}
	return v.passRest()
}

// verify decodes the chunk or shard in src, and discards the values.
func (c *chain) verify(j *job, src source) error {
	if err := c.checkStoredSize(src.size); err != nil || c.isRaw() {
		return err
	}
	w := getWorker()
	defer w.release()
	if !c.splits() {
		stored, err := src.load(j.ctx, w)
		if err != nil {
			return err
		}
		_, err = c.decode(j, w, strided.Elements{}, stored)
		return err
	}
	src, err := c.unwrap(j, w, src)
	if err != nil {
		return err
	}
	extents, err := c.shard.storedExtents(j, src)
	if err != nil {
		return err
	}
	return c.shard.verifyExtents(j, src, 0, extents)
}

// storedExtents returns the inner chunks that the shard in src holds, by offset.
func (s *shard) storedExtents(j *job, src source) ([]extent, error) {
	w := getWorker()
	defer w.release()
	x, err := s.readIndex(j, w, src)
	if err != nil {
		return nil, err
	}
	var extents []extent
	for n := range s.count {
		off, size, err := s.locate(x, n, src.size)
		if err != nil {
			return nil, err
		}
		if off >= 0 {
			extents = append(extents, extent{off, size, n})
		}
	}
	sortExtents(extents)
	return extents, nil
}

// verifyExtents decodes inner chunks from src, which holds the shard from the offset base on.
func (s *shard) verifyExtents(j *job, src source, base int64, extents []extent) error {
	return j.group.For(len(extents), func(i int) error {
		e := extents[i]
		if err := s.inner.verify(j, src.sub(e.off-base, e.size)); err != nil {
			return fmt.Errorf("inner chunk number %d: %w", e.n, err)
		}
		return nil
	})
}
