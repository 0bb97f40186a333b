package printer

import (
	"context"
	"io"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// Rows says how the table of a group is written.
type Rows struct {
	// JSON asks for a list of objects in place of CSV.
	JSON bool
	// Terminal has control characters escaped in CSV.
	Terminal bool
	Reading  blocks.Options
	Warn     func(message string)
}

// mostKept bounds the values that are formatted once and kept, because they stand in many rows.
const mostKept = 1 << 21

// Write streams a table. Nothing is written if its first rows cannot be read.
func (r Rows) Write(ctx context.Context, w io.Writer, t *variables.Table) error {
	return r.write(ctx, w, t, mostKept)
}

// rowColumn is one column of a table that is being written.
type rowColumn struct {
	*Decoded
	// prefix goes before each cell.
	prefix []byte
	// kept has the text of each value, or is nil if they are streamed. strides then find that of a row.
	kept    *texts
	strides []int
}

// rowPrinter formats pieces of a table side by side, and writes them in order.
type rowPrinter struct {
	output
	form
	shape   []int
	columns []rowColumn
	// suffix ends a row. In JSON the first row leaves out the comma with which its first prefix begins.
	suffix []byte
	// done counts the rows that are written, and pieceRows is how many one worker takes.
	done, pieceRows int
	pieces          []*piece
}

func (r Rows) write(ctx context.Context, w io.Writer, t *variables.Table, room int) error {
	const pieceBytes, cellBytes = 256 << 10, 20
	p := &rowPrinter{output: output{w: w}, form: form{display.InCSV, true, r.Terminal}, shape: t.Shape, suffix: []byte("\n")}
	if r.JSON {
		p.style, p.suffix, p.text = display.InJSON, []byte("}"), []byte("[")
	}
	var streamed []blocks.Source
	rowBytes := 0
	for _, c := range t.Columns {
		column, err := p.begin(c, r.Warn)
		if err != nil {
			return err
		}
		widest := cellBytes
		if count := blocks.Product(c.Values.Geometry().Shape); count < blocks.Product(t.Shape) && count <= room {
			room -= count
			if widest, err = p.keep(ctx, &column, c, r.Reading); err != nil {
				return err
			}
		} else {
			streamed = append(streamed, blocks.Broadcast(c.Values, c.Along, t.Shape))
		}
		rowBytes += len(column.prefix) + widest
		p.columns = append(p.columns, column)
	}
	if !r.JSON {
		p.text = append(p.text, '\n')
	}
	p.pieceRows = min(max(pieceBytes/rowBytes, 1), runLength)
	for range 4 * sched.Processors() {
		p.pieces = append(p.pieces, &piece{rowPrinter: p})
	}
	err := blocks.Zip(ctx, streamed, r.Reading, func(runs []nd.View) error { return p.print(ctx, runs) })
	if err != nil {
		return err
	}
	if r.JSON {
		p.text = append(p.text, "\n]\n"...)
	}
	return p.flush()
}

// begin returns the next column, and adds its name to the header of CSV.
func (p *rowPrinter) begin(c variables.Column, warn func(string)) (column rowColumn, err error) {
	stored := c.Values.Geometry().DType
	// Positions and joined characters have nothing to decode.
	column.Decoded = &Decoded{traits: cf.Traits{Type: stored}}
	if c.Variable != nil && c.Variable.Node.Array.DType == stored {
		if column.Decoded, err = Decode(c.Variable, warn); err != nil {
			return column, err
		}
	}
	if p.columns != nil {
		column.prefix = []byte(",")
	}
	if p.style == display.InJSON {
		if p.columns == nil {
			column.prefix = []byte(",\n {")
		}
		column.prefix = append(p.formatter(nd.String)(column.prefix, []byte(c.Name)), ':')
		return column, nil
	}
	p.text = appendHeader(append(p.text, column.prefix...), columnsOf(stored, c.Name, 0), p.terminal)
	return column, nil
}

// keep formats all the values of a column, and returns the length of the longest.
func (p *rowPrinter) keep(ctx context.Context, column *rowColumn, c variables.Column, o blocks.Options) (widest int, err error) {
	column.kept = new(texts)
	column.strides = make([]int, len(p.shape))
	stride := 1
	for _, axis := range slices.Backward(c.Along) {
		column.strides[axis] = stride
		stride *= p.shape[axis]
	}
	w := column.writer(p.form)
	o.Progress = nil
	err = blocks.Stream(ctx, c.Values, o, func(block nd.View) error {
		return eachRun(block, func(run nd.View) error { return w.appendTo(column.kept, run) })
	})
	for i := range column.kept.ends {
		widest = max(widest, len(column.kept.at(i)))
	}
	return widest, err
}

// print writes the next rows, given the values of the columns that are streamed.
func (p *rowPrinter) print(ctx context.Context, runs []nd.View) error {
	for lo, rows := 0, runs[0].Len(); lo < rows; {
		count := min((rows-lo-1)/p.pieceRows+1, len(p.pieces))
		err := sched.Each(ctx, 0, count, func(i int) error {
			start := lo + i*p.pieceRows
			return p.pieces[i].format(runs, start, min(start+p.pieceRows, rows))
		})
		if err != nil {
			return err
		}
		for _, piece := range p.pieces[:count] {
			p.text = append(p.text, piece.rows...)
		}
		if err := p.flushIfFull(); err != nil {
			return err
		}
		lo += count * p.pieceRows
	}
	p.done += runs[0].Len()
	return nil
}

// piece is the memory in which one worker formats some rows.
type piece struct {
	*rowPrinter
	rows  []byte
	cells []cursor
}

// cursor walks along the texts of one column.
type cursor struct {
	*texts
	// writer is nil if the texts are kept.
	writer     *writer
	next, step int
}

// format makes the rows from lo up to hi of some runs.
func (p *piece) format(runs []nd.View, lo, hi int) error {
	if err := p.load(runs, lo, hi); err != nil {
		return err
	}
	out := p.rows[:0]
	for row, end := p.done+lo, p.done+hi; row < end; {
		count := min(p.seek(row), end-row)
		for range count {
			start := len(out)
			for i := range p.cells {
				c := &p.cells[i]
				out = append(append(out, p.columns[i].prefix...), c.at(c.next)...)
				c.next += c.step
			}
			if len(out) == start {
				out = append(out, `""`...) // an empty line would be skipped
			}
			out = append(out, p.suffix...)
		}
		row += count
	}
	if p.style == display.InJSON && p.done+lo == 0 {
		out = out[1:]
	}
	p.rows = out
	return nil
}

// load formats the cells of the columns that are streamed.
func (p *piece) load(runs []nd.View, lo, hi int) error {
	for _, column := range p.columns[len(p.cells):] {
		if column.kept == nil {
			p.cells = append(p.cells, cursor{texts: new(texts), writer: column.writer(p.form), step: 1})
		} else {
			p.cells = append(p.cells, cursor{texts: column.kept, step: column.strides[len(p.shape)-1]})
		}
	}
	for i := range p.cells {
		c := &p.cells[i]
		if c.writer == nil {
			continue
		}
		run, err := blocks.Flat(runs[0], lo, hi)
		if err != nil {
			return err
		}
		runs = runs[1:]
		c.reset()
		c.next = 0
		if err := c.writer.appendTo(c.texts, run); err != nil {
			return err
		}
	}
	return nil
}

// seek points the kept columns at a row, and returns how many rows lie from there to the end of the last axis.
func (p *piece) seek(row int) int {
	if len(p.shape) == 0 {
		return 1
	}
	index := blocks.Unravel(row, p.shape)
	for i, column := range p.columns {
		if column.kept == nil {
			continue
		}
		p.cells[i].next = 0
		for axis, stride := range column.strides {
			p.cells[i].next += index[axis] * stride
		}
	}
	last := len(index) - 1
	return p.shape[last] - index[last]
}
