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
	paint := painter{colors}
	height, label := max(4, rows-5), c.label
	if c.y != nil {
		height, label = max(4, rows-7), c.y.label
	}
	margins, indent := c.margins(height)
	room := max(16, columns-indent-3)
	width := room
	var body []string
	if c.y == nil {
		body = c.braille(width, height)
	} else {
		// Half a character is about square.
		across, down := c.fit(float64(width), float64(2*height), 2)
		width, height = int(math.Round(across)), int(math.Round(down/2))
		margins, indent = c.margins(height)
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
	fit := func(text string) string { return display.Brief(display.Text(text), room) }
	centre := func(text string) {
		line(pad + strings.Repeat(" ", max(0, width-utf8.RuneCountInString(text))/2) + text)
	}
	centre(fit(c.title))
	line(fit(label))
	for i, row := range body {
		edge := "│"
		if margins[i] != "" {
			edge = "┤"
		}
		line(fmt.Sprintf("%*s %s%s", indent, margins[i], edge, row))
	}
	lo, hi := c.x.bounds()
	rule, labels := ruler(c.x.ticks(lo, hi, width), lo, hi, width)
	line(pad[1:] + "└" + rule)
	line(pad + labels)
	centre(fit(c.x.label))
	if c.hasBar() {
		line(c.colorBar(paint, pad, room))
	}
	for _, keys := range paint.legend(c.legend(), room) {
		line(pad + keys)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// margins returns the label beside each line of the chart, and the length of the longest.
func (c *Chart) margins(height int) (labels []string, indent int) {
	var lo, hi float64
	var ticks []plot.Tick
	if c.y == nil {
		lo, hi = c.layers[0].lo, c.layers[0].hi
		ticks = numberTicks(lo, hi, max(3, height/2), 0)
	} else {
		lo, hi = c.y.bounds()
		ticks = c.y.ticks(lo, hi, c.y.room(9*max(3, height/2), height))
		if c.y.downwards {
			lo, hi = hi, lo
		}
	}
	labels = make([]string, height)
	for _, tick := range ticks {
		labels[place(tick.Value, hi, lo, height)] = tick.Label
		indent = max(indent, utf8.RuneCountInString(tick.Label))
	}
	return labels, indent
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
		length, used := utf8.RuneCountInString(tick.Label), utf8.RuneCountInString(labels)
		start := max(0, min(column-length/2, width-length))
		if labels == "" || start > used {
			marks[column] = '┬'
			labels += strings.Repeat(" ", start-used) + tick.Label
		}
	}
	return string(marks), labels
}

func (c *Chart) colorBar(paint painter, pad string, width int) string {
	length := min(48, width*2/3)
	l := c.layers[0]
	shades := make([]pixel, length)
	for i := range shades {
		shades[i] = l.shade((float64(i) + 0.5) / float64(length))
	}
	_, labels := ruler(numberTicks(l.lo, l.hi, max(3, length/8), 0), l.lo, l.hi, length)
	label := display.Brief(display.Text(c.label), width-length-1)
	return strings.TrimRight(pad+paint.rows([][]pixel{shades, shades})[0]+" "+label, " ") + "\n" + pad + labels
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
			x, y := place(p.X, lo, hi, 2*width), place(p.Y, c.layers[0].hi, c.layers[0].lo, 4*height)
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
type painter struct{ colors Colors }

func (p painter) rows(pixels [][]pixel) (lines []string) {
	for y := 0; y+1 < len(pixels); y += 2 {
		var line strings.Builder
		for x, top := range pixels[y] {
			line.WriteString(p.cell(top, pixels[y+1][x]))
		}
		lines = append(lines, line.String())
	}
	return lines
}

// legend returns lines of keys, of which each has at most width characters.
func (p painter) legend(keys []key, width int) (lines []string) {
	used := width
	for _, k := range keys {
		text := " " + display.Brief(strings.TrimSpace(display.Brief(display.Text(k.name), 24)+" "+k.detail), width-2)
		length := 1 + utf8.RuneCountInString(text)
		if used+2+length > width {
			lines = append(lines, "")
			used = 0
		} else {
			lines[len(lines)-1] += "  "
			used += 2
		}
		lines[len(lines)-1] += p.cell(k.look, k.look) + text
		used += length
	}
	return lines
}

// cell leaves a missing pixel blank.
func (p painter) cell(top, bottom pixel) string {
	const foreground, background, reset = 38, 48, "\x1b[0m"
	block := "▀"
	if top.isMissing() {
		top, bottom, block = bottom, top, "▄"
	}
	switch {
	case top.isMissing():
		return " "
	case p.colors == NoColor:
		if !bottom.isMissing() {
			top.weight = (top.weight + bottom.weight) / 2
		}
		return string(ramp[place(top.weight, 0, 1, len(ramp))])
	case bottom.isMissing():
		return p.escape(foreground, top) + block + reset
	}
	return p.escape(foreground, top) + p.escape(background, bottom) + block + reset
}

func (p painter) escape(layer int, look pixel) string {
	c := look.color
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
