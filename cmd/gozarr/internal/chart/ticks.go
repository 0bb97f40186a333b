package chart

import (
	"math"
	"strconv"
	"time"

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

const (
	day   = 86400.0
	month = 30.436875 * day
)

// dateTicks is numberTicks for seconds since 1970.
func dateTicks(lo, hi float64, n int) (ticks []plot.Tick) {
	least := (hi - lo) / float64(n)
	add := func(at time.Time, layout string) {
		if x := float64(at.Unix()); x >= lo && x <= hi {
			ticks = append(ticks, plot.Tick{Value: x, Label: at.UTC().Format(layout)})
		}
	}
	for _, step := range []float64{1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, day / 2, day, 2 * day, 4 * day, 7 * day, 14 * day} {
		if step < least {
			continue
		}
		layout := time.DateOnly
		if step < 60 {
			layout = time.TimeOnly
		} else if step < day {
			layout = "01-02 15:04"
		}
		for x := math.Ceil(lo/step) * step; x <= hi; x += step {
			add(time.Unix(int64(x), 0), layout)
		}
		return ticks
	}
	first := time.Unix(int64(lo), 0).UTC().Year()
	for _, months := range []int{1, 2, 3, 6} {
		if float64(months)*month >= least {
			for i := range n + 13 {
				add(time.Date(first, time.Month(1+i*months), 1, 0, 0, 0, 0, time.UTC), "2006-01")
			}
			return ticks
		}
	}
	for _, year := range numberTicks(1970+lo/(12*month), 1970+hi/(12*month), n, 1) {
		add(time.Date(int(year.Value), 1, 1, 0, 0, 0, 0, time.UTC), "2006")
	}
	return ticks
}
