package pipeline

import (
	"context"

	"github.com/gozarr/zarr/store"
)

// source is the stored bytes of a chunk or shard: a range of an object, or bytes
// already in memory, which must not be changed. The zero source is an absent chunk.
type source struct {
	present   bool
	object    store.Object
	data      []byte
	off, size int64
}

// objectSource returns the zero source for a nil object.
func objectSource(object store.Object) source {
	if object == nil {
		return source{}
	}
	return source{present: true, object: object, size: object.Size()}
}

func memorySource(data []byte) source {
	return source{present: true, data: data, size: int64(len(data))}
}

func (s source) sub(off, size int64) source {
	s.off, s.size = s.off+off, size
	return s
}

func (s source) readAt(ctx context.Context, p []byte, off int64) error {
	if s.object == nil {
		copy(p, s.data[s.off+off:])
		return nil
	}
	return s.object.ReadAt(ctx, p, s.off+off)
}

// load returns all the bytes, in w's scratch memory if they have to be read.
func (s source) load(ctx context.Context, w *worker) ([]byte, error) {
	if s.object == nil {
		return s.data[s.off : s.off+s.size], nil
	}
	data := w.borrow(int(s.size))
	return data, s.readAt(ctx, data, 0)
}
