package variables

import (
	"fmt"
	"math"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
)

// Wording writes stored numbers as what they stand for, so that every command shows a value alike. It is not safe for concurrent use.
//
// A date is ISO text, and a packed number has the digits of a float64. Any other value
// is written as it is stored, so that a float has no more digits than its type, and an integer has all of them.
type Wording struct {
	decoder *cf.Decoder
	// dates is nil unless numbers are written as dates.
	dates   *cf.Dates
	traits  cf.Traits
	style   display.Style
	stored  display.Formatter
	missing string

	values   []float64
	instants []cf.Date
}

// NewWording returns the wording of an encoding, given its decoder. Unless dates is nil, the values are written as those.
func NewWording(e cf.Encoding, decoder *cf.Decoder, dates *cf.Dates, style display.Style, missing string) *Wording {
	traits := e.Traits()
	return &Wording{decoder: decoder, dates: dates, traits: traits, style: style, stored: display.FormatterOf(traits.Type, style), missing: missing}
}

// Append appends the text of each stored element in data, and to ends where each text ends.
// It fails with [nd.ErrType] for a date that the calendar lacks.
func (w *Wording) Append(text []byte, ends []int, data []byte) ([]byte, []int, error) {
	if w.dates != nil {
		return w.appendDates(text, ends, data)
	}
	size := w.traits.Type.Size()
	w.values = w.decoder.Append(w.values[:0], data)
	for i, x := range w.values {
		switch {
		case math.IsNaN(x):
			text = append(text, w.missing...)
		case w.traits.Packed:
			text = display.AppendFloat(text, x, 64, w.style)
		default:
			text = w.stored(text, data[i*size:][:size])
		}
		ends = append(ends, len(text))
	}
	return text, ends, nil
}

func (w *Wording) appendDates(text []byte, ends []int, data []byte) (_ []byte, _ []int, err error) {
	if w.instants, err = w.dates.Append(w.instants[:0], data); err != nil {
		return text, ends, err
	}
	var word string
	for i, date := range w.instants {
		switch {
		case i > 0 && date == w.instants[i-1]:
		case date == cf.Date{}:
			word = w.missing
		case w.style == display.InJSON:
			word = `"` + date.String() + `"`
		default:
			word = date.String()
		}
		text = append(text, word...)
		ends = append(ends, len(text))
	}
	return text, ends, nil
}

// HasTimeType reports whether the stored type is one of NumPy's for times, which need no units.
func HasTimeType(t cf.Traits) bool {
	kind := t.Type.Kind()
	return (kind == nd.KindDatetime || kind == nd.KindTimedelta) && !t.Packed
}

// Words returns the [Wording] of some stored elements, for people. isDate is false
// unless they are written as dates. They are numbers if the calendar lacks one of them.
func (v *Variable) Words(data []byte, style display.Style) (words []string, isDate bool, err error) {
	decoder, err := v.Decoder()
	if err != nil {
		return nil, false, err
	}
	var dates *cf.Dates
	traits := v.Encoding.Traits()
	if !HasTimeType(traits) {
		dates, _ = v.Dates() // it is nil unless they can be read
	}
	w := NewWording(v.Encoding, decoder, dates, style, "missing")
	text, ends, err := w.Append(nil, nil, data)
	if err != nil {
		w.dates = nil
		text, ends, err = w.Append(nil, nil, data)
	}
	start := 0
	for _, end := range ends {
		words = append(words, string(text[start:end]))
		start = end
	}
	return words, w.dates != nil || HasTimeType(traits) && traits.Type.Kind() == nd.KindDatetime, err
}

// Units returns those of the decoded numbers: the attribute, or the unit of a type for times.
func (v *Variable) Units() string {
	switch unit, scale := v.Node.Array.DType.TimeUnit(); {
	case unit == "":
		units, _ := v.Node.Attrs["units"].(string)
		return units
	case scale == 1:
		return unit
	default:
		return fmt.Sprintf("%d%s", scale, unit)
	}
}
