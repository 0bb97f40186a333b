package pipefunc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	identifier = `[\p{L}\p{Nl}_][\p{L}\p{Nl}\p{Mn}\p{Mc}\p{Nd}\p{Pc}]*`
	axis       = `\s*(?:` + identifier + `|:)\s*`
	array      = `\s*((?:` + identifier + `\.)?` + identifier + `)\[(` + axis + `(?:,` + axis + `)*)\]\s*`
	arrays     = array + `(?:,` + array + `)*`
)

var (
	mapspecPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\s*\.\.\.\s*|` + arrays + `)->` + arrays + `$`) })
	arrayPattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(array) })
)

// operand is an array in a mapspec. Each of its axes is the name of an index, or ":".
type operand struct {
	name string
	axes []string
}

// mapspec says which elements of its inputs a function takes for each element of its outputs.
type mapspec struct{ inputs, outputs []operand }

// parseMapspec reads text such as "a[i], b[j] -> z[i, j]". Unlike pipefunc it
// refuses text that it cannot match.
func parseMapspec(text string) (mapspec, error) {
	inputs, outputs, _ := strings.Cut(text, "->")
	if !mapspecPattern().MatchString(text) || strings.Contains(outputs, ":") {
		return mapspec{}, fmt.Errorf("malformed mapspec %q", text)
	}
	m := mapspec{parseOperands(inputs), parseOperands(outputs)}
	for _, output := range m.outputs {
		if !slices.Equal(output.axes, m.outputs[0].axes) {
			return mapspec{}, fmt.Errorf("the outputs of mapspec %q have different indices", text)
		}
	}
	return m, nil
}

func parseOperands(text string) (operands []operand) {
	for _, match := range arrayPattern().FindAllStringSubmatch(text, -1) {
		operands = append(operands, operand{match[1], strings.Fields(strings.ReplaceAll(match[2], ",", " "))})
	}
	return operands
}
