package pipeline

import (
	"context"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/store"
)

// buffer is borrowed memory that grows.
type buffer struct{ scratch *mem.Scratch }

func (b *buffer) bytes() []byte {
	if b.scratch == nil {
		return nil
	}
	return b.scratch.B
}

// grow takes a guess at the final size, if nothing is borrowed yet.
func (b *buffer) grow(n int) {
	if b.scratch == nil {
		b.scratch = mem.Borrow(min(n, 2*batchBytes))
		b.scratch.B = b.scratch.B[:0]
	}
}

// extend lengthens the buffer by n arbitrary bytes and returns them.
func (b *buffer) extend(n int) []byte {
	old := b.bytes()
	if b.scratch == nil || cap(old)-len(old) < n {
		larger := mem.Borrow(max(len(old)+n, 2*len(old)))
		copy(larger.B, old)
		b.scratch.Release()
		b.scratch = larger
	}
	b.scratch.B = b.scratch.B[:len(old)+n]
	return b.scratch.B[len(old):]
}

func (b *buffer) append(data []byte) { copy(b.extend(len(data)), data) }

func (b *buffer) release() {
	b.scratch.Release()
	b.scratch = nil
}

// sink takes the bytes of a new object in order. It holds them in memory, or
// once they exceed holdBytes stages them in the store, if the store can do that.
// The zero sink only holds them.
type sink struct {
	store     store.Writer
	key       string
	holdBytes int64

	size   int64
	held   buffer
	staged store.Staged
}

// reserve leaves room for setStart in an empty sink.
func (s *sink) reserve(n int) {
	s.held.extend(n)
	s.size = int64(n)
}

func (s *sink) setStart(data []byte) error {
	if s.staged == nil {
		copy(s.held.bytes(), data)
		return nil
	}
	_, err := s.staged.WriteAt(data, 0)
	return err
}

func (s *sink) append(ctx context.Context, data []byte) error {
	if err := ctx.Err(); err != nil || len(data) == 0 {
		return err
	}
	at := s.size
	s.size += int64(len(data))
	if stager, ok := s.store.(store.Stager); ok && s.staged == nil && s.size > s.holdBytes {
		staged, err := stager.Stage(ctx, s.key)
		if err != nil {
			return err
		}
		s.staged = staged
		defer s.held.release()
		if err := s.setStart(s.held.bytes()); err != nil {
			return err
		}
	}
	if s.staged == nil {
		s.held.append(data)
		return nil
	}
	_, err := s.staged.WriteAt(data, at)
	return err
}

func (s *sink) commit(ctx context.Context, cond store.Condition) error {
	if s.staged != nil {
		return s.staged.Commit(ctx, cond)
	}
	return s.store.Put(ctx, s.key, s.held.bytes(), cond)
}

// close discards whatever was not committed.
func (s *sink) close() {
	if s.staged != nil {
		s.staged.Close()
		s.staged = nil
	}
	s.held.release()
}
