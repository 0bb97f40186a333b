package display

import (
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
