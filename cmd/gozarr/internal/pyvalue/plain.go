package pyvalue

import (
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/sweep/pickle"
)

// Unwrap returns a NumPy scalar as Python's own value, and a date or a time as
// its text. Any other value stays as it is.
func Unwrap(value any) any {
	switch v := value.(type) {
	case pickle.Scalar:
		return Unwrap(elements(v.View, asText)[0])
	case pickle.Array:
		if v.View.Rank() == 0 {
			return Unwrap(pickle.Scalar(v))
		}
	case timeText:
		return string(v)
	case time.Time:
		return isoTime(v) + isoZone(v)
	case pickle.DateTime:
		return isoTime(v.Time)
	case pickle.Date:
		return v.Format(time.DateOnly)
	}
	return value
}

// Entries returns the items of a dict, or of an instance of a subclass.
func Entries(value any) (pickle.Dict, bool) {
	switch v := value.(type) {
	case pickle.Dict:
		return v, true
	case pickle.OrderedDict:
		return pickle.Dict(v), true
	case pickle.Object:
		return v.Entries, len(v.Entries) > 0
	}
	return nil, false
}

// PlainJSON returns a normalized value as the strict JSON that people would write:
// objects for dicts whose keys are text, and lists for tuples and arrays. What JSON
// has no form for is spelled as in [AppendJSON].
func PlainJSON(value any) string {
	w := plainWriter{strict: true}
	w.write(value)
	return string(w.out)
}

// Argument returns a value as a program is given it: a string as it is, and all
// else as the JSON that Python writes. It reports false if there is no such JSON.
func Argument(value any) (string, bool) {
	if text, ok := Unwrap(value).(string); ok {
		return text, true
	}
	var w plainWriter
	w.write(value)
	return string(w.out), !w.hasTypes
}

type plainWriter struct {
	out []byte
	// strict puts NaN and the infinities in quotes.
	strict bool
	// hasTypes is set once a value has needed a "type".
	hasTypes bool
}

func (w *plainWriter) write(value any) {
	switch v := Unwrap(value).(type) {
	case nil, bool, string:
		w.out = AppendJSON(w.out, v)
	case int64, *big.Int:
		w.out = fmt.Append(w.out, v)
	case float64:
		start := len(w.out)
		w.out = display.AppendFloat(w.out, v, 64, display.InJSON)
		if !w.strict && (math.IsNaN(v) || math.IsInf(v, 0)) {
			w.out = append(w.out[:start], w.out[start+1:len(w.out)-1]...)
		}
	case []any:
		w.list(v)
	case pickle.Tuple:
		w.list(v)
	case pickle.Array:
		w.array(v, elements(v.View, asText), v.View.Shape())
	case pickle.ObjectArray:
		w.array(v, v.Items, v.Shape)
	default:
		w.object(v)
	}
}

func (w *plainWriter) array(value any, items []any, shape []int) {
	// An empty array may have any number of rows.
	if len(items) == 0 && len(shape) > 1 {
		w.typed(value)
	} else {
		w.write(Nest(items, shape))
	}
}

func (w *plainWriter) list(items []any) {
	w.out = append(w.out, '[')
	for i, item := range items {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.write(item)
	}
	w.out = append(w.out, ']')
}

func (w *plainWriter) object(value any) {
	entries, ok := Entries(value)
	for _, entry := range entries {
		_, isText := entry.Key.(string)
		ok = ok && isText
	}
	if !ok {
		w.typed(value)
		return
	}
	w.out = append(w.out, '{')
	for i, entry := range entries {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.out = append(AppendJSON(w.out, entry.Key), ':')
		w.write(entry.Value)
	}
	w.out = append(w.out, '}')
}

func (w *plainWriter) typed(value any) {
	w.out = AppendJSON(w.out, value)
	w.hasTypes = true
}
