// Package numeral tells which texts can stand as numbers without losing anything.
// It imports nothing of this module.
package numeral

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A trailing zero may mean something, as in the version 3.10, so that stays text.
var floatPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?([eE][-+]?\d+)?$`) })

// Int returns the integer that prints as text, if there is one.
func Int(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}

// Float returns the float that says all that text does, if there is one.
func Float(text string) (float64, bool) {
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && floatPattern().MatchString(text) && digits(strconv.FormatFloat(x, 'e', -1, 64)) == digits(text)
}

// digits returns the significant digits of a decimal number.
func digits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
