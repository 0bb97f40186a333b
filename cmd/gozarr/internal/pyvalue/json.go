// Package pyvalue formats the values of package pickle as JSON and as Python
// does, and makes them from JSON.
//
// It imports only pickle, nd and the helpers for JSON, NumPy and display.
package pyvalue

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep/pickle"
)

// FromJSON returns the value that Python's json module reads from data, but with sorted keys.
func FromJSON(data []byte) (any, error) {
	value, err := jsondoc.Parse(data)
	return Normalize(value), err
}

// Normalize returns what the JSON codec or a typed array gives in the types of package pickle.
func Normalize(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, ok := new(big.Int).SetString(string(v), 10); ok {
			return narrow(n)
		}
		x, _ := v.Float64() // what is out of range is infinite, as in Python
		return x
	case uint64:
		return narrow(new(big.Int).SetUint64(v))
	case float32:
		return float64(v)
	case complex64:
		return complex128(v)
	case []any:
		return mapped(v, Normalize)
	case map[string]any:
		dict := make(pickle.Dict, 0, len(v))
		for key, item := range v {
			dict = append(dict, pickle.Item{Key: key, Value: Normalize(item)})
		}
		slices.SortFunc(dict, func(a, b pickle.Item) int { return strings.Compare(a.Key.(string), b.Key.(string)) })
		return dict
	}
	return value
}

// mapped returns what convert makes of each item. The result is never nil.
func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func narrow(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// AppendJSON appends one line of JSON that loses nothing of a normalized value.
// None, bool, str, list and ordinary numbers stand as themselves; all else is
// an object with a "type".
func AppendJSON(out []byte, value any) []byte {
	switch v := spell(value).(type) {
	case tagged:
		out = append(out, `{"type":`...)
		out = AppendJSON(out, v.kind)
		for pair := range slices.Chunk(v.fields, 2) {
			out = AppendJSON(fmt.Appendf(out, `,"%s":`, pair[0]), pair[1])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendJSON(out, item)
		}
		return append(out, ']')
	case int64:
		return strconv.AppendInt(out, v, 10)
	default:
		text, _ := jsondoc.Format(v, "") // spell leaves only what it cannot fail on
		return append(out, text...)
	}
}

// tagged is a JSON object: its "type", then keys and values by turns.
type tagged struct {
	kind   string
	fields []any
}

func tag(kind string, fields ...any) tagged { return tagged{kind, fields} }

// spell returns the outermost level of a value's JSON.
func spell(value any) any {
	const exactInFloats = 1 << 53
	switch v := value.(type) {
	case nil, bool, string, []any, tagged:
		return v
	case int64:
		if v <= -exactInFloats || v >= exactInFloats {
			return tag("int", "text", strconv.FormatInt(v, 10))
		}
		return v
	case *big.Int:
		return tag("int", "text", v.String())
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) || v == 0 && math.Signbit(v) {
			return tag("float", "text", floatText(v))
		}
		return v
	case complex128:
		return tag("complex", "re", real(v), "im", imag(v))
	case []byte:
		return tag("bytes", "hex", hex.EncodeToString(v))
	case pickle.ByteArray:
		return tag("bytearray", "hex", hex.EncodeToString(v))
	case pickle.Tuple:
		return tag("tuple", "items", []any(v))
	case pickle.Set:
		return tag("set", "items", sorted(v))
	case pickle.FrozenSet:
		return tag("frozenset", "items", sorted(v))
	case pickle.Dict:
		return tag("dict", "items", pairs(v))
	case pickle.OrderedDict:
		return tag("OrderedDict", "items", pairs(v))
	case pickle.Range:
		return tag("range", "start", v.Start, "stop", v.Stop, "step", v.Step)
	case time.Time:
		return tag("datetime", "iso", isoTime(v)+isoZone(v))
	case pickle.DateTime:
		return tag("datetime", "iso", isoTime(v.Time))
	case pickle.Date:
		return tag("date", "iso", v.Format(time.DateOnly))
	case pickle.TimeDelta:
		return tag("timedelta", "days", v.Days, "seconds", v.Seconds, "microseconds", v.Microseconds)
	case pickle.Scalar:
		return tag("numpy.scalar", "dtype", dtypeOf(pickle.Array(v)), "value", elements(v.View, asCount)[0])
	case pickle.Array:
		return tag("numpy.ndarray", "dtype", dtypeOf(v), "shape", Ints(v.View.Shape()), "items", elements(v.View, asCount))
	case pickle.ObjectArray:
		return tag("numpy.ndarray", "dtype", "|O", "shape", Ints(v.Shape), "items", v.Items)
	case pickle.Global:
		return tag("global", "name", v.String())
	case pickle.Object:
		return spellObject(v)
	}
	return tag("unknown", "text", fmt.Sprint(value))
}

func spellObject(o pickle.Object) tagged {
	t := tag("object", "class", nil)
	if o.Class != (pickle.Global{}) {
		t.fields[1] = o.Class.String()
	}
	add := func(key string, value any, present bool) {
		if present {
			t.fields = append(t.fields, key, value)
		}
	}
	add("args", []any(o.Args), len(o.Args) > 0)
	add("keywords", o.Keywords, len(o.Keywords) > 0)
	add("state", o.State, o.State != nil)
	add("items", o.Items, len(o.Items) > 0)
	add("entries", o.Entries, len(o.Entries) > 0)
	return t
}

func floatText(x float64) string {
	text := fmt.Sprint(jsondoc.Float(x, 64))
	return strings.ToLower(strings.TrimPrefix(text, "+"))
}

func isoTime(t time.Time) string {
	if t.Nanosecond() == 0 {
		return t.Format("2006-01-02T15:04:05")
	}
	return t.Format("2006-01-02T15:04:05.000000")
}

func isoZone(t time.Time) string { return strings.TrimSuffix(t.Format("-07:00:00"), ":00") }

func pairs(items []pickle.Item) []any {
	return mapped(items, func(item pickle.Item) any { return []any{item.Key, item.Value} })
}

// sorted orders a set: numbers by value, then strings, then the rest by their JSON.
func sorted(items []any) []any {
	type keyed struct {
		item   any
		number *big.Float
		text   string
	}
	keys := make([]keyed, len(items))
	for i, item := range items {
		keys[i].item = item
		switch v := item.(type) {
		case int64:
			keys[i].number = new(big.Float).SetInt64(v)
		case *big.Int:
			keys[i].number = new(big.Float).SetInt(v)
		case float64:
			keys[i].text = "nan"
			if !math.IsNaN(v) {
				keys[i].number, keys[i].text = big.NewFloat(v), ""
			}
		case string:
			keys[i].text = `"` + v
		default:
			keys[i].text = string(AppendJSON(nil, item))
		}
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		if a.number != nil && b.number != nil {
			return a.number.Cmp(b.number)
		}
		return strings.Compare(a.text, b.text)
	})
	return mapped(keys, func(key keyed) any { return key.item })
}

// Ints returns a shape or an index as a list.
func Ints(numbers []int) []any {
	return mapped(numbers, func(n int) any { return int64(n) })
}

// Nest returns values in C order as lists within lists.
func Nest(values []any, shape []int) any {
	if len(shape) == 0 {
		return values[0]
	}
	rows := make([]any, shape[0])
	for i := range rows {
		n := len(values) / len(rows)
		rows[i] = Nest(values[i*n:(i+1)*n], shape[1:])
	}
	return rows
}

// dtypeOf also serves a part of an array, which has no Descr.
func dtypeOf(a pickle.Array) any {
	if a.Descr == nil {
		return descr(numpy.Describe(a.View.DType(), nil))
	}
	return descr(a.Descr)
}

func descr(value any) any {
	switch v := value.(type) {
	case []int:
		return Ints(v)
	case []any:
		return mapped(v, descr)
	}
	return value
}

// timeSpelling gives the value that stands for a datetime64 or a timedelta64.
type timeSpelling func(t nd.DType, count int64) any

// asCount is for JSON, which has the dtype beside the value.
func asCount(_ nd.DType, count int64) any { return count }

// elements returns the elements of a view from package pickle in C order.
func elements(v nd.View, times timeSpelling) []any {
	items := make([]any, v.Len())
	index, shape := make([]int, v.Rank()), v.Shape()
	for i := range items {
		item, _ := v.At(index...) // the index is inside a view of host memory
		items[i] = element(v.DType(), item, times)
		for axis := len(index) - 1; axis >= 0; axis-- {
			index[axis]++
			if index[axis] < shape[axis] {
				break
			}
			index[axis] = 0
		}
	}
	return items
}

// element makes a struct a tuple, as NumPy does.
func element(t nd.DType, item any, times timeSpelling) any {
	if kind := t.Kind(); kind == nd.KindDatetime || kind == nd.KindTimedelta {
		return times(t, item.(int64))
	}
	parts, ok := item.([]any)
	if !ok {
		return Normalize(item)
	}
	if t.Kind() == nd.KindStruct {
		for i, f := range t.Fields() {
			parts[i] = element(f.Type, parts[i], times)
		}
		return pickle.Tuple(parts)
	}
	leaf, shape := t.Elem()
	for i := range parts {
		parts[i] = element(nd.Subarray(leaf, shape[1:]...), parts[i], times)
	}
	return parts
}
