package cf

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
)

// flagTable is what flag_values, flag_masks and flag_meanings say.
type flagTable struct {
	// spelling is empty unless the array has meanings.
	spelling string
	// flags is nil if the attributes do not fit each other, or the type.
	flags  []flag
	masked bool
}

// A flag is set in a code whose bits under the mask are the value. With anyBit, one bit under the mask is enough.
type flag struct {
	meaning     string
	mask, value uint64
	anyBit      bool
}

func (e Encoding) readFlags(attrs map[string]any) (table flagTable) {
	meanings := strings.Fields(text(attrs["flag_meanings"]))
	if len(meanings) == 0 {
		return table
	}
	table.spelling = fmt.Sprint(meanings, canonical(attrs["flag_values"]), "&", canonical(attrs["flag_masks"]))
	s, numeric := scalarOf(e.meant)
	if !numeric {
		return table
	}
	values, masks := s.readCodes(attrs["flag_values"]), s.readCodes(attrs["flag_masks"])
	hasValues := attrs["flag_values"] != nil
	table.masked = attrs["flag_masks"] != nil
	if hasValues && len(values) != len(meanings) || table.masked && len(masks) != len(meanings) || !hasValues && !table.masked {
		return table
	}
	for i, meaning := range meanings {
		f := flag{meaning: meaning, mask: math.MaxUint64, anyBit: !hasValues}
		if hasValues {
			f.value = values[i]
		}
		if table.masked {
			f.mask = masks[i]
		}
		table.flags = append(table.flags, f)
	}
	return table
}

// readCodes returns the codes of a list of whole numbers, or nil unless the type holds each with one sign or the other.
func (s scalar) readCodes(attribute any) (codes []uint64) {
	if s.float {
		s.size = 8
	}
	for _, item := range items(attribute) {
		n, ok := jsondoc.Integer(item)
		if !ok || n.BitLen() > 8*s.size || !n.IsInt64() && !n.IsUint64() {
			return nil
		}
		code := uint64(n.Int64())
		if n.IsUint64() {
			code = n.Uint64()
		}
		codes = append(codes, code<<s.spare()>>s.spare())
	}
	return codes
}

// meanings returns the flags that are set in a stored number, in order of their names.
func (s *side) meanings(bits uint64) (set []string) {
	code := bits
	if s.float {
		x := s.toFloat(bits)
		if x != math.Trunc(x) || math.Abs(x) >= 1<<63 {
			return nil
		}
		code = uint64(int64(x))
	}
	for _, f := range s.flags.flags {
		if f.anyBit && code&f.mask != 0 || !f.anyBit && code&f.mask == f.value {
			set = append(set, f.meaning)
		}
	}
	slices.Sort(set)
	return set
}

// reflag returns the stored number that sets the same flags in the target. Bit fields are never rearranged.
func (c *Converter) reflag(bits uint64) (uint64, error) {
	meanings := c.from.meanings(bits)
	converted, err := c.exactly(bits)
	if err == nil && slices.Equal(meanings, c.to.meanings(converted)) || err != nil && meanings == nil {
		return converted, err
	}
	for _, f := range c.to.flags.flags {
		code := f.value
		if c.to.float {
			code, _ = c.to.fromFloat(float64(int64(code)))
		}
		if meanings != nil && !c.from.flags.masked && !c.to.flags.masked && slices.Equal(meanings, c.to.meanings(code)) {
			return code, nil
		}
	}
	return 0, fmt.Errorf("the value %v has the flag_meanings %q in the source, and would not in the target", c.from.show(bits), meanings)
}
