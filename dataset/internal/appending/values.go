package appending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// pairing is an array of the source and its namesake in the target.
type pairing struct {
	path           string
	source, target *handle.Node
	// axis is -1 for an array that does not grow, and must be equal on both sides.
	axis int
	// The source's count positions along the axis go to the target's from start.
	start, count int
	// grown is the target at its new shape, or nil if it does not grow.
	grown *handle.Node
	// convert is nil if both sides store values alike.
	convert blocks.Step
	// encoding is the target's.
	encoding cf.Encoding
	// survey is the source's. It is nil for an array outside the appended node.
	survey *job.Survey
}

func (p *pairing) lengths() [2]int { return [2]int{p.start, p.start + p.count} }

func newPairing(path string, target, source matching.Variable, dim string) (*pairing, error) {
	from, to := source.Array, target.Array
	p := &pairing{path: path, source: source.Node, target: target.Node, encoding: target.Encoding, axis: slices.Index(to.Dims, dim)}
	if err := matching.CheckAxes(from, to, dim); err != nil {
		return nil, err
	}
	var err error
	if p.axis < 0 {
		p.convert, err = matching.ConversionToCompare(source.Encoding, target.Encoding)
		return p, err
	}
	if p.convert, err = matching.Conversion(source.Encoding, target.Encoding); err != nil {
		return p, err
	}
	if err := p.unreadable(); err != nil {
		return nil, err
	}
	p.start = to.Shape[p.axis]
	p.count = from.Shape[p.axis]
	if p.grown, err = resized(target.Node, dim, p.start+p.count); err != nil {
		return nil, err
	}
	p.grown.Watch = target.Watch // the stored shape stays the old one while the values are written
	return p, cmp.Or(p.grown.CheckEncode(), p.checkEdgeKeepsValues())
}

func (p *pairing) unreadable() error { return cmp.Or(p.source.Unreadable, p.target.Unreadable) }

// kept returns the target with its encoding.
func (p *pairing) kept() matching.Variable {
	return matching.Variable{Node: p.target, Encoding: p.encoding}
}

// checkEdgeKeepsValues refuses to append into a chunk whose old values a lossy codec would round again.
func (p *pairing) checkEdgeKeepsValues() error {
	if p.count == 0 || !slices.ContainsFunc(p.target.Array.Codecs, metadata.IsLossy) {
		return nil
	}
	chunks := blocks.Whole(p.grown).Geometry().Chunks
	if _, start, _ := chunks[p.axis].Locate(p.start); start < p.start {
		return job.Mismatchf("the target ends inside a chunk, whose values its lossy codec would round again; copy it with a lossless compressor first")
	}
	return nil
}

// inTarget returns where a box of the source lies in the grown target.
func (p *pairing) inTarget(box blocks.Box) blocks.Box {
	box.Start = slices.Clone(box.Start)
	box.Start[p.axis] += p.start
	return box
}

// writing returns the sink that stores the source's values, or nil if the array does not grow.
func (p *pairing) writing() (blocks.Sink, error) {
	if p.axis < 0 {
		return nil, nil
	}
	start := make([]int, len(p.source.Array.Shape))
	start[p.axis] = p.start
	return blocks.Select(p.grown, nd.Box(start, p.source.Array.Shape))
}

// checking returns the sink that must take the source's values before anything is written, or nil.
func (p *pairing) checking() (blocks.Sink, error) {
	if p.axis < 0 {
		return blocks.Comparing(blocks.Whole(p.target), p.kept().Differ), nil
	}
	place, err := p.writing()
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(p.target.Array.Codecs, metadata.MayRefuse):
		return p.rehearsing(place.Geometry())
	case p.convert == nil:
		return nil, nil
	}
	// Only the conversion can fail.
	return blocks.Visitor{Like: place.Geometry(), Visit: func(context.Context, blocks.Box, nd.View, int) error { return nil }}, nil
}

func (p *pairing) compareStored(ctx context.Context, s job.Settings) error {
	return matching.CompareStored(ctx, s, p.source, p.target, p.convert)
}

// checkValues makes sure that the arrays that do not grow are equal, and that the others can be stored.
func checkValues(ctx context.Context, s job.Settings, pairs []*pairing) error {
	var decodable []*pairing
	for _, p := range pairs {
		if p.unreadable() == nil {
			decodable = append(decodable, p)
		} else if err := p.compareStored(ctx, s); err != nil {
			return errs.In(p.path, fmt.Errorf("%w, and it cannot be decoded to compare its values: %w", err, p.unreadable()))
		}
	}
	err := move(ctx, s, decodable, (*pairing).checking)
	if !errors.Is(err, codec.ErrUnsupported) {
		return err
	}
	// Some codecs show only in a chunk that they use a feature which gozarr lacks.
	decodable = slices.DeleteFunc(decodable, func(p *pairing) bool { return p.axis < 0 && p.compareStored(ctx, s) == nil })
	return move(ctx, s, decodable, (*pairing).checking)
}

// run moves the source's values of each array to the sink that choose returns for it, if any.
func (j *appendJob) run(ctx context.Context, choose func(*pairing) (blocks.Sink, error)) error {
	return move(ctx, j.Settings, j.pairs, choose)
}

// move is run for some pairs.
func move(ctx context.Context, s job.Settings, pairs []*pairing, choose func(*pairing) (blocks.Sink, error)) error {
	var transfers []*blocks.Transfer
	for _, p := range pairs {
		sink, err := choose(p)
		if err != nil {
			return errs.In(p.path, err)
		}
		if sink == nil {
			continue
		}
		t, err := p.transferTo(ctx, sink)
		if err != nil {
			return errs.In(p.path, err)
		}
		transfers = append(transfers, t)
	}
	budget, err := blocks.Budget(s.Memory, transfers...)
	if err != nil {
		return err
	}
	return blocks.Run(ctx, blocks.Options{Memory: budget, TempBytes: blocks.TempBytes, Progress: s.Progress}, transfers...)
}

func (p *pairing) transferTo(ctx context.Context, sink blocks.Sink) (t *blocks.Transfer, err error) {
	t = blocks.New(blocks.Whole(p.source), p.convert, sink)
	t.Name = p.path
	if t.Occupied, err = p.occupied(ctx); err != nil {
		return nil, err
	}
	sample := t.Whole()
	if p.survey != nil {
		sample = p.survey.Sample
	}
	return t, t.Measure(ctx, sample)
}

// checkDirection makes sure that a coordinate goes on as it was going, and that labels do not repeat.
// Where the target shows no direction, forwards gives the sign of each step, unless it is 0.
func (p *pairing) checkDirection(ctx context.Context, o blocks.Options, forwards int) error {
	course := matching.NewCourse(p.encoding)
	if err := blocks.Stream(ctx, blocks.Whole(p.target), o, course.Follow); err != nil {
		return err
	}
	course.BeginSource(forwards)
	sink := blocks.Visitor{
		Like:  blocks.Geometry{Shape: p.source.Array.Shape, DType: p.target.Array.DType, Ordered: true},
		Visit: func(_ context.Context, _ blocks.Box, values nd.View, _ int) error { return course.Follow(values) },
	}
	return blocks.Run(ctx, o, blocks.New(blocks.Whole(p.source), p.convert, sink))
}
