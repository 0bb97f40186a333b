// Package label reads a few values of a coordinate, and words them for people: as numbers, dates or text.
package label

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// maxBytes bounds the labels of one call. Only text of a fixed width comes near it.
const maxBytes = 64 << 20

// Labels are some values of a coordinate.
type Labels struct {
	// Numbers are the decoded values. It is nil for text.
	Numbers []float64
	// Dates is nil unless the numbers are dates of a known calendar.
	Dates *cf.Dates

	texts []string
	// areDates is true if the texts are dates, and areFloats if they are numbers that need not be whole.
	areDates, areFloats bool
}

// CanRead reports whether a type holds labels: real numbers, times or text.
func CanRead(t nd.DType) bool {
	_, isNumber := number.Of(t)
	return isNumber || subset.IsText(t)
}

// Read fetches only the chunks that hold some of the picked positions of a coordinate.
// It has one axis, or two if it is an array of characters. If picks is nil, it is one label: a scalar, or one text that is spelled.
func Read(ctx context.Context, c *variables.Variable, picks []int) (*Labels, error) {
	if c.Node.Unreadable != nil {
		return nil, c.Node.Unreadable
	}
	if picks != nil {
		c = c.Take(picks)
	}
	t := c.Node.Array.DType
	size, ok := mem.Product(t.Size(), c.Region().Shape()...)
	if !ok || size > maxBytes {
		return nil, fmt.Errorf("the size of its labels is %w of %s", errs.ErrLimit, display.Size(maxBytes))
	}
	values, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	if subset.IsText(t) {
		texts, err := subset.TextOf(values, values.Rank() == 2 || picks == nil && c.IsSpelled())
		return &Labels{texts: texts}, err
	}
	data, err := values.Bytes()
	if err != nil {
		return nil, err
	}
	return numbersIn(*c, data)
}

func numbersIn(c variables.Variable, data []byte) (*Labels, error) {
	c.Encoding = c.Encoding.AsLabels()
	decoder, err := c.Decoder()
	if err != nil {
		return nil, err
	}
	traits := c.Encoding.Traits()
	l := &Labels{Numbers: decoder.Append(nil, data), areFloats: traits.Packed || traits.Type.Kind() == nd.KindFloat}
	l.Dates, _ = c.Dates() // it is nil unless they can be read
	l.texts, l.areDates, err = c.Words(data, display.InCSV)
	return l, err
}

// Len returns how many labels there are.
func (l *Labels) Len() int { return len(l.texts) }

// Text returns the i-th label as a table has it.
func (l *Labels) Text(i int) string { return l.texts[i] }

// Brief is [Labels.Text] with a float rounded to 7 digits, and midnight left out of a date.
func (l *Labels) Brief(i int) string {
	switch text := l.Text(i); {
	case l.Numbers == nil:
		return display.Brief(text, 60)
	case l.IsDate(i):
		return needlessTime.ReplaceAllString(text, "")
	case l.areFloats && !math.IsNaN(l.Numbers[i]):
		return Number(l.Numbers[i])
	default:
		return text
	}
}

// needlessTime matches midnight, and a fraction of a second that is zero.
var needlessTime = regexp.MustCompile(`(T00(:00)*)?(\.0+)?$`)

// IsDate reports whether the i-th label is a date.
func (l *Labels) IsDate(i int) bool { return l.areDates && !math.IsNaN(l.Numbers[i]) }

// Attribute returns an attribute that is text, and otherwise "".
func Attribute(v *variables.Variable, name string) string {
	text, _ := v.Node.Attrs[name].(string)
	return text
}

// Calendar returns the calendar of a coordinate of dates, or "" for the usual one.
func Calendar(c *variables.Variable) string {
	name := Attribute(c, "calendar")
	if slices.Contains([]string{"standard", "gregorian", "proleptic_gregorian"}, strings.ToLower(name)) {
		return ""
	}
	return name
}

// Number formats a float with 7 digits, or with all those before its point.
func Number(x float64) string {
	if size := math.Abs(x); size >= 1e7 && size < 1e15 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.7g", x)
}
