package cf

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// This file reads the values of attributes, which writers spell in many ways.

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// text returns "" for an absent attribute, and the items of a list with spaces between them.
func text(value any) string {
	if value == nil {
		return ""
	}
	var items []string
	for _, item := range asList(value) {
		items = append(items, fmt.Sprint(item))
	}
	return strings.Join(items, " ")
}

// words is text with single spaces.
func words(value any) string { return strings.Join(strings.Fields(text(value)), " ") }

// items splits a list, or text that stands for one.
func items(value any) []string {
	return strings.FieldsFunc(text(value), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// numbers returns nil unless each of the value's items is a number.
func numbers(value any) (list []float64) {
	for _, item := range items(value) {
		x, err := strconv.ParseFloat(item, 64)
		if err != nil {
			return nil
		}
		list = append(list, x)
	}
	return list
}

// canonical gives one spelling to numbers, and to the spaces in text.
func canonical(value any) string {
	if list := numbers(value); list != nil {
		return fmt.Sprint(list)
	}
	return words(value)
}

// near reports whether two lists are equal within a relative tolerance.
func near(a, b []float64, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool {
		return x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= tolerance*min(math.Abs(x), math.Abs(y))
	})
}
