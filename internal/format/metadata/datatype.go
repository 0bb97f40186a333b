package metadata

import (
	"errors"
	"fmt"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

const maxStructDepth = 32

// typeSettings lists the settings of the data types that have any.
var typeSettings = map[string][]string{
	"struct":                {"fields"},
	"structured":            {"fields"},
	"raw_bytes":             {"length_bytes"},
	"null_terminated_bytes": {"length_bytes"},
	"fixed_length_utf32":    {"length_bytes"},
	"numpy.datetime64":      {"unit", "scale_factor"},
	"numpy.timedelta64":     {"unit", "scale_factor"},
}

func parseTypeV3(value any, depth int) (t nd.DType, err error) {
	name, config, err := jsondoc.ParseNamed(value)
	if err != nil {
		return t, err
	}
	if err := CheckSettings(config, typeSettings[name]...); err != nil {
		return t, fmt.Errorf("%.80q: %w", name, err)
	}
	// A setting that is no number gives the invalid type.
	length, _ := jsondoc.Int(config["length_bytes"])
	unit, _ := config["unit"].(string)
	scale := 1
	if config["scale_factor"] != nil {
		scale, _ = jsondoc.Int(config["scale_factor"])
	}
	switch name {
	case "struct", "structured":
		return parseStruct(config["fields"], depth)
	case "raw_bytes":
		t = nd.Raw(length)
	case "null_terminated_bytes":
		t = nd.FixedBytes(length)
	case "fixed_length_utf32":
		if length%4 == 0 {
			t = nd.FixedString(length / 4)
		}
	case "numpy.datetime64":
		t = nd.Datetime(unit, scale)
	case "numpy.timedelta64":
		t = nd.Timedelta(unit, scale)
	default:
		// ParseDType also knows NumPy's codes, but in v3 "i8" might as well count bits.
		t, err = nd.ParseDType(name)
		if kind := t.Kind(); err == nil && (len(name) < 4 && name[0] != 'r' || kind == nd.KindStruct || kind == nd.KindSubarray) {
			err = fmt.Errorf("%w: unknown data type %q", nd.ErrType, name)
		}
		return t, err
	}
	if t.Kind() == nd.KindInvalid {
		return t, fmt.Errorf("%w: %s cannot have the configuration %s", nd.ErrType, name, jsondoc.Brief(config))
	}
	return t, nil
}

func parseStruct(value any, depth int) (nd.DType, error) {
	if depth == maxStructDepth {
		return nd.DType{}, fmt.Errorf("structs are nested more than %d deep", maxStructDepth)
	}
	list, _ := value.([]any)
	fields := make([]nd.Field, len(list))
	for i, item := range list {
		field, _ := item.(Doc)
		if pair, ok := item.([]any); ok && len(pair) == 2 {
			field = Doc{"name": pair[0], "data_type": pair[1]}
		}
		fields[i].Name, _ = field["name"].(string)
		err := CheckSettings(field, "name", "data_type")
		if err == nil {
			fields[i].Type, err = parseTypeV3(field["data_type"], depth+1)
		}
		if err != nil {
			return nd.DType{}, fmt.Errorf("field %q: %w", fields[i].Name, err)
		}
	}
	return nd.Struct(fields...)
}

// describeTypeV3 uses zarr-python's names where the specification's differ, since it reads only those.
func describeTypeV3(t nd.DType) (any, error) {
	length := Doc{"length_bytes": t.Size()}
	unit, scale := t.TimeUnit()
	switch t.Kind() {
	case nd.KindRaw:
		return named("raw_bytes", length), nil
	case nd.KindFixedBytes:
		return named("null_terminated_bytes", length), nil
	case nd.KindFixedString:
		return named("fixed_length_utf32", length), nil
	case nd.KindBytes:
		return "variable_length_bytes", nil
	case nd.KindDatetime:
		return named("numpy.datetime64", Doc{"unit": unit, "scale_factor": scale}), nil
	case nd.KindTimedelta:
		return named("numpy.timedelta64", Doc{"unit": unit, "scale_factor": scale}), nil
	case nd.KindSubarray:
		return nil, errors.New("only Zarr v2 has struct fields that are arrays")
	case nd.KindStruct:
		var fields []any
		for _, f := range t.Fields() {
			described, err := describeTypeV3(f.Type)
			if err != nil {
				return nil, fmt.Errorf("field %q: %w", f.Name, err)
			}
			fields = append(fields, Doc{"name": f.Name, "data_type": described})
		}
		return named("struct", Doc{"fields": fields}), nil
	}
	return t.String(), nil
}
