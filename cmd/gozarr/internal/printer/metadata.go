package printer

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/display"
)

// Codecs formats a chain of codecs: "bytes(endian=little) -> zstd(level=3)".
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
				value = display.Attribute(c.Config[key])
			}
			settings = append(settings, key+"="+display.Brief(value, 400))
		}
		links[i] = c.Name
		if settings != nil {
			links[i] += "(" + strings.Join(settings, ", ") + ")"
		}
	}
	return display.Text(strings.Join(links, " -> "))
}

// StrictJSON returns a copy of a parsed value with the floats that JSON lacks written as text.
func StrictJSON(value any) any {
	switch value := value.(type) {
	case float64:
		switch {
		case math.IsNaN(value):
			return "NaN"
		case math.IsInf(value, 1):
			return "Infinity"
		case math.IsInf(value, -1):
			return "-Infinity"
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = StrictJSON(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[key] = StrictJSON(item)
		}
		return object
	}
	return value
}
