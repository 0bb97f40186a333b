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
	"gonum.org/v1/plot/text"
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
	leastSide   = 16
)

var (
	missingColor = color.RGBA{224, 224, 224, 255}
	lineColor    = color.RGBA{31, 104, 170, 255}
)

// WritePNG draws the chart with its axes, and for a slice a colour bar or a legend.
func (c *Chart) WritePNG(w io.Writer, width, height int) error {
	picture := vgimg.NewWith(vgimg.UseWH(vg.Length(width), vg.Length(height)), vgimg.UseDPI(dotsPerInch))
	canvas := draw.Crop(draw.New(picture), margin, -margin, margin, -margin)
	p := newPlot()
	p.Title.Text, p.X.Label.Text = brief(c.title, width), brief(c.x.label, width)
	p.X.Tick.Marker = plot.TickerFunc(func(lo, hi float64) []plot.Tick { return c.x.ticks(lo, hi, width/letterWidth) })
	if c.y != nil {
		c.drawSlice(p, canvas, height)
	} else if err := c.drawSeries(p, canvas, height); err != nil {
		return err
	}
	_, err := vgimg.PngCanvas{Canvas: picture}.WriteTo(w)
	return err
}

func brief(words string, pixels int) string {
	return display.Brief(display.Text(words), pixels/letterWidth)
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
	lo, hi := c.layers[0].lo, c.layers[0].hi
	p.Y.Min, p.Y.Max = lo-(hi-lo)/30, hi+(hi-lo)/30
	p.Y.Label.Text, p.Y.Tick.Marker = brief(c.label, height), valueTicks(height)
	p.Draw(canvas)
	return nil
}

func (c *Chart) drawSlice(p *plot.Plot, canvas draw.Canvas, height int) {
	p.X.Min, p.X.Max = c.x.bounds()
	p.Y.Min, p.Y.Max = c.y.bounds()
	p.Y.Label.Text = brief(c.y.label, height)
	width := int(canvas.Size().X)
	p.Y.Tick.Marker = plot.TickerFunc(func(lo, hi float64) []plot.Tick { return c.y.ticks(lo, hi, c.y.room(height/7, height/30)) })
	if c.y.downwards {
		p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	}
	p.Add(pixels(c.raster))

	const barWidth, gap = 20, 24
	var bar *plot.Plot
	keys := c.legend()
	room := legendWidth(keys, width)
	if c.hasBar() {
		bar = c.newBar(height)
		room = bar.DataCanvas(canvas).Min.X - canvas.Min.X + barWidth
	}
	left := draw.Crop(canvas, 0, -room-gap, 0, 0)
	if c.aspect != 0 {
		full := p.DataCanvas(left).Size()
		across, down := c.fit(float64(full.X), float64(full.Y), leastSide)
		height = int(down) + 130
		p.X.Tick.Marker = plot.TickerFunc(func(lo, hi float64) []plot.Tick { return c.x.ticks(lo, hi, int(across)/letterWidth) })
		// The labels take other room at another size, so the crop is corrected once.
		for range 2 {
			spare := p.DataCanvas(left).Size().Sub(vg.Point{X: vg.Length(across), Y: vg.Length(down)}).Scale(0.5)
			left = draw.Crop(left, spare.X, -spare.X, spare.Y, -spare.Y)
		}
	}
	p.Draw(left)

	slice := p.DataCanvas(left)
	right := canvas
	right.Min.X = left.Max.X + gap
	right.Max.X = right.Min.X + room
	if bar == nil {
		drawLegend(right, keys, slice.Max.Y, width)
		return
	}
	// The bar is as tall as the slice, whatever room its labels take, unless that is too low for them.
	extra := max(0, min(160, canvas.Size().Y/2)-slice.Size().Y) / 2
	bar.Y.Tick.Marker = valueTicks(height)
	have := bar.DataCanvas(right)
	bar.Draw(draw.Crop(right, 0, 0, slice.Min.Y-extra-have.Min.Y, slice.Max.Y+extra-have.Max.Y))
}

func (c *Chart) newBar(height int) *plot.Plot {
	l := c.layers[0]
	bar := newPlot()
	bar.HideX()
	bar.X.Min = 0
	bar.X.Max = 1
	bar.Y.Min = l.lo
	bar.Y.Max = l.hi
	bar.Y.Label.Text, bar.Y.Tick.Marker = brief(c.label, height), valueTicks(height)
	bar.Add(pixels(func(width, height int) [][]pixel {
		rows := make([][]pixel, height)
		for y := range rows {
			rows[y] = slices.Repeat([]pixel{l.shade(1 - float64(y)/float64(max(1, height-1)))}, width)
		}
		return rows
	}))
	return bar
}

// A key of a legend is a square of colour, and text beside it.
const swatchSide, swatchRoom, keyLineHeight = 14, 20, 18

func keyStyle() text.Style {
	style := newPlot().X.Tick.Label
	style.XAlign, style.YAlign = draw.XLeft, draw.YTop
	return style
}

// keyLines returns the text of a key, cut to suit a picture of some width.
func keyLines(k key, width int) []string {
	lines := []string{brief(k.name, width/4)}
	if k.detail != "" {
		lines = append(lines, k.detail)
	}
	return lines
}

func legendWidth(keys []key, width int) (room vg.Length) {
	style := keyStyle()
	for _, k := range keys {
		for _, line := range keyLines(k, width) {
			room = max(room, swatchRoom+style.Width(line))
		}
	}
	return room
}

// drawLegend lists keys from top downwards, or from higher up if they need the room.
func drawLegend(canvas draw.Canvas, keys []key, top vg.Length, width int) {
	if len(keys) == 0 {
		return
	}
	style := keyStyle()
	lines := len(keyLines(keys[0], width))
	if vg.Length(len(keys)*(lines*keyLineHeight+6)) > canvas.Size().Y {
		lines = 1
	}
	step := min(vg.Length(lines*keyLineHeight+6), canvas.Size().Y/vg.Length(len(keys)))
	top = max(top, canvas.Min.Y+step*vg.Length(len(keys)))
	for _, k := range keys {
		x := canvas.Min.X
		square := []vg.Point{{X: x, Y: top}, {X: x + swatchSide, Y: top}, {X: x + swatchSide, Y: top - swatchSide}, {X: x, Y: top - swatchSide}}
		canvas.FillPolygon(k.look.color, square)
		canvas.StrokeLines(draw.LineStyle{Color: color.Gray{128}, Width: 0.5}, append(square, square[0]))
		for i, line := range keyLines(k, width)[:lines] {
			canvas.FillText(style, vg.Point{X: x + swatchRoom, Y: top + 3 - vg.Length(i*keyLineHeight)}, line)
		}
		top -= step
	}
}

// pixels fills a plot at the picture's own resolution, so that cells keep sharp edges and exact colours, and may be uneven.
type pixels func(width, height int) [][]pixel

func (raster pixels) Plot(canvas draw.Canvas, _ *plot.Plot) {
	round := func(at vg.Point) vg.Point {
		return vg.Point{X: vg.Length(math.Round(float64(at.X))), Y: vg.Length(math.Round(float64(at.Y)))}
	}
	area := vg.Rectangle{Min: round(canvas.Min), Max: round(canvas.Max)}
	width, height := int(area.Size().X), int(area.Size().Y)
	if width < 1 || height < 1 {
		return
	}
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for y, row := range raster(width, height) {
		for x, p := range row {
			if p.isMissing() {
				p.color = missingColor
			}
			picture.SetRGBA(x, y, p.color)
		}
	}
	canvas.DrawImage(area, picture)
}
