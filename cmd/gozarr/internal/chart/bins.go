package chart

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// A bin sums up the values of neighbouring elements that are not missing.
type bin struct {
	mean, least, most float64
	count             int
	// visited also counts those that are missing.
	visited int
}

// add enters a value so many times.
func (b *bin) add(x float64, times int) {
	if b.count == 0 {
		b.least, b.most = x, x
	}
	b.count += times
	b.mean += (x - b.mean) * (float64(times) / float64(b.count))
	b.least, b.most = min(b.least, x), max(b.most, x)
}

// A binning cuts the positions of an axis into bins, of which each has size/parts on average.
type binning struct{ positions, size, parts int }

// equalBins returns at most so many bins. All but the last have the same number of positions.
func equalBins(positions, most int) binning {
	return binning{positions: positions, size: (positions-1)/most + 1, parts: 1}
}

// mostBins returns as many bins as it may. Their sizes differ by at most one.
func mostBins(positions, most int) binning {
	if positions <= most || positions > math.MaxInt/(most+1) {
		return equalBins(positions, most)
	}
	return binning{positions: positions, size: positions, parts: most}
}

func (b binning) count() int { return b.of(b.positions-1) + 1 }

// of returns the bin that holds a position.
func (b binning) of(position int) int { return position * b.parts / b.size }

// first returns the first position of a bin, or the end for the one after the last.
func (b binning) first(bin int) int { return min((bin*b.size+b.parts-1)/b.parts, b.positions) }

func (b binning) middles() []int {
	middles := make([]int, b.count())
	for bin := range middles {
		middles[bin] = b.first(bin) + (b.first(bin+1)-b.first(bin)-1)/2
	}
	return middles
}

// A cut is the binning of one axis of a variable.
type cut struct {
	binning
	axis int
	// stride is how far apart neighbouring bins lie. readBins works it out.
	stride int
}

// readBins sums up the decoded values of a variable. The bins are in the C order of the cuts,
// which must name every axis that has more than one position.
func readBins(ctx context.Context, v *variables.Variable, cuts []cut, report Progress) ([]bin, error) {
	d, err := v.Decoder()
	if err != nil {
		return nil, fmt.Errorf("only real numbers can be plotted: %w", err)
	}
	total, inner := 1, &cuts[0]
	for i := range slices.Backward(cuts) {
		cuts[i].stride = total
		total *= cuts[i].count()
		if cuts[i].axis > inner.axis {
			inner = &cuts[i]
		}
	}
	bins := make([]bin, total)

	a := v.Node.Array
	size := a.DType.Size()
	source := withEveryAxis(v).Stored()
	options := blocks.Streaming(0, store.TraitsOf(v.Node.Store).Remote)
	if report != nil {
		options.Progress = report(a.DType, source.Geometry().Shape)
	}
	var values []float64
	err = blocks.Visit(ctx, source, occupied(ctx, v), options, func(box blocks.Box, view nd.View) error {
		data, err := view.Bytes()
		if err != nil {
			return err
		}
		w := newWalk(cuts, box, inner.axis)
		for part := range slices.Chunk(data[:view.Len()*size], 4096*size) {
			values = d.Append(values[:0], part)
			for _, x := range values {
				b := &bins[w.bin]
				b.visited++
				if number.Finite(x) {
					b.add(x, 1)
				}
				w.step(inner.axis)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	fill := make([]byte, size)
	copy(fill, a.Fill.Bits())
	if x := d.Append(nil, fill)[0]; number.Finite(x) {
		addUnvisited(bins, cuts, x)
	}
	return bins, nil
}

// A walk follows the elements of a box in C order, and knows the bin of the current one.
type walk struct {
	bin  int
	axes []walkAxis
}

// A walkAxis is where a walk is on one axis.
type walkAxis struct {
	cut
	// at runs from start to end. It lies in the bin own of this axis, which ends at next.
	start, end, at, own, next int
	// These are own and next at the start.
	firstOwn, firstNext int
}

// newWalk starts at the first element. The axes after inner have one position.
func newWalk(cuts []cut, box blocks.Box, inner int) *walk {
	w := &walk{axes: make([]walkAxis, inner+1)}
	for axis := range w.axes {
		a := &w.axes[axis]
		a.binning = equalBins(1, 1)
		if i := slices.IndexFunc(cuts, func(c cut) bool { return c.axis == axis }); i >= 0 {
			a.cut = cuts[i]
		}
		a.start, a.end = box.Start[axis], box.Start[axis]+box.Shape[axis]
		a.firstOwn = a.of(a.start)
		a.firstNext = a.first(a.firstOwn + 1)
		a.rewind()
		w.bin += a.own * a.stride
	}
	return w
}

func (a *walkAxis) rewind() {
	a.at = a.start
	a.own = a.firstOwn
	a.next = a.firstNext
}

// step moves to the next position of an axis, and from its end to the next of the axis before it.
func (w *walk) step(axis int) {
	for ; axis >= 0; axis-- {
		a := &w.axes[axis]
		a.at++
		if a.at == a.end {
			w.bin -= (a.own - a.firstOwn) * a.stride
			a.rewind()
			continue
		}
		if a.at == a.next {
			a.own++
			a.next = a.first(a.own + 1)
			w.bin += a.stride
		}
		return
	}
}

// addUnvisited enters x for each element that was not read.
func addUnvisited(bins []bin, cuts []cut, x float64) {
	for i := range bins {
		elements := 1
		for _, c := range cuts {
			own := i / c.stride % c.count()
			elements *= c.first(own+1) - c.first(own)
		}
		if left := elements - bins[i].visited; left > 0 {
			bins[i].add(x, left)
		}
	}
}

// withEveryAxis returns a variable in which no axis is dropped, so that boxes have the array's rank.
func withEveryAxis(v *variables.Variable) *variables.Variable {
	full := *v
	full.Axes = slices.Clone(v.Axes)
	for i := range full.Axes {
		full.Axes[i].Positions.Dropped = false
	}
	return &full
}

// occupied returns the boxes that a sparse variable stores, and otherwise nil.
func occupied(ctx context.Context, v *variables.Variable) iter.Seq[blocks.Box] {
	var spans []nd.Index
	for _, axis := range v.Axes {
		p := axis.Positions
		if p.List != nil || p.Step < 0 {
			return nil
		}
		spans = append(spans, nd.Span(p.Start, blocks.Position(p, p.Count-1)+1).Step(max(p.Step, 1)))
	}
	region, err := blocks.Select(v.Node, nd.Select(spans...))
	if err != nil {
		return nil // reading every value is right too
	}
	return region.Occupied(ctx)
}
