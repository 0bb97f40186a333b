package nd

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ParseSelection reads NumPy's syntax: "3:17:2,-1,...", "::-1", "[1,5,2],:".
// Lists are orthogonal, and axes may be named: "time=0:24,lat=5".
//
// One pair of enclosing brackets is accepted where it cannot be a list: "[0:2,5]"
// is "0:2,5", but "[0,5]" picks two positions of the first axis.
func ParseSelection(text string) (Selection, error) {
	body := strings.TrimSpace(text)
	if inner, ok := enclosed(body, '(', ')'); ok {
		body = inner
	} else if inner, ok := enclosed(body, '[', ']'); ok && strings.ContainsAny(inner, ":=[.…") {
		body = inner
	}
	var indices []Index
	for _, item := range splitItems(body) {
		x, err := parseIndex(item)
		if err != nil {
			return Selection{}, fmt.Errorf("%w %q: %w", ErrSelection, text, err)
		}
		indices = append(indices, x)
	}
	return Select(indices...), nil
}

// enclosed returns what lies inside text if its first bracket closes at its end.
func enclosed(text string, open, closing byte) (string, bool) {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case open:
			depth++
		case closing:
			depth--
		}
		if depth <= 0 {
			if i > 0 && i == len(text)-1 {
				return text[1:i], true
			}
			break
		}
	}
	return "", false
}

// splitItems splits at the commas outside brackets. A trailing comma adds no item.
func splitItems(text string) []string {
	var items []string
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(text[start:i])), i+1
		}
	}
	if last := strings.TrimSpace(text[start:]); last != "" {
		items = append(items, last)
	}
	return items
}

func parseIndex(item string) (Index, error) {
	if item == "..." || item == "…" {
		return Ellipsis(), nil
	}
	var name string
	if at := strings.LastIndexByte(item, '='); at >= 0 {
		name, item = strings.TrimSpace(item[:at]), strings.TrimSpace(item[at+1:])
		if name == "" {
			return Index{}, errors.New(`an axis name is missing before "="`)
		}
	}
	x, err := parsePositions(item)
	return x.On(name), err
}

func parsePositions(item string) (Index, error) {
	if inner, ok := enclosed(item, '[', ']'); ok {
		var list []int
		for _, word := range splitItems(inner) {
			i, err := parseInteger(word)
			if err != nil {
				return Index{}, err
			}
			list = append(list, i)
		}
		return Take(list...), nil
	}
	words := strings.Split(item, ":")
	if len(words) == 1 {
		i, err := parseInteger(item)
		return At(i), err
	}
	if len(words) > 3 {
		return Index{}, fmt.Errorf("%q has more parts than start:stop:step", item)
	}
	var x Index
	values, given := []*int{&x.start, &x.stop, &x.step}, []*bool{&x.hasStart, &x.hasStop, &x.hasStep}
	for n, word := range words {
		word = strings.TrimSpace(word)
		if word == "" {
			continue
		}
		i, err := parseInteger(word)
		if err != nil {
			return Index{}, err
		}
		*values[n], *given[n] = i, true
	}
	if x.hasStep && x.step == 0 {
		return Index{}, fmt.Errorf("the step of %q is zero", item)
	}
	return x, nil
}

func parseInteger(word string) (int, error) {
	i, err := strconv.Atoi(strings.Replace(word, "−", "-", 1))
	if err != nil {
		return 0, fmt.Errorf("%q is not an integer that can index an array", word)
	}
	return i, nil
}
