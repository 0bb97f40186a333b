package chart

import (
	"image"
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/gozarr/zarr/internal/format/display"
)

// At 72 dots to the inch, a length is a number of pixels.
const (
	dotsPerInch = 72
	margin      = 14
	letterWidth = 10
)

var (
	missingColor = color.RGBA{224, 224, 224, 255}
	lineColor    = color.RGBA{31, 104, 170, 255}
)

// WritePNG draws the chart with its axes, and for a slice a colour bar.
func (c *Chart) WritePNG(w io.Writer, width, height int) error {
	picture := vgimg.NewWith(vgimg.UseWH(vg.Length(width), vg.Length(height)), vgimg.UseDPI(dotsPerInch))
	canvas := draw.Crop(draw.New(picture), margin, -margin, margin, -margin)
	p := newPlot()
	p.Title.Text, p.X.Label.Text = brief(c.title, width), brief(c.x.label, width)
	p.X.Tick.Marker = plot.TickerFunc(func(lo, hi float64) []plot.Tick { return c.x.ticks(lo, hi, width/letterWidth) })
	var err error
	if c.y == nil {
		err = c.drawSeries(p, canvas, height)
	} else {
		err = c.drawSlice(p, canvas, height)
	}
	if err == nil {
		_, err = vgimg.PngCanvas{Canvas: picture}.WriteTo(w)
	}
	return err
}

func brief(text string, pixels int) string {
	return display.Brief(display.Text(text), pixels/letterWidth)
}

func newPlot() *plot.Plot {
	sans := func(size vg.Length) font.Font { return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size} }
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.TextStyle.Font, p.Title.Padding = sans(19), 10
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.TextStyle.Font, a.Tick.Label.Font = sans(16), sans(14)
		a.Label.Padding = 6
		a.Padding = 0
		a.Tick.Length = 6
		a.Width, a.Tick.Width = 1, 1
	}
	return p
}

func valueTicks(height int) plot.Ticker {
	return plot.TickerFunc(func(lo, hi float64) []plot.Tick { return numberTicks(lo, hi, max(3, height/70), 0) })
}

func (c *Chart) drawSeries(p *plot.Plot, canvas draw.Canvas, height int) error {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = missingColor, missingColor
	p.Add(grid)
	for _, points := range c.lines() {
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.Color, line.Width = lineColor, 1.5
		dots.Color, dots.Shape = lineColor, draw.CircleGlyph{}
		if p.Add(line); len(points) == 1 || len(c.x.at) <= 60 {
			p.Add(dots)
		}
	}
	p.X.Min, p.X.Max = c.x.bounds()
	p.Y.Min, p.Y.Max = c.lo-(c.hi-c.lo)/30, c.hi+(c.hi-c.lo)/30
	p.Y.Label.Text, p.Y.Tick.Marker = brief(c.label, height), valueTicks(height)
	p.Draw(canvas)
	return nil
}

func (c *Chart) drawSlice(p *plot.Plot, canvas draw.Canvas, height int) error {
	colors, err := newShades()
	if err != nil {
		return err
	}
	p.X.Min, p.X.Max = c.x.bounds()
	p.Y.Min, p.Y.Max = c.y.bounds()
	p.Y.Label.Text = brief(c.y.label, height)
	p.Y.Tick.Marker = plot.TickerFunc(func(lo, hi float64) []plot.Tick { return c.y.ticks(lo, hi, height/7) })
	if c.y.isIndex {
		p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	}
	p.Add(pixels{colors, c.raster})

	bar := newPlot()
	bar.HideX()
	bar.X.Min = 0
	bar.X.Max = 1
	bar.Y.Min = c.lo
	bar.Y.Max = c.hi
	bar.Y.Label.Text, bar.Y.Tick.Marker = brief(c.label, height), valueTicks(height)
	bar.Add(pixels{colors, gradient})
	const barWidth, gap = 20, 24
	room := bar.DataCanvas(canvas).Min.X - canvas.Min.X + barWidth

	left := draw.Crop(canvas, 0, -room-gap, 0, 0)
	p.Draw(left)
	// The bar is as tall as the slice, whatever room its labels take.
	right := draw.Crop(canvas, canvas.Size().X-room, 0, 0, 0)
	want, have := p.DataCanvas(left), bar.DataCanvas(right)
	bar.Draw(draw.Crop(right, 0, 0, want.Min.Y-have.Min.Y, want.Max.Y-have.Max.Y))
	return nil
}

// gradient is the raster of a colour bar.
func gradient(width, height int) [][]float64 {
	rows := make([][]float64, height)
	for y := range rows {
		rows[y] = slices.Repeat([]float64{1 - float64(y)/float64(max(1, height-1))}, width)
	}
	return rows
}

// pixels fills a plot at the picture's own resolution, so that cells keep sharp edges and may be uneven.
type pixels struct {
	colors shades
	raster func(width, height int) [][]float64
}

func (p pixels) Plot(canvas draw.Canvas, _ *plot.Plot) {
	round := func(at vg.Point) vg.Point {
		return vg.Point{X: vg.Length(math.Round(float64(at.X))), Y: vg.Length(math.Round(float64(at.Y)))}
	}
	area := vg.Rectangle{Min: round(canvas.Min), Max: round(canvas.Max)}
	width, height := int(area.Size().X), int(area.Size().Y)
	if width < 1 || height < 1 {
		return
	}
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for y, row := range p.raster(width, height) {
		for x, share := range row {
			if math.IsNaN(share) {
				picture.SetRGBA(x, y, missingColor)
			} else {
				picture.SetRGBA(x, y, p.colors.at(share))
			}
		}
	}
	canvas.DrawImage(area, picture)
}
