package hdf5

import (
	"context"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Unlimited is the maximum length of an axis that can grow without end.
const Unlimited = -1

// Dataspace is the shape of a dataset or an attribute.
type Dataspace struct {
	Shape, Max []int
	// Null is true if there are no elements and no shape, as opposed to one element.
	Null bool
}

// Layout is a way to store a dataset.
type Layout int

// The layouts, with the numbers that files give them.
const (
	Compact Layout = iota
	Contiguous
	Chunked
	virtualLayout
)

// Dataset says what the values of a dataset are, and where they lie.
type Dataset struct {
	Dataspace
	Type *Datatype
	// Fill is the element that unwritten parts hold, or nil for zeros.
	Fill []byte
	// NeverFills is true if the unwritten parts of allocated storage hold anything.
	NeverFills bool
	Layout     Layout
	// Data holds the values of a Compact dataset.
	Data []byte
	// Address is that of Contiguous values or of the chunk index, or Undefined.
	Address int64
	// ChunkShape and Filters are those of a Chunked dataset. Filters are in the order of writing.
	ChunkShape []int
	Filters    []Filter
	// ChunkBytes is the size of a chunk before it is filtered.
	ChunkBytes int

	f     *File
	index indexKind
	// single is the chunk of a singleIndex.
	single          Chunk
	unfilteredEdges bool
}

// Filter is one step of a dataset's filter pipeline.
type Filter struct {
	ID int
	// Name may be empty.
	Name   string
	Values []int
}

// Dataspace returns the shape of a dataset.
func (o *Object) Dataspace(ctx context.Context) (Dataspace, error) {
	c := o.open(ctx, msgDataspace, "dataspace")
	space := c.dataspace()
	return space, c.err
}

func (c *cursor) dataspace() (s Dataspace) {
	const hasMax, null = 1, 2
	version, rank, flags := c.version(1, 2), c.int(1), c.int(1)
	if version == 1 {
		c.skip(5)
	} else {
		s.Null = c.int(1) == null
	}
	if rank > maxRank {
		c.fail("has %d axes", rank)
		return s
	}
	s.Shape = c.ints(rank, c.f.lengthSize)
	s.Max = slices.Clone(s.Shape)
	for axis := 0; axis < rank && flags&hasMax != 0; axis++ {
		switch n := c.uint(c.f.lengthSize); {
		case n == allOnes(c.f.lengthSize):
			s.Max[axis] = Unlimited
		case n < uint64(s.Shape[axis]):
			c.fail("has an axis that is longer than its maximum")
		default:
			s.Max[axis] = int(min(n, math.MaxInt))
		}
	}
	return s
}

// Dataset describes a dataset. It refuses one whose values lie in other files.
// The result holds on to none of the reader's memory.
func (o *Object) Dataset(ctx context.Context) (*Dataset, error) {
	if o.has(msgExternalFiles) {
		return nil, unsupported("its values are in external files, which are never followed")
	}
	space, err := o.Dataspace(ctx)
	if err != nil {
		return nil, err
	}
	c := o.open(ctx, msgDatatype, "datatype")
	d := &Dataset{f: o.f, Dataspace: space, Type: c.datatype(0), Address: Undefined}
	parts := [...]struct {
		kind  int
		what  string
		parse func(*cursor)
	}{
		{msgOldFill, "fill value", d.parseFillValue},
		{msgFill, "fill value", d.parseFill},
		{msgFilters, "filter pipeline", d.parseFilters},
		{msgLayout, "data layout", d.parseLayout},
	}
	for _, part := range parts {
		superseded := part.kind == msgOldFill && o.has(msgFill)
		if c.err == nil && !superseded && (o.has(part.kind) || part.kind == msgLayout) {
			c = o.open(ctx, part.kind, part.what)
			part.parse(c)
		}
	}
	return d, c.err
}

func (d *Dataset) parseFill(c *cursor) {
	const never, hasValue = 1, 0x20
	var defined bool
	if c.version(1, 3) < 3 {
		c.skip(1)
		d.NeverFills = c.int(1) == never
		defined = c.int(1) != 0
	} else {
		flags := c.int(1)
		d.NeverFills = flags>>2&3 == never
		defined = flags&hasValue != 0
	}
	if defined {
		d.parseFillValue(c)
	}
}

func (d *Dataset) parseFillValue(c *cursor) {
	size := int(int32(c.uint(4)))
	if size <= 0 {
		return
	}
	if size != d.Type.Size {
		c.fail("has %d bytes, and an element %d", size, d.Type.Size)
	}
	d.Fill = slices.Clone(c.take(size))
}

func (d *Dataset) parseFilters(c *cursor) {
	const maxFilters, firstNamed = 32, 256
	version, count := c.version(1, 2), c.int(1)
	if count > maxFilters {
		c.fail("has %d filters", count)
	}
	if version == 1 {
		c.skip(6)
	}
	for i := 0; i < count && c.err == nil; i++ {
		filter := Filter{ID: c.int(2)}
		nameSize := 0
		if version == 1 || filter.ID >= firstNamed {
			nameSize = c.int(2)
		}
		c.skip(2) // flags
		values := c.int(2)
		filter.Name = string(beforeZero(c.take(nameSize)))
		for j := 0; j < values && c.err == nil; j++ {
			filter.Values = append(filter.Values, int(int32(c.uint(4))))
		}
		if version == 1 {
			c.skip(4 * (values % 2))
		}
		d.Filters = append(d.Filters, filter)
	}
}

func (d *Dataset) parseLayout(c *cursor) {
	size, ok := mem.Product(d.Type.Size, d.Shape...)
	if d.Null {
		size = 0
	}
	stored := int64(size)
	if version := c.version(1, 5); version < 3 {
		d.parseOldLayout(c)
	} else {
		switch d.Layout = Layout(c.int(1)); {
		case d.Layout == Compact:
			d.Data = slices.Clone(c.take(c.int(2)))
		case d.Layout == Contiguous:
			d.Address, stored = c.address(), c.length()
		case d.Layout == Chunked && version == 3:
			rank := c.int(1)
			d.Address = c.address()
			d.setChunkShape(c, c.ints(rank, 4))
		case d.Layout == Chunked:
			d.parseChunkIndex(c)
		}
	}
	switch {
	case d.Layout == virtualLayout:
		c.stop(unsupported("it is a virtual dataset, whose sources are never followed"))
	case d.Layout > virtualLayout:
		c.fail("has the unknown class %d", d.Layout)
	case !ok:
		c.stop(unsupported("the shape %v is too large", d.Shape))
	case d.Layout == Compact && len(d.Data) < size, d.Layout == Contiguous && d.Address != Undefined && stored < int64(size):
		c.fail("has too little room for the shape %v", d.Shape)
	case d.Layout == Contiguous && d.Address != Undefined:
		c.stop(d.f.r.Check(d.Address, int64(size)))
	}
	if d.Layout != Chunked {
		d.Filters = nil
	}
}

// parseOldLayout takes a layout message of version 1 or 2.
func (d *Dataset) parseOldLayout(c *cursor) {
	rank := c.int(1)
	d.Layout = Layout(c.int(1))
	c.skip(5)
	if d.Layout != Compact {
		d.Address = c.address()
	}
	lengths := c.ints(rank, 4)
	switch d.Layout {
	case Compact:
		d.Data = slices.Clone(c.take(c.int(4)))
	case Chunked:
		d.setChunkShape(c, lengths)
	}
}

// parseChunkIndex takes the chunked layout of version 4 or 5.
func (d *Dataset) parseChunkIndex(c *cursor) {
	const unfilteredEdges, filteredSingle = 1, 2
	flags, rank, width := c.int(1), c.int(1), c.int(1)
	if width > 8 {
		c.fail("has lengths of %d bytes", width)
	}
	d.setChunkShape(c, c.ints(rank, width))
	d.unfilteredEdges = flags&unfilteredEdges != 0
	// The parameters that are skipped are repeated in the header of the index.
	switch d.index = indexKind(c.int(1)); d.index {
	case singleIndex:
		d.single.Size = int64(d.ChunkBytes)
		if flags&filteredSingle != 0 {
			d.single.Size, d.single.Skipped = c.length(), uint32(c.uint(4))
		}
	case implicitIndex:
	case fixedArrayIndex:
		c.skip(1)
	case extensibleArrayIndex:
		c.skip(5)
	case btree2Index:
		c.skip(6)
	default:
		c.fail("has the unknown chunk index %d", d.index)
	}
	d.Address = c.address()
	d.single.Address = d.Address
}

// setChunkShape takes the lengths of a chunk, of which the last is the size of an element.
func (d *Dataset) setChunkShape(c *cursor, lengths []int) {
	rank := len(d.Shape)
	size, ok := mem.Product(1, lengths...)
	if len(lengths) != rank+1 || !ok || size == 0 || int64(size) > maxCount {
		c.fail("has chunks of %v for the shape %v", lengths, d.Shape)
		return
	}
	// Old files state the size that a variable-length element has in memory.
	d.ChunkShape = lengths[:rank:rank]
	d.ChunkBytes, ok = mem.Product(d.Type.Size, d.ChunkShape...)
	if !ok || lengths[rank] != d.Type.Size && d.Type.Class < Compound {
		c.fail("has elements of %d bytes for a type of %d", lengths[rank], d.Type.Size)
	}
}
