package chart

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// widen returns a range that is not empty, and wide enough for its numbers to tell ticks apart.
func widen(lo, hi float64) (float64, float64) {
	size := max(math.Abs(lo), math.Abs(hi))
	switch {
	case size < 1e-290:
		return -1, 1
	case lo == hi:
		return lo - size/10, hi + size/10
	case hi-lo < size*1e-13:
		return lo - size*1e-13, hi + size*1e-13
	}
	return lo, hi
}

// numberTicks returns at most about n round numbers in a range, which lie at least finest apart.
func numberTicks(lo, hi float64, n int, finest float64) (ticks []plot.Tick) {
	least := max((hi-lo)/float64(n), finest)
	power := int(math.Floor(math.Log10(least)))
	step := math.Pow10(power)
	switch ratio := least / step; {
	case ratio > 5:
		step, power = 10*step, power+1
	case ratio > 2:
		step *= 5
	case ratio > 1:
		step *= 2
	}
	size := max(math.Abs(lo), math.Abs(hi))
	for i, first := 0, math.Ceil(lo/step); i <= n && (first+float64(i))*step <= hi; i++ {
		x := (first + float64(i)) * step
		label := strconv.FormatFloat(x, 'f', max(0, -power), 64)
		if (size >= 1e8 || size < 1e-3) && x != 0 {
			label = strconv.FormatFloat(x, 'g', max(1, int(math.Floor(math.Log10(size)))-power+1), 64)
		} else if x == 0 {
			label = "0"
		}
		ticks = append(ticks, plot.Tick{Value: x, Label: label})
	}
	return ticks
}
