package cf

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/nd"
)

// RhythmSteps is how many of an axis's last values show its rhythm.
const RhythmSteps = 13

// Rhythm is how far apart the values of a coordinate lie: by a fixed amount, or by some months of their calendar.
// The values are [Encoding.Ordinals]. It is not safe for concurrent use.
type Rhythm struct {
	encoding Encoding
	// dates is nil unless the values are dates.
	dates *Dates
	// A step is in rhythm if it is as long as fixed, unless that is nil, or spans months, unless that is 0.
	// Both may hold for a while, as from July to September.
	fixed  *big.Rat
	months int
}

// Rhythm returns the rhythm that most of the steps between some values have, and of equally common ones the shortest.
// With fewer than two values, it is that of the first step that is checked.
func (e Encoding) Rhythm(values []*big.Rat) *Rhythm {
	r := &Rhythm{encoding: e}
	r.dates, _ = e.Dates() // other values have only fixed steps
	r.learn(values)
	return r
}

func (r *Rhythm) learn(values []*big.Rat) {
	fixedVotes := 0
	monthVotes := map[int]int{}
	for i := 1; i < len(values); i++ {
		step, votes := new(big.Rat).Sub(values[i], values[i-1]), 0
		for k := 1; k < len(values); k++ {
			if r.isApart(values[k-1], values[k], step) {
				votes++
			}
		}
		if votes > fixedVotes || votes == fixedVotes && new(big.Rat).Abs(step).Cmp(new(big.Rat).Abs(r.fixed)) < 0 {
			r.fixed, fixedVotes = step, votes
		}
		months := r.monthsApart(values[i-1], values[i])
		if months == 0 {
			continue
		}
		monthVotes[months]++
		if most := monthVotes[r.months]; monthVotes[months] > most || monthVotes[months] == most && months*months < r.months*r.months {
			r.months = months
		}
	}
	switch votes := monthVotes[r.months]; {
	case votes < fixedVotes:
		r.months = 0
	case votes > fixedVotes:
		r.fixed = nil
	}
}

// Check fails unless the step from one value to the next is in rhythm.
func (r *Rhythm) Check(last, next *big.Rat) error {
	if r.fixed == nil && r.months == 0 {
		r.learn([]*big.Rat{last, next})
		return nil
	}
	isFixed := r.fixed != nil && r.isApart(last, next, r.fixed)
	isMonthly := r.months != 0 && r.monthsApart(last, next) == r.months
	if !isFixed && !isMonthly {
		return fmt.Errorf("%s would follow %s, where the steps are %s apart", r.encoding.Label(next), r.encoding.Label(last), r.describe())
	}
	if !isFixed {
		r.fixed = nil
	}
	if !isMonthly {
		r.months = 0
	}
	return nil
}

func (r *Rhythm) describe() string {
	amount, unit := math.Abs(float64(r.months)), "months"
	if r.months == 0 {
		step, _ := r.fixed.Float64()
		amount = math.Abs(step * r.encoding.scale)
		unit, _, _ = strings.Cut(r.encoding.units, " since ")
	}
	if c, err := r.encoding.clock(); r.months == 0 && err == nil {
		seconds := new(big.Rat).Mul(r.fixed, c.step)
		for _, unit = range []string{"days", "hours", "minutes", "seconds"} {
			if amount, _ = new(big.Rat).Quo(seconds, unitSeconds[unit]).Float64(); math.Abs(amount) > 0.999 {
				break
			}
		}
	}
	text := strconv.FormatFloat(math.Abs(amount), 'g', 6, 64)
	if text == "1" && (r.months != 0 || unitSeconds[unit] != nil && len(unit) > 3) {
		unit = strings.TrimSuffix(unit, "s")
	}
	return strings.TrimSpace(text + " " + unit)
}

// isApart reports whether b lies a step after a. Floats may miss that by their rounding, but never by a quarter of the step.
func (r *Rhythm) isApart(a, b, step *big.Rat) bool {
	miss := new(big.Rat).Sub(b, a)
	if miss.Sub(miss, step).Sign() == 0 || r.encoding.meant.Kind() != nd.KindFloat {
		return miss.Sign() == 0
	}
	abs := func(x *big.Rat) float64 {
		f, _ := x.Float64()
		return math.Abs(f)
	}
	precision := 0x1p-50
	if r.encoding.meant == nd.Float32 {
		precision = 0x1p-21
	}
	return abs(miss) <= min(max(precision*max(abs(a), abs(b)), abs(step)*1e-6), abs(step)/4)
}

// GapBetween returns the inner edges of two cells, each given by its bounds, and whether at least half
// of the first would fit between them. Less is no gap, since some writers end a day at 23:59:59.
func GapBetween(a, b [2]*big.Rat) (end, start *big.Rat, isGap bool) {
	slices.SortFunc(a[:], (*big.Rat).Cmp)
	slices.SortFunc(b[:], (*big.Rat).Cmp)
	width := new(big.Rat).Sub(a[1], a[0])
	if b[0].Cmp(a[0]) < 0 {
		a, b = b, a
	}
	gap := new(big.Rat).Sub(b[0], a[1])
	return a[1], b[0], gap.Add(gap, gap).Cmp(width) >= 0
}

// stamp is where a date lies in its year.
type stamp struct {
	year, month, day int
	timeOfDay        string
	// endsMonth is true on the last day of a month.
	endsMonth bool
}

// monthsApart returns how many months b lies after a, or 0 unless both have the same place in their months.
func (r *Rhythm) monthsApart(a, b *big.Rat) int {
	x, okX := r.stampOf(a)
	y, okY := r.stampOf(b)
	if !okX || !okY {
		return 0
	}
	months := 12*(y.year-x.year) + y.month - x.month
	both := func(holds func(stamp) bool) bool { return !slices.Contains([]bool{holds(x), holds(y)}, false) }
	sameDay := x.day == y.day || x.endsMonth && y.day > x.day || y.endsMonth && x.day > y.day
	// Means are stamped with the middle of their month, season or year, which moves with its length.
	midMonth := both(func(s stamp) bool { return s.day >= 14 && s.day <= 17 })
	midYear := both(func(s stamp) bool { return s.month == 7 && s.day <= 3 })
	if sameDay && x.timeOfDay == y.timeOfDay || midMonth || midYear {
		return months
	}
	return 0
}

func (r *Rhythm) stampOf(stored *big.Rat) (s stamp, ok bool) {
	if r.dates == nil {
		return s, false
	}
	value, _ := r.encoding.unpackExactly(stored).Float64()
	text, ok := r.dates.Format(value)
	if _, err := fmt.Sscanf(text, "%d-%d-%dT%8s", &s.year, &s.month, &s.day, &s.timeOfDay); !ok || err != nil {
		return s, false
	}
	date, _, _ := strings.Cut(text, "T")
	day, dayErr := r.dates.Period(date)
	month, monthErr := r.dates.Period(date[:len(date)-len("-01")])
	s.endsMonth = dayErr == nil && monthErr == nil && day.End.Cmp(month.End) == 0
	return s, true
}

// Label returns one of the [Encoding.Ordinals] for a message: as a date if it is one, and otherwise unpacked.
func (e Encoding) Label(stored *big.Rat) string {
	exact := e.unpackExactly(stored)
	value, _ := exact.Float64()
	if dates, err := e.Dates(); err == nil {
		if text, ok := dates.Format(value); ok {
			return text
		}
	}
	switch {
	case exact.IsInt():
		return exact.RatString()
	case e.meant == nd.Float32:
		return fmt.Sprint(float32(value))
	}
	return fmt.Sprint(value)
}
