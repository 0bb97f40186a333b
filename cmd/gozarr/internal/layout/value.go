package layout

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// ParseDType reads the name of an element type. A NumPy code may start with "<" or "|".
func ParseDType(text string) (nd.DType, error) {
	if text == "str" {
		return nd.String, nil
	}
	t, err := nd.ParseDType(strings.TrimLeft(text, "<|"))
	if err != nil {
		return t, fmt.Errorf("%w; try uint16, float32, bool, string, datetime64[s] or {id:int64,x:float32}", err)
	}
	return t, nil
}

// ParseFill reads a fill value of type t: text as it stands, a number, "nan",
// "NaT", a float's bits in hex, JSON for a struct, or "null" for v2's lack of one.
func ParseFill(t nd.DType, text string) (nd.Fill, error) {
	switch kind := t.Kind(); {
	case kind == nd.KindString || kind == nd.KindFixedString || kind == nd.KindBytes || kind == nd.KindFixedBytes:
		return nd.NewFill(t, text)
	case text == "null":
		return nd.Fill{}, nil
	case text == "0":
		return nd.NewFill(t, nil)
	case text == "NaT" && (kind == nd.KindDatetime || kind == nd.KindTimedelta):
		return nd.NewFill(t, int64(math.MinInt64))
	case kind == nd.KindFloat && strings.HasPrefix(text, "0x"):
		bits, err := strconv.ParseUint(text[2:], 16, t.Bits())
		if err != nil {
			return nd.Fill{}, fmt.Errorf("%q is not the bits of a %v", text, t)
		}
		return nd.FillFromBits(t, binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()])
	case kind == nd.KindStruct:
		value, err := jsondoc.Parse([]byte(text))
		if err != nil {
			return nd.Fill{}, fmt.Errorf("a struct's value is a JSON list or object: %w", err)
		}
		return nd.NewFill(t, withNumbers(value))
	}
	if t.Kind() == nd.KindFloat {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return nd.NewFill(t, x)
		}
	}
	return nd.NewFill(t, scalar(text))
}

// scalar returns the number or truth value that text spells, or else text.
func scalar(text string) any {
	// A whole number never passes through a float, which would round it to one that fits.
	if n, ok := jsondoc.Integer(json.Number(text)); ok && jsondoc.IsNumber(text) {
		switch {
		case n.IsInt64():
			return n.Int64()
		case n.IsUint64():
			return n.Uint64()
		case n.BitLen() == 64:
			return text
		}
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x
	}
	if z, err := strconv.ParseComplex(strings.Replace(text, "j", "i", 1), 128); err == nil {
		return z
	}
	if truth, err := strconv.ParseBool(text); err == nil {
		return truth
	}
	return text
}

func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return scalar(string(value))
	case []any:
		for i := range value {
			value[i] = withNumbers(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = withNumbers(value[key])
		}
	}
	return value
}
