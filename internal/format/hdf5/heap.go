package hdf5

import "context"

// localHeap returns the bytes that hold the names of a group in the old format.
func (f *File) localHeap(ctx context.Context, at int64) ([]byte, error) {
	const what = "local heap"
	c := f.read(ctx, what, at, int64(8+2*f.lengthSize+f.offsetSize))
	c.expect("HEAP")
	c.version(0, 0)
	c.skip(3)
	size := c.length()
	c.skip(f.lengthSize)
	data := c.address()
	if c.err == nil {
		c = f.read(ctx, what, data, size)
	}
	return c.data, c.err
}

// GlobalHeap reads elements of variable length. It keeps what it has read, so it
// is meant for one attribute or chunk. It is not safe for concurrent use.
type GlobalHeap struct {
	f           *File
	collections map[int64]map[int][]byte
	room        *budget
}

// GlobalHeap returns a new reader of the global heap.
func (f *File) GlobalHeap() *GlobalHeap {
	return &GlobalHeap{f: f, collections: map[int64]map[int][]byte{}, room: f.budget("global heap")}
}

// Items returns the bytes that an element of the class Variable stands for. They must not be changed.
func (h *GlobalHeap) Items(ctx context.Context, t *Datatype, element []byte) ([]byte, error) {
	c := cursor{f: h.f, what: "global heap", data: element}
	count, at, index := c.count(4), c.address(), c.int(4)
	if c.err != nil || count == 0 || at == h.f.base {
		return nil, c.err
	}
	objects, known := h.collections[at]
	if !known {
		var err error
		objects, err = h.readCollection(ctx, at)
		if err != nil {
			return nil, err
		}
		h.collections[at] = objects
	}
	size := count * int64(t.Base.Size)
	if size > int64(len(objects[index])) {
		return nil, damaged("the HDF5 global heap at offset %d has no object %d of %d bytes", at, index, size)
	}
	return objects[index][:size], nil
}

func (h *GlobalHeap) readCollection(ctx context.Context, at int64) (map[int][]byte, error) {
	// The header of the collection and that of each object are padded to this size.
	const what, headerSize = "global heap", 16
	c := h.f.read(ctx, what, at, headerSize)
	c.expect("GCOL")
	c.version(1, 1)
	c.skip(3)
	size := c.length()
	if c.err != nil {
		return nil, c.err
	}
	c = h.f.read(ctx, what, at, size)
	c.stop(h.room.spend(len(c.data)))
	c.skip(headerSize)
	objects := map[int][]byte{}
	for len(c.data) >= headerSize {
		index := c.int(2)
		if index == 0 {
			break // the rest is free
		}
		c.skip(6)
		size := c.int(h.f.lengthSize)
		c.skip(8 - h.f.lengthSize)
		objects[index] = c.take(size)
		c.skip(min(-size&7, len(c.data)))
	}
	return objects, c.err
}
