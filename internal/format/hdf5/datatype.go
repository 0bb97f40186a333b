package hdf5

import (
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Class is a family of datatypes.
type Class int

// The classes, with the numbers that files give them.
const (
	Integer Class = iota
	Float
	Time
	String
	Bitfield
	Opaque
	Compound
	Reference
	Enum
	Variable
	Array
	Complex
)

// Padding is how a string of fixed size ends.
type Padding int

// The paddings, with the numbers that files give them.
const (
	NullTerminated Padding = iota
	NullPadded
	SpacePadded
)

// Datatype describes an element.
type Datatype struct {
	Class Class
	// Size is the number of bytes that an element takes in the file.
	Size              int
	BigEndian, Signed bool
	// BitOffset and Precision say which bits of a number count.
	BitOffset, Precision int
	// Fields are those of a Float. They are zero if it has VAX's byte order, or stores the first bit of its mantissa.
	Fields  FloatFields
	Padding Padding
	// IsString is true for a Variable that is text.
	IsString bool
	// Base is the type inside an Enum, a Variable, an Array or a Complex.
	Base *Datatype
	// Shape is that of an Array.
	Shape []int
	// Members are those of a Compound or an Enum.
	Members []Member
}

// FloatFields says at which bits the parts of a float start, and how many they have.
type FloatFields struct {
	SignAt                     int
	ExponentAt, Exponent, Bias int
	MantissaAt, Mantissa       int
}

// Member is a field of a compound, which has an Offset and a Type, or a name for the Value of an enum.
type Member struct {
	Name   string
	Offset int
	Type   *Datatype
	Value  []byte
}

// datatype takes a datatype message that lies inside depth others. The result is never nil.
func (c *cursor) datatype(depth int) *Datatype {
	first, flags := c.int(1), c.int(3)
	t := &Datatype{Class: Class(first & 15), Size: c.int(4), BigEndian: flags&1 != 0}
	version := first >> 4
	switch {
	case version < 1 || version > 5:
		c.fail("has a datatype of the unknown version %d", version)
	case t.Size < 1 || t.Size > math.MaxInt32:
		c.fail("has a datatype of %d bytes", t.Size)
	case depth > maxTypeDepth:
		c.stop(unsupported("HDF5 datatypes that are nested more than %d deep", maxTypeDepth))
	}
	if c.err != nil {
		return t
	}
	align := 1
	if version < 3 {
		align = 8
	}
	switch t.Class {
	case Integer, Bitfield:
		t.Signed = t.Class == Integer && flags&8 != 0
		c.precision(t)
	case Float:
		c.precision(t)
		c.floatLayout(t, flags)
	case Time:
		c.skip(2)
	case String:
		t.Padding = Padding(flags & 15)
	case Opaque:
		c.skip(flags & 0xff)
	case Compound:
		for i := 0; i < flags&0xffff && c.err == nil; i++ {
			t.Members = append(t.Members, c.field(t, c.name(align), version, depth))
		}
	case Reference:
	case Enum:
		c.enum(t, flags&0xffff, align, depth)
	case Variable:
		t.IsString = flags&15 == 1
		t.Base = c.datatype(depth + 1)
		if t.Size < 8+c.f.offsetSize {
			c.fail("has a variable-length type of %d bytes", t.Size)
		}
	case Array:
		c.array(t, version, depth)
	case Complex:
		t.Base = c.datatype(depth + 1)
		if flags&7 != 1 || t.Size != 2*t.Base.Size {
			c.stop(unsupported("HDF5 complex numbers that are not a real and an imaginary part"))
		}
	default:
		c.stop(unsupported("an HDF5 datatype of class %d", t.Class))
	}
	return t
}

func (c *cursor) precision(t *Datatype) {
	t.BitOffset, t.Precision = c.int(2), c.int(2)
	if t.Precision == 0 || (t.BitOffset+t.Precision+7)/8 > t.Size {
		c.fail("has a number whose bits lie outside it")
	}
}

func (c *cursor) floatLayout(t *Datatype, flags int) {
	const vaxOrder, impliedBit = 0x40, 2
	f := FloatFields{SignAt: flags >> 8 & 0xff}
	f.ExponentAt, f.Exponent = c.int(1), c.int(1)
	f.MantissaAt, f.Mantissa = c.int(1), c.int(1)
	f.Bias = c.int(4)
	if flags&vaxOrder == 0 && flags>>4&3 == impliedBit {
		t.Fields = f
	}
}

// field takes what follows the name of a compound's member.
func (c *cursor) field(compound *Datatype, name string, version, depth int) Member {
	m := Member{Name: name}
	if version < 3 {
		m.Offset = c.int(4)
	} else {
		m.Offset = c.int(bytesFor(int64(compound.Size)))
	}
	var shape []int
	if version == 1 {
		rank := c.int(1)
		c.skip(11)
		shape = c.ints(4, 4)[:min(rank, 4)]
	}
	m.Type = c.datatype(depth + 1)
	if len(shape) > 0 {
		m.Type = &Datatype{Class: Array, Size: c.arraySize(m.Type, shape), Base: m.Type, Shape: shape}
	}
	if m.Offset > compound.Size-m.Type.Size {
		c.fail("has a compound whose member %q lies outside it", name)
	}
	return m
}

func (c *cursor) enum(t *Datatype, members, align, depth int) {
	t.Base = c.datatype(depth + 1)
	if t.Base.Size != t.Size {
		c.fail("has an enum of another size than its base type")
	}
	for i := 0; i < members && c.err == nil; i++ {
		t.Members = append(t.Members, Member{Name: c.name(align)})
	}
	for i := range t.Members {
		t.Members[i].Value = slices.Clone(c.take(t.Size))
	}
}

func (c *cursor) array(t *Datatype, version, depth int) {
	rank := c.int(1)
	if version < 3 {
		c.skip(3)
	}
	t.Shape = c.ints(rank, 4)
	if version < 3 {
		c.skip(4 * rank) // a permutation that HDF5 never used
	}
	t.Base = c.datatype(depth + 1)
	if c.arraySize(t.Base, t.Shape) != t.Size {
		c.fail("has an array type of another size than its items")
	}
}

func (c *cursor) arraySize(base *Datatype, shape []int) int {
	size, ok := mem.Product(base.Size, shape...)
	if !ok || size < 1 || size > math.MaxInt32 {
		c.fail("has an array type of the shape %v", shape)
	}
	return size
}

// ints takes n numbers of one size.
func (c *cursor) ints(n, size int) []int {
	values := make([]int, n)
	for i := range values {
		value := c.count(size)
		if value > math.MaxInt {
			c.fail("holds the number %d, which is too large for this system", value)
			break
		}
		values[i] = int(value)
	}
	return values
}
