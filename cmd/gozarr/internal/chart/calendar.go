package chart

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"

	"github.com/gozarr/zarr/internal/format/cf"
)

// These are in seconds. A month is that of the usual calendar, which is near enough to space the ticks of any.
const (
	day   = 86400.0
	month = 30.436875 * day
)

// A calendar puts ticks at round dates on an axis of decoded times.
type calendar struct {
	dates *cf.Dates
	// second is the length of one in the axis's unit, and span the axis's length in seconds.
	second, span float64
	// firstDay is the date on which the axis begins.
	firstDay            string
	firstYear, lastYear int
}

// newCalendar returns nil unless an axis from first to last is better shown in dates than in numbers.
func newCalendar(dates *cf.Dates, first, last float64) *calendar {
	if dates == nil {
		return nil
	}
	from, hasFirst := dates.Format(first)
	to, hasLast := dates.Format(last)
	oneDay, err := dates.Period("2000-01-01")
	if !hasFirst || !hasLast || err != nil {
		return nil
	}
	c := &calendar{dates: dates, firstYear: yearOf(from), lastYear: yearOf(to)}
	c.firstDay, _, _ = strings.Cut(from, "T")
	length, _ := oneDay.End.Sub(oneDay.End, oneDay.Start).Float64()
	c.second = length / day
	c.span = (last - first) / c.second
	if !(c.span >= 2) {
		return nil
	}
	return c
}

func yearOf(date string) int {
	end := 1 + strings.IndexByte(date[1:], '-')
	year, _ := strconv.Atoi(date[:end]) // Dates.Format gives digits
	return year
}

// note returns what the ticks leave unsaid. name is that of the calendar, or "" for the usual one.
func (c *calendar) note(name string) (text string) {
	if c.span < 20*day {
		text = ", from " + c.firstDay
	}
	if name != "" {
		text += " (" + name + " calendar)"
	}
	return text
}

// start returns the place at which a whole or partial date begins, or NaN if the calendar lacks it.
func (c *calendar) start(date string) float64 {
	period, err := c.dates.Period(date)
	if err != nil {
		return math.NaN()
	}
	x, _ := period.Start.Float64()
	return x
}

// ticks returns at most about n round dates in a range.
func (c *calendar) ticks(lo, hi float64, n int) (ticks []plot.Tick) {
	least := (hi - lo) / c.second / float64(n)
	for _, step := range []float64{1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, day / 2, day, 2 * day, 4 * day, 7 * day, 14 * day} {
		if step >= least {
			return c.evenTicks(lo, hi, n, step)
		}
	}
	add := func(date string) {
		if x := c.start(date); x >= lo && x <= hi {
			ticks = append(ticks, plot.Tick{Value: x, Label: date})
		}
	}
	for _, months := range []int{1, 2, 3, 6} {
		if float64(months)*month < least {
			continue
		}
		for year := c.firstYear - 1; year <= c.lastYear+1; year++ {
			for first := 1; first <= 12; first += months {
				add(fmt.Sprintf("%.4d-%02d", year, first))
			}
		}
		return ticks
	}
	for _, year := range numberTicks(float64(c.firstYear), float64(c.lastYear+1), n+1, 1) {
		add(fmt.Sprintf("%.4d", int(year.Value)))
	}
	return ticks
}

// evenTicks returns ticks that lie step seconds apart, counted from the midnight before the axis.
func (c *calendar) evenTicks(lo, hi float64, n int, step float64) (ticks []plot.Tick) {
	origin, apart := c.start(c.firstDay), step*c.second
	first := math.Ceil((lo - origin) / apart)
	for i := range n + 1 {
		x := origin + (first+float64(i))*apart
		// Half a second keeps a rounding error from showing the second before.
		text, ok := c.dates.Format(x + c.second/2)
		if !ok || x > hi {
			continue
		}
		date, clock, _ := strings.Cut(text, "T")
		switch {
		case step < 60:
			text = clock[:len("15:04:05")]
		case step < day:
			text = date[len(date)-len("01-02"):] + " " + clock[:len("15:04")]
		default:
			text = date
		}
		ticks = append(ticks, plot.Tick{Value: x, Label: text})
	}
	return ticks
}
