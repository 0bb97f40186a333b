// Package printer writes an array's values as a table, CSV or JSON, and its metadata for reports.
// It imports only nd, codec and display, which formats the single values.
package printer

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"unicode"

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
	p := &jsonPrinter{output: output{w: w}, format: display.FormatterOf(t, display.InJSON), shape: shape}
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
		isText := slices.Contains([]nd.Kind{nd.KindString, nd.KindFixedString, nd.KindBytes, nd.KindFixedBytes}, t.Kind())
		columns = []column{{name, offset, t.Size(), display.FormatterOf(t, display.InCSV), isText}}
	}
	return columns
}

type csvPrinter struct {
	output
	columns        []column
	perLine, count int
	terminal       bool
	cell           []byte
}

// NewCSV returns a printer of comma-separated values. With two axes or more the
// last runs along the line; otherwise, and for a struct, each element has a line.
// A struct's fields are named in a first line. For a terminal, control characters are escaped.
func NewCSV(w io.Writer, t nd.DType, shape []int, terminal bool) Printer {
	p := &csvPrinter{output: output{w: w}, columns: columnsOf(t, "", 0), perLine: 1, terminal: terminal}
	if t.Kind() == nd.KindStruct {
		for _, c := range p.columns {
			p.text = append(csvCell(p.text, []byte(c.name), terminal), ',')
		}
		p.text[len(p.text)-1] = '\n'
	} else if len(shape) > 1 {
		p.perLine = shape[len(shape)-1]
	}
	return p
}

func (p *csvPrinter) Print(element []byte) error {
	for i := range p.columns {
		c, part := &p.columns[i], element
		if c.size > 0 {
			part = element[c.offset:][:c.size]
		}
		if c.isText {
			p.cell = c.format(p.cell[:0], part)
			p.text = csvCell(p.text, p.cell, p.terminal)
		} else {
			p.text = c.format(p.text, part)
		}
		p.text = append(p.text, ',')
	}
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
