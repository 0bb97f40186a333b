package cf

import (
	"time"

	"github.com/gozarr/zarr/internal/format/cf"
)

// Date is an instant in one of CF's calendars, which may have days that [time.Time] lacks, such
// as 30 February. Its time zone offset is 0. The zero Date stands for a missing one.
type Date struct {
	// Month and Day count from 1.
	Year, Month, Day                 int
	Hour, Minute, Second, Nanosecond int
	// Calendar is "standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day" or "tai".
	Calendar string
}

// IsZero reports whether the date is missing.
func (d Date) IsZero() bool { return d == Date{} }

// String returns the date in ISO form, such as "2020-02-30T06:00:00". It is empty for the zero Date.
func (d Date) String() string { return cf.Date(d).String() }

// MarshalText returns [Date.String], so that a date is a string in JSON.
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// Time returns the date in UTC. It reports false unless that is the same date and the same instant,
// as it is in the calendar proleptic_gregorian, and in standard from 1582-10-15 on.
func (d Date) Time() (time.Time, bool) { return cf.Date(d).Time() }
