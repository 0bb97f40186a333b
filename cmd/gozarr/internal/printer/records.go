package printer

import (
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
)

// A Literal is an integer, true, false or null, which all formats write as it is.
type Literal string

// Nested is a list or an object in strict JSON.
type Nested string

// Records is a table whose fields need not share a type. A field is a string, a
// float64, a [Literal] or a [Nested], or nil if it is empty.
type Records struct {
	Columns []string
	// Rows may use one slice for all of them.
	Rows iter.Seq[[]any]
}

// WriteCSV writes a line of names and then the rows. For a terminal, control characters are escaped.
func (r Records) WriteCSV(w io.Writer, terminal bool) error {
	out := output{w: w}
	header := make([]column, len(r.Columns))
	for i, name := range r.Columns {
		header[i].name = name
	}
	out.text = append(appendHeader(nil, header, terminal), '\n')
	for row := range r.Rows {
		start := len(out.text)
		for i, field := range row {
			if i > 0 {
				out.text = append(out.text, ',')
			}
			switch v := field.(type) {
			case string:
				out.text = csvCell(out.text, []byte(v), terminal)
			case Nested:
				out.text = csvCell(out.text, []byte(v), terminal)
			case Literal:
				out.text = append(out.text, v...)
			case float64:
				out.text = display.AppendFloat(out.text, v, 64, display.InCSV)
			}
		}
		if len(out.text) == start {
			out.text = append(out.text, `""`...) // an empty line would be skipped
		}
		out.text = append(out.text, '\n')
		if err := out.flushIfFull(); err != nil {
			return err
		}
	}
	return out.flush()
}

// WriteJSON writes a list of objects in strict JSON, one to a line. An empty field is null.
func (r Records) WriteJSON(w io.Writer) error {
	quote := display.FormatterOf(nd.String, display.InJSON)
	out, separator := output{w: w, text: []byte("[")}, "\n {"
	for row := range r.Rows {
		out.text = append(out.text, separator...)
		for i, field := range row {
			if i > 0 {
				out.text = append(out.text, ',')
			}
			out.text = append(quote(out.text, []byte(r.Columns[i])), ':')
			switch v := field.(type) {
			case nil:
				out.text = append(out.text, "null"...)
			case string:
				out.text = quote(out.text, []byte(v))
			case float64:
				out.text = display.AppendFloat(out.text, v, 64, display.InJSON)
			default:
				out.text = fmt.Append(out.text, v)
			}
		}
		out.text, separator = append(out.text, '}'), ",\n {"
		if err := out.flushIfFull(); err != nil {
			return err
		}
	}
	out.text = append(out.text, "\n]\n"...)
	return out.flush()
}

// WriteTable writes aligned columns for people. An empty field is a dash, and a
// long one is cut unless it is text that ends its line.
func (r Records) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	texts := make([]string, len(r.Columns))
	for i, name := range r.Columns {
		texts[i] = display.Text(name)
	}
	fmt.Fprintln(table, strings.Join(texts, "\t"))
	for row := range r.Rows {
		for i, field := range row {
			texts[i] = fieldText(field, i == len(row)-1)
		}
		fmt.Fprintln(table, strings.Join(texts, "\t"))
	}
	return table.Flush()
}

func fieldText(field any, isLast bool) string {
	const widestField = 2 * widestCell
	switch v := field.(type) {
	case nil:
		return "-"
	case float64:
		return string(display.AppendFloat(nil, v, 64, display.Exact))
	case Nested:
		return display.Brief(display.ReadableJSON([]byte(v)), widestField)
	case string:
		if isLast {
			return display.Text(v)
		}
		return display.Brief(display.Text(v), widestField)
	}
	return fmt.Sprint(field)
}
