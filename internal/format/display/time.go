package display

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gozarr/zarr/nd"
)

func timeFormatter(t nd.DType, s Style) Formatter {
	unit, scale := t.TimeUnit()
	return func(out, b []byte) []byte {
		count := int64(word(b))
		text, ok := "NaT", count == math.MinInt64
		if !ok && t.Kind() == nd.KindDatetime && count*int64(scale)/int64(scale) == count {
			text, ok = instant(count*int64(scale), unit)
		}
		switch {
		case ok && s == InJSON:
			return strconv.AppendQuote(out, text)
		case ok:
			return append(out, text...)
		case s == InJSON || s == InCSV || unit == "generic":
			return strconv.AppendInt(out, count, 10)
		case scale == 1:
			return fmt.Appendf(out, "%d%s", count, unit)
		}
		return fmt.Appendf(out, "%d*%d%s", count, scale, unit)
	}
}

var (
	clockUnits = map[string]struct {
		seconds int64
		layout  string
	}{
		"W": {7 * 86400, "-01-02"}, "D": {86400, "-01-02"}, "h": {3600, "-01-02T15"},
		"m": {60, "-01-02T15:04"}, "s": {1, "-01-02T15:04:05"},
	}
	fractionDigits = map[string]int{"ms": 3, "us": 6, "ns": 9, "ps": 12, "fs": 15, "as": 18}
)

// instant formats a count of units since 1970 as NumPy does, unless it is beyond any calendar.
func instant(count int64, unit string) (string, bool) {
	const farthest = 1 << 55 // seconds, about a billion years
	if digits, ok := fractionDigits[unit]; ok {
		seconds, fraction := floorDivide(count, int64(math.Pow10(digits)))
		text, ok := instant(seconds, "s")
		return fmt.Sprintf("%s.%0*d", text, digits, fraction), ok
	}
	clock, ok := clockUnits[unit]
	switch reach := farthest / max(1, clock.seconds); {
	case count > reach || count < -reach:
	case ok:
		at := time.Unix(count*clock.seconds, 0).UTC()
		return fmt.Sprintf("%04d%s", at.Year(), at.Format(clock.layout)), true
	case unit == "Y":
		return fmt.Sprintf("%04d", 1970+count), true
	case unit == "M":
		years, month := floorDivide(count, 12)
		return fmt.Sprintf("%04d-%02d", 1970+years, month+1), true
	}
	return "", false
}

func floorDivide(n, by int64) (quotient, remainder int64) {
	quotient, remainder = n/by, n%by
	if remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}
