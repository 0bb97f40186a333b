package chart

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// A decoder turns stored numbers into what they stand for, as xarray does.
type decoder struct {
	stored        number.Type
	missing       [][]byte
	scale, offset float64
}

func newDecoder(a *zarr.Array) (*decoder, error) {
	t, attrs := a.DType(), a.Attrs()
	meant := t
	if t.Kind() == nd.KindInt && t.Bits() >= 8 && attrs["_Unsigned"] == "true" {
		meant, _ = nd.ParseDType("u" + t.String())
	}
	stored, ok := number.Of(meant)
	if !ok {
		return nil, fmt.Errorf("%w: only real numbers can be plotted, and the array holds %v", nd.ErrType, t)
	}
	d := &decoder{stored: stored, scale: 1}
	// Only xarray's v2 variables, which name their axes, mean "missing" by their fill value.
	if a.Format() == 2 && a.Dims() != nil && !a.Fill().IsNull() {
		d.missing = append(d.missing, a.Fill().Bits())
	}
	marks := slices.Concat(items(attrs[cf.FillAttribute]), items(attrs["missing_value"]))
	if unit, _ := t.TimeUnit(); unit != "" {
		marks = append(marks, strconv.FormatInt(math.MinInt64, 10))
	}
	for _, mark := range marks {
		if fill, ok := cf.DecodeFill(mark, t); ok {
			d.missing = append(d.missing, fill.Bits())
		}
	}
	for name, factor := range map[string]*float64{"scale_factor": &d.scale, "add_offset": &d.offset} {
		for _, item := range items(attrs[name]) {
			var err error
			if *factor, err = strconv.ParseFloat(fmt.Sprint(item), 64); err != nil {
				return nil, fmt.Errorf("the attribute %s is not a number", name)
			}
		}
	}
	return d, nil
}

func items(attribute any) []any {
	if list, ok := attribute.([]any); ok || attribute == nil {
		return list
	}
	return []any{attribute}
}

// decode appends the values of packed elements. Those that are missing or infinite are NaN.
func (d *decoder) decode(values []float64, data []byte) []float64 {
	var block [number.Block]float64
	for part := range slices.Chunk(data, number.Block*d.stored.Size) {
		for i, x := range d.stored.Floats(&block, part) {
			element := part[i*d.stored.Size:][:d.stored.Size]
			x = x*d.scale + d.offset
			if !number.Finite(x) || slices.ContainsFunc(d.missing, func(mark []byte) bool { return bytes.Equal(mark, element) }) {
				x = math.NaN()
			}
			values = append(values, x)
		}
	}
	return values
}
