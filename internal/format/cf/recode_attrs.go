package cf

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// nodataAttribute is the missing value as rasterio and rioxarray state it.
const nodataAttribute = "nodata"

// TypedAttributes have the type of their variable, in a format that gives attributes types.
var TypedAttributes = slices.Concat([]string{FillAttribute, "missing_value", nodataAttribute, "flag_values", "flag_masks"}, RangeAttributes)

// restate edits the attributes of a target, which are still the source's, so that they are true of it.
func (r *Recoder) restate(target Stored, c Change, note func(string)) error {
	attrs := target.Attrs
	r.restateExtremes(attrs)
	if r.unpacks || r.losesPrecision() {
		r.dropStatistics(attrs, note)
	}
	if c.Decode {
		delete(attrs, "scale_factor")
		delete(attrs, "add_offset")
	}
	if !r.changesNumbers() {
		return nil
	}
	delete(attrs, "_Unsigned")
	r.restateMissing(target)
	r.restateRange(attrs)
	return r.restateFlags(attrs)
}

// restateMissing leaves NaN unstated but for v3's _FillValue, since JSON has no such number and it is missing anyway.
func (r *Recoder) restateMissing(target Stored) {
	for _, name := range []string{FillAttribute, "missing_value", nodataAttribute} {
		stated := target.Attrs[name]
		if stated == nil {
			continue
		}
		var list []any
		for _, value := range r.from.readMissing(stated) {
			i := slices.Index(r.from.missing, value)
			if i < 0 || r.becomes[i].IsNull() {
				continue // a v2 array's fill value overrides its _FillValue
			}
			var spelled any
			switch now := r.becomes[i]; {
			case name == FillAttribute && target.Format == 3:
				spelled, _ = EncodeFill(now, target.DType)
			case rationalOf(now) != nil:
				spelled = spellFill(now)
			case !IsNaN(now):
				spelled = now.Value() // an infinity
			}
			if spelled != nil && !slices.Contains(list, spelled) {
				list = append(list, spelled)
			}
		}
		setLike(target.Attrs, name, list)
	}
}

// setLike gives an attribute some values, as a list if it was one, or removes it if there are none.
func setLike(attrs map[string]any, name string, values []any) {
	_, wasList := attrs[name].([]any)
	switch {
	case len(values) == 0:
		delete(attrs, name)
	case wasList || len(values) > 1:
		attrs[name] = values
	default:
		attrs[name] = values[0]
	}
}

func (r *Recoder) restateRange(attrs map[string]any) {
	if r.to.readValidRange(attrs) == r.to.valid {
		return
	}
	wasPair := attrs["valid_range"] != nil
	for _, name := range RangeAttributes {
		delete(attrs, name)
	}
	least, greatest := r.to.valid.least, r.to.valid.greatest
	if wasPair && number.Finite(least) && number.Finite(greatest) {
		attrs["valid_range"] = []any{spellNumber(least, r.out.Float), spellNumber(greatest, r.out.Float)}
		return
	}
	if number.Finite(least) {
		attrs["valid_min"] = spellNumber(least, r.out.Float)
	}
	if number.Finite(greatest) {
		attrs["valid_max"] = spellNumber(greatest, r.out.Float)
	}
}

// restateFlags spells the codes with the sign that is meant, and fails if the target's type lacks one.
func (r *Recoder) restateFlags(attrs map[string]any) error {
	for _, name := range []string{"flag_values", "flag_masks"} {
		var list []any
		for _, item := range items(attrs[name]) {
			codes := r.from.readMissing(json.Number(item))
			if len(codes) != 1 {
				list = nil // the attribute means nothing in the source either
				break
			}
			code := r.exactly(codes[0])
			if code.IsNull() {
				return fmt.Errorf("%w: the code %s in its %s does not fit %v", nd.ErrType, item, name, r.out.DType)
			}
			list = append(list, spellFill(code))
		}
		if list != nil && canonical(list) != canonical(attrs[name]) {
			setLike(attrs, name, list)
		}
	}
	return nil
}

// restateExtremes rounds the least and the greatest value as those values are rounded. CF wants them unpacked.
func (r *Recoder) restateExtremes(attrs map[string]any) {
	for _, name := range []string{"actual_range", "actual_min", "actual_max"} {
		stated := numbers(attrs[name])
		if len(stated) == 0 || slices.ContainsFunc(stated, func(x float64) bool { return !number.Finite(x) }) {
			continue
		}
		values := slices.Clone(stated)
		isStored := r.unpacks && r.seemStored(attrs[name], stated)
		for i, x := range values {
			if isStored {
				x = x*r.from.scale + r.from.offset
			}
			values[i] = r.rounded(x)
		}
		if slices.Equal(values, stated) {
			continue
		}
		slices.Sort(values)
		list := make([]any, len(values))
		for i, x := range values {
			list[i] = spellNumber(x, true)
		}
		setLike(attrs, name, list)
	}
}

// seemStored reports whether some extremes are integers that no stored number unpacks to, as some writers leave them.
func (r *Recoder) seemStored(attribute any, values []float64) bool {
	if r.in.Float || strings.ContainsAny(text(attribute), ".eE") {
		return false
	}
	least, largest := r.in.Limits()
	return slices.ContainsFunc(values, func(x float64) bool {
		stored := math.Round((x - r.from.offset) / r.from.scale)
		return stored < float64(least) || stored > float64(largest)
	})
}

// dropStatistics removes what GDAL has worked out of the stored numbers, and works out again if asked.
func (r *Recoder) dropStatistics(attrs map[string]any, note func(string)) {
	before := len(attrs)
	maps.DeleteFunc(attrs, func(name string, _ any) bool { return strings.HasPrefix(name, "STATISTICS_") })
	if len(attrs) < before {
		note("the attributes STATISTICS_* are removed, since they are those of the source's numbers")
	}
}

// rationalOf returns the exact value of a real number, or nil if it is not finite.
func rationalOf(value nd.Fill) *big.Rat {
	switch x := value.Value().(type) {
	case int64:
		return new(big.Rat).SetInt64(x)
	case uint64:
		return new(big.Rat).SetUint64(x)
	case float32:
		return new(big.Rat).SetFloat64(float64(x))
	case float64:
		return new(big.Rat).SetFloat64(x)
	}
	return nil
}

// spellFill returns a finite number in JSON, with all the digits that a float64 needs to equal it.
func spellFill(value nd.Fill) json.Number {
	switch x := value.Value().(type) {
	case float32:
		return spellNumber(float64(x), true)
	case float64:
		return spellNumber(x, true)
	}
	return json.Number(fmt.Sprint(value.Value()))
}

// spellNumber returns a finite number in JSON. Python reads it as a float only if it has a point or an exponent.
func spellNumber(x float64, asFloat bool) json.Number {
	format := byte('f')
	if asFloat && (math.Abs(x) >= 1e16 || math.Abs(x) < 1e-4) {
		format = 'g'
	}
	spelled := strconv.FormatFloat(x, format, -1, 64)
	if asFloat && !strings.ContainsAny(spelled, ".e") {
		spelled += ".0"
	}
	return json.Number(spelled)
}
