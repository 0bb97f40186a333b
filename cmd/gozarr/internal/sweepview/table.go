package sweepview

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/cmd/gozarr/internal/printer"
	"github.com/gozarr/zarr/cmd/gozarr/internal/pyvalue"
	"github.com/gozarr/zarr/cmd/gozarr/internal/runfolder"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/sweep"
)

// Table gathers a row for each cell of some sweeps. It holds them all, since any
// cell may bring a new column.
type Table struct {
	// Warn is told of a parameter whose values cannot be read.
	Warn func(message string)

	columns []column
	numbers map[column]int // of each among columns
	rows    [][]field
}

// role orders the columns. Of two with one name, the earlier one keeps it.
type role int

const (
	ofOutput role = iota
	ofParameter
	ofKey      // a key of a dict that is a string
	ofOtherKey // any other key, as Python prints it
	ofValue    // a result that is no dict
	ofError
)

// prefixes go before the name of a column that is taken.
var prefixes = map[role]string{ofParameter: "axis.", ofKey: "result.", ofOtherKey: "result.", ofValue: "result.", ofError: "cell."}

type column struct {
	role role
	name string
}

// field is a part of a row that is not empty. Its value is one that printer.Records takes.
type field struct {
	column int
	value  any
}

// parameter is a column whose value depends only on a cell's index.
type parameter struct {
	column  int
	strides []int
	// values is nil for a column of positions.
	values []any
}

// column returns the number of a column, which it adds if it is new.
func (t *Table) column(r role, name string) int {
	c := column{r, name}
	number, ok := t.numbers[c]
	if !ok {
		if t.numbers == nil {
			t.numbers = map[column]int{}
		}
		number = len(t.columns)
		t.numbers[c] = number
		t.columns = append(t.columns, c)
	}
	return number
}

// Add goes on after a cell that cannot be read, and fails at the end.
func (t *Table) Add(ctx context.Context, r Result) error {
	parameters := t.parameters(ctx, r)
	err := r.eachCell(ctx, func(entry sweep.Entry[any]) error {
		row := make([]field, 0, len(parameters)+1)
		if r.Name != "" {
			row = append(row, field{t.column(ofOutput, "output"), r.Name})
		}
		for _, p := range parameters {
			if position := runfolder.Position(p.strides, entry.Index); p.values == nil {
				row = append(row, field{p.column, printer.Literal(strconv.Itoa(position))})
			} else {
				row = append(row, field{p.column, p.values[position]})
			}
		}
		switch {
		case entry.Err != nil:
			row = append(row, field{t.column(ofError, "error"), entry.Err.Error()})
		case !entry.Missing:
			row = t.appendResult(row, r.valueOf(entry))
		}
		t.rows = append(t.rows, row)
		return nil
	})
	if err == nil && t.IsEmpty() {
		t.column(ofValue, "value")
	}
	return err
}

func (t *Table) appendResult(row []field, result any) []field {
	entries, isDict := pyvalue.Entries(result)
	if !isDict || len(entries) == 0 {
		return append(row, field{t.column(ofValue, "value"), fieldOf(result)})
	}
	for _, entry := range entries {
		key, isText := pyvalue.Unwrap(entry.Key).(string)
		if isText {
			row = append(row, field{t.column(ofKey, key), fieldOf(entry.Value)})
		} else {
			row = append(row, field{t.column(ofOtherKey, pyvalue.Text(entry.Key)), fieldOf(entry.Value)})
		}
	}
	return row
}

func fieldOf(value any) any {
	switch v := pyvalue.Unwrap(value).(type) {
	case string, float64:
		return v
	case nil, bool, int64, *big.Int:
		return printer.Literal(pyvalue.PlainJSON(v))
	default:
		return printer.Nested(pyvalue.PlainJSON(v))
	}
}

// parameters returns the axes' values or the run's inputs, and the positions on
// each swept axis that has neither.
func (t *Table) parameters(ctx context.Context, r Result) []parameter {
	parameters := t.inputs(ctx, r)
	for axis := range r.Spec.Shape {
		if slices.ContainsFunc(parameters, func(p parameter) bool { return p.strides[axis] > 0 }) {
			continue
		}
		var named sweep.Axis
		if r.Spec.Axes != nil {
			named = r.Spec.Axes[axis]
		}
		p := parameter{column: t.column(ofParameter, cmp.Or(named.Name, fmt.Sprint("dim_", axis))), strides: make([]int, len(r.Spec.Shape))}
		for slices.ContainsFunc(parameters, func(other parameter) bool { return other.column == p.column }) {
			p.column = t.column(ofParameter, prefixes[ofParameter]+t.columns[p.column].name)
		}
		p.strides[axis] = 1
		if named.Values != nil {
			for _, value := range reflect.ValueOf(named.Values).Seq2() {
				p.values = append(p.values, fieldOf(value.Interface()))
			}
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// inputs leaves out those of which a cell takes a whole row.
func (t *Table) inputs(ctx context.Context, r Result) (parameters []parameter) {
	if r.run == nil || slices.Contains(r.Spec.Shape, 0) {
		return nil
	}
	for _, input := range r.run.Parameters(r.output) {
		if slices.Contains(input.Along, pipefunc.Whole) {
			continue
		}
		values, err := r.run.Values(ctx, input, r.Spec.Shape)
		if err != nil {
			t.Warn(fmt.Sprintf("the table has no column for %s: %v", input.Name, err))
			continue
		}
		p := parameter{column: t.column(ofParameter, input.Name), strides: values.Strides}
		for _, item := range values.Items {
			p.values = append(p.values, fieldOf(item))
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// IsEmpty reports whether the table has no columns.
func (t *Table) IsEmpty() bool { return len(t.columns) == 0 }

// header returns distinct names in the order of printing, and the place there of each column.
func (t *Table) header() (names []string, places []int) {
	order := make([]int, len(t.columns))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(t.columns[a].role, t.columns[b].role) })
	owners := map[string]int{}
	for _, number := range slices.Backward(order) {
		owners[t.columns[number].name] = number
	}
	places = make([]int, len(order))
	for place, number := range order {
		name := t.columns[number].name
		for owner := owners[name]; owner != number; owner = owners[name] {
			name = prefixes[t.columns[number].role] + name
			if _, taken := owners[name]; !taken {
				owners[name] = number
			}
		}
		names = append(names, name)
		places[number] = place
	}
	return names, places
}

// Records returns the table for printing.
func (t *Table) Records() printer.Records {
	names, places := t.header()
	return printer.Records{Columns: names, Rows: func(yield func([]any) bool) {
		values := make([]any, len(names))
		for _, row := range t.rows {
			clear(values)
			for _, f := range row {
				values[places[f.column]] = f.value
			}
			if !yield(values) {
				return
			}
		}
	}}
}
