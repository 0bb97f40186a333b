package printer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// runLength is how many values are decoded and formatted at a time.
const runLength = 4096

// Decoded shows the stored values of a variable as what they stand for.
type Decoded struct {
	name     string
	encoding cf.Encoding
	traits   cf.Traits
	// decoder is nil unless the values are real numbers or times, and dates unless they are numbers that stand for dates.
	decoder *cf.Decoder
	dates   *cf.Dates
}

// Decode tells warn of dates that can be shown only as numbers, and of zeros that may be missing by mistake.
func Decode(v *variables.Variable, warn func(message string)) (*Decoded, error) {
	d := &Decoded{name: cmp.Or(v.Path, v.Name()), encoding: v.Encoding, traits: v.Encoding.Traits()}
	if v.Node.Unreadable != nil {
		return nil, v.Node.Unreadable
	}
	var err error
	d.decoder, err = v.Decoder()
	switch {
	case errors.Is(err, nd.ErrType) && !d.traits.Packed:
		return d, nil
	case err != nil:
		return nil, errs.In(d.name, err)
	}
	if d.traits.MasksDefaultZero {
		warn(fmt.Sprintf("/%s: %s", v.Path, variables.ZerosAreMissing))
	}
	if d.isTimeType() || !v.Encoding.IsDate() {
		return d, nil
	}
	if d.dates, err = v.Encoding.Dates(); err != nil {
		warn(fmt.Sprintf("/%s: its dates are printed as numbers: %v", v.Path, err))
	}
	return d, nil
}

func (d *Decoded) isTimeType() bool { return variables.HasTimeType(d.traits) }

// texts is the text of some elements, one after another.
type texts struct {
	text []byte
	ends []int
}

func (t *texts) at(i int) []byte {
	if i == 0 {
		return t.text[:t.ends[0]]
	}
	return t.text[t.ends[i-1]:t.ends[i]]
}

func (t *texts) reset() { t.text, t.ends = t.text[:0], t.ends[:0] }

// form is a way to write decoded values.
type form struct {
	style display.Style
	// inRows is true in the table of a group, where what is missing is empty or null, and bytes are text.
	inRows   bool
	terminal bool
}

// writer formats decoded values. It is not safe for concurrent use.
type writer struct {
	*Decoded
	form
	// stored formats an element as it is stored, and missing is what stands for one that is missing.
	stored  display.Formatter
	missing []byte
	// numbers is nil unless there is a decoder.
	numbers *variables.Wording
}

func (d *Decoded) writer(f form) *writer {
	w := &writer{Decoded: d, form: f, stored: f.formatter(d.traits.Type)}
	switch {
	case f.inRows && f.style == display.InJSON:
		w.missing = []byte("null")
	case f.inRows:
	case d.dates != nil || d.isTimeType():
		w.missing = f.appendWord(nil, "NaT")
	default:
		w.missing = display.AppendFloat(nil, math.NaN(), 64, f.style)
	}
	if d.decoder != nil {
		w.numbers = variables.NewWording(d.encoding, d.decoder, d.dates, f.style, string(w.missing))
	}
	return w
}

func (f form) formatter(t nd.DType) display.Formatter {
	if kind := t.Kind(); f.inRows && (kind == nd.KindFixedBytes || kind == nd.KindBytes) {
		escape, asText := display.FormatterOf(t, display.InCSV), f.formatter(nd.String)
		return func(out, element []byte) []byte {
			if !utf8.Valid(element) {
				return asText(out, escape(nil, element))
			}
			if kind == nd.KindFixedBytes {
				element = bytes.TrimRight(element, "\x00")
			}
			return asText(out, element)
		}
	}
	if f.style == display.InCSV {
		return cellsOf(t, f.terminal)
	}
	return display.FormatterOf(t, f.style)
}

// appendWord appends text that needs no escapes.
func (f form) appendWord(out []byte, word string) []byte {
	if f.style == display.InJSON {
		return append(append(append(out, '"'), word...), '"')
	}
	return append(out, word...)
}

// appendTo formats a block of stored elements.
func (w *writer) appendTo(out *texts, block nd.View) error {
	if w.decoder == nil {
		masks := w.inRows && w.traits.Masked && isText(w.traits.Type)
		return blocks.Each(block, func(element []byte) error {
			if masks && w.encoding.DeclaresMissing(element) {
				out.text = append(out.text, w.missing...)
			} else {
				out.text = w.stored(out.text, element)
			}
			out.ends = append(out.ends, len(out.text))
			return nil
		})
	}
	data, err := block.Bytes()
	if err != nil {
		return err
	}
	out.text, out.ends, err = w.numbers.Append(out.text, out.ends, data)
	return errs.In(w.name, err)
}

// eachRun gives use the elements of a block, some at a time.
func eachRun(block nd.View, use func(run nd.View) error) error {
	for lo, n := 0, block.Len(); lo < n; lo += runLength {
		run, err := blocks.Flat(block, lo, min(lo+runLength, n))
		if err != nil {
			return err
		}
		if err := use(run); err != nil {
			return err
		}
	}
	return nil
}

// Feed returns the type for which to make a printer in a style, and a function that gives it a block of stored elements.
func (d *Decoded) Feed(style display.Style) (nd.DType, func(p Printer, block nd.View) error) {
	if d.decoder == nil {
		return d.traits.Type, PrintAll
	}
	w := d.writer(form{style: style})
	var formatted texts
	return verbatim, func(p Printer, block nd.View) error {
		return eachRun(block, func(run nd.View) error {
			formatted.reset()
			err := w.appendTo(&formatted, run)
			for i := 0; i < len(formatted.ends) && err == nil; i++ {
				err = p.Print(formatted.at(i))
			}
			return err
		})
	}
}
