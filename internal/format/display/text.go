// Package display formats values, sizes and stored text for messages and reports.
// It imports only nd and the helpers for numbers and JSON.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text escapes whatever could act on a terminal: control characters, line
// breaks, changes of writing direction and bytes that are not UTF-8.
func Text(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return acts(r) || r == utf8.RuneError }) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if acts(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

func acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Lines is Text, except that it keeps line breaks.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}

// Size formats a number of bytes: "512 B", "1.5 MiB".
func Size[N int | int64 | float64](bytes N) string {
	n, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"} {
		if n < 1023.95 {
			break
		}
		n, unit = n/1024, next
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0") + " " + unit
}

// Shape formats extents or coordinates: "(64, 64)".
func Shape(extents []int) string { return NamedShape(extents, nil) }

// NamedShape is Shape with the names that axes have: "(y: 64, x: 64)".
func NamedShape(extents []int, names []string) string {
	words := make([]string, len(extents))
	for i, n := range extents {
		words[i] = strconv.Itoa(n)
		if i < len(names) && names[i] != "" {
			words[i] = Text(names[i]) + ": " + words[i]
		}
	}
	return "(" + strings.Join(words, ", ") + ")"
}

// Count formats a number of things: "1 chunk", "2 chunks".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
