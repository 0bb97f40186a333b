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
	// Vars, unless nil, has the paths of the nodes to keep, and Drop of those to leave out.
	Vars, Drop []string
}

// IsZero reports whether nothing is asked.
func (r Request) IsZero() bool {
	indices, allNamed := r.Select.ByName()
	return allNamed && len(indices) == 0 && r.Where == nil && r.Vars == nil && r.Drop == nil
}

// Condition picks positions by the labels of a coordinate.
type Condition struct {
	Name string
	// Value is one label, or two with ".." between them, of which one may be left out.
	// Only the coordinate tells whether they are numbers, dates or text.
	Value string
}

func (c Condition) String() string { return c.Name + "=" + c.Value }

// ends returns the two labels of a range.
func (c Condition) ends() (first, last string, isRange bool) {
	first, last, isRange = strings.Cut(c.Value, "..")
	return strings.TrimSpace(first), strings.TrimSpace(last), isRange
}

// ParseWhere reads conditions such as "lat=35..60,time=2020-03". A comma begins a new
// condition only if an equals sign comes before the next, so a label may hold commas.
func ParseWhere(text string) ([]Condition, error) {
	var conditions []Condition
	for item := range strings.SplitSeq(text, ",") {
		name, value, isNew := strings.Cut(item, "=")
		switch {
		case isNew || conditions == nil:
			conditions = append(conditions, Condition{strings.TrimSpace(name), value})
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
