package chart

import (
	"math"
	"slices"

	"github.com/gozarr/zarr/cmd/gozarr/internal/images"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/nd"
)

// A plane is the part of an image that is drawn.
type plane struct {
	*images.Image
	// positions are those of the first level.
	positions []nd.Axis
	// drawn has the axes of the chart, of which the last runs across.
	drawn []int
	// channels is the axis whose positions are blended, or -1.
	channels int
}

// newPlane takes the default position of whole axes, until two are left beside the channels.
func newPlane(im *images.Image, region nd.Region) (*plane, error) {
	p := &plane{Image: im, positions: slices.Clone(region.Axes), drawn: longAxes(region), channels: -1}
	for _, axis := range slices.Backward(p.drawn) {
		if len(p.drawn) > 2 && !im.IsLabel && im.Axes[axis].Type == ome.ChannelType {
			p.channels = axis
			break
		}
	}
	p.drawn = slices.DeleteFunc(p.drawn, func(axis int) bool { return axis == p.channels })
	for _, axis := range p.inOrderOfDefaulting() {
		if len(p.drawn) > 2 && p.isWhole(axis) && slices.Contains(p.drawn, axis) {
			p.positions[axis] = nd.Axis{Start: p.defaultPosition(axis), Step: 1, Count: 1, Dropped: true}
			p.drawn = slices.DeleteFunc(p.drawn, func(other int) bool { return other == axis })
		}
	}
	return p, checkRank(region, p.drawn)
}

// inOrderOfDefaulting returns the axes other than those of a flat picture: depth last.
func (p *plane) inOrderOfDefaulting() (axes []int) {
	var space []int
	for i, axis := range p.Axes {
		if axis.Type == ome.Space {
			space = append(space, i)
		} else {
			axes = append(axes, i)
		}
	}
	if len(space) <= 2 {
		return axes
	}
	if z := slices.Index(ome.Names(p.Axes), "z"); z >= 0 {
		return append(axes, z)
	}
	return append(axes, space[:len(space)-2]...)
}

func (p *plane) length(axis int) int { return p.Arrays[0].Array.Shape[axis] }

func (p *plane) isWhole(axis int) bool { return convention.IsWhole(p.positions[axis], p.length(axis)) }

func (p *plane) defaultPosition(axis int) int {
	z, t := ome.DefaultPlane(p.Group)
	stated := -1
	switch p.Axes[axis].Type {
	case ome.ChannelType:
		stated = 0
	case ome.Time:
		stated = t
	case ome.Space:
		stated = z
	}
	if stated < 0 || stated >= p.length(axis) {
		return p.length(axis) / 2
	}
	return stated
}

// aspect returns the width of the plane over its height, or 0 unless both are lengths that can be compared.
func (p *plane) aspect() float64 {
	if len(p.drawn) != 2 {
		return 0
	}
	extent := func(axis int) float64 {
		positions := p.positions[axis]
		first, last := positions.Start, blocks.Position(positions, positions.Count-1)
		if positions.List != nil {
			first, last = slices.Min(positions.List), slices.Max(positions.List)
		}
		pitch := math.Abs(float64(last-first)) / float64(positions.Count-1)
		return pitch * float64(positions.Count) * math.Abs(p.Levels[0].Scale[axis])
	}
	down, across := p.Axes[p.drawn[0]], p.Axes[p.drawn[1]]
	width, comparable := ome.ConvertUnit(extent(p.drawn[1]), across.Unit, down.Unit)
	aspect := width / extent(p.drawn[0])
	if down.Type != ome.Space || across.Type != ome.Space || !comparable || !(aspect > 0 && aspect < math.Inf(1)) {
		return 0
	}
	return aspect
}

// A sampling says that the centre of a level's pixel i lies at the position offset + i*factor of the first level.
type sampling struct{ offset, factor float64 }

// samplingOf goes by a level's transformations where they suit its shape. Otherwise,
// and where it has no translation of its own, the level is taken to share the first one's outer edges.
func (p *plane) samplingOf(level, axis int) sampling {
	first, own := p.Levels[0], p.Levels[level]
	full, length := float64(p.length(axis)), float64(p.Arrays[level].Array.Shape[axis])
	s := sampling{
		offset: (own.Translation[axis] - first.Translation[axis]) / first.Scale[axis],
		factor: own.Scale[axis] / first.Scale[axis],
	}
	if !(s.factor > 0 && math.Abs(full/s.factor-length) < 1) {
		s = sampling{factor: full / length}
	}
	if s.offset == 0 || !(math.Abs(s.offset) < s.factor) {
		s.offset = (s.factor - 1) / 2
	}
	return s
}

// inLevel returns the positions of a level that cover the plane.
// It reports false if the level is unreadable, or lacks the very channels, times or steps that were selected.
func (p *plane) inLevel(level int) ([]nd.Axis, bool) {
	n := p.Arrays[level]
	if n == nil || n.Unreadable != nil || slices.Contains(n.Array.Shape, 0) {
		return nil, false
	}
	cuts := slices.Clone(p.positions)
	for axis, selected := range cuts {
		length := n.Array.Shape[axis]
		if length == p.length(axis) {
			continue
		}
		if p.Axes[axis].Type != ome.Space || selected.Count > 1 && (selected.List != nil || selected.Step != 1) {
			return nil, false
		}
		s := p.samplingOf(level, axis)
		nearest := func(i int) int {
			position := math.Floor((float64(blocks.Position(selected, i))-s.offset)/s.factor + 0.5)
			return int(min(max(position, 0), float64(length-1)))
		}
		cuts[axis] = nd.Axis{Start: nearest(0), Step: 1, Count: nearest(selected.Count-1) - nearest(0) + 1}
	}
	return cuts, true
}

// pickLevel returns the smallest level that has a pixel for each of a picture's, and its positions.
// A series is of the first level, whose peaks no mean has flattened.
func (p *plane) pickLevel(columns, rows int) (level int, cuts []nd.Axis) {
	cuts = p.positions
	if len(p.drawn) != 2 {
		return 0, cuts
	}
	down, across := p.drawn[0], p.drawn[1]
	rows = min(rows, cuts[down].Count)
	columns = min(columns, cuts[across].Count)
	pixels := func(cuts []nd.Axis) float64 { return float64(cuts[down].Count) * float64(cuts[across].Count) }
	for other := 1; other < len(p.Arrays); other++ {
		found, ok := p.inLevel(other)
		if ok && found[down].Count >= rows && found[across].Count >= columns && pixels(found) < pixels(cuts) {
			level, cuts = other, found
		}
	}
	return level, cuts
}
