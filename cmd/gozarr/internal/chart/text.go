package chart

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"gonum.org/v1/plot"

	"github.com/gozarr/zarr/internal/format/display"
)

// Colors is how many colours a terminal has.
type Colors int

// Without colours, a slice is drawn with characters of rising weight.
const (
	NoColor Colors = iota
	Colors256
	TrueColor
)

const ramp = ".:-=+*#%@"

// WriteText draws the chart in at most the given columns and rows, or in the least that a chart needs.
func (c *Chart) WriteText(w io.Writer, columns, rows int, colors Colors) error {
	scale, err := newShades()
	if err != nil {
		return err
	}
	height := max(4, rows-5)
	label := c.label
	paint := painter{scale, colors}
	lo, hi := c.lo, c.hi
	ticks := numberTicks(lo, hi, max(3, height/2), 0)
	if c.y != nil {
		height = max(4, rows-7)
		lo, hi = c.y.bounds()
		ticks, label = c.y.ticks(lo, hi, 9*max(3, height/2)), c.y.label
		if c.y.isIndex {
			lo, hi = hi, lo
		}
	}
	margins, indent := make([]string, height), 0
	for _, tick := range ticks {
		margins[place(tick.Value, hi, lo, height)], indent = tick.Label, max(indent, len(tick.Label))
	}
	width := max(16, columns-indent-3)
	var body []string
	if c.y == nil {
		body = c.braille(width, height)
	} else {
		body = paint.rows(c.raster(width, 2*height))
	}

	var out strings.Builder
	line := func(text string) {
		text = strings.TrimRight(text, " ")
		if text != "" {
			out.WriteString(text + "\n")
		}
	}
	pad := strings.Repeat(" ", indent+2)
	fit := func(text string) string { return display.Brief(display.Text(text), width) }
	centre := func(text string) { line(pad + strings.Repeat(" ", (width-utf8.RuneCountInString(text))/2) + text) }
	centre(fit(c.title))
	line(fit(label))
	for i, row := range body {
		edge := "│"
		if margins[i] != "" {
			edge = "┤"
		}
		line(fmt.Sprintf("%*s %s%s", indent, margins[i], edge, row))
	}
	lo, hi = c.x.bounds()
	rule, labels := ruler(c.x.ticks(lo, hi, width), lo, hi, width)
	line(pad[1:] + "└" + rule)
	line(pad + labels)
	centre(fit(c.x.label))
	if c.y != nil {
		line(c.colorBar(paint, pad, width))
	}
	_, err = io.WriteString(w, out.String())
	return err
}

// place returns which of n cells between two ends holds x.
func place(x, from, to float64, n int) int {
	return int(min(float64(n-1), max(0, (x-from)/(to-from)*float64(n))))
}

// ruler returns a horizontal axis, and the labels that fit below it.
func ruler(ticks []plot.Tick, lo, hi float64, width int) (rule, labels string) {
	marks := []rune(strings.Repeat("─", width))
	for _, tick := range ticks {
		column := place(tick.Value, lo, hi, width)
		start := max(0, min(column-len(tick.Label)/2, width-len(tick.Label)))
		if labels == "" || start > len(labels) {
			marks[column] = '┬'
			labels += strings.Repeat(" ", start-len(labels)) + tick.Label
		}
	}
	return string(marks), labels
}

func (c *Chart) colorBar(paint painter, pad string, width int) string {
	length := min(48, width*2/3)
	shares := make([]float64, length)
	for i := range shares {
		shares[i] = (float64(i) + 0.5) / float64(length)
	}
	_, labels := ruler(numberTicks(c.lo, c.hi, max(3, length/8), 0), c.lo, c.hi, length)
	label := display.Brief(display.Text(c.label), width-length-1)
	return strings.TrimRight(pad+paint.rows([][]float64{shares, shares})[0]+" "+label, " ") + "\n" + pad + labels
}

// braille draws a series with two by four dots to a character.
func (c *Chart) braille(width, height int) []string {
	cells := make([][]rune, height)
	for i := range cells {
		cells[i] = []rune(strings.Repeat(" ", width))
	}
	dots := [4][2]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}
	lo, hi := c.x.bounds()
	for _, line := range c.lines() {
		var lastX, lastY int
		for i, p := range line {
			x, y := place(p.X, lo, hi, 2*width), place(p.Y, c.hi, c.lo, 4*height)
			if i == 0 {
				lastX, lastY = x, y
			}
			steps := max(1, x-lastX, y-lastY, lastY-y)
			for step := 1; step <= steps; step++ {
				along := func(from, to int) int { return from + int(math.Round(float64((to-from)*step)/float64(steps))) }
				x, y := along(lastX, x), along(lastY, y)
				cells[y/4][x/2] = max(cells[y/4][x/2], 0x2800) | dots[y%4][x%2]
			}
			lastX, lastY = x, y
		}
	}
	rows := make([]string, height)
	for i := range rows {
		rows[i] = string(cells[i])
	}
	return rows
}

// A painter draws two rows of pixels on each line of text.
type painter struct {
	scale  shades
	colors Colors
}

func (p painter) rows(pixels [][]float64) (lines []string) {
	for y := 0; y+1 < len(pixels); y += 2 {
		var line strings.Builder
		for x, top := range pixels[y] {
			line.WriteString(p.cell(top, pixels[y+1][x]))
		}
		lines = append(lines, line.String())
	}
	return lines
}

// cell leaves a missing pixel blank.
func (p painter) cell(top, bottom float64) string {
	const foreground, background, reset = 38, 48, "\x1b[0m"
	block := "▀"
	if math.IsNaN(top) {
		top, bottom, block = bottom, top, "▄"
	}
	switch {
	case math.IsNaN(top):
		return " "
	case p.colors == NoColor:
		if !math.IsNaN(bottom) {
			top = (top + bottom) / 2
		}
		return string(ramp[place(top, 0, 1, len(ramp))])
	case math.IsNaN(bottom):
		return p.escape(foreground, top) + block + reset
	}
	return p.escape(foreground, top) + p.escape(background, bottom) + block + reset
}

func (p painter) escape(layer int, share float64) string {
	c := p.scale.at(share)
	if p.colors == TrueColor {
		return fmt.Sprintf("\x1b[%d;2;%d;%d;%dm", layer, c.R, c.G, c.B)
	}
	// The levels of the terminal's colour cube are 0, 95, 135, 175, 215 and 255.
	level := func(x uint8) int {
		if x < 48 {
			return 0
		}
		return max(1, (int(x)-35)/40)
	}
	return fmt.Sprintf("\x1b[%d;5;%dm", layer, 16+36*level(c.R)+6*level(c.G)+level(c.B))
}
