// Package printer writes the values of an array or a group as a table, CSV or JSON, and
// metadata and statistics for reports. Package display formats the single values.
package printer

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"unicode"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
)

// A Printer writes the elements of an array, which it is given in C order.
type Printer interface {
	// Print takes the packed bytes of the next element.
	Print(element []byte) error
	// Close ends the text after the last element.
	Close() error
}

// PrintAll gives a printer the elements of a block.
func PrintAll(p Printer, block nd.View) error { return blocks.Each(block, p.Print) }

// verbatim stands for the type of elements that are given as the text to print.
var verbatim nd.DType

func formatterOf(t nd.DType, s display.Style) display.Formatter {
	if t == verbatim {
		return func(out, text []byte) []byte { return append(out, text...) }
	}
	return display.FormatterOf(t, s)
}

// output gathers text into large writes.
type output struct {
	w    io.Writer
	text []byte
}

func (o *output) flushIfFull() error {
	if len(o.text) < 256<<10 {
		return nil
	}
	return o.flush()
}

func (o *output) flush() error {
	_, err := o.w.Write(o.text)
	o.text = o.text[:0]
	return err
}

type jsonPrinter struct {
	output
	format       display.Formatter
	shape, index []int
	// open is how many lists begin before the next element.
	open  int
	empty bool
}

// NewJSON returns a printer of nested lists in strict JSON, with a line for each innermost list.
func NewJSON(w io.Writer, t nd.DType, shape []int) Printer {
	p := &jsonPrinter{output: output{w: w}, format: formatterOf(t, display.InJSON), shape: shape}
	if axis := slices.Index(shape, 0); axis >= 0 {
		p.shape, p.empty = shape[:axis], true
		p.format = func(out, _ []byte) []byte { return append(out, "[]"...) }
	}
	p.index, p.open = make([]int, len(p.shape)), len(p.shape)
	return p
}

func (p *jsonPrinter) Print(element []byte) error {
	for ; p.open > 0; p.open-- {
		p.text = append(p.text, '[')
	}
	p.text = p.format(p.text, element)
	for axis := len(p.shape) - 1; axis >= 0; axis-- {
		p.index[axis]++
		if p.index[axis] < p.shape[axis] {
			p.text = append(p.text, ',')
			if p.open > 0 {
				p.text = append(append(p.text, '\n'), bytes.Repeat([]byte{' '}, axis+1)...)
			}
			break
		}
		p.text, p.index[axis] = append(p.text, ']'), 0
		p.open++
	}
	return p.flushIfFull()
}

func (p *jsonPrinter) Close() error {
	for more := p.empty; more; more = p.open < len(p.shape) {
		if err := p.Print(nil); err != nil {
			return err
		}
	}
	p.text = append(p.text, '\n')
	return p.flush()
}

// A column is a part of an element that fills one cell.
type column struct {
	name         string
	offset, size int // a size of 0 is the whole element
	format       display.Formatter
	isText       bool
}

// columnsOf flattens structs and subarrays.
func columnsOf(t nd.DType, name string, offset int) (columns []column) {
	switch t.Kind() {
	case nd.KindStruct:
		if name != "" {
			name += "."
		}
		for _, f := range t.Fields() {
			columns = append(columns, columnsOf(f.Type, name+f.Name, offset+f.Offset)...)
		}
	case nd.KindSubarray:
		item, _ := t.Elem()
		for i := range t.Size() / item.Size() {
			columns = append(columns, columnsOf(item, name+"["+strconv.Itoa(i)+"]", offset+i*item.Size())...)
		}
	default:
		columns = []column{{name, offset, t.Size(), formatterOf(t, display.InCSV), isText(t)}}
	}
	return columns
}

func isText(t nd.DType) bool {
	return slices.Contains([]nd.Kind{nd.KindString, nd.KindFixedString, nd.KindBytes, nd.KindFixedBytes}, t.Kind())
}

// appendHeader appends the names of some columns, joined by commas.
func appendHeader(out []byte, columns []column, terminal bool) []byte {
	for _, c := range columns {
		out = append(csvCell(out, []byte(c.name), terminal), ',')
	}
	return out[:len(out)-1]
}

// cellsOf returns the formatter that writes the cells of an element, joined by commas.
func cellsOf(t nd.DType, terminal bool) display.Formatter {
	columns := columnsOf(t, "", 0)
	if len(columns) == 1 && !columns[0].isText && columns[0].size == t.Size() {
		return columns[0].format
	}
	var cell []byte
	return func(out, element []byte) []byte {
		for i := range columns {
			c, part := &columns[i], element
			if c.size > 0 {
				part = element[c.offset:][:c.size]
			}
			if c.isText {
				cell = c.format(cell[:0], part)
				out = csvCell(out, cell, terminal)
			} else {
				out = c.format(out, part)
			}
			out = append(out, ',')
		}
		return out[:len(out)-1]
	}
}

type csvPrinter struct {
	output
	format         display.Formatter
	perLine, count int
}

// NewCSV returns a printer of comma-separated values. With two axes or more the
// last runs along the line; otherwise, and for a struct, each element has a line.
// A struct's fields are named in a first line. For a terminal, control characters are escaped.
func NewCSV(w io.Writer, t nd.DType, shape []int, terminal bool) Printer {
	p := &csvPrinter{output: output{w: w}, format: cellsOf(t, terminal), perLine: 1}
	if t.Kind() == nd.KindStruct {
		p.text = append(appendHeader(p.text, columnsOf(t, "", 0), terminal), '\n')
	} else if len(shape) > 1 {
		p.perLine = shape[len(shape)-1]
	}
	return p
}

func (p *csvPrinter) Print(element []byte) error {
	p.text = append(p.format(p.text, element), ',')
	p.count++
	if p.count == p.perLine {
		p.text[len(p.text)-1], p.count = '\n', 0
	}
	return p.flushIfFull()
}

func (p *csvPrinter) Close() error { return p.flush() }

// csvCell appends text as one cell. An apostrophe goes before text that a spreadsheet would take for a formula.
func csvCell(out, text []byte, terminal bool) []byte {
	visible := bytes.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	formula := bytes.IndexAny(text, "\t\r\n") == 0 || bytes.IndexAny(visible, "=+-@＝＋－＠") == 0
	if terminal {
		text = []byte(display.Text(string(text)))
	}
	// Some spreadsheets split on semicolons and tabs too, and an empty line would be skipped.
	quoted := len(text) == 0 || bytes.ContainsAny(text, ",;\"\t\r\n")
	if quoted {
		out = append(out, '"')
		text = bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))
	}
	if formula {
		out = append(out, '\'')
	}
	out = append(out, text...)
	if quoted {
		out = append(out, '"')
	}
	return out
}
