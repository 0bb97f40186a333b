package zarr

import (
	"errors"
	"fmt"
	"maps"

	"github.com/gozarr/zarr/internal/format/jsonstruct"
)

// DecodeAttrs sets the struct that into points to from attributes, by its json tags as
// encoding/json would. Fields with no attribute stay as they are. To tell an absent
// attribute or a null from zero, and to have [EncodeAttrs] keep a null, use a pointer.
//
// A float also takes NaN and the infinities. An integer takes only a whole number that it
// can hold, and a [encoding/json.Number] or an any keeps every digit.
func DecodeAttrs(attrs Attrs, into any) error {
	if err := jsonstruct.Decode(attrs, into); err != nil {
		return fmt.Errorf("attributes: %w", err)
	}
	return nil
}

// EncodeAttrs writes the fields of a struct over attrs, as within [Node.UpdateAttrs]. After an error attrs is unchanged.
//
// Keys that the struct has no field for stay, in nested structs too. So does a value that
// already reads as its field, with all its digits. A field that omitempty or omitzero leaves
// out removes any other value. In a list of structs, an item that has changed keeps its other
// keys only if the list has kept its length, and one that now equals another old item has moved
// from there. If that leaves in doubt to which item some other keys belong, it is an error.
func EncodeAttrs(attrs Attrs, from any) error {
	if attrs == nil {
		return errors.New("attributes: the map to write to is nil")
	}
	encoded, err := jsonstruct.Encode(attrs, from)
	if err != nil {
		return fmt.Errorf("attributes: %w", err)
	}
	clear(attrs)
	maps.Copy(attrs, encoded)
	return nil
}
