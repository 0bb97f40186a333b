package chart

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"slices"

	"github.com/gozarr/zarr/cmd/gozarr/internal/images"
	"github.com/gozarr/zarr/cmd/gozarr/internal/label"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// maxBins bounds the memory of blended channels. It is what one channel has in the largest picture.
const maxBins = 4000 * 4000

// LoadImage reads a region of an image's first level, from whichever level suits the picture.
// Of whole axes beyond two and the channels, it takes the default position or the middle one.
func LoadImage(ctx context.Context, im *images.Image, region nd.Region, o Options) (*Chart, error) {
	p, err := newPlane(im, region)
	if err != nil {
		return nil, err
	}
	c := &Chart{aspect: p.aspect()}
	if err := c.chooseChannels(p); err != nil {
		return nil, err
	}
	for len(c.layers)*o.Columns*o.Rows > maxBins {
		o.Columns, o.Rows = o.Columns*3/4, o.Rows*3/4
	}
	across, down := c.fit(float64(o.Columns), float64(o.Rows), float64(max(2, o.Rows/32)))
	columns, rows := int(across), int(down)
	level, positions := p.pickLevel(columns, rows)
	for i, fault := range im.Faults {
		if fault != nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the level %q is passed over: %v", im.Levels[i].Path, fault))
		}
	}
	v, err := p.variable(ctx, level, positions)
	if err != nil {
		return nil, err
	}
	c.title = titleOf(im.Title, p.describePicks(level))
	c.label = labelOf(c.layers[0].name, v)
	c.x = p.newAxis(level, p.drawn[len(p.drawn)-1], positions, columns)
	if len(p.drawn) == 2 {
		c.y = p.newAxis(level, p.drawn[0], positions, rows)
	}
	if t, isNumber := number.Of(v.Node.Array.DType); (im.IsLabel || im.Palette() != nil) && isNumber && p.channels < 0 && c.y != nil {
		c.layers = nil
		c.segments, err = readSegments(ctx, v, t, c.cuts(p.drawn))
		if err != nil {
			return nil, err
		}
		c.segments.colors = labelColors(im)
		return c, nil
	}

	cuts := c.cuts(p.drawn)
	if p.channels >= 0 {
		cuts = slices.Insert(cuts, 0, cut{axis: p.channels, binning: equalBins(len(c.layers), len(c.layers))})
	}
	bins, err := readBins(ctx, v, cuts, o.Progress)
	if err != nil {
		return nil, err
	}
	each := len(bins) / len(c.layers)
	for i, l := range c.layers {
		l.bins = bins[i*each:][:each]
	}
	return c, c.fitScales()
}

// labelColors returns those that an image gives. Their opacity is for laying it over another, so all but the invisible are drawn in full.
func labelColors(im *images.Image) map[int64]color.RGBA {
	colors := map[int64]color.RGBA{}
	for id, given := range im.Palette() {
		colors[int64(id)] = given
	}
	for id, given := range ome.LabelColors(im.Group) {
		if given.A == 0 {
			given = color.NRGBA{}
		}
		colors[id] = color.RGBA{given.R, given.G, given.B, 255}
	}
	return colors
}

// variable returns some positions of a level.
func (p *plane) variable(ctx context.Context, level int, positions []nd.Axis) (*variables.Variable, error) {
	n := p.Arrays[level]
	if n.Unreadable != nil {
		return nil, n.Unreadable
	}
	d, err := variables.Open(ctx, n)
	if err != nil {
		return nil, err
	}
	v := withEveryAxis(d.Variables[0])
	for i := range v.Axes {
		v.Axes[i].Positions = positions[i]
	}
	// Writers name a level's axes for xarray, but its fill value is still the background.
	if p.Group != nil && n.Format == 2 {
		v.Encoding = v.Encoding.Unmasked()
	}
	return v, nil
}

func (p *plane) nameOf(axis int) string {
	return cmp.Or(p.Names()[axis], fmt.Sprintf("axis %d", axis))
}

// hasUnit reports whether the positions of an axis are shown as lengths or times.
func (p *plane) hasUnit(axis int) bool { return p.Axes[axis].Unit != "" && p.Levels[0].Scale[axis] > 0 }

// physical returns where a position of the first level lies, in the unit of its axis.
func (p *plane) physical(axis int, position float64) float64 {
	return p.Levels[0].Translation[axis] + position*p.Levels[0].Scale[axis]
}

// describePicks says where the plane lies on the axes that are not drawn, and which level it is read from.
func (p *plane) describePicks(level int) (picks []string) {
	for axis, positions := range p.positions {
		if positions.Count > 1 || p.length(axis) == 1 {
			continue
		}
		position := blocks.Position(positions, 0)
		pick := fmt.Sprintf("%s[%d]", p.nameOf(axis), position)
		if name := p.channel(axis, position).Label; name != "" {
			pick += " = " + name
		} else if p.hasUnit(axis) {
			pick += " = " + label.Number(p.physical(axis, float64(position))) + " " + images.Symbol(p.Axes[axis].Unit)
		}
		picks = append(picks, pick)
	}
	if p.Group != nil {
		picks = append(picks, "level "+p.Levels[level].Path)
	}
	return picks
}

// newAxis places the bins of a level in the axis's unit, or without one at the positions of the first level.
func (p *plane) newAxis(level, axis int, inLevel []nd.Axis, most int) *axis {
	name, selected, read := p.nameOf(axis), p.positions[axis], inLevel[axis]
	isSpan := selected.List == nil && selected.Step == 1
	bins := equalBins(read.Count, most)
	if isSpan {
		bins = mostBins(read.Count, most)
	}
	x := indexAxis(name, read, bins)
	if x.isUnordered {
		return x
	}
	if axis == p.ChannelAxis() && p.Channels != nil {
		x.nameBins(func(n int) string {
			position := int(x.at[n])
			return cmp.Or(p.channel(axis, position).Label, fmt.Sprint(position))
		})
		return x
	}
	s := p.samplingOf(level, axis)
	for n, at := range x.at {
		// Bins are drawn equally wide, so that each gets a pixel.
		if isSpan {
			at = float64(read.Start) - 0.5 + (float64(n)+0.5)*float64(bins.size)/float64(bins.parts)
		}
		x.at[n] = s.offset + at*s.factor
	}
	if isSpan {
		x.edges = []float64{float64(selected.Start) - 0.5, float64(selected.Start+selected.Count) - 0.5}
	}
	if !p.hasUnit(axis) || !(max(-p.physical(axis, -1), p.physical(axis, float64(p.length(axis)))) < 1e300) {
		return x
	}
	x.label = withUnits(name, images.Symbol(p.Axes[axis].Unit))
	x.isIndex = false
	for _, places := range [][]float64{x.at, x.edges} {
		for n, at := range places {
			places[n] = p.physical(axis, at)
		}
	}
	return x
}
