package cf

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/nd"
)

// Selector picks positions along some axes. The zero Selector picks all.
type Selector struct {
	where   []string
	typed   []subset.Condition
	indices []nd.Index
}

// Where picks by conditions in text, joined by commas, as the command's --where does:
//
//	lat=35..60                 the values between the two, both included; either may be left out
//	lon=-10..30                longitudes from west to east, in either convention, labelled as asked
//	time=2020-01..2020-06      dates of the axis's calendar; a partial date is its whole span
//	lat=52.4                   the nearest value, dropping the axis
//	time=2020-03-01T06:00:00   that one date, dropping the axis
//	station=Halifax            that one label, dropping the axis
func Where(conditions string) Selector { return Selector{where: []string{conditions}} }

// Positions picks by number, as [nd.Select] does.
func Positions(indices ...nd.Index) Selector { return Selector{indices: slices.Clone(indices)} }

// Point is a number or a date. A number suits only a coordinate of numbers, and a date only one of dates.
//
// A [time.Time] stands for its date and time of day in UTC. Those, and the fields of
// a [Date], are read in the coordinate's own calendar, which must have that day.
type Point interface {
	int | int64 | float32 | float64 | time.Time | Date
}

// Label is a [Point], or text, which suits only a coordinate of text.
type Label interface{ Point | string }

// Equal picks the one position that has a label, and drops the axis. Numbers are compared in
// the coordinate's stored type, so that 50.1 equals the float32 that prints as 50.1.
func Equal[T Label](name string, label T) Selector {
	return typed(name, subset.Equal, label, "")
}

// Nearest picks the position whose label is nearest, and drops the axis. Of two as near it takes the larger.
// More than one step beyond the ends is an error. Longitudes are compared on the circle.
func Nearest[T Point](name string, label T) Selector {
	return typed(name, subset.Nearest, label, "")
}

// Between picks the labels from first to last, both included, whichever way the axis runs. The stored order stays.
// An end is open if it is an infinity on its own side, a zero time or Date, or empty text.
//
// Longitudes run eastwards from first to last, in either convention, and get the labels that were asked for.
func Between[T Label](name string, first, last T) Selector {
	_, lastText := spell(last)
	if isOpen(last, 1) {
		lastText = ""
	}
	s := typed(name, subset.Between, first, lastText)
	if isOpen(first, -1) {
		s.typed[0].Value = ""
	}
	return s
}

func typed(name string, test subset.Test, label any, last string) Selector {
	kind, text := spell(label)
	return Selector{typed: []subset.Condition{{Name: name, Value: text, Kind: kind, Test: test, Last: last}}}
}

// spell returns the text of a [Label], with all its digits.
func spell(label any) (subset.Kind, string) {
	switch x := label.(type) {
	case string:
		return subset.Text, x
	case time.Time:
		return subset.Dates, cf.DateOf(x, "").Instant()
	case Date:
		return subset.Dates, cf.Date(x).Instant()
	}
	return subset.Numbers, fmt.Sprint(label)
}

// isOpen reports whether a [Label] leaves open the end of a range that lies on the side of some sign.
func isOpen(label any, side int) bool {
	switch x := label.(type) {
	case float32:
		return math.IsInf(float64(x), side)
	case float64:
		return math.IsInf(x, side)
	case time.Time:
		return x.IsZero()
	case Date:
		return x.IsZero()
	}
	return false
}

func requestOf(selectors []Selector) (request subset.Request) {
	var indices []nd.Index
	for _, s := range selectors {
		request.Where = append(request.Where, s.where...)
		request.Typed = append(request.Typed, s.typed...)
		indices = append(indices, s.indices...)
	}
	request.Select = nd.Select(indices...)
	return request
}
