package numpy

import (
	"slices"

	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/nd"
)

// Converter turns packed elements from their stored form to the native one, or
// back. It swaps big-endian words, makes bools 0 or 1, and clears the unused
// bits of small types. The zero Converter changes nothing.
type Converter struct {
	size  int
	steps []step
}

// step changes the bytes from offset up to end of each element.
type step struct {
	offset, end int
	word        int // of a swap
	bits        int // to keep, where 1 means a bool
	// items, unless nil, converts the structs of a subarray.
	items *Converter
}

// NewConverter returns the converter for a packed type that is stored in the given order.
func NewConverter(t nd.DType, order ByteOrder) Converter {
	c := Converter{size: t.Size()}
	c.add(t, 0, 1, order, 0)
	return c
}

// HasByteOrder reports whether any part of t is a word of several bytes.
func HasByteOrder(t nd.DType) bool { return NewConverter(t, ByteOrder{true}).swaps() }

func (c Converter) swaps() bool {
	return slices.ContainsFunc(c.steps, func(s step) bool { return s.word > 1 || s.items != nil && s.items.swaps() })
}

// add plans count elements of t at offset, and returns the number of the next scalar.
func (c *Converter) add(t nd.DType, offset, count int, order ByteOrder, scalar int) int {
	switch t.Kind() {
	case nd.KindSubarray:
		elem, _ := t.Elem()
		return c.add(elem, offset, count*t.Size()/elem.Size(), order, scalar)
	case nd.KindStruct:
		if count > 1 {
			items := &Converter{size: t.Size()}
			scalar = items.add(t, 0, 1, order, scalar)
			if items.Needed() {
				c.steps = append(c.steps, step{offset: offset, end: offset + count*t.Size(), items: items})
			}
			return scalar
		}
		for _, f := range t.Fields() {
			scalar = c.add(f.Type, offset+f.Offset, 1, order, scalar)
		}
		return scalar
	}
	s := step{offset: offset, end: offset + count*t.Size()}
	switch part, _ := t.Elem(); {
	case wordSize(t) > 1 && order.big(scalar):
		s.word = wordSize(t)
	case part.Bits()%8 != 0:
		s.bits = part.Bits()
	default:
		return scalar + 1
	}
	if n := len(c.steps) - 1; n >= 0 && c.steps[n].end == s.offset && c.steps[n].word == s.word && c.steps[n].bits == s.bits {
		c.steps[n].end = s.end
	} else {
		c.steps = append(c.steps, s)
	}
	return scalar + 1
}

// Needed reports whether Convert can change anything.
func (c Converter) Needed() bool { return len(c.steps) > 0 }

// Convert converts whole elements from src to dst, which is as long and may be src itself.
func (c Converter) Convert(dst, src []byte) {
	if len(c.steps) == 1 && c.steps[0].end-c.steps[0].offset == c.size {
		c.steps[0].apply(dst, src)
		return
	}
	if len(dst) > 0 && &dst[0] != &src[0] {
		copy(dst, src)
	}
	for ; len(dst) > 0 && c.Needed(); dst = dst[c.size:] {
		for _, s := range c.steps {
			s.apply(dst[s.offset:s.end], dst[s.offset:s.end])
		}
	}
}

func (s step) apply(dst, src []byte) {
	switch {
	case s.items != nil:
		s.items.Convert(dst, src)
	case s.word > 1:
		kernel.Swap(dst, src, s.word)
	case s.bits == 1:
		clampBools(dst, src)
	default:
		for i, b := range src {
			dst[i] = b & (1<<s.bits - 1)
		}
	}
}
