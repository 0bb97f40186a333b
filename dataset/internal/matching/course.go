package matching

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/nd"
)

// ErrOverlap is about a value of a source that does not lie beyond the earlier ones.
var ErrOverlap = errors.New("the axis would overlap")

// Course follows a coordinate through the target, and then through each source.
type Course struct {
	// NoGaps makes the sources keep the target's rhythm too.
	NoGaps bool

	encoding cf.Encoding
	inSource bool
	// position is that of the next value on the current side.
	position int

	labels                map[string]bool
	last, least, greatest *big.Rat
	// direction is the sign of the last step that was not zero.
	direction int
	// recent has the target's last values, and rhythm is nil until a source must keep theirs.
	recent []*big.Rat
	rhythm *cf.Rhythm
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
	if c.NoGaps && c.rhythm == nil {
		c.rhythm = c.encoding.Rhythm(c.recent)
	}
}

// Follow takes the next values, in the target's encoding.
func (c *Course) Follow(values nd.View) error {
	return c.FollowExcept(values, func(int) bool { return false })
}

// FollowExcept is Follow, but passes over the values of some positions, counted from the start of their side. None may be missing.
func (c *Course) FollowExcept(values nd.View, isLeftOut func(position int) bool) error {
	numbers, ordered := c.encoding.Ordinals(values)
	if c.NoGaps && !ordered {
		return job.Mismatchf("the coordinate holds labels, among which no gap can show")
	}
	for i := range values.Len() {
		var err error
		switch {
		case ordered && numbers[i] == nil && c.inSource:
			err = job.Mismatchf("position %d of the source's axis has no value", c.position)
		case isLeftOut(c.position):
		case !ordered:
			err = c.addLabel(values, i)
		case numbers[i] != nil:
			err = c.addNumber(numbers[i])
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

func (c *Course) addNumber(x *big.Rat) error {
	if c.NoGaps && !c.inSource {
		c.recent = append(c.recent[max(len(c.recent)+1-cf.RhythmSteps, 0):], x)
	}
	if c.last == nil {
		c.last, c.least, c.greatest = x, x, x
		return nil
	}
	if c.inSource {
		if err := c.checkNext(x); err != nil {
			return err
		}
	}
	c.direction = cmp.Or(x.Cmp(c.last), c.direction)
	c.last = x
	if x.Cmp(c.least) < 0 {
		c.least = x
	}
	if x.Cmp(c.greatest) > 0 {
		c.greatest = x
	}
	return nil
}

// checkNext fails unless a value of a source may follow the last.
func (c *Course) checkNext(x *big.Rat) error {
	label := c.encoding.Label
	if step := x.Cmp(c.last); step == 0 || step == -c.direction {
		return job.Mismatchf("%w or turn back at position %d of the source: %s would follow %s",
			ErrOverlap, c.position, label(x), label(c.last))
	}
	// A target that is not in order says little by its last step.
	if x.Cmp(c.least) >= 0 && x.Cmp(c.greatest) <= 0 {
		return job.Mismatchf("%w at position %d of the source: %s lies between %s and %s",
			ErrOverlap, c.position, label(x), label(c.least), label(c.greatest))
	}
	if c.rhythm == nil {
		return nil
	}
	if err := c.rhythm.Check(c.last, x); err != nil {
		return job.Mismatchf("the axis would have a gap, or lose its rhythm, at position %d of the source: %w", c.position, err)
	}
	return nil
}
