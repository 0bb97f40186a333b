package jsonstruct

import (
	"errors"
	"reflect"
	"slices"
)

var errInDoubt = errors.New("cannot tell which items have moved and which have changed, nor therefore which own the keys " +
	"that the struct lacks; give it a field that tells them apart")

// encodeList keeps each old item that reads as a new one, wherever that now lies. If the list
// has its old length, any other item is written over the one that was in its place.
func encodeList(v reflect.Value, old any, depth int) (_ []any, err error) {
	before, _ := old.([]any)
	list := make([]any, v.Len())
	for i := range list {
		if list[i], err = encode(v.Index(i), nil, depth+1); err != nil {
			return nil, in(i, err)
		}
	}
	if len(before) == 0 {
		return list, nil
	}
	was, is, hasOthers := make([]string, len(before)), make([]string, len(list)), false
	for i, item := range before {
		if value, ok := decoded(item, v.Type().Elem()); ok && item != nil {
			if plain, err := encode(value, nil, depth+1); err == nil {
				was[i] = textOf(plain)
				hasOthers = hasOthers || hasOtherKeys(item, plain)
			}
		}
	}
	for i, item := range list {
		is[i] = textOf(item)
	}
	origins, inDoubt := originsOf(is, was)
	if inDoubt && hasOthers {
		return nil, errInDoubt
	}
	for i, origin := range origins {
		switch {
		case origin < 0:
		case was[origin] == is[i]:
			list[i] = before[origin]
		default:
			if list[i], err = encode(v.Index(i), before[origin], depth+1); err != nil {
				return nil, in(i, err)
			}
		}
	}
	return list, nil
}

// originsOf returns the old place of each item, or -1, given the texts of the items as they are and as they were.
// inDoubt is true if other places would explain the new list as well.
func originsOf(is, was []string) (origins []int, inDoubt bool) {
	sameLength := len(is) == len(was)
	origins = slices.Repeat([]int{-1}, len(is))
	unused, twins := map[string][]int{}, map[string]int{}
	for i, text := range was {
		twins[text]++
		if sameLength && is[i] == text {
			origins[i] = i
		} else {
			unused[text] = append(unused[text], i)
		}
	}
	moved := make([]bool, len(was))
	for i, text := range is {
		if equal := unused[text]; origins[i] < 0 && len(equal) > 0 {
			origins[i], unused[text] = equal[0], equal[1:]
			moved[equal[0]] = true
		}
	}
	for i, text := range was {
		inDoubt = inDoubt || moved[i] && twins[text] > 1 && (sameLength || len(unused[text]) > 0)
		switch {
		case !sameLength || origins[i] >= 0:
		case moved[i]:
			inDoubt = true
		default:
			origins[i] = i
		}
	}
	return origins, inDoubt
}

// hasOtherKeys reports whether a value has keys, at any depth, that its plain encoding lacks.
func hasOtherKeys(value, plain any) bool {
	switch value := value.(type) {
	case map[string]any:
		known, _ := plain.(map[string]any)
		for key, item := range value {
			if own, found := known[key]; !found || hasOtherKeys(item, own) {
				return true
			}
		}
	case []any:
		known, _ := plain.([]any)
		for i, item := range value[:min(len(value), len(known))] {
			if hasOtherKeys(item, known[i]) {
				return true
			}
		}
	}
	return false
}
