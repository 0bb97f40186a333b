package subset

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// maxCoordinateBytes bounds a coordinate, which is held whole. Each label counts as at least labelBytes.
const maxCoordinateBytes, labelBytes = 512 << 20, 8

// matches are the positions that meet a condition. There is at least one.
type matches struct {
	positions []int
	dropsAxis bool
	// degrees, unless nil, has what is added to the longitude at each position.
	degrees []float64
	warning string
}

// Labels are the decoded values of a coordinate, against which conditions are matched. They are safe for concurrent use.
type Labels struct {
	kind Kind
	// One of text and numbers is set, as the kind says.
	text        []string
	numbers     numbers
	encoding    cf.Encoding
	isLongitude bool
}

// ReadLabels reads and decodes a variable that has a label for each position of its first axis.
func ReadLabels(v *Variable) (*Labels, error) {
	a := v.Array
	size, ok := mem.Product(a.DType.Size(), a.Shape...)
	if !ok || size > maxCoordinateBytes || a.Shape[0] > maxCoordinateBytes/labelBytes {
		return nil, fmt.Errorf("a coordinate of %d values is %w of %d MiB; pick by position", a.Shape[0], errs.ErrLimit, maxCoordinateBytes>>20)
	}
	if a.Shape[0] == 0 {
		return nil, badf("the axis is empty")
	}
	values, err := v.Read()
	if err != nil {
		return nil, err
	}
	if IsText(a.DType) {
		text, err := TextOf(values, values.Rank() == 2)
		return &Labels{kind: Text, text: text}, err
	}
	data, err := values.Bytes()
	if err != nil {
		return nil, err
	}
	encoding, err := v.Encoding()
	if err != nil {
		return nil, err
	}
	coordinate, err := cf.NewCoordinate(encoding, data)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(coordinate.Values, isPresent) {
		return nil, badf("all values of the coordinate are missing")
	}
	l := &Labels{kind: Numbers, numbers: newNumbers(coordinate), encoding: encoding, isLongitude: cf.IsLongitude(v.Attrs)}
	if encoding.IsDate() {
		l.kind = Dates
	}
	return l, nil
}

// match applies a condition. isAxis says that the labels are the axis's own coordinate.
func (l *Labels) match(c Condition, isAxis bool) (matches, error) {
	switch {
	case c.Kind != "" && c.Kind != l.kind:
		return matches{}, badf("the coordinate has %s, not %s", l.kind, c.Kind)
	case l.kind == Text:
		return matchText(l.text, c)
	case l.kind == Dates:
		return l.numbers.matchDates(l.encoding, c)
	case l.isLongitude:
		return l.numbers.matchLongitudes(c, isAxis)
	}
	return l.numbers.match(c)
}

// IsText reports whether a type holds text or bytes.
func IsText(t nd.DType) bool {
	return slices.Contains([]nd.Kind{nd.KindString, nd.KindFixedString, nd.KindBytes, nd.KindFixedBytes}, t.Kind())
}

// TextOf returns the text in a contiguous view, in C order. isSpelled says
// that the elements are single characters, and that the last axis spells each text.
func TextOf(values nd.View, isSpelled bool) ([]string, error) {
	if isSpelled {
		data, err := values.Bytes()
		if err != nil {
			return nil, err
		}
		shape := values.Shape()
		width := shape[len(shape)-1]
		count, ok := mem.Product(1, shape[:len(shape)-1]...)
		if !ok || count > maxCoordinateBytes/labelBytes {
			return nil, fmt.Errorf("text of the shape %v is %w of %d strings", shape, errs.ErrLimit, maxCoordinateBytes/labelBytes)
		}
		text := make([]string, count)
		for i := range text {
			text[i] = string(bytes.TrimRight(data[i*width:][:width], "\x00 "))
		}
		return text, nil
	}
	flat, err := values.Reshape(values.Len())
	if err != nil {
		return nil, err
	}
	text := make([]string, flat.Len())
	for i := range text {
		value, err := flat.At(i)
		if err != nil {
			return nil, err
		}
		text[i] = fmt.Sprintf("%s", value)
	}
	return text, nil
}

func positionsWhere(length int, test func(position int) bool) (positions []int) {
	for i := range length {
		if test(i) {
			positions = append(positions, i)
		}
	}
	return positions
}

// single returns the one position that has a label, and drops the axis.
func single(positions []int) (matches, error) {
	if len(positions) > 1 {
		return matches{}, badf("%d positions have that value, the first two being %d and %d; give a range, or pick by position",
			len(positions), positions[0], positions[1])
	}
	return matches{positions: positions, dropsAxis: true}, nil
}

func matchText(labels []string, c Condition) (matches, error) {
	equal := positionsWhere(len(labels), func(i int) bool { return labels[i] == c.Value })
	if equal == nil && c.Kind == "" {
		// A parsed condition has lost the spaces around its value, with which Fortran pads text.
		equal = positionsWhere(len(labels), func(i int) bool { return strings.TrimSpace(labels[i]) == c.Value })
	}
	if equal != nil && c.Test != Between {
		return single(equal)
	}
	first, last, isRange := c.ends()
	if last != "" && first > last {
		first, last = last, first
	}
	positions := positionsWhere(len(labels), func(i int) bool { return isRange && labels[i] >= first && (last == "" || labels[i] <= last) })
	if positions == nil {
		return matches{}, badf("no label matches; the axis has %s", listNames(labels))
	}
	return matches{positions: positions}, nil
}
