package hdf5

import (
	"context"
	"errors"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Attribute is a small named value of an object.
type Attribute struct {
	Name string
	Dataspace
	Type *Datatype
	// Data holds exactly the elements, and must not be changed.
	Data []byte
	// Unsupported, unless nil, says why the attribute has only its name.
	Unsupported error
}

// Attributes returns the attributes in the header and in dense storage.
func (o *Object) Attributes(ctx context.Context) (all []Attribute, err error) {
	const (
		what                   = "attribute"
		nameIndex, idSize      = 8, 8
		hasOrder, maxOrderSize = 1, 2
	)
	add := func(c *cursor) error {
		a, err := o.f.attribute(ctx, c)
		all = append(all, a)
		return err
	}
	for _, m := range o.messages {
		if m.kind != msgAttribute {
			continue
		}
		if err := add(o.f.openMessage(ctx, m, what, o.Address)); err != nil {
			return nil, err
		}
	}
	if !o.has(msgAttributeInfo) {
		return all, nil
	}
	c := o.open(ctx, msgAttributeInfo, "attribute info")
	c.version(0, 0)
	if c.int(1)&hasOrder != 0 {
		c.skip(maxOrderSize)
	}
	err = o.f.eachDense(ctx, c, nameIndex, idSize+1, func(heap *fractalHeap, record []byte) error {
		id, flags := record[:idSize], record[idSize]
		if flags&flagShared != 0 {
			return add(o.f.openHeapMessage(ctx, msgAttribute, id, what, o.Address))
		}
		data, err := heap.object(ctx, id)
		if err != nil {
			return err
		}
		return add(o.f.cursor(what, o.Address, data))
	})
	return all, err
}

// eachDense visits the records of dense storage, whose heap and index are next at c. A record has at least size bytes.
func (f *File) eachDense(ctx context.Context, c *cursor, kind, size int, visit func(*fractalHeap, []byte) error) error {
	heapAt, indexAt := c.address(), c.address()
	if c.err != nil || heapAt == Undefined {
		return c.err
	}
	heap, err := f.fractalHeap(ctx, heapAt)
	if err != nil {
		return err
	}
	index, err := f.btree2(ctx, indexAt, kind, size)
	if err != nil {
		return err
	}
	return index.each(ctx, func(record []byte) error { return visit(heap, record) })
}

func (f *File) attribute(ctx context.Context, c *cursor) (a Attribute, err error) {
	const sharedType, sharedSpace = 1, 2
	version, flags := c.version(1, 3), c.int(1)
	nameSize, typeSize, spaceSize := c.int(2), c.int(2), c.int(2)
	align := 1
	switch version {
	case 1:
		align, flags = 8, 0
	case 3:
		c.skip(1) // the name's character set, which is ASCII or UTF-8
	}
	part := func(kind, size, shared int) *cursor {
		m := message{kind: kind, data: c.take(roundUp(size, align))}
		if flags&shared != 0 {
			m.flags = flagShared
		}
		return f.openMessage(ctx, m, c.what, c.at)
	}
	a.Name = string(beforeZero(c.take(roundUp(nameSize, align))))
	datatype := part(msgDatatype, typeSize, sharedType)
	space := part(msgDataspace, spaceSize, sharedSpace)
	a.Type, a.Dataspace = datatype.datatype(0), space.dataspace()
	c.stop(datatype.err)
	c.stop(space.err)
	if errors.Is(c.err, errors.ErrUnsupported) && a.Name != "" {
		return Attribute{Name: a.Name, Unsupported: c.err}, nil
	}
	size, ok := mem.Product(a.Type.Size, a.Shape...)
	if !ok {
		c.fail("has the shape %v", a.Shape)
	}
	if !a.Null {
		a.Data = c.take(size)
	}
	return a, c.err
}

// Referent returns the address of the object that the first bytes of an element refer to.
// It is Undefined for a null reference.
func (f *File) Referent(element []byte) (int64, error) {
	c := f.cursor("object reference", 0, element)
	address := c.address()
	if address == f.base {
		address = Undefined
	}
	return address, c.err
}
