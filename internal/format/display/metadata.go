package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// Fill formats a fill value for people.
func Fill(t nd.DType, fill nd.Fill) string {
	if fill.IsNull() {
		return "null"
	}
	return Brief(Value(t, fill.Bits()), 200)
}

// Attribute formats an attribute's value as JSON on one line, for people.
func Attribute(value any) string {
	text, err := jsondoc.Format(value, "")
	if err != nil {
		return Text(err.Error())
	}
	return ReadableJSON(text)
}

// ReadableJSON returns ASCII JSON with the escapes of visible characters undone.
func ReadableJSON(text []byte) string {
	escaped := func(s string) rune {
		if len(s) < 6 || s[:2] != `\u` {
			return 0
		}
		n, _ := strconv.ParseUint(s[2:6], 16, 16)
		return rune(n)
	}
	var out strings.Builder
	for s := strings.TrimSpace(string(text)); s != ""; {
		r, size := escaped(s), 6
		if utf16.IsSurrogate(r) {
			r, size = utf16.DecodeRune(r, escaped(s[6:])), 12
		}
		if r > unicode.MaxASCII && r != utf8.RuneError && unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			size = 1
			if strings.HasPrefix(s, `\\`) {
				size = 2
			}
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Brief cuts text that has more than limit characters.
func Brief(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-3]) + "..."
}

// BriefPair cuts two long texts to the parts around the place where they begin to differ.
func BriefPair(a, b string) (string, string) {
	const limit, lead = 100, 30
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same > limit-lead {
		start := same - lead
		for start > 0 && !utf8.RuneStart(a[start]) {
			start--
		}
		a, b = "..."+a[start:], "..."+b[start:]
	}
	return Brief(a, limit), Brief(b, limit)
}

// Contrast formats two elements that differ. It adds their bits where they would look the same, as two NaNs do.
func Contrast(t nd.DType, a, b []byte) (string, string) {
	x, y := Value(t, a), Value(t, b)
	switch {
	case x != y:
	case t.Kind() == nd.KindFloat:
		x, y = fmt.Sprintf("%s (bits %#x)", x, word(a)), fmt.Sprintf("%s (bits %#x)", y, word(b))
	default:
		x, y = fmt.Sprintf("%s (bytes %x)", x, a), fmt.Sprintf("%s (bytes %x)", y, b)
	}
	return BriefPair(x, y)
}
