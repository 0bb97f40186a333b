package cf

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// Dates turns the decoded values of a time variable into dates of its own calendar, and back.
type Dates struct {
	clock    clock
	calendar string
	// slack is how far, in seconds, a value may lie from the instant that it stands for.
	slack *big.Rat
}

// IsDate reports whether the values are meant as dates, even if [Encoding.Dates] cannot read them.
func (e Encoding) IsDate() bool {
	return e.dtype.Kind() == nd.KindDatetime || strings.Contains(e.units, " since ")
}

// Dates fails unless the values are dates whose unit and calendar are known.
func (e Encoding) Dates() (*Dates, error) {
	e.scale, e.offset = 1, 0 // a decoder has applied them
	// A month has a fixed length in this calendar alone.
	if unit, epoch, _ := strings.Cut(e.units, " since "); e.calendar == "360_day" && strings.TrimSuffix(strings.ToLower(unit), "s") == "month" {
		e.units = "days since " + epoch
		e.scale = 30
	}
	c, err := e.clock()
	if err != nil {
		return nil, err
	}
	if c.calendar == "" {
		return nil, fmt.Errorf("the units %q name no date to count from", e.units)
	}
	d := &Dates{clock: c, calendar: e.calendar, slack: new(big.Rat)}
	if e.dtype.Kind() == nd.KindDatetime {
		d.calendar = "proleptic_gregorian"
	}
	// cftime takes a float that is within a microsecond of a whole second for that second.
	if e.dtype.Kind() == nd.KindFloat && c.step.Cmp(big.NewRat(1, 1)) >= 0 {
		d.slack.SetFrac64(1, 1e6)
	}
	return d, nil
}

// Period is the time that a date names, in decoded values: from Start up to, but without, End.
type Period struct {
	Start, End *big.Rat
	// Latest is nil unless the date is given to the second. The values from Start to Latest then stand for that instant.
	Latest *big.Rat
}

var datePattern = regexp.MustCompile(`^(-?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,18}))?)?)?Z?)?)?)?$`)

// Period reads an ISO date, which may end after any of its parts: "2020-03" is all of that month.
func (d *Dates) Period(text string) (Period, error) {
	field := datePattern.FindStringSubmatch(text)
	if field == nil {
		return Period{}, fmt.Errorf("%q is not a date such as 2020-03 or 2020-03-01T06:00:00", text)
	}
	part := func(i int, absent string) int64 {
		n, _ := strconv.ParseInt(cmp.Or(field[i], absent), 10, 64) // the pattern allows only digits
		return n
	}
	year, month := part(1, ""), part(2, "1")
	hour, minute, second := part(4, "0"), part(5, "0"), part(6, "0")
	days, _, err := dayNumber(d.calendar, year, month, part(3, "1"))
	if err != nil {
		return Period{}, fmt.Errorf("%s is no date of the calendar %s: %w", text, cmp.Or(d.calendar, gregorian), err)
	}
	if hour > 23 || minute > 59 || second > 59 {
		return Period{}, fmt.Errorf("%s: there is no such time of day", text)
	}
	start, _ := new(big.Rat).SetString("0." + field[7] + "0")
	start.Add(start, big.NewRat(days*secondsPerDay+hour*3600+minute*60+second, 1))

	length := new(big.Rat)
	switch {
	case field[2] == "":
		length.SetInt64((d.firstDay(year+1, 1) - days) * secondsPerDay)
	case field[3] == "":
		length.SetInt64((d.firstDay(year+month/12, month%12+1) - days) * secondsPerDay)
	case field[4] == "":
		length.SetInt64(secondsPerDay)
	case field[5] == "":
		length.SetInt64(3600)
	case field[6] == "":
		length.SetInt64(60)
	default:
		length.SetString("1e-" + strconv.Itoa(len(field[7])))
	}
	slack := d.slack
	if strings.Trim(field[7], "0") != "" {
		slack = new(big.Rat).Quo(slack, big.NewRat(2, 1)) // other floats are rounded to the nearest microsecond
	}
	earliest := new(big.Rat).Sub(start, slack)
	p := Period{Start: d.value(earliest), End: d.value(length.Add(length, earliest))}
	if field[6] != "" {
		p.Latest = d.value(start.Add(start, slack))
	}
	return p, nil
}

// value returns the decoded value of the instant that lies some seconds after the calendar's zero.
func (d *Dates) value(seconds *big.Rat) *big.Rat {
	return d.clock.count(new(big.Rat).Sub(seconds, d.clock.origin))
}

// firstDay numbers the first day of a month that the calendar has.
func (d *Dates) firstDay(year, month int64) int64 {
	days, _, _ := dayNumber(d.calendar, year, month, 1)
	return days
}

// Format returns the ISO date of a decoded value, to the microsecond.
// It reports false if the value lies outside the years that the calendar has.
func (d *Dates) Format(x float64) (string, bool) {
	const lastYear, microsPerDay = 999999, secondsPerDay * 1_000_000
	if !number.Finite(x) {
		return "", false
	}
	exact := new(big.Rat).SetFloat64(x)
	exact.Add(exact.Mul(exact, d.clock.step), d.clock.origin)
	exact.Add(exact.Mul(exact, big.NewRat(1e6, 1)), big.NewRat(1, 2))
	whole, rest := new(big.Int).DivMod(floor(exact), big.NewInt(microsPerDay), new(big.Int))
	days, micros := whole.Int64(), rest.Int64()

	year := int64(-lastYear)
	if d.calendar == "" || d.calendar == "julian" {
		year = 1
	}
	if !whole.IsInt64() || days < d.firstDay(year, 1) || days >= d.firstDay(lastYear+1, 1) {
		return "", false
	}
	year += int64(sort.Search(int(lastYear-year), func(n int) bool { return d.firstDay(year+int64(n)+1, 1) > days }))
	month := 1 + int64(sort.Search(11, func(n int) bool { return d.firstDay(year, int64(n)+2) > days }))
	day := 1 + days - d.firstDay(year, month)
	if d.calendar == "" && year == 1582 && month == 10 && day > 4 {
		day += 10 // the days that the Gregorian reform left out
	}
	seconds := micros / 1e6
	text := fmt.Sprintf("%.4d-%02d-%02dT%02d:%02d:%02d", year, month, day, seconds/3600, seconds/60%60, seconds%60)
	if micros%1e6 != 0 {
		text += fmt.Sprintf(".%06d", micros%1e6)
	}
	return text, true
}

func floor(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }
