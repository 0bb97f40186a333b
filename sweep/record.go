package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/gozarr/zarr/internal/format/jsondoc"
)

const (
	// recordKey is the attribute of "array" that holds what pipefunc's layout
	// leaves out. Being part of that array's metadata, it appears with it in one step.
	recordKey     = "gozarr_sweep"
	recordVersion = 1
)

type record struct {
	Version      int             `json:"version"`
	ShapeMask    []bool          `json:"shape_mask"`
	Axes         []axisRecord    `json:"axes,omitempty"`
	InternalAxes []axisRecord    `json:"internal_axes,omitempty"`
	Codec        json.RawMessage `json:"codec,omitempty"`
	// CellsPerFile is set if the layout is packed.
	CellsPerFile int `json:"cells_per_file,omitempty"`
}

type axisRecord struct {
	Name   string          `json:"name"`
	Type   string          `json:"type,omitempty"`
	Values json.RawMessage `json:"values,omitempty"`
}

// recordOf returns the attribute for a complete spec.
func recordOf(s Spec) (any, error) {
	axes, err := recordAxes(s.Axes)
	internal, internalErr := recordAxes(s.InternalAxes)
	if err := errors.Join(err, internalErr); err != nil {
		return nil, err
	}
	r := record{recordVersion, append([]bool{}, s.ShapeMask...), axes, internal, nil, s.CellsPerFile}
	if s.Codec != nil {
		r.Codec, err = jsondoc.Format(codecRecord(s.Codec), "")
		if err != nil {
			return nil, err
		}
	}
	return jsondoc.Normalize(r)
}

func recordAxes(axes []Axis) (records []axisRecord, err error) {
	for _, axis := range axes {
		r := axisRecord{Name: axis.Name}
		if axis.Values != nil {
			r.Type = reflect.TypeOf(axis.Values).Elem().String()
			r.Values, err = jsondoc.Format(axis.Values, "")
			if err != nil {
				return nil, err
			}
		}
		records = append(records, r)
	}
	return records, nil
}

// parseRecord returns what an attribute says. given is the caller's codec, if any.
func parseRecord(attribute any, given Codec) (s Spec, err error) {
	fields, _ := attribute.(map[string]any)
	if version, err := jsondoc.Int(fields["version"]); err != nil || version != recordVersion {
		return Spec{}, fmt.Errorf("%w: attribute %s has version %s, and this release reads version %d",
			ErrFormat, recordKey, jsondoc.Brief(fields["version"]), recordVersion)
	}
	var r record
	text, err := jsondoc.Format(attribute, "")
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err == nil {
		s.Axes, err = parseAxes(r.Axes)
	}
	if err == nil {
		s.InternalAxes, err = parseAxes(r.InternalAxes)
	}
	if err != nil {
		return Spec{}, fmt.Errorf("%w: attribute %s: %w", ErrFormat, recordKey, err)
	}
	s.ShapeMask = append([]bool{}, r.ShapeMask...)
	if r.CellsPerFile > 0 {
		s.Packed, s.CellsPerFile = true, r.CellsPerFile
	}
	if config, ok := fields["codec"].(map[string]any); ok {
		s.Codec = recordedCodec(config, given)
	}
	return s, nil
}

func parseAxes(records []axisRecord) (axes []Axis, err error) {
	for _, r := range records {
		axis := Axis{Name: r.Name}
		switch r.Type {
		case "":
		case "int64":
			axis.Values, err = parseValues[int64](r.Values)
		case "float64":
			axis.Values, err = parseValues[float64](r.Values)
		case "string":
			axis.Values, err = parseValues[string](r.Values)
		case "bool":
			axis.Values, err = parseValues[bool](r.Values)
		default:
			err = fmt.Errorf("unknown type %q", r.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("axis %q: %w", r.Name, err)
		}
		axes = append(axes, axis)
	}
	return axes, nil
}

func parseValues[T any](text []byte) (values []T, err error) {
	err = json.Unmarshal(text, &values)
	return values, err
}
