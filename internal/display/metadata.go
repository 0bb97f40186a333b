package display

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// Fill spells a fill value for people.
func Fill(t nd.DType, fill nd.Fill) string {
	if fill.IsNull() {
		return "null"
	}
	return Brief(Value(t, fill.Bits()), 200)
}

// Codecs spells a chain of codecs: "bytes(endian=little) -> zstd(level=3)".
func Codecs(chain []codec.Spec) string {
	if len(chain) == 0 {
		return "none"
	}
	links := make([]string, len(chain))
	for i, c := range chain {
		var settings []string
		for _, key := range slices.Sorted(maps.Keys(c.Config)) {
			value, isText := c.Config[key].(string)
			if !isText {
				value = Attribute(c.Config[key])
			}
			settings = append(settings, key+"="+Brief(value, 400))
		}
		if links[i] = c.Name; settings != nil {
			links[i] += "(" + strings.Join(settings, ", ") + ")"
		}
	}
	return Text(strings.Join(links, " -> "))
}

// Attribute spells an attribute's value as JSON on one line, for people.
func Attribute(value any) string {
	if text, ok := value.(string); ok {
		return strconv.Quote(text)
	}
	text, err := jsondoc.Format(value, "")
	if err != nil {
		return Text(err.Error())
	}
	return Text(strings.TrimSpace(string(text)))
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

// Contrast spells two elements that differ. It adds their bits where they would look the same, as two NaNs do.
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
