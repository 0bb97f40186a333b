package sweepexec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"sync"

	"github.com/gozarr/zarr/cmd/gozarr/internal/runfolder"
	"github.com/gozarr/zarr/internal/format/numeral"
	"github.com/gozarr/zarr/sweep"
)

const maxAxisLength = 10_000_000

// Axis is a parameter, with its values as the program is given them.
type Axis struct {
	sweep.Axis
	Texts []string
	// strides is set for an input of a pipefunc run, which may share a swept axis with
	// others, or span several, or none. It says how far a step along each moves in Texts.
	strides []int
}

// textAt returns the value for a cell, given the place of the axis among those of the program.
func (a Axis) textAt(place int, c sweep.Cell) string {
	if a.strides == nil {
		return a.Texts[c.Index[place]]
	}
	return a.Texts[runfolder.Position(a.strides, c.Index)]
}

// spellsNumberTwice reports whether the values would lose the difference between texts such as 1 and 1.0.
func (a Axis) spellsNumberTwice() bool {
	numbers, _ := a.Values.([]float64)
	spellings := make(map[uint64]string, len(numbers))
	for i, x := range numbers {
		if other, seen := spellings[math.Float64bits(x)]; seen && other != a.Texts[i] {
			return true
		}
		spellings[math.Float64bits(x)] = a.Texts[i]
	}
	return false
}

// decimal is a number in a range. It has no leading zeros, which suggest a time of day or a fixed width.
const decimal = `\s*([-+]?(?:(?:0|[1-9]\d{0,30})(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?0?\d\d?)?)\s*`

// anyNumber is a number as some language spells it, or nothing.
const anyNumber = `\s*(?i:[-+−]*(?:[\d_]*\.?[\d_]+\.?(?:/\d+)?(?:[ed][-+−]?\d*)?|0[xob][\da-f_.]+(?:p[-+]?\d+)?|inf|infinity|nan))?\s*`

var (
	namePattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\p{L}_][\p{L}\d_.-]*$`) })
	rangePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^` + decimal + `:` + decimal + `(?::` + decimal + `)?$`)
	})
	nearRangePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + anyNumber + `(?::` + anyNumber + `)+$`) })
)

// ParseAxis reads NAME=VALUES. The values are separated by commas, and
// START:STOP[:STEP] stands for the numbers up to but without STOP. A JSON list
// of strings gives texts that have commas or look like a range; outside one, what
// looks like a range and is none is refused.
func ParseAxis(text string) (Axis, error) {
	name, list, ok := strings.Cut(text, "=")
	if !ok || !namePattern().MatchString(name) {
		return Axis{}, fmt.Errorf("axis %q must look like lr=0.1,0.01 or seed=0:10", text)
	}
	a := Axis{Axis: sweep.Axis{Name: name}}
	var err error
	if strings.HasPrefix(list, "[") {
		if err = json.Unmarshal([]byte(list), &a.Texts); err != nil {
			err = errors.New(`a list in brackets must be of JSON strings, as in ["a,b","c"]`)
		}
		a.Values = a.Texts
	} else {
		a.Texts, err = expand(list)
		a.Values = typed(a.Texts)
	}
	if err == nil && len(a.Texts) == 0 {
		err = errors.New("it has no values")
	}
	if err != nil {
		return Axis{}, fmt.Errorf("axis %s: %w", name, err)
	}
	return a, nil
}

func expand(list string) (texts []string, _ error) {
	for item := range strings.SplitSeq(list, ",") {
		bounds := rangePattern().FindStringSubmatch(item)
		if item == "" {
			return nil, errors.New("a value is empty")
		}
		if bounds == nil && nearRangePattern().MatchString(item) && strings.ContainsAny(item, "0123456789") {
			return nil, fmt.Errorf("%q is not START:STOP[:STEP] in decimal numbers without leading zeros; if it is text, give a JSON list, as in [%[1]q]", item)
		}
		if bounds == nil {
			texts = append(texts, item)
			continue
		}
		// Exact fractions keep 0:1:0.1 from giving 0.30000000000000004.
		at, _ := new(big.Rat).SetString(bounds[1])
		stop, _ := new(big.Rat).SetString(bounds[2])
		step := big.NewRat(1, 1)
		if bounds[3] != "" {
			step.SetString(bounds[3])
		}
		if step.Sign() == 0 {
			return nil, fmt.Errorf("the range %s has the step 0", item)
		}
		count := new(big.Rat).Sub(stop, at)
		if n, _ := count.Quo(count, step).Float64(); n <= 0 || n > float64(maxAxisLength-len(texts)) {
			return nil, fmt.Errorf("the range %s is empty, or makes more than %d values", item, maxAxisLength)
		}
		for ; stop.Cmp(at) == step.Sign(); at.Add(at, step) {
			digits, _ := at.FloatPrec()
			texts = append(texts, at.FloatString(digits))
		}
	}
	return texts, nil
}

// typed returns the texts as numbers if those say all that the texts do.
func typed(texts []string) any {
	var ints []int64
	var floats []float64
	for _, text := range texts {
		if n, ok := numeral.Int(text); ok {
			ints = append(ints, n)
		}
		if x, ok := numeral.Float(text); ok {
			floats = append(floats, x)
		}
	}
	switch len(texts) {
	case len(ints):
		return ints
	case len(floats):
		return floats
	}
	return texts
}
