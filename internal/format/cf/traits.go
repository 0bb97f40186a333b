package cf

import (
	"bytes"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// Traits say what decoding does to stored values, for those who need more than a float64 of each.
type Traits struct {
	// Type is the stored type as it is meant: with the sign that _Unsigned gives it, and bool for xarray's booleans.
	Type nd.DType
	// Packed is true if there is a scale or an offset.
	Packed bool
	// Masked is true if some stored value is declared missing, even a NaN, and Ranged if a valid range says so.
	Masked, Ranged bool
	// MasksDefaultZero is true if zero is missing only because it is the array's fill value, as it is by most writers' default.
	MasksDefaultZero bool
}

// Traits returns those of the encoding.
func (e Encoding) Traits() Traits {
	t := Traits{Type: e.meant, Packed: e.packed(), Ranged: e.valid != anyNumber, MasksDefaultZero: e.zeroInDoubt}
	t.Masked = t.Ranged || e.StoredMissing() != nil
	if e.boolean && (e.meant == nd.Int8 || e.meant == nd.Uint8) {
		t.Type = nd.Bool
	}
	return t
}

// IsWide reports whether the decoded values are integers of 64 bits, which a [Decoder] may round.
func (t Traits) IsWide() bool {
	return !t.Packed && t.Type.Size() == 8 && t.Type.Kind() != nd.KindFloat
}

// DeclaresMissing reports whether a stored element is one of the values that were declared to stand for none.
func (e Encoding) DeclaresMissing(element []byte) bool {
	return slices.ContainsFunc(e.missing, func(fill nd.Fill) bool { return bytes.Equal(fill.Bits(), element) })
}
