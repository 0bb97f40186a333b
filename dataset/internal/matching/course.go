package matching

import (
	"cmp"
	"fmt"
	"math/big"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/nd"
)

// Course follows a coordinate through the target, and then through each source.
type Course struct {
	encoding cf.Encoding
	inSource bool
	// position is that of the next value on the current side.
	position int

	labels                map[string]bool
	last, least, greatest *big.Rat
	// direction is the sign of the last step that was not zero.
	direction int
}

// NewCourse begins in the target. All values are given in one encoding.
func NewCourse(encoding cf.Encoding) *Course {
	return &Course{encoding: encoding, labels: map[string]bool{}}
}

// BeginSource says that the next values are those of a source, which must go on as the coordinate was going
// and repeat no label. Where no direction has shown yet, forwards gives the sign of each step, unless it is 0.
func (c *Course) BeginSource(forwards int) {
	c.inSource = true
	c.position = 0
	c.direction = cmp.Or(c.direction, forwards)
}

// Follow takes the next values, in the target's encoding.
func (c *Course) Follow(values nd.View) error {
	numbers, ordered := c.encoding.Ordinals(values)
	for i := range values.Len() {
		var err error
		if ordered {
			err = c.addNumber(numbers[i])
		} else {
			err = c.addLabel(values, i)
		}
		if err != nil {
			return err
		}
		c.position++
	}
	return nil
}

func (c *Course) addLabel(values nd.View, i int) error {
	value, err := values.At(i)
	if err != nil {
		return err
	}
	label := fmt.Sprint(value)
	if c.inSource && c.labels[label] {
		return job.Mismatchf("the label %q would be there twice", label)
	}
	c.labels[label] = true
	return nil
}

// addNumber takes nil for a missing value.
func (c *Course) addNumber(x *big.Rat) error {
	switch {
	case x == nil && c.inSource:
		return job.Mismatchf("position %d of the source's axis has no value", c.position)
	case x == nil:
		return nil
	case c.last == nil:
		c.last, c.least, c.greatest = x, x, x
		return nil
	}
	step := x.Cmp(c.last)
	if c.inSource && (step == 0 || step == -c.direction) {
		return job.Mismatchf("the axis would overlap or turn back at position %d of the source: in the target's units, %s would follow %s",
			c.position, formatRat(x), formatRat(c.last))
	}
	// A target that is not in order says little by its last step.
	if c.inSource && x.Cmp(c.least) >= 0 && x.Cmp(c.greatest) <= 0 {
		return job.Mismatchf("the axis would overlap at position %d of the source: in the target's units, %s lies between %s and %s",
			c.position, formatRat(x), formatRat(c.least), formatRat(c.greatest))
	}
	c.direction = cmp.Or(step, c.direction)
	c.last = x
	if x.Cmp(c.least) < 0 {
		c.least = x
	}
	if x.Cmp(c.greatest) > 0 {
		c.greatest = x
	}
	return nil
}

func formatRat(r *big.Rat) string {
	if r.IsInt() {
		return r.RatString()
	}
	x, _ := r.Float64()
	return fmt.Sprint(x)
}
