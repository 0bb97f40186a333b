package sweepview

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/cmd/gozarr/internal/printer"
	"github.com/gozarr/zarr/internal/format/display"
)

// sortClass orders the kinds of fields, in either direction.
type sortClass int

const (
	aNumber sortClass = iota
	aText
	noValue // NaN or None
	empty
)

// sortKey is a row with what it has in the column by which it is sorted.
type sortKey struct {
	row    []field
	class  sortClass
	number float64
	// text has the digits of an integer, whose number may be rounded.
	text string
}

// Sort orders the rows by a column: numbers by value, then texts, and last the
// rows that have NaN, None or nothing there. Equal rows keep their order.
func (t *Table) Sort(name string, descending bool) error {
	names, places := t.header()
	place := slices.Index(names, name)
	if place < 0 {
		return fmt.Errorf("there is no column %q to sort by, only %s", name, display.Brief(fmt.Sprintf("%q", names), 500))
	}
	keys := make([]sortKey, len(t.rows))
	for i, row := range t.rows {
		keys[i].class = empty
		for _, f := range row {
			if places[f.column] == place {
				keys[i] = sortKeyOf(f.value, t.columns[f.column].role)
			}
		}
		keys[i].row = row
	}
	slices.SortStableFunc(keys, func(a, b sortKey) int {
		switch {
		case a.class != b.class:
			return cmp.Compare(a.class, b.class)
		case descending:
			return b.compare(a)
		}
		return a.compare(b)
	})
	for i, key := range keys {
		t.rows[i] = key.row
	}
	return nil
}

func sortKeyOf(value any, r role) sortKey {
	switch v := value.(type) {
	case string:
		// One value such as "auto" or "0.10" makes texts of all the numbers on its axis.
		if number, err := strconv.ParseFloat(v, 64); r == ofParameter && err == nil && !math.IsNaN(number) {
			return sortKey{class: aNumber, number: number, text: v}
		}
	case float64:
		if math.IsNaN(v) {
			return sortKey{class: noValue}
		}
		return sortKey{class: aNumber, number: v}
	case printer.Literal:
		switch v {
		case "null":
			return sortKey{class: noValue}
		case "true", "false":
		default:
			number, _ := strconv.ParseFloat(string(v), 64) // what is out of range is infinite
			return sortKey{class: aNumber, number: number, text: string(v)}
		}
	}
	return sortKey{class: aText, text: fmt.Sprint(value)}
}

// compare takes a key of the same class.
func (k sortKey) compare(other sortKey) int {
	const exactInFloats = 1 << 53
	switch {
	case k.class != aNumber:
		return strings.Compare(k.text, other.text)
	case k.number == other.number && math.Abs(k.number) >= exactInFloats:
		return k.exact().Cmp(other.exact())
	}
	return cmp.Compare(k.number, other.number)
}

func (k sortKey) exact() *big.Float {
	if n, ok := new(big.Int).SetString(k.text, 10); ok {
		return new(big.Float).SetInt(n)
	}
	return big.NewFloat(k.number)
}
