// Package chart draws a series or a 2-D slice of a variable, or a plane of an image, as a picture or as text.
//
// It may import the library, and of the command's packages only label and images.
package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/gozarr/zarr/cmd/gozarr/internal/label"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// ErrRank reports a selection that is neither a series nor a slice.
var ErrRank = errors.New("a plot needs one or two axes with more than one position")

// Progress is told the type and the shape of what will be read, and returns the function that follows the reading.
type Progress func(t nd.DType, shape []int) func(done, total int64)

// Options say how finely a chart is loaded.
type Options struct {
	// Columns and Rows are the most bins across and down.
	Columns, Rows int
	// Progress may be nil.
	Progress Progress
}

// Chart is a selection, reduced to the resolution that it will be drawn in.
type Chart struct {
	// Warnings say what could not be shown.
	Warnings []string

	title, label string
	// y is nil for a series.
	x, y *axis
	// layers has one, unless channels are blended. A label image has none, and segments instead.
	layers   []*layer
	segments *segments
	// aspect is the width of a slice over its height, or 0 if it may be stretched.
	aspect float64
}

// Load reads the decoded values of a variable.
func Load(ctx context.Context, v *variables.Variable, o Options) (*Chart, error) {
	long := longAxes(v.Region())
	if err := checkRank(v.Region(), long); err != nil {
		return nil, err
	}
	v = label.WithStandIns(ctx, v)
	c := &Chart{label: labelOf(v.Name(), v)}
	var picks []string
	for i := range v.Axes {
		if !slices.Contains(long, i) {
			picks = append(picks, c.describePick(ctx, v, i))
		}
	}
	c.title = titleOf(v.Name(), picks)
	c.x = c.newAxis(ctx, v, long[len(long)-1], o.Columns)
	if len(long) == 2 {
		c.y = c.newAxis(ctx, v, long[0], o.Rows)
	}
	bins, err := readBins(ctx, v, c.cuts(long), o.Progress)
	if err != nil {
		return nil, err
	}
	c.layers = []*layer{{bins: bins}}
	return c, c.fitScales()
}

// longAxes lists the axes that have more than one position.
func longAxes(region nd.Region) (long []int) {
	for i, positions := range region.Axes {
		if positions.Count > 1 {
			long = append(long, i)
		}
	}
	return long
}

func checkRank(region nd.Region, drawn []int) error {
	if shape := region.Shape(); len(drawn) < 1 || len(drawn) > 2 || slices.Contains(shape, 0) {
		return fmt.Errorf("%w, and the selection has shape %s", ErrRank, display.Shape(shape))
	}
	return nil
}

func titleOf(name string, picks []string) string {
	if name == "" || len(picks) == 0 {
		return name + strings.Join(picks, ", ")
	}
	return name + ": " + strings.Join(picks, ", ")
}

// cuts returns the binning of the array's axes that are drawn, of which the last runs across.
func (c *Chart) cuts(drawn []int) []cut {
	across := cut{axis: drawn[len(drawn)-1], binning: c.x.binning}
	if c.y == nil {
		return []cut{across}
	}
	return []cut{{axis: drawn[0], binning: c.y.binning}, across}
}

// fitScales gives each layer that has no window the scale of its values.
func (c *Chart) fitScales() error {
	isEmpty := true
	for _, l := range c.layers {
		all := l.extremes(c.y == nil)
		isEmpty = isEmpty && all.count == 0
		if l.hasWindow {
			continue
		}
		// A channel that is all zero stays dark.
		if l.tint.A != 0 && all.least == all.most {
			all.least, all.most = min(all.least, 0), max(all.most, 1)
		}
		if err := l.setScale(all.least, all.most); err != nil {
			return err
		}
	}
	if isEmpty {
		return errors.New("every selected value is missing, so there is nothing to plot")
	}
	return nil
}

// SetScale sets the ends of the scale of values, in every channel.
func (c *Chart) SetScale(lo, hi float64) error {
	if c.segments != nil {
		return errors.New("the values of this image name objects or colours, so they have no scale to set")
	}
	for _, l := range c.layers {
		if err := l.setScale(lo, hi); err != nil {
			return err
		}
	}
	return nil
}

// raster returns the pixels of a slice, top row first.
func (c *Chart) raster(width, height int) [][]pixel {
	columns, rows := c.x.sample(width), c.y.sample(height)
	if !c.y.downwards {
		slices.Reverse(rows)
	}
	pixels := make([][]pixel, height)
	for y, row := range rows {
		pixels[y] = make([]pixel, width)
		for x, column := range columns {
			pixels[y][x] = c.pixel(row*len(c.x.at) + column)
		}
	}
	return pixels
}

// pixel returns the look of one bin.
func (c *Chart) pixel(i int) pixel {
	switch {
	case c.segments != nil:
		return c.segments.look(c.segments.ids[i])
	case len(c.layers) > 1:
		return blend(c.layers, i)
	}
	l := c.layers[0]
	if l.bins[i].count == 0 {
		return pixel{}
	}
	return l.shade(l.share(l.bins[i].mean))
}

// fit returns the largest size of a slice within a width and a height.
// However long and thin an image is, it gets least of each.
func (c *Chart) fit(width, height, least float64) (float64, float64) {
	if c.aspect == 0 {
		return width, height
	}
	return min(width, max(least, height*c.aspect)), min(height, max(least, width/c.aspect))
}

// lines returns the unbroken runs of a series. They pass through both extremes of each bin.
func (c *Chart) lines() (lines []plotter.XYs) {
	var line plotter.XYs
	for n, at := range c.x.at {
		b := c.layers[0].bins[c.x.bin(n)]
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
