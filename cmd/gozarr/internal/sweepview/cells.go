package sweepview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/zarr/cmd/gozarr/internal/pyvalue"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/sweep"
)

// WriteJSON prints a line of JSON for each cell.
func (r Result) WriteJSON(ctx context.Context, w io.Writer) error {
	key := `,"value":`
	if len(r.Spec.InternalShape) > 0 {
		key = `,"block":`
	}
	return r.writeCells(ctx, w, func(line []byte, entry sweep.Entry[any]) []byte {
		line = append(line, '{')
		if r.Name != "" {
			line = append(pyvalue.AppendJSON(append(line, `"output":`...), r.Name), ',')
		}
		line = pyvalue.AppendJSON(append(line, `"index":`...), pyvalue.Ints(entry.Index))
		switch {
		case entry.Missing:
			line = append(line, `,"missing":true`...)
		case hasFailed(entry):
			line = pyvalue.AppendJSON(append(line, `,"failed":`...), entry.Err.Error())
			if entry.Values != nil {
				line = pyvalue.AppendJSON(append(line, `,"snapshot":`...), r.valueOf(entry))
			}
		case entry.Err != nil:
			line = pyvalue.AppendJSON(append(line, `,"error":`...), entry.Err.Error())
		default:
			line = pyvalue.AppendJSON(append(line, key...), r.valueOf(entry))
		}
		return append(line, '}')
	})
}

// WriteTable prints a line for each cell: its place on each axis, and its value much as Python would.
func (r Result) WriteTable(ctx context.Context, w io.Writer) error {
	widths := make([]int, len(r.Spec.Shape))
	for axis := range widths {
		widths[axis] = r.labelWidth(axis)
	}
	return r.writeCells(ctx, w, func(line []byte, entry sweep.Entry[any]) []byte {
		if r.Name != "" {
			line = fmt.Appendf(line, "%s  ", display.Text(r.Name))
		}
		for axis, position := range entry.Index {
			line = fmt.Appendf(line, "%-*s  ", widths[axis], r.label(axis, position))
		}
		switch {
		case entry.Missing:
			return append(line, "missing"...)
		case hasFailed(entry):
			return append(line, "failed: "+display.Text(entry.Err.Error())...)
		case entry.Err != nil:
			return append(line, "error: "+display.Text(entry.Err.Error())...)
		}
		return append(line, pyvalue.Text(r.valueOf(entry))...)
	})
}

// hasFailed reports whether pipefunc stored an error in a cell.
func hasFailed(entry sweep.Entry[any]) bool { return errors.Is(entry.Err, sweep.ErrFailed) }

func (r Result) writeCells(ctx context.Context, w io.Writer, appendCell func([]byte, sweep.Entry[any]) []byte) error {
	var line []byte
	return r.eachCell(ctx, func(entry sweep.Entry[any]) error {
		line = append(appendCell(line[:0], entry), '\n')
		_, err := w.Write(line)
		return err
	})
}

// eachCell goes on after a cell that cannot be read, and fails at the end.
func (r Result) eachCell(ctx context.Context, use func(sweep.Entry[any]) error) error {
	var first error
	unreadable := 0
	for entry, err := range r.cells(ctx) {
		if err != nil && entry.Err == nil {
			return err
		}
		if err != nil {
			first = cmp.Or(first, err)
			unreadable++
		}
		if err := use(entry); err != nil {
			return err
		}
	}
	if unreadable > 1 {
		return fmt.Errorf("%d cells cannot be read, first %w", unreadable, first)
	}
	return first
}

func (r Result) valueOf(entry sweep.Entry[any]) any {
	return pyvalue.Normalize(pyvalue.Nest(entry.Values, r.Spec.InternalShape))
}

// label returns "lr=0.1", or as much of that as is known.
func (r Result) label(axis, position int) string {
	if r.Spec.Axes == nil {
		return strconv.Itoa(position)
	}
	var value any = position
	if values := r.Spec.Axes[axis].Values; values != nil {
		value = reflect.ValueOf(values).Index(position)
	}
	return display.Text(fmt.Sprint(r.Spec.Axes[axis].Name, "=", value))
}

func (r Result) labelWidth(axis int) (width int) {
	first := 0
	if r.Spec.Axes == nil || r.Spec.Axes[axis].Values == nil {
		first = max(r.Spec.Shape[axis]-1, 0)
	}
	for position := first; position < r.Spec.Shape[axis]; position++ {
		width = max(width, utf8.RuneCountInString(r.label(axis, position)))
	}
	return width
}

// axesText returns "lr (2) x seed (10)", or "2 x 10".
func (r Result) axesText() string {
	parts := make([]string, len(r.Spec.Shape))
	for axis, extent := range r.Spec.Shape {
		parts[axis] = strconv.Itoa(extent)
		if r.Spec.Axes != nil {
			parts[axis] = fmt.Sprintf("%s (%d)", display.Text(r.Spec.Axes[axis].Name), extent)
		}
	}
	return strings.Join(parts, " x ")
}
