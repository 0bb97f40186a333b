package metadata

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/nd"
)

// parseFill reads a fill value in any spelling of either format that has one meaning.
// That of an unknown type is null.
func parseFill(value any, t nd.DType, order numpy.ByteOrder) (nd.Fill, error) {
	if value == nil || t.Kind() == nd.KindInvalid {
		return nd.Fill{}, nil
	}
	bits, ok := fillBits(value, t, order)
	if list, _ := value.([]any); !ok && len(list) == 1 {
		// netCDF-C 4.8.0 wraps the value in a list.
		bits, ok = fillBits(list[0], t, order)
	}
	if !ok {
		return nd.Fill{}, fmt.Errorf("%s is not a value of type %v", jsondoc.Brief(value), t)
	}
	return nd.FillFromBits(t, bits)
}

func fillBits(value any, t nd.DType, order numpy.ByteOrder) ([]byte, bool) {
	text, isText := value.(string)
	kind := t.Kind()
	// Writers with one default for every type give 0 to those that are no numbers.
	if n, ok := jsondoc.Integer(value); ok && !isText && n.Sign() == 0 && kind != nd.KindFloat && kind != nd.KindComplex {
		return make([]byte, t.Size()), true
	}
	switch kind {
	case nd.KindBool, nd.KindInt, nd.KindUint, nd.KindDatetime, nd.KindTimedelta:
		return integerBits(value, t)
	case nd.KindFloat:
		return floatBits(value, t)
	case nd.KindComplex:
		parts, ok := value.([]any)
		if object, _ := value.(Doc); len(object) == 2 {
			parts = []any{object["re"], object["im"]} // from Zarr.jl
		} else if !ok {
			parts = []any{value, json.Number("0")}
		}
		part, _ := t.Elem()
		return joinBits(parts, []nd.Field{{Type: part}, {Type: part}})
	case nd.KindString, nd.KindFixedString:
		bits, ok := bitsOf(t, text)
		return bits, ok && isText
	case nd.KindStruct:
		return structBits(value, t, order)
	}
	raw, ok := rawBytes(value)
	if !ok {
		return nil, false
	}
	return bitsOf(t, raw)
}

func bitsOf(t nd.DType, value any) ([]byte, bool) {
	fill, err := nd.NewFill(t, value)
	return fill.Bits(), err == nil
}

func integerBits(value any, t nd.DType) ([]byte, bool) {
	text, _ := value.(string)
	switch n, ok := jsondoc.Integer(value); {
	case ok && n.IsInt64():
		return bitsOf(t, n.Int64())
	case ok && n.IsUint64():
		return bitsOf(t, n.Uint64())
	case value == true || strings.EqualFold(text, "true"):
		return bitsOf(t, 1)
	case value == false || strings.EqualFold(text, "false"):
		return bitsOf(t, 0)
	case strings.EqualFold(text, "NaT") && (t.Kind() == nd.KindDatetime || t.Kind() == nd.KindTimedelta):
		return bitsOf(t, int64(math.MinInt64))
	}
	return nil, false
}

func floatBits(value any, t nd.DType) ([]byte, bool) {
	var text string
	switch v := value.(type) {
	case float64:
		return bitsOf(t, v)
	case json.Number:
		text = string(v)
	case string:
		text = strings.TrimSpace(v)
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		bits, err := hex.DecodeString(digits)
		slices.Reverse(bits)
		return bits, err == nil && len(bits) == t.Size() && (t.Bits() >= 8 || bits[0]>>t.Bits() == 0)
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return nil, false
	}
	if bits, ok := bitsOf(t, x); ok || math.IsNaN(x) {
		return bits, ok
	}
	// A number beyond the range rounds to an infinity, if the type has one.
	return bitsOf(t, math.Copysign(math.Inf(1), x))
}

func structBits(value any, t nd.DType, order numpy.ByteOrder) ([]byte, bool) {
	fields := t.Fields()
	switch v := value.(type) {
	case []any:
		return joinBits(v, fields)
	case Doc:
		values := make([]any, len(fields))
		for i, f := range fields {
			values[i] = v[f.Name]
		}
		bits, ok := joinBits(values, fields)
		return bits, ok && len(v) == len(fields)
	}
	bits, ok := rawBytes(value)
	if !ok || len(bits) != t.Size() {
		return nil, false
	}
	numpy.NewConverter(t, order).Convert(bits, bits)
	return bits, true
}

func joinBits(values []any, fields []nd.Field) (joined []byte, ok bool) {
	if len(values) != len(fields) {
		return nil, false
	}
	for i, f := range fields {
		bits, ok := fillBits(values[i], f.Type, nil)
		if !ok {
			return nil, false
		}
		joined = append(joined, bits...)
	}
	return joined, true
}

// rawBytes reads base64, or a list of byte values.
func rawBytes(value any) ([]byte, bool) {
	if text, ok := value.(string); ok {
		raw, err := base64.StdEncoding.DecodeString(text)
		return raw, err == nil
	}
	list, err := jsondoc.Ints(value)
	raw := make([]byte, len(list))
	for i, n := range list {
		raw[i] = byte(n)
		if n < 0 || n > math.MaxUint8 {
			return nil, false
		}
	}
	return raw, err == nil
}

func describeFill(fill nd.Fill, t nd.DType, format int, order numpy.ByteOrder) (any, error) {
	switch {
	case !fill.IsNull():
		return describeBits(fill.Bits(), t, format, order)
	case format == 2:
		return nil, nil
	}
	return describeBits(make([]byte, t.Size()), t, format, order)
}

func describeBits(bits []byte, t nd.DType, format int, order numpy.ByteOrder) (_ any, err error) {
	fill, err := nd.FillFromBits(t, bits)
	if err != nil {
		return nil, err
	}
	switch t.Kind() {
	case nd.KindFloat:
		return describeFloat(fill, t, format)
	case nd.KindComplex:
		part, _ := t.Elem()
		pair := make([]any, 2)
		for i := 0; i < len(pair) && err == nil; i++ {
			pair[i], err = describeBits(bits[i*part.Size():][:part.Size()], part, format, nil)
		}
		return pair, err
	case nd.KindStruct, nd.KindSubarray:
		if format == 2 || t.Kind() == nd.KindSubarray {
			numpy.NewConverter(t, order).Convert(bits, bits)
			return base64.StdEncoding.EncodeToString(bits), nil
		}
		object := Doc{}
		for _, f := range t.Fields() {
			if object[f.Name], err = describeBits(bits[f.Offset:][:f.Type.Size()], f.Type, format, nil); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	if raw, ok := fill.Value().([]byte); ok {
		if format == 2 {
			raw = bits // TensorStore needs the trailing zeros
		}
		return base64.StdEncoding.EncodeToString(raw), nil
	}
	return fill.Value(), nil
}

func describeFloat(fill nd.Fill, t nd.DType, format int) (any, error) {
	x, bits := reflect.ValueOf(fill.Value()).Float(), fill.Bits()
	switch plainNaN, _ := bitsOf(t, math.NaN()); {
	case math.IsInf(x, 1):
		return "Infinity", nil
	case math.IsInf(x, -1):
		return "-Infinity", nil
	case !math.IsNaN(x):
		return jsondoc.Float(x, 64), nil
	case bytes.Equal(bits, plainNaN):
		return "NaN", nil
	}
	if slices.Reverse(bits); format == 2 {
		return nil, fmt.Errorf("the payload of the NaN 0x%x cannot be kept in Zarr v2", bits)
	}
	return fmt.Sprintf("0x%x", bits), nil
}
