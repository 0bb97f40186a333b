package appending

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/nd"
)

// mostMatched bounds the steps of a source that may overlap, since its coordinate lies in memory.
const mostMatched = 1 << 24

// placement says where the steps of a source go.
type placement struct {
	// added are the source's positions that go to the end of the target.
	added nd.Axis
	// The step at the source's position from[i] is the one at the target's position to[i]. The latter ascend.
	from, to []int
}

// placeSteps follows a coordinate through both sides. It makes sure that the steps which the target lacks go on as the
// coordinate was going. Where the target shows no direction, forwards gives the sign of each step, unless it is 0.
func (p *pairing) placeSteps(ctx context.Context, s job.Settings, forwards int) (placement, error) {
	o := blocks.Streaming(s.Memory, false)
	course := matching.NewCourse(p.encoding)
	course.NoGaps = s.Feed.NoGaps
	shared := &sharedSteps{}
	if s.Feed.AllowsOverlap() {
		if err := shared.readSource(ctx, o, p); err != nil {
			return placement{}, err
		}
	}
	position := 0
	err := blocks.Stream(ctx, blocks.Whole(p.target), o, func(values nd.View) error {
		if err := course.Follow(values); err != nil || shared.inSource == nil {
			return err
		}
		return blocks.Each(values, func(element []byte) error {
			position++
			return shared.match(element, position-1, s.Feed.Overlap == job.OverlapReplace)
		})
	})
	if err != nil {
		return placement{}, err
	}
	course.BeginSource(forwards)
	if err := p.stream(ctx, o, p.origin, func(values nd.View) error { return course.FollowExcept(values, shared.has) }); err != nil {
		return placement{}, err
	}
	return shared.placement(p.source.Array.Shape[0]), nil
}

// stream gives use some of the source's values in order, in the target's encoding.
func (p *pairing) stream(ctx context.Context, o blocks.Options, from origin, use func(values nd.View) error) error {
	values := from.values()
	sink := blocks.Visitor{
		Like:  blocks.Geometry{Shape: values.Geometry().Shape, DType: p.target.Array.DType, Ordered: true},
		Visit: func(_ context.Context, _ blocks.Box, values nd.View, _ int) error { return use(values) },
	}
	return blocks.Run(ctx, o, blocks.New(values, p.convert, sink))
}

// sharedSteps finds the steps of a source that the target has too. The zero value finds none.
type sharedSteps struct {
	// inSource has the first position of each value of the source, by its bytes in the target's encoding.
	inSource  map[string]int
	isFloat64 bool
	// isShared has an entry for each position of the source.
	isShared []bool
	from, to []int
}

func (s *sharedSteps) readSource(ctx context.Context, o blocks.Options, p *pairing) error {
	count := p.source.Array.Shape[0]
	if count > mostMatched {
		return fmt.Errorf("the source's %d steps are %w of %d for an append that may overlap", count, errs.ErrLimit, mostMatched)
	}
	s.inSource = make(map[string]int, count)
	s.isFloat64 = p.target.Array.DType == nd.Float64
	return p.stream(ctx, o, p.origin, func(values nd.View) error {
		return blocks.Each(values, func(element []byte) error {
			if first, isRepeated := s.inSource[string(element)]; isRepeated {
				return job.Mismatchf("the source has the same step at positions %d and %d", first, len(s.isShared))
			}
			s.inSource[string(element)] = len(s.isShared)
			s.isShared = append(s.isShared, false)
			return nil
		})
	})
}

// match takes the next value of the target. With once, a step of the source may not be there twice.
func (s *sharedSteps) match(element []byte, position int, once bool) error {
	from, found := s.find(element)
	switch {
	case !found:
	case !s.isShared[from]:
		s.isShared[from] = true
		s.from = append(s.from, from)
		s.to = append(s.to, position)
	case once:
		return job.Mismatchf("the step at position %d of the source is in the target twice, at %d and %d, so it is not known which to replace",
			from, s.to[slices.Index(s.from, from)], position)
	}
	return nil
}

// find returns the source's position of a value. Writers may round one instant to either of two neighbouring floats.
func (s *sharedSteps) find(element []byte) (position int, found bool) {
	if position, found = s.inSource[string(element)]; found || !s.isFloat64 {
		return position, found
	}
	bits := binary.LittleEndian.Uint64(element)
	for _, neighbour := range [...]uint64{bits - 1, bits + 1} {
		var key [8]byte
		binary.LittleEndian.PutUint64(key[:], neighbour)
		if position, found = s.inSource[string(key[:])]; found {
			break
		}
	}
	return position, found
}

func (s *sharedSteps) has(position int) bool { return s.isShared != nil && s.isShared[position] }

// placement returns where the steps of a source of some length go.
func (s *sharedSteps) placement(length int) placement {
	if s.from == nil {
		return placement{added: span(0, length)}
	}
	var added []int
	for position, isShared := range s.isShared {
		if !isShared {
			added = append(added, position)
		}
	}
	return placement{axisOf(added), s.from, s.to}
}
