package joining

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// sort puts the sources in the order of the axis's outermost coordinate. That ascends, unless it
// descends within a source. Sources keep the order given if there is none, or if it holds labels.
func (j *joiner) sort() {
	coordinate := j.outermostCoordinate()
	if coordinate == nil && len(j.inputs) > 1 {
		j.note("", "the axis %q has no coordinate, so the sources are joined in the order given, and none is checked for overlap", j.axis.Name)
	}
	starts := make(map[*input]*big.Rat, len(j.inputs))
	direction := 0
	for _, in := range j.inputs {
		if coordinate == nil {
			break
		}
		p := coordinate.in(in)
		first, last := p.quantityAt(0), p.quantityAt(p.length-1)
		starts[in] = first
		if first != nil && last != nil {
			direction = cmp.Or(direction, last.Cmp(first))
		}
	}
	slices.SortStableFunc(j.inputs, func(a, b *input) int {
		x, y := starts[a], starts[b]
		switch {
		case x != nil && y != nil:
			return cmp.Or(direction, 1) * x.Cmp(y)
		case x != nil:
			return -1
		case y != nil:
			return 1
		}
		return 0
	})
}

// outermostCoordinate returns nil if the axis has none.
func (j *joiner) outermostCoordinate() (found *array) {
	depth := func(a *array) int {
		if !a.isShown() {
			return -1
		}
		return strings.Count(a.path, "/")
	}
	for _, a := range j.arrays {
		if a.isCoordinate && (found == nil || depth(a) < depth(found)) {
			found = a
		}
	}
	return found
}

// quantityAt returns a value of a coordinate, or nil if it has no number there.
func (p *piece) quantityAt(i int) *big.Rat {
	if p.length == 0 {
		return nil
	}
	one, _ := p.values.Slice(nd.Box([]int{i}, []int{1})) // the position is inside
	numbers, ordered := p.encoding.Ordinals(one)
	if !ordered || numbers[0] == nil {
		return nil
	}
	return p.encoding.Quantity(numbers[0])
}

// joinHeld joins the arrays that lie in memory, and makes sure that each coordinate keeps its direction.
func (j *joiner) joinHeld() error {
	for _, a := range j.arrays {
		if !a.isHeld {
			continue
		}
		if err := a.joinHeld(); err != nil {
			return err
		}
	}
	return nil
}

func (a *array) joinHeld() (err error) {
	if a.values, err = nd.New(a.spec.DType, a.spec.Shape...); err != nil {
		return errs.In(a.path, err)
	}
	whole := blocks.Box{Start: make([]int, len(a.spec.Shape)), Shape: a.spec.Shape}
	course := matching.NewCourse(a.encoding)
	for i, part := range a.parts {
		p := a.in(part.input)
		place, err := whole.Slice(a.values, a.boxOf(part))
		if err == nil {
			err = a.store(place, *p.values, p)
		}
		if err != nil {
			return errs.In(part.label(a.path), err)
		}
		p.values = nil
		if !a.isCoordinate {
			continue
		}
		course.BeginSource(0)
		err = course.Follow(place)
		if errors.Is(err, matching.ErrOverlap) && i > 0 {
			err = fmt.Errorf("%w; sources that overlap cannot be joined, but can be appended one at a time with the overlap skipped or replaced", err)
		}
		if err != nil && i > 0 {
			return fmt.Errorf("%s cannot follow %s: %w", part.Name, a.parts[i-1].Name, errs.In(a.path, err))
		} else if err != nil {
			return errs.In(part.Name, errs.In(a.path, err))
		}
	}
	hash := sha256.New()
	err = blocks.WriteCanonical(hash, a.values)
	a.version = store.Version(fmt.Sprintf("%x", hash.Sum(nil)))
	return err
}
