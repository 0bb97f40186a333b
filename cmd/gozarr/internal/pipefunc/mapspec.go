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

// outputAxes returns the index names of each output of a mapspec such as
// "a[i], b[j] -> z[i, j]", or nothing if it maps no input. Unlike pipefunc it
// refuses text that it cannot match.
func outputAxes(mapspec string) (map[string][]string, error) {
	inputs, outputs, _ := strings.Cut(mapspec, "->")
	if !mapspecPattern().MatchString(mapspec) || strings.Contains(outputs, ":") {
		return nil, fmt.Errorf("malformed mapspec %q", mapspec)
	}
	if strings.TrimSpace(inputs) == "..." {
		return nil, nil
	}
	axes := map[string][]string{}
	var first []string
	for _, match := range arrayPattern().FindAllStringSubmatch(outputs, -1) {
		names := strings.Fields(strings.ReplaceAll(match[2], ",", " "))
		if first == nil {
			first = names
		}
		if !slices.Equal(names, first) {
			return nil, fmt.Errorf("the outputs of mapspec %q have different indices", mapspec)
		}
		axes[match[1]] = names
	}
	return axes, nil
}
