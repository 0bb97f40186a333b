package cf

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// Finite returns the attributes of a Zarr v3 node without NaN and the infinities, as Icechunk needs them,
// and tells notef of each change. t and fill are the array's, and zero for a group.
func Finite(attrs map[string]any, t nd.DType, fill nd.Fill, notef func(format string, args ...any)) (map[string]any, error) {
	attrs = maps.Clone(attrs)
	if err := keepMissing(attrs, t, fill, notef); err != nil {
		return nil, err
	}
	makeFinite(attrs, t, notef)
	return attrs, nil
}

// HasNonFinite reports whether a value holds NaN or an infinity, which JSON lacks and Icechunk refuses.
func HasNonFinite(value any) bool {
	switch v := value.(type) {
	case float64:
		return math.IsNaN(v) || math.IsInf(v, 0)
	case []any:
		return slices.ContainsFunc(v, HasNonFinite)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), HasNonFinite)
	}
	return false
}

// keepMissing makes a missing_value that is not finite the _FillValue, which alone has a spelling for it.
// It fails if an infinity would otherwise no longer be missing.
func keepMissing(attrs map[string]any, t nd.DType, stored nd.Fill, notef func(string, ...any)) error {
	if t.Kind() != nd.KindFloat {
		return nil
	}
	fill, hasFill := DecodeFill(attrs[FillAttribute], t)
	if FillIsMissing(3, attrs, nil) {
		fill, hasFill = stored, true
	}
	listed, isList := attrs["missing_value"].([]any)
	if !isList {
		listed = []any{attrs["missing_value"]}
	}
	for _, value := range listed {
		missing, fits := DecodeFill(value, t)
		switch {
		case !HasNonFinite(value) || !fits || hasFill && missing == fill:
		// NaN is missing in any case. It moves only so that the sources of later appends have the target's encoding.
		case IsNaN(missing) && (hasFill || len(listed) > 1):
		case hasFill && !IsNaN(fill):
			return fmt.Errorf("%w: Icechunk cannot hold the missing_value %s beside another missing value that is the %s; "+
				"store NaN for both with --decode (the option Decode)", errors.ErrUnsupported, jsondoc.Brief(value), FillAttribute)
		default:
			fill, hasFill, attrs[FillAttribute] = missing, true, value
			notef("the missing_value %s becomes its %s", jsondoc.Brief(value), FillAttribute)
		}
	}
	return nil
}

// makeFinite takes NaN and the infinities out of a node's attributes, and notes each that it changes.
func makeFinite(attrs map[string]any, t nd.DType, notef func(string, ...any)) {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		value := attrs[name]
		if !HasNonFinite(value) {
			continue
		}
		if name == FillAttribute && t != (nd.DType{}) {
			fill, _ := DecodeFill(value, t)
			if encoded, ok := EncodeFill(fill, t); ok {
				attrs[name] = encoded // as xarray writes it
				continue
			}
		}
		delete(attrs, name)
		kept := finiteForm(name, value)
		maps.DeleteFunc(kept, func(key string, _ any) bool { _, taken := attrs[key]; return taken })
		maps.Copy(attrs, kept)
		const why = "since Icechunk holds no NaN or infinity there"
		if len(kept) == 0 {
			notef("the attribute %s, %s, is left out, %s", name, jsondoc.Brief(value), why)
		} else {
			notef("the attribute %s, %s, becomes %s, %s", name, jsondoc.Brief(value), jsondoc.Brief(kept), why)
		}
	}
}

// finiteForm returns the attributes that take the place of one. Readers compute with those of the
// CF conventions, which keep only their finite numbers. In any other the rest become text.
func finiteForm(name string, value any) map[string]any {
	list, _ := value.([]any)
	finite := slices.DeleteFunc(slices.Clone(list), HasNonFinite)
	switch name {
	case "missing_value":
		if len(finite) > 0 {
			return map[string]any{name: finite}
		}
	case "valid_range":
		if len(list) == 2 && len(finite) == 1 && HasNonFinite(list[1]) {
			return map[string]any{"valid_min": finite[0]}
		} else if len(list) == 2 && len(finite) == 1 {
			return map[string]any{"valid_max": finite[0]}
		}
	case FillAttribute, "valid_min", "valid_max", "scale_factor", "add_offset":
	default:
		return map[string]any{name: jsondoc.Strict(value)}
	}
	return nil
}
