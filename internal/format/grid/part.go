package grid

import (
	"cmp"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// Part pairs elements of a box (an array, a shard or a chunk) with places in
// the caller's memory.
type Part struct {
	Spans []Span
	// Points is true if the spans' lists are the coordinates of single elements.
	// Their Out, Offset and Stride are then all alike, and Out is nil until a [Plan]
	// has sorted the points. Otherwise the part is the outer product of its spans,
	// whose positions ascend.
	Points bool
}

// Span is the Count positions of a part on one axis.
//
// Position i is Start+i*Step, and adds Offset+i*Stride to the place in memory.
// With lists, it is Start+At[i] and adds Offset+Out[i]*Stride.
type Span struct {
	Start, Step, Count int
	Offset, Stride     int
	At, Out            []int
	// Extent is how much of the box lies inside the array on this axis.
	Extent int
}

// Position returns position i.
func (s *Span) Position(i int) int {
	if s.At != nil {
		return s.Start + s.At[i]
	}
	return s.Start + i*s.Step
}

// Slice returns the span of the positions from lo up to hi.
func (s Span) Slice(lo, hi int) Span {
	s.narrow(lo, hi)
	return s
}

func (s *Span) narrow(lo, hi int) {
	s.Count = hi - lo
	if s.At != nil {
		s.At, s.Out = s.At[lo:hi], s.Out[lo:hi]
	} else {
		s.Start, s.Offset = s.Start+lo*s.Step, s.Offset+lo*s.Stride
	}
}

// NewPart pairs a region of an array with memory that has a stride for each of
// the region's axes, or one stride for points. It appends the spans to buf.
func NewPart(buf []Span, region nd.Region, shape, strides []int) Part {
	part := Part{Spans: buf, Points: region.Points}
	for i, axis := range region.Axes {
		s := Span{Start: axis.Start, Step: axis.Step, Count: axis.Count, Extent: shape[i]}
		if axis.List == nil && axis.Step == 0 {
			axis.List = slices.Repeat([]int{axis.Start}, axis.Count)
		}
		// A list alone says where its positions lie.
		if axis.List != nil {
			s.Start, s.Step = 0, 1
		}
		switch {
		case region.Points:
			s.Stride, s.At = strides[0], axis.List
		case axis.List != nil:
			s.Stride = strides[i]
			s.At, s.Out = sortList(axis.List)
		case axis.Step < 0:
			last := axis.Count - 1
			s.Start, s.Step = axis.Start+last*axis.Step, -axis.Step
			s.Offset, s.Stride = last*strides[i], -strides[i]
		default:
			s.Stride = strides[i]
		}
		part.Spans = append(part.Spans, s)
	}
	return part
}

// Whole pairs the extents of a box with memory that has the given strides.
func Whole(extents, strides []int) Part {
	part := Part{Spans: make([]Span, len(extents))}
	for i, n := range extents {
		part.Spans[i] = Span{Step: 1, Count: n, Stride: strides[i], Extent: n}
	}
	return part
}

// Ascending returns the numbers from 0 up to n.
func Ascending(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// sortList keeps repeats in their order, so that in a write the last one wins.
func sortList(list []int) (sorted, from []int) {
	from = Ascending(len(list))
	if slices.IsSorted(list) {
		return list, from
	}
	slices.SortFunc(from, func(a, b int) int { return cmp.Or(cmp.Compare(list[a], list[b]), cmp.Compare(a, b)) })
	return gather(make([]int, len(list)), list, from), from
}

func gather(dst, src, order []int) []int {
	for i, from := range order {
		dst[i] = src[from]
	}
	return dst
}

// Covers reports whether the part is sure to hold every element of its box that
// lies inside the array.
func (p Part) Covers() bool {
	for i := range p.Spans {
		s := &p.Spans[i]
		distinct := s.Count
		for n := 1; n < len(s.At); n++ {
			if s.At[n] == s.At[n-1] {
				distinct--
			}
		}
		if distinct < s.Extent || p.Points && s.Extent > 1 {
			return false
		}
	}
	return true
}

// HasLists reports whether any axis is picked by a list.
func (p Part) HasLists() bool {
	return slices.ContainsFunc(p.Spans, func(s Span) bool { return s.At != nil })
}

// Range returns the offsets of the part's first and last elements in a box with the given strides.
func (p Part) Range(strides []int) (first, last int) {
	for i := range p.Spans {
		s := &p.Spans[i]
		lo, hi := s.Position(0), s.Position(s.Count-1)
		if p.Points {
			lo, hi = s.Start+slices.Min(s.At), s.Start+slices.Max(s.At)
		}
		first, last = first+lo*strides[i], last+hi*strides[i]
	}
	return first, last
}

// Run reports whether the part is one unbroken run both in a C-order box with
// the given strides and in memory, and if so where it lies in memory. An
// element takes unit.
func (p Part) Run(strides []int, unit int) (offset, length int, ok bool) {
	length = unit
	for i := len(p.Spans) - 1; i >= 0; i-- {
		s := &p.Spans[i]
		if s.At != nil || s.Count > 1 && (s.Step != 1 || s.Stride != length || strides[i] != length) {
			return 0, 0, false
		}
		offset, length = offset+s.Offset, length*s.Count
	}
	return offset, length, true
}
