package subset

import (
	"fmt"
	"strings"

	"github.com/gozarr/zarr/nd"
)

// Request says which part of a dataset is wanted. The zero Request is all of it.
type Request struct {
	// Select has positions. In a group, each index must name its axis.
	Select nd.Selection
	// Where has lists of conditions, as [ParseWhere] reads them.
	Where []string
	// Typed has more conditions.
	Typed []Condition
	// Vars, unless nil, has the paths of the nodes to keep, and Drop of those to leave out.
	Vars, Drop []string
}

// IsZero reports whether nothing is asked.
func (r Request) IsZero() bool {
	indices, allNamed := r.Select.ByName()
	return allNamed && len(indices) == 0 && r.Where == nil && r.Typed == nil && r.Vars == nil && r.Drop == nil
}

// Condition picks positions by the labels of a coordinate.
type Condition struct {
	Name string
	// Value is one label, or two with ".." between them, of which one may be left out.
	// Only the coordinate tells whether they are numbers, dates or text.
	Value string

	// Kind is zero in a condition that was parsed. Any other refuses a coordinate of another kind, and takes
	// Value as one label whatever it holds. Last is then the other end, if Test is [Between].
	Kind Kind
	Test Test
	Last string
}

// Kind says what the labels of a coordinate are.
type Kind string

// The kinds of labels.
const (
	Numbers Kind = "numbers"
	Dates   Kind = "dates"
	Text    Kind = "text"
)

// Test is what a condition with a [Kind] asks of a label.
type Test int

// The tests. For Between, an empty end is open.
const (
	Equal Test = iota + 1
	Nearest
	Between
)

func (c Condition) String() string {
	switch {
	case c.Kind == "":
		return c.Name + "=" + c.Value
	case c.Test == Between:
		return fmt.Sprintf("%q from %.60q to %.60q", c.Name, c.Value, c.Last)
	}
	return fmt.Sprintf("%q at %.60q", c.Name, c.Value)
}

// ends returns the two labels of a range.
func (c Condition) ends() (first, last string, isRange bool) {
	if c.Kind != "" {
		return c.Value, c.Last, c.Test == Between
	}
	first, last, isRange = strings.Cut(c.Value, "..")
	return strings.TrimSpace(first), strings.TrimSpace(last), isRange
}

// conditions returns all that a request has.
func (r Request) conditions() (all []Condition, err error) {
	for _, text := range r.Where {
		parsed, err := ParseWhere(text)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed...)
	}
	return append(all, r.Typed...), nil
}

// Tested returns the names that the conditions test. It has none if a condition is malformed.
func (r Request) Tested() (names []string) {
	conditions, _ := r.conditions()
	for _, c := range conditions {
		names = append(names, c.Name)
	}
	return names
}

// ParseWhere reads conditions such as "lat=35..60,time=2020-03". A comma begins a new
// condition only if an equals sign comes before the next, so a label may hold commas.
func ParseWhere(text string) ([]Condition, error) {
	var conditions []Condition
	for item := range strings.SplitSeq(text, ",") {
		name, value, isNew := strings.Cut(item, "=")
		switch {
		case isNew || conditions == nil:
			conditions = append(conditions, Condition{Name: strings.TrimSpace(name), Value: value})
		default:
			conditions[len(conditions)-1].Value += "," + item
		}
	}
	for i := range conditions {
		c := &conditions[i]
		c.Value = strings.TrimSpace(c.Value)
		if c.Name == "" || c.Value == "" || c.Value == ".." {
			return nil, fmt.Errorf("%w %q: a condition is NAME=VALUE or NAME=FIRST..LAST", nd.ErrSelection, text)
		}
	}
	return conditions, nil
}
