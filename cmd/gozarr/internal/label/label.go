// Package label reads a few values of a coordinate, and words them for people: as numbers, dates or text.
package label

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/display"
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

	exact *cf.Coordinate
	texts []string
	// dates is nil unless the calendar has a date for each label.
	dates []cf.Date
}

// IsText reports whether the elements of a type are text or bytes.
func IsText(t nd.DType) bool {
	return slices.Contains([]nd.Kind{nd.KindString, nd.KindFixedString, nd.KindBytes, nd.KindFixedBytes}, t.Kind())
}

// CanRead reports whether a type holds labels: real numbers, times or text.
func CanRead(t nd.DType) bool {
	_, isNumber := number.Of(t)
	return isNumber || IsText(t)
}

// Read fetches only the chunks that hold some of the picked positions of a coordinate.
// It has one axis, or two if it is an array of characters. A scalar has the one position 0.
func Read(ctx context.Context, c *variables.Variable, picks []int) (*Labels, error) {
	if c.Node.Unreadable != nil {
		return nil, c.Node.Unreadable
	}
	if len(c.Axes) > 0 {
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
	if IsText(t) {
		return textsIn(values)
	}
	if _, err := c.Decoder(); err != nil {
		return nil, err
	}
	data, err := values.Bytes()
	if err != nil {
		return nil, err
	}
	exact, err := cf.NewCoordinate(c.Encoding, data)
	if err != nil {
		return nil, err
	}
	l := &Labels{Numbers: exact.Values, exact: exact}
	if dates, err := c.Encoding.Dates(); err == nil {
		l.Dates = dates
		if exact, err := dates.Append(nil, data); err == nil {
			l.dates = exact
		}
	}
	return l, nil
}

func textsIn(values nd.View) (*Labels, error) {
	l := &Labels{}
	if values.Rank() == 2 {
		data, err := values.Bytes()
		if err != nil {
			return nil, err
		}
		width := values.Shape()[1]
		for i := range values.Shape()[0] {
			l.texts = append(l.texts, string(bytes.TrimRight(data[i*width:][:width], "\x00 ")))
		}
		return l, nil
	}
	// This style neither quotes nor escapes.
	format := display.FormatterOf(values.DType(), display.InCSV)
	err := blocks.Each(values, func(element []byte) error {
		if values.DType().Kind() == nd.KindFixedString {
			element = format(nil, element)
		}
		l.texts = append(l.texts, string(bytes.TrimRight(element, "\x00")))
		return nil
	})
	return l, err
}

// Len returns how many labels there are.
func (l *Labels) Len() int { return len(l.Numbers) + len(l.texts) }

// Text returns the i-th label: an ISO date, a number with the digits that its type has, or the text as it is stored.
func (l *Labels) Text(i int) string {
	if l.Numbers == nil {
		return l.texts[i]
	}
	if math.IsNaN(l.Numbers[i]) {
		return "missing"
	}
	if l.IsDate(i) {
		return l.dates[i].String()
	}
	return l.exact.Format(i)
}

// Brief is [Labels.Text] with a float rounded to 7 digits, and midnight left out of a date.
func (l *Labels) Brief(i int) string {
	text := l.Text(i)
	switch {
	case l.Numbers == nil:
		return display.Brief(text, 60)
	case l.IsDate(i):
		return strings.TrimSuffix(text, "T00:00:00")
	case strings.ContainsAny(text, ".e"):
		return Number(l.Numbers[i])
	}
	return text
}

// IsDate reports whether the i-th label is a date.
func (l *Labels) IsDate(i int) bool { return l.dates != nil && l.dates[i] != cf.Date{} }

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
