package cf

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// This file turns numbers into dates. dates.go goes the other way.

// Date is an instant in some calendar, at the time zone offset 0. The zero Date is a missing one.
type Date struct {
	Year, Month, Day                 int
	Hour, Minute, Second, Nanosecond int
	Calendar                         string
}

// String returns the date in ISO form, with 0, 6 or 9 digits after the second. It is empty for the zero Date.
func (d Date) String() string {
	if d == (Date{}) {
		return ""
	}
	text := d.toTheSecond()
	switch {
	case d.Nanosecond%1e3 != 0:
		text += fmt.Sprintf(".%09d", d.Nanosecond)
	case d.Nanosecond != 0:
		text += fmt.Sprintf(".%06d", d.Nanosecond/1e3)
	}
	return text
}

// Instant returns the text that [Dates.Period] reads as this date and no later one, or refuses if it is no date.
func (d Date) Instant() string {
	if d.Nanosecond >= 1e9 {
		return fmt.Sprintf("%s and %d ns", d.toTheSecond(), d.Nanosecond)
	}
	return fmt.Sprintf("%s.%09d", d.toTheSecond(), d.Nanosecond)
}

func (d Date) toTheSecond() string {
	return fmt.Sprintf("%.4d-%02d-%02dT%02d:%02d:%02d", d.Year, d.Month, d.Day, d.Hour, d.Minute, d.Second)
}

// Time reports false unless a [time.Time] is both the same date and the same instant.
func (d Date) Time() (time.Time, bool) {
	t := time.Date(d.Year, time.Month(d.Month), d.Day, d.Hour, d.Minute, d.Second, d.Nanosecond, time.UTC)
	isGregorian := d.Calendar == proleptic || d.Calendar == gregorian && t.Unix() >= reformDay*secondsPerDay
	if !isGregorian || DateOf(t, d.Calendar) != d {
		return time.Time{}, false
	}
	return t, true
}

// DateOf returns the date of a calendar that is spelled as t is in UTC.
func DateOf(t time.Time, calendar string) Date {
	t = t.UTC()
	return Date{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), calendar}
}

// Format returns the ISO date of a decoded value, to the microsecond.
// It reports false if the value lies outside the years that the calendar has.
func (d *Dates) Format(x float64) (string, bool) {
	date, ok := d.ofFloat(x)
	return date.String(), ok
}

// Append appends the dates of the stored elements in data, with the zero Date for those that are missing. Integers
// give exact dates, even where a float64 could not hold them. It fails with [nd.ErrType] for a date that the calendar lacks.
func (d *Dates) Append(dates []Date, data []byte) ([]Date, error) {
	decoder, err := d.decoder()
	if err != nil {
		return dates, err
	}
	stored := &decoder.stored
	isExact := !stored.Float && !d.encoding.packed()
	dates = slices.Grow(dates, len(data)/stored.Size)
	values := make([]float64, 0, number.Block)
	var block [number.Block]int64
	for part := range slices.Chunk(data, number.Block*stored.Size) {
		counts := stored.Ints(&block, part)
		for i, x := range decoder.Append(values, part) {
			var date Date
			ok := true
			switch {
			case math.IsNaN(x):
			case isExact && (stored.Signed || counts[i] >= 0):
				date, ok = d.ofInteger(counts[i])
			case isExact:
				date, ok = d.after(d.seconds(new(big.Rat).SetUint64(uint64(counts[i]))), 1e9)
			default:
				date, ok = d.ofFloat(x)
			}
			if !ok {
				return dates, fmt.Errorf("%w: the time %v lies outside the years that the calendar %s has", nd.ErrType, x, d.name())
			}
			dates = append(dates, date)
		}
	}
	return dates, nil
}

// name returns the calendar's name in CF.
func (d *Dates) name() string {
	if d.calendar == "" {
		return gregorian
	}
	return d.calendar
}

// seconds turns a count of steps into seconds, in place.
func (d *Dates) seconds(steps *big.Rat) *big.Rat { return steps.Mul(steps, d.clock.step) }

// wholeStep returns the step and the origin in seconds, if both are whole.
func (d *Dates) wholeStep() (step, origin int64, ok bool) {
	c := d.clock
	return c.step.Num().Int64(), c.origin.Num().Int64(), c.step.IsInt() && c.origin.IsInt()
}

func (d *Dates) ofInteger(count int64) (Date, bool) {
	if step, origin, ok := d.wholeStep(); ok && math.Abs(float64(count)*float64(step)) < 1<<60 {
		return d.at(origin+count*step, 0)
	}
	return d.after(d.seconds(big.NewRat(count, 1)), 1e9)
}

// ofFloat rounds to the microsecond, as cftime does.
func (d *Dates) ofFloat(x float64) (Date, bool) {
	if !number.Finite(x) {
		return Date{}, false
	}
	if step, origin, ok := d.wholeStep(); ok {
		product := x * float64(step)
		isExact := math.FMA(x, float64(step), -product) == 0
		if isExact && product == math.Trunc(product) && math.Abs(product) < 1<<60 {
			return d.at(origin+int64(product), 0)
		}
	}
	seconds := d.seconds(new(big.Rat).SetFloat64(x))
	whole := new(big.Rat).SetInt(round(seconds))
	if miss := new(big.Rat).Sub(seconds, whole); miss.Abs(miss).Cmp(d.secondSlack) < 0 {
		return d.after(whole, 1e6)
	}
	micros := round(seconds.Mul(seconds, big.NewRat(1e6, 1)))
	return d.after(seconds.SetFrac(micros, big.NewInt(1e6)), 1e6)
}

// after returns the date some seconds after the origin, rounded to a fraction of a second. It changes seconds.
func (d *Dates) after(seconds *big.Rat, perSecond int64) (Date, bool) {
	seconds.Add(seconds, d.clock.origin)
	ticks := round(seconds.Mul(seconds, big.NewRat(perSecond, 1)))
	whole, rest := ticks.DivMod(ticks, big.NewInt(perSecond), new(big.Int))
	if !whole.IsInt64() {
		return Date{}, false
	}
	return d.at(whole.Int64(), rest.Int64()*(1e9/perSecond))
}

// at returns the date of the instant that lies some time after the calendar's zero.
func (d *Dates) at(seconds, nanoseconds int64) (Date, bool) {
	days, second := divide(seconds, secondsPerDay)
	if days < d.firstKnown || days > d.lastKnown {
		return Date{}, false
	}
	date := dateOfDay(d.calendar, days)
	date.Hour = int(second / 3600)
	date.Minute = int(second / 60 % 60)
	date.Second = int(second % 60)
	date.Nanosecond = int(nanoseconds)
	date.Calendar = d.name()
	return date, true
}

// dateOfDay is the inverse of dayNumber.
func dateOfDay(calendar string, days int64) Date {
	inYear := func(year, day int64, leap bool) Date {
		t := time.Date(int(yearLike(leap)), 1, 1+int(day), 0, 0, 0, 0, time.UTC)
		return Date{Year: int(year), Month: int(t.Month()), Day: t.Day()}
	}
	switch {
	case calendar == "360_day":
		year, day := divide(days, 360)
		return Date{Year: int(year), Month: int(1 + day/30), Day: int(1 + day%30)}
	case calendar == "noleap":
		year, day := divide(days, 365)
		return inYear(year, day, false)
	case calendar == "all_leap":
		year, day := divide(days, 366)
		return inYear(year, day, true)
	case calendar == "julian" || calendar == "" && days < reformDay:
		days -= firstJulianDay
		past := (4*days + 3) / (4*365 + 1)
		return inYear(past+1, days-past*365-past/4, (past+1)%4 == 0)
	}
	return DateOf(time.Unix(days*secondsPerDay, 0), "")
}

// divide rounds down, so that the rest is never negative.
func divide(n, by int64) (quotient, rest int64) {
	if n%by < 0 {
		return n/by - 1, n%by + by
	}
	return n / by, n % by
}

func floor(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }

// round takes a tie to the even number.
func round(r *big.Rat) *big.Int {
	whole, rest := new(big.Int).DivMod(r.Num(), r.Denom(), new(big.Int))
	if toHalf := rest.Lsh(rest, 1).Cmp(r.Denom()); toHalf > 0 || toHalf == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	return whole
}
