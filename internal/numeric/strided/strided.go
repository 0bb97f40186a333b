// Package strided is the loop under every copy between layouts. It checks
// nothing: callers have validated the geometry.
// It lies below nd, and may not import it.
package strided

import (
	"bytes"

	"github.com/gozarr/zarr/internal/numeric/kernel"
)

// Elements is the storage of an array: exactly one of the slices is in use.
// Offsets and strides count items of that slice.
type Elements struct {
	Bytes   []byte
	Strings []string
	Blobs   [][]byte
}

// Axis is one loop of a copy. Step i lies at i*Dst in the target, or at
// DstAt[i]*Dst when the lists are set, and likewise in the source.
type Axis struct {
	Count        int
	Dst, Src     int
	DstAt, SrcAt []int
}

// Span is a run of bytes of one element, at its offset on either side.
type Span struct{ Dst, Src, Len int }

// Job is a copy of the outer product of Axes.
type Job struct {
	Dst, Src       Elements
	DstOff, SrcOff int
	Axes           []Axis
	// Spans make up a fixed-size element. There are none for variable-length ones.
	Spans []Span
	// ShareBlobs lets the target keep the source's []byte elements.
	ShareBlobs bool
	// Stream says that the target is part of an array too large for the cache.
	Stream bool
}

// Run does the copy. It reorders and overwrites j.Axes.
func (j *Job) Run() {
	axes, ok := simplify(j.Axes)
	switch {
	case !ok:
	case len(j.Spans) > 0:
		for _, span := range j.Spans {
			width, loops := span.Len, axes
			if n := len(axes) - 1; n >= 0 && axes[n].DstAt == nil && axes[n].Dst == width && axes[n].Src == width {
				width, loops = width*axes[n].Count, axes[:n]
			}
			j.copyBytes(j.DstOff+span.Dst, j.SrcOff+span.Src, pairForTranspose(loops, width), width)
		}
	case j.Dst.Strings != nil:
		copyItems(j.Dst.Strings, j.Src.Strings, j.DstOff, j.SrcOff, axes, nil)
	case j.ShareBlobs:
		copyItems(j.Dst.Blobs, j.Src.Blobs, j.DstOff, j.SrcOff, axes, nil)
	default:
		copyItems(j.Dst.Blobs, j.Src.Blobs, j.DstOff, j.SrcOff, axes, bytes.Clone)
	}
}

// simplify drops loops of one step, puts lists first and the rest in the
// target's memory order, and merges neighbours. It reports false for an empty copy.
func simplify(axes []Axis) ([]Axis, bool) {
	n := 0
	for _, a := range axes {
		if a.Count == 0 {
			return nil, false
		}
		if a.Count == 1 && a.DstAt == nil {
			continue
		}
		i := n
		for ; i > 0 && a.isOutside(&axes[i-1]); i-- {
			axes[i] = axes[i-1]
		}
		axes[i] = a
		n++
	}
	merged := axes[:min(n, 1)]
	for i := 1; i < n; i++ {
		outer, a := &merged[len(merged)-1], &axes[i]
		if outer.DstAt == nil && outer.Dst == a.Dst*a.Count && outer.Src == a.Src*a.Count {
			outer.Count, outer.Dst, outer.Src = outer.Count*a.Count, a.Dst, a.Src
		} else {
			merged = append(merged, *a)
		}
	}
	return merged, true
}

func (a *Axis) isOutside(b *Axis) bool {
	if a.DstAt != nil || b.DstAt != nil {
		return b.DstAt == nil
	}
	return max(a.Dst, -a.Dst) > max(b.Dst, -b.Dst)
}

func (a *Axis) offsets(i int) (dst, src int) {
	if a.DstAt != nil {
		return a.DstAt[i] * a.Dst, a.SrcAt[i] * a.Src
	}
	return i * a.Dst, i * a.Src
}

// pairForTranspose moves the loop along which the source is dense next to the
// innermost one, so that the two can be done as a blocked transpose.
func pairForTranspose(axes []Axis, width int) []Axis {
	for i := 0; i < len(axes)-2; i++ {
		if axes[i].DstAt == nil && axes[i].Src == width {
			axes[i], axes[i+1] = axes[i+1], axes[i]
		}
	}
	return axes
}

// minTransposed is the least extent at which a blocked transpose pays.
const minTransposed = 4

func isTranspose(outer, inner *Axis, width int) bool {
	return outer.DstAt == nil && inner.DstAt == nil && outer.Src == width && inner.Dst == width &&
		outer.Dst > 0 && inner.Src > 0 && min(outer.Count, inner.Count) >= minTransposed
}

// isFill reports whether two loops set separate dense rows to one element, so that the first row can serve for the rest.
func isFill(outer, inner *Axis, width int) bool {
	return outer.DstAt == nil && inner.DstAt == nil && outer.Src == 0 && inner.Src == 0 &&
		inner.Dst == width && outer.Dst >= inner.Count*width && inner.Count*width <= repeatBlock
}

func (j *Job) copyBytes(d, s int, axes []Axis, width int) {
	dst, src := j.Dst.Bytes, j.Src.Bytes
	if len(axes) == 0 {
		copy(dst[d:d+width], src[s:s+width])
		return
	}
	a := &axes[0]
	switch regular := len(axes) == 1 && a.DstAt == nil; {
	case regular && a.Src == 0 && a.Dst == width:
		Repeat(dst[d:d+a.Count*width], src[s:s+width])
	case regular && a.Dst > 0 && a.Src >= 0:
		j.copyRows(dst[d:], a.Dst, src[s:], a.Src, a.Count, width)
	case len(axes) == 2 && isFill(a, &axes[1], width):
		row := dst[d : d+axes[1].Count*width]
		Repeat(row, src[s:s+width])
		j.copyRows(dst[d+a.Dst:], a.Dst, row, 0, a.Count-1, len(row))
	case len(axes) == 1 && a.DstAt != nil:
		copyListed(dst, d, src, s, a, width)
	case len(axes) == 2 && isTranspose(a, &axes[1], width):
		kernel.Transpose(dst[d:], a.Dst, src[s:], axes[1].Src, axes[1].Count, a.Count, width)
	default:
		for i := range a.Count {
			di, si := a.offsets(i)
			j.copyBytes(d+di, s+si, axes[1:], width)
		}
	}
}

func (j *Job) copyRows(dst []byte, dstStride int, src []byte, srcStride, rows, width int) {
	if j.Stream {
		kernel.StreamRows(dst, dstStride, src, srcStride, rows, width)
	} else {
		kernel.CopyRows(dst, dstStride, src, srcStride, rows, width)
	}
}

func copyItems[T any](dst, src []T, d, s int, axes []Axis, clone func(T) T) {
	switch {
	case len(axes) == 0 && clone != nil:
		dst[d] = clone(src[s])
	case len(axes) == 0:
		dst[d] = src[s]
	case len(axes) == 1 && clone == nil && axes[0].DstAt == nil && axes[0].Dst == 1 && axes[0].Src == 1:
		copy(dst[d:d+axes[0].Count], src[s:])
	default:
		for i := range axes[0].Count {
			di, si := axes[0].offsets(i)
			copyItems(dst, src, d+di, s+si, axes[1:], clone)
		}
	}
}

// repeatBlock bounds the pattern that Repeat copies from, so that it stays in cache.
const repeatBlock = 8 << 10

// Repeat fills dst with copies of a pattern that is not empty.
func Repeat(dst, pattern []byte) {
	filled := copy(dst, pattern)
	for filled < len(dst) && filled < repeatBlock {
		filled += copy(dst[filled:], dst[:filled])
	}
	for block := dst[:filled]; filled < len(dst); {
		filled += copy(dst[filled:], block)
	}
}

// IsRepeat reports whether b, whose length is a multiple of the pattern's,
// holds nothing but copies of it.
func IsRepeat(b, pattern []byte) bool {
	n := len(pattern)
	return len(b) == 0 || bytes.Equal(b[:n], pattern) && bytes.Equal(b[n:], b[:len(b)-n])
}

// Dense writes into strides those of a C-order array whose items take unit each.
func Dense(strides, shape []int, unit int) []int {
	for i := len(shape) - 1; i >= 0; i-- {
		strides[i] = unit
		unit *= max(shape[i], 1)
	}
	return strides
}
