package display

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/numeric/minifloat"
	"github.com/gozarr/zarr/nd"
)

// Style is a way to format elements.
type Style int

// The styles.
const (
	Exact   Style = iota // for people
	Rounded              // for people, with floats of at most 8 digits
	InJSON               // strict JSON
	InCSV                // text is left as it is, so the caller must quote it
)

// A Formatter appends the text of one element, given as its packed bytes. It is not safe for concurrent use.
type Formatter func(out, element []byte) []byte

// Value formats one element for people, given as its packed bytes.
func Value(t nd.DType, element []byte) string { return string(FormatterOf(t, Exact)(nil, element)) }

// FormatterOf returns the formatter of a type in a style.
func FormatterOf(t nd.DType, s Style) Formatter {
	switch t.Kind() {
	case nd.KindBool:
		return func(out, b []byte) []byte { return strconv.AppendBool(out, b[0] != 0) }
	case nd.KindInt:
		unused := 64 - t.Bits()
		return func(out, b []byte) []byte { return strconv.AppendInt(out, int64(word(b))<<unused>>unused, 10) }
	case nd.KindUint:
		return func(out, b []byte) []byte { return strconv.AppendUint(out, word(b), 10) }
	case nd.KindFloat:
		return floatFormatter(t, s)
	case nd.KindComplex:
		return complexFormatter(t, s)
	case nd.KindDatetime, nd.KindTimedelta:
		return timeFormatter(t, s)
	case nd.KindString:
		return func(out, b []byte) []byte { return appendText(out, b, s) }
	case nd.KindFixedString:
		var text []byte
		return func(out, b []byte) []byte {
			for text = text[:0]; len(b) > 0; b = b[4:] {
				text = utf8.AppendRune(text, rune(binary.LittleEndian.Uint32(b)))
			}
			return appendText(out, bytes.TrimRight(text, "\x00"), s)
		}
	case nd.KindFixedBytes:
		return func(out, b []byte) []byte { return appendBytes(out, bytes.TrimRight(b, "\x00"), s) }
	case nd.KindBytes:
		return func(out, b []byte) []byte { return appendBytes(out, b, s) }
	case nd.KindStruct:
		return structFormatter(t, s)
	case nd.KindSubarray:
		item, shape := t.Elem()
		return listFormatter(FormatterOf(item, s), shape, separator(s))
	}
	if s == InJSON {
		return func(out, b []byte) []byte { return appendBytes(out, b, s) }
	}
	return func(out, b []byte) []byte { return hex.AppendEncode(append(out, "0x"...), b) }
}

func separator(s Style) string {
	if s == InJSON {
		return ","
	}
	return ", "
}

func word(b []byte) uint64 {
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

func floatFormatter(t nd.DType, s Style) Formatter {
	switch t {
	case nd.Float64:
		return func(out, b []byte) []byte { return AppendFloat(out, math.Float64frombits(word(b)), 64, s) }
	case nd.Float32:
		return func(out, b []byte) []byte {
			return AppendFloat(out, float64(math.Float32frombits(uint32(word(b)))), 32, s)
		}
	}
	format, _ := minifloat.Named(t.String())
	return func(out, b []byte) []byte { return AppendFloat(out, format.Decode(uint16(word(b))), 32, s) }
}

// AppendFloat writes the fewest digits that read back as x, a float of 32 or 64 bits, as Python does.
func AppendFloat(out []byte, x float64, bits int, s Style) []byte {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		names := [3]string{"nan", "inf", "-inf"}
		if s == InJSON {
			names = [3]string{`"NaN"`, `"Infinity"`, `"-Infinity"`}
		}
		switch {
		case x > 0:
			return append(out, names[1]...)
		case x < 0:
			return append(out, names[2]...)
		}
		return append(out, names[0]...)
	}
	if s == Rounded && bits == 64 && math.Abs(x) < 1e308 {
		// The integer part of a number without an exponent keeps all its digits.
		digits := 8
		if size := math.Abs(x); size >= 1e7 && size < 1e16 {
			digits = int(math.Log10(size)) + 2
		}
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	}
	if size := math.Abs(x); x != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.AppendFloat(out, x, 'e', -1, bits)
	}
	out = strconv.AppendFloat(out, x, 'f', -1, bits)
	if x == math.Trunc(x) {
		out = append(out, ".0"...)
	}
	return out
}

func complexFormatter(t nd.DType, s Style) Formatter {
	partType, _ := t.Elem()
	part := floatFormatter(partType, s)
	if s == InJSON {
		return listFormatter(part, []int{2}, ",")
	}
	return func(out, b []byte) []byte {
		out = part(append(out, '('), b[:len(b)/2])
		sign := len(out)
		out = part(append(out, '+'), b[len(b)/2:])
		if out[sign+1] == '-' {
			out = append(out[:sign], out[sign+1:]...)
		}
		return append(out, "j)"...)
	}
}

func appendText(out, text []byte, s Style) []byte {
	switch {
	case s == InCSV:
		return append(out, text...)
	case !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }):
		return append(append(append(out, '"'), text...), '"')
	case s == InJSON:
		quoted, _ := jsondoc.Format(string(text), "") // any string can be written
		return append(out, quoted...)
	}
	return strconv.AppendQuote(out, string(text))
}

func appendBytes(out, b []byte, s Style) []byte {
	if s == InJSON {
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), b), '"')
	}
	if s != InCSV {
		out = append(out, `b"`...)
	}
	for _, c := range b {
		switch {
		case c == '\\' || c == '"' && s != InCSV:
			out = append(out, '\\', c)
		case c < ' ' || c > '~':
			out = hex.AppendEncode(append(out, `\x`...), []byte{c})
		default:
			out = append(out, c)
		}
	}
	if s != InCSV {
		out = append(out, '"')
	}
	return out
}

func structFormatter(t nd.DType, s Style) Formatter {
	fields, brackets := t.Fields(), "()"
	if s == InJSON {
		brackets = "{}"
	}
	labels, formatters := make([][]byte, len(fields)), make([]Formatter, len(fields))
	for i, f := range fields {
		if i > 0 {
			labels[i] = []byte(separator(s))
		}
		if s == InJSON {
			labels[i] = append(appendText(labels[i], []byte(f.Name), s), ':')
		}
		formatters[i] = FormatterOf(f.Type, s)
	}
	return func(out, b []byte) []byte {
		out = append(out, brackets[0])
		for i, f := range fields {
			out = formatters[i](append(out, labels[i]...), b[f.Offset:][:f.Type.Size()])
		}
		return append(out, brackets[1])
	}
}

func listFormatter(item Formatter, shape []int, comma string) Formatter {
	if len(shape) == 0 {
		return item
	}
	item = listFormatter(item, shape[1:], comma)
	return func(out, b []byte) []byte {
		out = append(out, '[')
		for i := range shape[0] {
			if i > 0 {
				out = append(out, comma...)
			}
			size := len(b) / shape[0]
			out = item(out, b[i*size:][:size])
		}
		return append(out, ']')
	}
}
