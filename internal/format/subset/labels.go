package subset

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// maxCoordinateBytes bounds a coordinate, which is held whole. Each label counts as at least labelBytes.
const maxCoordinateBytes, labelBytes = 512 << 20, 8

// matches are the positions that meet a condition. There is at least one.
type matches struct {
	positions []int
	dropsAxis bool
	// degrees, unless nil, has what is added to the longitude at each position.
	degrees []float64
	warning string
}

// match applies a condition to the values of v. isAxis says that v is the axis's own coordinate.
func match(v *Variable, c Condition, isAxis bool) (matches, error) {
	a := v.Array
	size, ok := mem.Product(a.DType.Size(), a.Shape...)
	if !ok || size > maxCoordinateBytes || a.Shape[0] > maxCoordinateBytes/labelBytes {
		return matches{}, fmt.Errorf("a coordinate of %d values is %w of %d MiB; pick by position", a.Shape[0], errs.ErrLimit, maxCoordinateBytes>>20)
	}
	if a.Shape[0] == 0 {
		return matches{}, badf("the axis is empty")
	}
	values, err := v.Read()
	if err != nil {
		return matches{}, err
	}
	if slices.Contains([]nd.Kind{nd.KindString, nd.KindFixedString, nd.KindBytes, nd.KindFixedBytes}, a.DType.Kind()) {
		labels, err := textOf(values)
		if err != nil {
			return matches{}, err
		}
		return matchText(labels, c)
	}
	data, err := values.Bytes()
	if err != nil {
		return matches{}, err
	}
	encoding, err := v.Encoding()
	if err != nil {
		return matches{}, err
	}
	coordinate, err := cf.NewCoordinate(encoding, data)
	if err != nil {
		return matches{}, err
	}
	n := numbers{Coordinate: coordinate, format: coordinate.Format}
	switch {
	case !slices.ContainsFunc(n.Values, isPresent):
		return matches{}, badf("all values of the coordinate are missing")
	case encoding.IsDate():
		return n.matchDates(encoding, c)
	case cf.IsLongitude(v.Attrs):
		return n.matchLongitudes(c, isAxis)
	}
	return n.match(c)
}

func isPresent(x float64) bool { return !math.IsNaN(x) }

// textOf returns the label at each position of the first axis.
func textOf(values nd.View) ([]string, error) {
	labels := make([]string, values.Shape()[0])
	if values.Rank() == 2 {
		data, err := values.Bytes()
		if err != nil {
			return nil, err
		}
		width := values.Shape()[1]
		for i := range labels {
			labels[i] = string(bytes.TrimRight(data[i*width:][:width], "\x00 "))
		}
		return labels, nil
	}
	for i := range labels {
		value, err := values.At(i)
		if err != nil {
			return nil, err
		}
		labels[i] = fmt.Sprintf("%s", value)
	}
	return labels, nil
}

func positionsWhere(length int, test func(position int) bool) (positions []int) {
	for i := range length {
		if test(i) {
			positions = append(positions, i)
		}
	}
	return positions
}

// single returns the one position that has a label, and drops the axis.
func single(positions []int) (matches, error) {
	if len(positions) > 1 {
		return matches{}, badf("%d positions have that value, the first two being %d and %d; give a range, or pick by position",
			len(positions), positions[0], positions[1])
	}
	return matches{positions: positions, dropsAxis: true}, nil
}

func matchText(labels []string, c Condition) (matches, error) {
	if equal := positionsWhere(len(labels), func(i int) bool { return labels[i] == c.Value }); equal != nil {
		return single(equal)
	}
	first, last, isRange := c.ends()
	if last != "" && first > last {
		first, last = last, first
	}
	positions := positionsWhere(len(labels), func(i int) bool { return isRange && labels[i] >= first && (last == "" || labels[i] <= last) })
	if positions == nil {
		return matches{}, badf("no label matches; the axis has %s", listNames(labels))
	}
	return matches{positions: positions}, nil
}

// numbers is a coordinate of numbers or dates, of which at least one is present.
type numbers struct {
	*cf.Coordinate
	format func(position int) string
}

var numberPattern = regexp.MustCompile(`^[+-]?(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][+-]?\d{1,3})?$`)

// parseNumber returns the exact value of a decimal, or nil for "".
func parseNumber(text string) (*big.Rat, error) {
	if text == "" {
		return nil, nil
	}
	if !numberPattern.MatchString(text) {
		return nil, badf("%q is not a number", text)
	}
	x, _ := new(big.Rat).SetString(text)
	return x, nil
}

// parseEnds returns the numbers of a condition. Only first is set unless it is a range.
func parseEnds(c Condition) (first, last *big.Rat, isRange bool, err error) {
	firstText, lastText, isRange := c.ends()
	first, firstErr := parseNumber(firstText)
	last, lastErr := parseNumber(lastText)
	return first, last, isRange, cmp.Or(firstErr, lastErr)
}

// between returns a test for the values from low to high, either of which may be nil. withHigh says whether high itself counts.
func (n numbers) between(low, high *big.Rat, withHigh bool) func(position int) bool {
	toLow, toHigh := func(int) int { return 1 }, func(int) int { return -1 }
	if low != nil {
		toLow = n.CompareTo(low)
	}
	if high != nil {
		toHigh = n.CompareTo(high)
	}
	return func(i int) bool {
		return isPresent(n.Values[i]) && toLow(i) >= 0 && (toHigh(i) < 0 || withHigh && toHigh(i) == 0)
	}
}

// extremes returns the positions of the least and the largest value.
func (n numbers) extremes() (least, largest int) {
	least = slices.IndexFunc(n.Values, isPresent)
	largest = least
	for i, x := range n.Values {
		if x < n.Values[least] {
			least = i
		}
		if x > n.Values[largest] {
			largest = i
		}
	}
	return least, largest
}

// nothing is the error for a condition that no value meets.
func (n numbers) nothing(why string) error {
	least, largest := n.extremes()
	return badf("%s; the values run from %s to %s", why, n.format(least), n.format(largest))
}

// all returns the positions that pass a test.
func (n numbers) all(test func(position int) bool) (matches, error) {
	positions := positionsWhere(len(n.Values), test)
	if positions == nil {
		return matches{}, n.nothing("no value lies there")
	}
	return matches{positions: positions}, nil
}

func (n numbers) match(c Condition) (matches, error) {
	first, last, isRange, err := parseEnds(c)
	if err != nil {
		return matches{}, err
	}
	if !isRange {
		x, _ := first.Float64()
		return n.nearest(first, n.Values, x)
	}
	if first != nil && last != nil && first.Cmp(last) > 0 {
		first, last = last, first
	}
	return n.all(n.between(first, last, true))
}

// nearest returns the position whose value is the asked one, or else whose place is nearest to x.
// Of two as near it takes the larger, as xarray does.
func (n numbers) nearest(asked *big.Rat, places []float64, x float64) (matches, error) {
	if equal := positionsWhere(len(places), n.between(asked, asked, true)); equal != nil {
		return single(equal)
	}
	sorted := slices.DeleteFunc(slices.Clone(places), math.IsNaN)
	slices.Sort(sorted)
	sorted = slices.Compact(sorted)
	above, _ := slices.BinarySearch(sorted, x)
	best := min(above, len(sorted)-1)
	switch {
	case above == 0 || above == len(sorted):
		neighbour := min(1, len(sorted)-1)
		if above > 0 {
			neighbour = max(best-1, 0)
		}
		// The margin allows for the rounding of labels that are float32.
		const margin = 1.001
		if math.Abs(x-sorted[best]) > margin*math.Abs(sorted[best]-sorted[neighbour]) {
			return matches{}, n.nothing("that is more than one step beyond the ends")
		}
	case x-sorted[above-1] < sorted[above]-x:
		best--
	}
	// Two longitudes may be one place.
	first := slices.Index(places, sorted[best])
	return single(positionsWhere(len(places), func(i int) bool { return n.Values[i] == n.Values[first] }))
}

func (n numbers) matchDates(encoding cf.Encoding, c Condition) (matches, error) {
	dates, err := encoding.Dates()
	if err != nil {
		return matches{}, badf("the coordinate's dates cannot be read, so it can be picked only by position: %w", err)
	}
	n.format = func(i int) string {
		if text, ok := dates.Format(n.Values[i]); ok {
			return text
		}
		return n.Format(i)
	}
	firstText, lastText, isRange := c.ends()
	var periods [2]cf.Period
	for i, text := range []string{firstText, lastText} {
		if text == "" {
			continue
		}
		if periods[i], err = dates.Period(text); err != nil {
			return matches{}, badf("%w", err)
		}
	}
	first, last := periods[0], periods[1]
	switch {
	case !isRange && first.Latest != nil:
		found, err := n.all(n.between(first.Start, first.Latest, true))
		if err != nil {
			return found, err
		}
		return single(found.positions)
	case !isRange:
		last = first
	case first.Start != nil && last.End != nil && first.Start.Cmp(last.End) >= 0:
		first, last = last, first
	}
	inside := n.between(first.Start, last.End, false)
	if last.Latest == nil {
		return n.all(inside)
	}
	// A float may be too coarse to tell the last second from its end.
	upToInstant := n.between(first.Start, last.Latest, true)
	return n.all(func(i int) bool { return inside(i) || upToInstant(i) })
}
