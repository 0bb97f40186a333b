package printer

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
)

const (
	tableWhole = 1000 // the most elements that are shown without abbreviation
	tableEdge  = 3    // positions shown at each end of a long axis
	tableMost  = 8000 // the most elements that are ever shown
	widestCell = 40   // wider cells do not set the width of the rest
)

// Shown returns the positions on each axis that a table shows. Like NumPy, it
// keeps only the ends of the axes of a large array.
func Shown(shape []int) [][]int {
	counts := append([]int{}, shape...)
	total := func() float64 {
		n := 1.0
		for _, count := range counts {
			n *= float64(count)
		}
		return n
	}
	if n := total(); n > tableWhole || !(n > 0) {
		for i := range counts {
			counts[i] = min(counts[i], 2*tableEdge)
		}
	}
	for _, count := range []int{2, 1} {
		for i := 0; i < len(counts) && total() > tableMost; i++ {
			counts[i] = min(counts[i], count)
		}
	}
	shown := make([][]int, len(shape))
	for axis, count := range counts {
		shown[axis] = make([]int, count)
		for i := range count {
			shown[axis][i] = i
			if i >= (count+1)/2 {
				shown[axis][i] += shape[axis] - count
			}
		}
	}
	return shown
}

type tablePrinter struct {
	w          io.Writer
	format     display.Formatter
	shape      []int
	shown      [][]int
	cells      []string
	pad, width int
	text       strings.Builder
}

// NewTable returns a printer in NumPy's manner, with lines of at most width
// where cells allow. It must be given only the elements that [Shown] names.
func NewTable(w io.Writer, t nd.DType, shape []int, width int) Printer {
	return &tablePrinter{w: w, format: formatterOf(t, display.Rounded), shape: shape, shown: Shown(shape), width: width}
}

func (p *tablePrinter) Print(element []byte) error {
	cell := string(p.format(nil, element))
	p.cells = append(p.cells, cell)
	if n := utf8.RuneCountInString(cell); n <= widestCell {
		p.pad = max(p.pad, n)
	}
	return nil
}

func (p *tablePrinter) Close() error {
	switch {
	case len(p.cells) == 0:
		p.text.WriteString("[]")
	case len(p.shape) == 0:
		p.text.WriteString(p.cells[0])
	default:
		p.list(0)
	}
	_, err := io.WriteString(p.w, p.text.String()+"\n")
	return err
}

// list writes one list along an axis, and uses up its cells.
func (p *tablePrinter) list(axis int) {
	rank, indent := len(p.shape), strings.Repeat(" ", axis+1)
	column, first := len(indent), true
	item := func(text string) {
		n := utf8.RuneCountInString(text)
		switch {
		case first:
		case axis < rank-1:
			p.text.WriteString(strings.Repeat("\n", min(2, rank-1-axis)) + indent)
		case column+1+n+rank > p.width:
			p.text.WriteString("\n" + indent)
			column = len(indent)
		default:
			p.text.WriteByte(' ')
			column++
		}
		p.text.WriteString(text)
		column, first = column+n, false
	}
	p.text.WriteByte('[')
	next := 0
	for _, position := range p.shown[axis] {
		if position > next {
			item("...")
		}
		next = position + 1
		if axis < rank-1 {
			item("")
			p.list(axis + 1)
			continue
		}
		item(strings.Repeat(" ", max(0, p.pad-utf8.RuneCountInString(p.cells[0]))) + p.cells[0])
		p.cells = p.cells[1:]
	}
	if next < p.shape[axis] {
		item("...")
	}
	p.text.WriteByte(']')
}
