package pyvalue

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep/pickle"
)

// Text returns a normalized value on one line, much as Python prints it. Strings
// are quoted, and control characters escaped.
func Text(value any) string {
	switch v := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[v]
	case int64, *big.Int:
		return fmt.Sprint(v)
	case float64:
		return floatText(v)
	case complex128:
		return strings.Replace(strconv.FormatComplex(v, 'g', -1, 128), "i)", "j)", 1)
	case timeText:
		return string(v)
	case string:
		return strconv.Quote(v)
	case []byte:
		return fmt.Sprintf("b%+q", v)
	case []any:
		return "[" + joined(v) + "]"
	case pickle.Tuple:
		if len(v) == 1 {
			return "(" + joined(v) + ",)"
		}
		return "(" + joined(v) + ")"
	case pickle.Dict:
		parts := mapped(v, func(item pickle.Item) string { return Text(item.Key) + ": " + Text(item.Value) })
		return "{" + strings.Join(parts, ", ") + "}"
	case pickle.OrderedDict:
		return Text(pickle.Dict(v))
	case pickle.Scalar:
		return Text(elements(v.View, asText)[0])
	case pickle.Array:
		if v.View.Len() > 0 {
			return "array(" + Text(Nest(elements(v.View, asText), v.View.Shape())) + ")"
		}
	}
	t := spell(value).(tagged)
	var parts []string
	for pair := range slices.Chunk(t.fields, 2) {
		parts = append(parts, fmt.Sprint(pair[0], "=", Text(pair[1])))
	}
	return t.kind + "(" + strings.Join(parts, ", ") + ")"
}

func joined(items []any) string { return strings.Join(mapped(items, Text), ", ") }

// timeText is a NumPy time as "gozarr cat" shows it: 2021-03-04, 90m or NaT.
type timeText string

func asText(t nd.DType, count int64) any {
	return timeText(display.Value(t, binary.LittleEndian.AppendUint64(nil, uint64(count))))
}
