// Package chart draws a series or a 2-D slice of an array, as a picture or as text.
//
// It may import the library, and no other package of the command.
package chart

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// ErrRank reports a selection that is neither a series nor a slice.
var ErrRank = errors.New("a plot needs one or two axes with more than one position")

// Chart is a selection, reduced to the resolution that it will be drawn in.
type Chart struct {
	title, label string
	// y is nil for a series.
	x, y *axis
	// bins has a row for each bin of y.
	bins []bin
	// lo and hi are the ends of the scale of values, which are not equal.
	lo, hi float64
}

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

// Load reads a selection into at most the given columns and rows of bins, with
// its scale, offset and missing values applied. report is given its progress, and may be nil.
func Load(ctx context.Context, a *zarr.Array, sel nd.Selection, columns, rows int, report func(done, total int64)) (*Chart, error) {
	d, err := newDecoder(a)
	if err != nil {
		return nil, err
	}
	region, err := sel.Resolve(a.Shape(), a.Dims())
	if err != nil {
		return nil, err
	}
	var long []int
	for i, positions := range region.Axes {
		if positions.Count > 1 {
			long = append(long, i)
		}
	}
	if shape := region.Shape(); len(long) < 1 || len(long) > 2 || slices.Contains(shape, 0) {
		return nil, fmt.Errorf("%w, and the selection has shape %s", ErrRank, display.Shape(shape))
	}
	name := a.Path()[strings.LastIndexByte(a.Path(), '/')+1:]
	c, across := &Chart{label: labelOf(name, a.Attrs(), true)}, long[len(long)-1]
	var picks []string
	for i, positions := range region.Axes {
		if positions.Count == 1 {
			picks = append(picks, describePick(ctx, a, i, positions))
		}
	}
	c.title = strings.Trim(name+": "+strings.Join(picks, ", "), ": ")
	c.x = new(newAxis(ctx, a, across, region.Axes[across], columns))
	height := 1
	if len(long) == 2 {
		c.y = new(newAxis(ctx, a, long[0], region.Axes[long[0]], rows))
		height = len(c.y.at)
	}
	c.bins = make([]bin, height*len(c.x.at))
	if err := c.read(ctx, a, sel, d, long, report); err != nil {
		return nil, err
	}
	return c, c.fitScale()
}

func newDecoder(a *zarr.Array) (*cf.Decoder, error) {
	// Only xarray's v2 variables, which name their axes, mean "missing" by their fill value.
	var missing nd.Fill
	if a.Format() == 2 && a.Dims() != nil {
		missing = a.Fill()
	}
	encoding, err := cf.Of(a.DType(), missing, a.Attrs())
	if err != nil {
		return nil, err
	}
	d, err := cf.NewDecoder(encoding)
	if err != nil {
		return nil, fmt.Errorf("only real numbers can be plotted: %w", err)
	}
	return d, nil
}

// read adds the selection to the bins. long lists the array's axes that the chart has.
func (c *Chart) read(ctx context.Context, a *zarr.Array, sel nd.Selection, d *cf.Decoder, long []int, report func(done, total int64)) error {
	size := a.DType().Size()
	source, err := blocks.Select((*handle.Ref)(a).Current(), sel)
	if err != nil {
		return err
	}
	options := blocks.Streaming(0, store.TraitsOf(a.Store()).Remote)
	options.Progress = report
	var values []float64
	across := long[len(long)-1]
	err = blocks.Visit(ctx, source, source.Occupied(ctx), options, func(box blocks.Box, view nd.View) error {
		data, err := view.Bytes()
		if err != nil {
			return err
		}
		width := box.Shape[across]
		for row := range view.Len() / width {
			bins := c.bins
			if c.y != nil {
				bins = bins[(box.Start[long[0]]+row)/c.y.binSize*len(c.x.at):]
			}
			column := box.Start[across]
			for part := range slices.Chunk(data[row*width*size:][:width*size], 4096*size) {
				values = d.Append(values[:0], part)
				for _, x := range values {
					b := &bins[column/c.x.binSize]
					b.visited++
					if number.Finite(x) {
						b.add(x, 1)
					}
					column++
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	fill := make([]byte, size)
	copy(fill, a.Fill().Bits())
	if x := d.Append(nil, fill)[0]; number.Finite(x) {
		shape := source.Geometry().Shape
		c.addUnvisited(x, shape[long[0]], shape[across])
	}
	return nil
}

// addUnvisited enters x for each element of a selection of the given height and width that was not read.
func (c *Chart) addUnvisited(x float64, height, width int) {
	for i := range c.bins {
		row, column := i/len(c.x.at), i%len(c.x.at)
		elements := min(c.x.binSize, width-column*c.x.binSize)
		if c.y != nil {
			elements *= min(c.y.binSize, height-row*c.y.binSize)
		}
		if left := elements - c.bins[i].visited; left > 0 {
			c.bins[i].add(x, left)
		}
	}
}

func (c *Chart) fitScale() error {
	var all bin
	for _, b := range c.bins {
		if b.count > 0 && c.y != nil {
			all.add(b.mean, 1)
		} else if b.count > 0 {
			all.add(b.least, 1)
			all.add(b.most, 1)
		}
	}
	if all.count == 0 {
		return errors.New("every selected value is missing, so there is nothing to plot")
	}
	return c.SetScale(all.least, all.most)
}

// SetScale sets the ends of the scale of values.
func (c *Chart) SetScale(lo, hi float64) error {
	if !(lo > -1e300 && hi < 1e300) {
		return fmt.Errorf("values from %g to %g are too large to plot", lo, hi)
	}
	c.lo, c.hi = widen(lo, hi)
	return nil
}

// share returns how far up the scale a value lies, from 0 to 1.
func (c *Chart) share(x float64) float64 { return min(1, max(0, (x-c.lo)/(c.hi-c.lo))) }

// raster returns how far up the scale each pixel of a slice is, or NaN, top row first.
// Rows that have no coordinates run downwards, as those of an image do.
func (c *Chart) raster(width, height int) [][]float64 {
	columns, rows := c.x.sample(width), c.y.sample(height)
	if !c.y.isIndex {
		slices.Reverse(rows)
	}
	pixels := make([][]float64, height)
	for y, row := range rows {
		pixels[y] = make([]float64, width)
		for x, column := range columns {
			if b := c.bins[row*len(c.x.at)+column]; b.count > 0 {
				pixels[y][x] = c.share(b.mean)
			} else {
				pixels[y][x] = math.NaN()
			}
		}
	}
	return pixels
}

// lines returns the unbroken runs of a series. They pass through both extremes of each bin.
func (c *Chart) lines() (lines []plotter.XYs) {
	var line plotter.XYs
	for n, at := range c.x.at {
		b := c.bins[c.x.bin(n)]
		if b.count == 0 {
			lines, line = append(lines, line), nil
			continue
		}
		from, to := b.least, b.most
		if len(line) > 0 && line[len(line)-1].Y > b.mean {
			from, to = to, from
		}
		line = append(line, plotter.XY{X: at, Y: from})
		if to != from {
			line = append(line, plotter.XY{X: at, Y: to})
		}
	}
	return slices.DeleteFunc(append(lines, line), func(line plotter.XYs) bool { return line == nil })
}

// shades is a scale of colours whose lightness rises evenly.
type shades []color.Color

func newShades() (shades, error) {
	scale, err := moreland.NewLuminance([]color.Color{
		color.RGBA{68, 1, 84, 255}, color.RGBA{59, 82, 139, 255}, color.RGBA{33, 145, 140, 255},
		color.RGBA{94, 201, 98, 255}, color.RGBA{253, 231, 37, 255},
	})
	if err != nil {
		return nil, err
	}
	scale.SetMin(0)
	scale.SetMax(1)
	return scale.Palette(256).Colors(), nil
}

func (s shades) at(share float64) color.RGBA {
	return color.RGBAModel.Convert(s[int(share*float64(len(s)-1)+0.5)]).(color.RGBA)
}
