// Package layout reads the words that describe how an array is stored: shapes of
// chunks and shards, compressors and formats.
//
// It may import the library, and no other package of the command.
package layout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Whole is the extent that stands for a whole axis.
const Whole = -1

// Extents is a shape given by position, "64,64", or by name, "time=-1,lat=16".
type Extents struct {
	// Values is nil if no shape was given.
	Values []int
	// Names is nil, or holds the axis of each value.
	Names []string
}

// ParseExtents reads extents that are positive or Whole.
func ParseExtents(text string) (Extents, error) {
	e, err := ParseShape(text)
	if slices.Contains(e.Values, 0) {
		return Extents{}, errors.New("an extent must be above zero, or -1 for the whole axis")
	}
	return e, err
}

// ParseShards is ParseExtents, except that "none" gives Values that are empty but not nil.
func ParseShards(text string) (Extents, error) {
	if text == "none" {
		return Extents{Values: []int{}}, nil
	}
	return ParseExtents(text)
}

// ParseShape is ParseExtents, except that an extent may be zero.
// Spaces and one pair of enclosing brackets are accepted.
func ParseShape(text string) (Extents, error) {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && slices.Contains([]string{"()", "[]"}, text[:1]+text[n-1:]) {
		text = strings.TrimSpace(text[1 : n-1])
	}
	e := Extents{Values: []int{}}
	if text == "" {
		return e, nil
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		if at := strings.LastIndexByte(item, '='); at >= 0 {
			name := strings.TrimSpace(item[:at])
			if name == "" || slices.Contains(e.Names, name) {
				return Extents{}, fmt.Errorf("the axis name %q is empty or repeated", name)
			}
			e.Names, item = append(e.Names, name), item[at+1:]
		}
		n, err := strconv.Atoi(strings.TrimSpace(item))
		if err != nil || n < Whole {
			return Extents{}, fmt.Errorf("%q is not an extent; give whole numbers such as 64,64 or time=24,lat=16", item)
		}
		e.Values = append(e.Values, n)
	}
	if e.Names != nil && len(e.Names) != len(e.Values) {
		return Extents{}, errors.New("name every extent or none")
	}
	return e, nil
}

// Given reports whether e came from text.
func (e Extents) Given() bool { return e.Values != nil }

// Resolve returns one extent for each axis of an array with these axis names.
// Whole becomes the extent in whole, and an axis that is not named keeps its extent in current.
func (e Extents) Resolve(dims []string, whole, current []int) ([]int, error) {
	if e.Names == nil && len(e.Values) != len(whole) {
		return nil, fmt.Errorf("the array has rank %d, so give that many extents, not %d", len(whole), len(e.Values))
	}
	extents := make([]int, len(whole))
	copy(extents, current)
	for i, n := range e.Values {
		axis := i
		if e.Names != nil {
			axis = slices.Index(dims, e.Names[i])
			if axis < 0 {
				return nil, fmt.Errorf("no axis is named %q; the array's names are %q", e.Names[i], dims)
			}
		}
		if n == Whole {
			n = whole[axis]
		}
		extents[axis] = n
	}
	return extents, nil
}
