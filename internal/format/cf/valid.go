package cf

import (
	"fmt"
	"math"
	"strings"

	"github.com/gozarr/zarr/nd"
)

// validRange bounds the stored numbers that are not missing. netCDF's libraries and GDAL apply it, and xarray does not.
type validRange struct{ least, greatest float64 }

var anyNumber = validRange{math.Inf(-1), math.Inf(1)}

func (r validRange) holds(x float64) bool { return x >= r.least && x <= r.greatest }

func (r validRange) String() string { return fmt.Sprintf("%v to %v", r.least, r.greatest) }

// WithoutRange returns the encoding with every number valid.
func (e Encoding) WithoutRange() Encoding {
	e.valid = anyNumber
	return e
}

// SameRange reports whether two encodings hold the same quantities valid, as far as that shows without converting.
func (e Encoding) SameRange(other Encoding) bool {
	return e.valid == other.valid && (e.valid == anyNumber || e.sameScale(other))
}

func (e Encoding) readValidRange(attrs map[string]any) validRange {
	isInteger := e.dtype.Kind() == nd.KindInt || e.dtype.Kind() == nd.KindUint
	if !isInteger && e.dtype.Kind() != nd.KindFloat {
		return anyNumber
	}
	stated := items(attrs["valid_range"])
	if len(stated) != 2 {
		stated = []string{text(attrs["valid_min"]), text(attrs["valid_max"])}
	}
	// CF wants the range in stored numbers. Floats beside packed integers give it unpacked.
	unpacked := isInteger && e.packed() && e.scale != 0 && strings.ContainsAny(stated[0]+stated[1], ".eE")
	bounds := [2]float64{anyNumber.least, anyNumber.greatest}
	for i, item := range stated {
		if list := numbers(item); len(list) == 1 && !math.IsNaN(list[0]) {
			bounds[i] = list[0]
		}
		switch x := bounds[i]; {
		case unpacked:
			bounds[i] = math.Round((x - e.offset) / e.scale)
		case e.dtype == nd.Float32:
			bounds[i] = float64(float32(x))
		case e.dtype.Kind() == nd.KindInt && e.meant != e.dtype && x < 0:
			bounds[i] = x + math.Ldexp(1, e.dtype.Bits())
		}
	}
	if unpacked && e.scale < 0 {
		return validRange{bounds[1], bounds[0]}
	}
	return validRange{bounds[0], bounds[1]}
}
