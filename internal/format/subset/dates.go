package subset

import (
	"math/big"

	"github.com/gozarr/zarr/internal/format/cf"
)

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
		if equal := n.find(first.Start, first.Latest, true); equal != nil || c.Test != Nearest {
			return n.one(equal)
		}
		twice, _ := new(big.Rat).Add(first.Start, first.Latest).Float64()
		return n.nearest(n.line(), twice/2)
	case !isRange:
		last = first
	case first.Start != nil && last.End != nil && first.Start.Cmp(last.End) >= 0:
		first, last = last, first
	}
	inside := n.find(first.Start, last.End, false)
	if last.Latest == nil {
		return n.all(inside)
	}
	// A float may be too coarse to tell the last second from its end. One of the two lists holds the other.
	if upToInstant := n.find(first.Start, last.Latest, true); len(upToInstant) > len(inside) {
		return n.all(upToInstant)
	}
	return n.all(inside)
}
