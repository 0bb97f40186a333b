package jsondoc

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Integer returns the whole number that a value spells, such as 5, 5.0, 5e0 or "5".
func Integer(value any) (*big.Int, bool) {
	var text string
	switch v := value.(type) {
	case json.Number:
		text = string(v)
	case string:
		text = strings.TrimSpace(v)
	case int:
		return big.NewInt(int64(v)), true
	}
	// Longer numbers fit no integer type, and could take long to work out.
	const maxDigits, maxExponent = 400, 400
	if len(text) > maxDigits || !IsNumber(text) {
		return nil, false
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		if exponent, err := strconv.Atoi(text[at+1:]); err != nil || max(exponent, -exponent) > maxExponent {
			return nil, false
		}
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !exact.IsInt() {
		return nil, false
	}
	return exact.Num(), true
}

// Int is Integer for numbers that must fit an int.
func Int(value any) (int, error) {
	n, ok := Integer(value)
	if !ok {
		return 0, fmt.Errorf("%s is not a whole number", Brief(value))
	}
	if !n.IsInt64() || int64(int(n.Int64())) != n.Int64() {
		return 0, fmt.Errorf("%s is too large", Brief(value))
	}
	return int(n.Int64()), nil
}

// Ints returns a list of whole numbers.
func Ints(value any) (ints []int, err error) {
	if ints, ok := value.([]int); ok {
		return ints, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("%s is not a list of whole numbers", Brief(value))
	}
	ints = make([]int, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		ints[i], err = Int(list[i])
	}
	return ints, err
}

// Brief returns the start of a value's JSON, for a message.
func Brief(value any) string {
	const most = 60
	text, _ := Format(value, "")
	if len(text) > most {
		return string(text[:most]) + "..."
	}
	return string(text)
}

// Equal reports whether two values are the same JSON. Numbers are compared by value, and a NaN equals a NaN.
func Equal(a, b any) bool {
	a, errA := Normalize(a)
	b, errB := Normalize(b)
	return errA == nil && errB == nil && equalNormal(a, b)
}

func equalNormal(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equalNormal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equalNormal)
	case float64:
		b, ok := b.(float64)
		return ok && (a == b || math.IsNaN(a) && math.IsNaN(b))
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b {
			return ok
		}
		m, wholeA := Integer(a)
		n, wholeB := Integer(b)
		if wholeA && wholeB {
			return m.Cmp(n) == 0
		}
		x, errA := a.Float64()
		y, errB := b.Float64()
		return errA == nil && errB == nil && x == y
	}
	return a == b
}
