package layout

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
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

// ParseFill reads a fill value of type t. Text and bytes take it as it stands.
// Other types take "null" for v2's lack of one, or a value as zarr.json or
// "cat --format json" has it, with or without its outer quotes.
func ParseFill(t nd.DType, text string) (nd.Fill, error) {
	switch kind := t.Kind(); {
	case kind == nd.KindString || kind == nd.KindFixedString || kind == nd.KindBytes || kind == nd.KindFixedBytes:
		return nd.NewFill(t, text)
	case text == "null":
		return nd.Fill{}, nil
	case text == "0":
		return nd.NewFill(t, nil)
	}
	value, err := jsondoc.Parse([]byte(text))
	if err != nil {
		if t.Kind() == nd.KindStruct && strings.ContainsAny(text, "{[") {
			return nd.Fill{}, fmt.Errorf("a struct's value is a JSON list or object: %w", err)
		}
		value = text
	}
	if number, ok := value.(json.Number); ok && (t.Kind() == nd.KindStruct || t.Kind() == nd.KindRaw) {
		value = string(number) // base64 may look like a number
	}
	return elementOf(t, value)
}

// elementOf returns the element of a fixed-size type that a JSON value spells.
func elementOf(t nd.DType, value any) (nd.Fill, error) {
	switch v := value.(type) {
	case nil:
		return nd.Fill{}, fmt.Errorf("null is not a value of type %v", t)
	case string:
		return textElement(t, v)
	case json.Number:
		return numberElement(t, string(v))
	case []any:
		return listElement(t, v)
	case map[string]any:
		fields := t.Fields()
		if len(v) != len(fields) || len(v) == 0 {
			return nd.Fill{}, fmt.Errorf("%s is not a value of type %v", jsondoc.Brief(v), t)
		}
		values := make([]any, len(fields))
		for i, f := range fields {
			values[i] = v[f.Name]
		}
		return listElement(t, values)
	}
	return nd.NewFill(t, value)
}

// listElement reads the fields of a struct, the items of a subarray, the parts of a complex number, or bytes.
func listElement(t nd.DType, values []any) (nd.Fill, error) {
	members := t.Fields()
	switch item, shape := t.Elem(); {
	case t.Kind() == nd.KindRaw || t.Kind() == nd.KindFixedBytes:
		members = slices.Repeat([]nd.Field{{Type: nd.Uint8}}, len(values))
	case len(shape) > 0 && shape[0] == len(values):
		members = slices.Repeat([]nd.Field{{Type: nd.Subarray(item, shape[1:]...)}}, len(values))
	}
	if len(members) != len(values) || len(values) == 0 {
		return nd.Fill{}, fmt.Errorf("%s is not a value of type %v", jsondoc.Brief(values), t)
	}
	var bits []byte
	for i, member := range members {
		element, err := elementOf(member.Type, values[i])
		if err != nil {
			return nd.Fill{}, errs.In(member.Name, err)
		}
		bits = append(bits, element.Bits()...)
	}
	if t.Kind() == nd.KindRaw || t.Kind() == nd.KindFixedBytes {
		return nd.NewFill(t, bits)
	}
	return nd.FillFromBits(t, bits)
}

func textElement(t nd.DType, text string) (nd.Fill, error) {
	switch kind := t.Kind(); {
	case kind == nd.KindFixedString:
		return nd.NewFill(t, text)
	case kind == nd.KindFixedBytes || kind == nd.KindRaw:
		return bytesElement(t, text)
	case kind == nd.KindStruct || kind == nd.KindSubarray:
		bits, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nd.Fill{}, fmt.Errorf("a value of type %v is a JSON list or object, or its bytes in base64", t)
		}
		return nd.FillFromBits(t, bits)
	case strings.EqualFold(text, "NaT") && (kind == nd.KindDatetime || kind == nd.KindTimedelta):
		return nd.NewFill(t, int64(math.MinInt64))
	case kind == nd.KindDatetime && datePattern().MatchString(text):
		return dateElement(t, text)
	}
	return numberElement(t, text)
}

// bytesElement reads base64 or plain text, and refuses what could be either.
func bytesElement(t nd.DType, text string) (nd.Fill, error) {
	decoded, err := base64.StdEncoding.Strict().DecodeString(text)
	switch {
	case err != nil || text == "" || len(decoded) > t.Size() || t.Kind() == nd.KindRaw && len(decoded) < t.Size():
		return nd.NewFill(t, text)
	case len(text) > t.Size() || strings.HasSuffix(text, "="):
		return nd.NewFill(t, decoded)
	}
	list := func(b []byte) string { return strings.ReplaceAll(fmt.Sprintf("%d", b), " ", ",") }
	return nd.Fill{}, fmt.Errorf("%q is ambiguous: give %s for the text, or %s if it is base64", text, list([]byte(text)), list(decoded))
}

func numberElement(t nd.DType, text string) (nd.Fill, error) {
	if t.Kind() == nd.KindFloat && strings.HasPrefix(text, "0x") {
		bits, err := strconv.ParseUint(text[2:], 16, t.Bits())
		if err != nil {
			return nd.Fill{}, fmt.Errorf("%q is not the bits of a %v", text, t)
		}
		return nd.FillFromBits(t, binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()])
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil && t.Kind() == nd.KindFloat {
		return nd.NewFill(t, x)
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
