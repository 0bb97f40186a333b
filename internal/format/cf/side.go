package cf

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// side is an encoding, made ready for work on the bits of numbers.
type side struct {
	Encoding
	scalar
	missingBits []uint64
}

func newSide(e Encoding) (s side, numeric bool) {
	s.Encoding = e
	s.scalar, numeric = scalarOf(e.meant)
	if !numeric {
		return s, false
	}
	for _, bits := range e.StoredMissing() {
		s.missingBits = append(s.missingBits, s.load(bits))
	}
	if s.float {
		nan, _ := s.fromFloat(math.Float64frombits(0x7ff8 << 48))
		s.missingBits = append(s.missingBits, nan)
	}
	return s, true
}

func (s *side) isMissing(bits uint64) bool {
	if !s.float {
		return slices.Contains(s.missingBits, bits)
	}
	x := s.toFloat(bits)
	return math.IsNaN(x) || slices.ContainsFunc(s.missingBits, func(missing uint64) bool { return s.toFloat(missing) == x })
}

// sureMissing returns the stored numbers that any reader takes for missing. Whoever unpacks an array also masks its fill value.
func (s *side) sureMissing() []uint64 {
	if s.zeroInDoubt && !s.packed() {
		return s.missingBits[1:]
	}
	return s.missingBits
}

func (s *side) isValid(bits uint64) bool { return s.valid.holds(s.toFloat(bits)) }

// show returns a stored number for a message.
func (s *side) show(bits uint64) string {
	if s.hasPayload(bits) {
		return fmt.Sprintf("NaN with the bits %#x", bits)
	}
	stored := make([]byte, s.size)
	s.store(stored, bits)
	value, _ := nd.FillFromBits(s.meant, stored) // the size is the type's
	return value.String()
}

// IsMissing reports whether the bytes of one element are a number that is surely missing.
func (e Encoding) IsMissing(element []byte) bool {
	s, numeric := newSide(e)
	if !numeric {
		return false
	}
	bits := s.load(element)
	return s.isNaN(bits) || slices.Contains(s.sureMissing(), bits)
}

// CheckRounding fails if a lossy codec has changed more than the precision of a value: whether it is
// missing or valid, its flags, or the payload of a NaN. The views are contiguous, of one shape and a fixed size.
func (e Encoding) CheckRounding(given, rounded nd.View) error {
	before, beforeErr := given.Bytes()
	after, afterErr := rounded.Bytes()
	if err := errors.Join(beforeErr, afterErr); err != nil || bytes.Equal(before, after) {
		return err
	}
	s, numeric := newSide(e)
	size := e.dtype.Size()
	for ; len(before) > 0; before, after = before[size:], after[size:] {
		if numeric {
			if err := s.checkRounded(s.load(before), s.load(after)); err != nil {
				return err
			}
			continue
		}
		x, _ := nd.FillFromBits(e.dtype, before[:size]) // the size is the type's
		y, _ := nd.FillFromBits(e.dtype, after[:size])
		if (IsNaN(x) || slices.Contains(e.missing, x)) != (IsNaN(y) || slices.Contains(e.missing, y)) {
			return fmt.Errorf("the target's codecs would round %v to %v, and only one of them is missing", x, y)
		}
	}
	return nil
}

func (s *side) checkRounded(x, y uint64) error {
	var change string
	switch missing := s.isMissing(x); {
	case x == y:
		return nil
	case missing != s.isMissing(y):
		change = "only one of them is missing"
	case s.hasPayload(x):
		change = "the payload is lost"
	case missing:
		return nil
	case s.isValid(x) != s.isValid(y):
		change = "only one of them is in the valid range"
	case s.flags.flags != nil && !slices.Equal(s.meanings(x), s.meanings(y)):
		change = "they are different flags"
	default:
		return nil
	}
	return fmt.Errorf("the target's codecs would round %s to %s, and %s", s.show(x), s.show(y), change)
}

// Ordinals returns the exact numbers in a contiguous view, with nil for each
// that is missing or infinite. It reports false if the type has no order.
func (e Encoding) Ordinals(v nd.View) ([]*big.Rat, bool) {
	s, numeric := newSide(e)
	b, err := v.Bytes()
	if !numeric || err != nil {
		return nil, false
	}
	numbers := make([]*big.Rat, v.Len())
	for i := range numbers {
		// A v2 coordinate often has the fill value 0 by oversight, and starts there.
		if bits := s.load(b[i*s.size:]); bits == 0 || !s.isMissing(bits) {
			numbers[i] = s.toRat(bits)
		}
	}
	return numbers, true
}

// HasPayload reports whether an element of a type is a NaN with a meaning of its own, as in VCF Zarr and R.
func HasPayload(t nd.DType, element []byte) bool {
	s, numeric := scalarOf(t)
	return numeric && s.hasPayload(s.load(element))
}
