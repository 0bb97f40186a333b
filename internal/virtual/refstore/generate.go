package refstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
)

// The limits on all that "gen" makes.
const (
	maxGenerated      = 1 << 22
	maxGeneratedBytes = 512 << 20
	maxDimensions     = 64
)

var errTooMany = fmt.Errorf("the number of references is %w of %d", errs.ErrLimit, maxGenerated)

// generator is an entry of "gen". It makes a reference for each combination of its dimensions' values.
type generator struct {
	// fields are the templates of key and url, and then those of offset and length if there are any.
	fields     []string
	dimensions []dimension
	count      int
}

// dimension is a variable that takes the listed values or, if there are none, those of a range.
type dimension struct {
	name        string
	values      []any
	start, step int64
	length      int
}

func (d dimension) at(i int) any {
	if d.values != nil {
		return d.values[i]
	}
	return d.start + int64(i)*d.step
}

// generate adds the references that the JSON of "gen" describes.
func (t *table) generate(ctx context.Context, text string) error {
	generators, err := parseGenerators(text)
	if err != nil {
		return err
	}
	var values strings.Builder
	keyBytes := 0
	r := newRenderer(maxWorkForAll)
	for _, g := range generators {
		scope := variables{}
		if err := r.spend(len(t.templates) * workPerVariable); err != nil {
			return err
		}
		maps.Copy(scope, t.templates)
		for n := range g.count {
			if err := cmp.Or(ctx.Err(), r.spend(len(g.dimensions)*workPerVariable)); err != nil {
				return err
			}
			g.bind(scope, n)
			key, value, err := g.render(r, scope)
			if err != nil {
				return err
			}
			keyBytes += len(key)
			if keyBytes+values.Len()+len(value) > maxGeneratedBytes {
				return fmt.Errorf("the references' text is %w of %d bytes", errs.ErrLimit, maxGeneratedBytes)
			}
			t.rows = append(t.rows, row{key, len(t.text) + values.Len()})
			values.Write(value)
		}
	}
	t.generated = values.String()
	return nil
}

// bind sets the dimensions to their combination number n.
func (g generator) bind(scope variables, n int) {
	for _, d := range slices.Backward(g.dimensions) {
		scope[d.name] = d.at(n % d.length)
		n /= d.length
	}
}

// render returns a key and the JSON of its reference.
func (g generator) render(r *renderer, scope variables) (key string, value []byte, err error) {
	rendered := make([]any, len(g.fields))
	for i, field := range g.fields {
		text, err := r.render(field, scope)
		if err != nil {
			return "", nil, err
		}
		rendered[i] = text
		if i >= 2 {
			rendered[i], err = strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			if err != nil {
				return "", nil, fmt.Errorf("%.80q gives %.40q, which is no whole number", field, text)
			}
		}
	}
	value, err = json.Marshal(rendered[1:])
	return rendered[0].(string), value, err
}

func parseGenerators(text string) ([]generator, error) {
	value, err := parseSection(text)
	if err != nil {
		return nil, err
	}
	list, isList := value.([]any)
	if value != nil && !isList {
		return nil, errors.New("it is not a list")
	}
	generators := make([]generator, len(list))
	total := 0
	for i, entry := range list {
		generators[i], err = parseGenerator(entry)
		if err != nil {
			return nil, err
		}
		total += generators[i].count
		if total > maxGenerated {
			return nil, errTooMany
		}
	}
	return generators, nil
}

func parseGenerator(value any) (generator, error) {
	object, _ := value.(map[string]any)
	g := generator{count: 1}
	names := []string{"key", "url"}
	if object["offset"] != nil || object["length"] != nil {
		names = append(names, "offset", "length")
	}
	for _, name := range names {
		switch field := object[name].(type) {
		case string:
			g.fields = append(g.fields, field)
		case json.Number:
			g.fields = append(g.fields, string(field))
		default:
			return g, fmt.Errorf("an entry has no %s", name)
		}
	}
	dimensions, ok := object["dimensions"].(map[string]any)
	if !ok {
		return g, errors.New("an entry has no dimensions")
	}
	if len(dimensions) > maxDimensions {
		return g, fmt.Errorf("the number of dimensions is %w of %d", errs.ErrLimit, maxDimensions)
	}
	for _, name := range slices.Sorted(maps.Keys(dimensions)) {
		d, err := parseDimension(name, dimensions[name])
		if err != nil {
			return g, fmt.Errorf("dimension %q: %w", name, err)
		}
		if int64(g.count)*int64(d.length) > maxGenerated {
			return g, errTooMany
		}
		g.count *= d.length
		g.dimensions = append(g.dimensions, d)
	}
	return g, nil
}

func parseDimension(name string, value any) (dimension, error) {
	if list, ok := value.([]any); ok {
		for i, element := range list {
			if _, isText := element.(string); isText {
				continue
			}
			digits, _ := element.(json.Number)
			n, err := strconv.ParseInt(string(digits), 10, 64)
			if err != nil || n > maxOffset || n < -maxOffset {
				return dimension{}, fmt.Errorf("%w: %s is neither text nor a whole number", errors.ErrUnsupported, jsondoc.Brief(element))
			}
			list[i] = n
		}
		return dimension{name: name, values: list, length: len(list)}, nil
	}
	object, _ := value.(map[string]any)
	start, startErr := bound(object, "start", 0)
	stop, stopErr := bound(object, "stop", 0)
	step, stepErr := bound(object, "step", 1)
	if err := cmp.Or(startErr, stopErr, stepErr); err != nil {
		return dimension{}, err
	}
	if object["stop"] == nil || step == 0 {
		return dimension{}, errors.New("it needs a list, or a stop and a step other than 0")
	}
	length := max(-floorDivide(start-stop, step), 0)
	if length > maxGenerated {
		return dimension{}, errTooMany
	}
	return dimension{name: name, start: start, step: step, length: int(length)}, nil
}

func bound(object map[string]any, name string, unstated int64) (int64, error) {
	if object[name] == nil {
		return unstated, nil
	}
	n, err := integer(object[name])
	if n > maxOffset || n < -maxOffset {
		return 0, errOverflow
	}
	return n, err
}
