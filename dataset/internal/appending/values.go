package appending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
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
}

func (p *pairing) lengths() [2]int { return [2]int{p.start, p.start + p.count} }

func newPairing(path string, target, source *handle.Node, dim string) (*pairing, error) {
	from, to := source.Array, target.Array
	p := &pairing{path: path, source: source, target: target, axis: slices.Index(to.Dims, dim)}
	if !slices.Equal(from.Dims, to.Dims) || len(from.Shape) != len(to.Shape) {
		return nil, job.Mismatchf("the axes are %q in the source, and %q in the target", from.Dims, to.Dims)
	}
	for axis := range to.Shape {
		if axis != p.axis && (from.Shape[axis] != to.Shape[axis] || to.Dims != nil && to.Dims[axis] == dim) {
			return nil, job.Mismatchf("the source's shape %v does not go on the target's %v along %q", from.Shape, to.Shape, dim)
		}
	}
	if err := p.findConversion(); err != nil {
		return nil, err
	}
	if err := cmp.Or(source.Unreadable, target.Unreadable); err != nil || p.axis < 0 {
		return p, err
	}
	p.start = to.Shape[p.axis]
	p.count = from.Shape[p.axis]
	var err error
	if p.grown, err = resized(target, dim, p.start+p.count); err != nil {
		return nil, err
	}
	p.grown.Watch = target.Watch // the stored shape stays the old one while the values are written
	return p, cmp.Or(p.grown.CheckEncode(), p.checkEdgeKeepsValues())
}

func (p *pairing) findConversion() error {
	from, err := encodingOf(p.source)
	if err != nil {
		return err
	}
	to, err := encodingOf(p.target)
	if err != nil {
		return err
	}
	converter, err := cf.NewConverter(from, to)
	if converter != nil {
		p.convert = func(dst, src nd.View) error { return asMismatch(converter.Convert(dst, src)) }
	}
	return asMismatch(err)
}

func asMismatch(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", job.ErrMismatch, err)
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

// placeIn returns where the source's values go in an array of the grown shape.
func (p *pairing) placeIn(grown *handle.Node) (blocks.Sink, error) {
	start := make([]int, len(p.source.Array.Shape))
	start[p.axis] = p.start
	return blocks.Select(grown, nd.Box(start, p.source.Array.Shape))
}

// writing returns the sink that stores the source's values, or nil if the array does not grow.
func (p *pairing) writing() (blocks.Sink, error) {
	if p.axis < 0 {
		return nil, nil
	}
	return p.placeIn(p.grown)
}

// checking returns the sink that must take the source's values before anything is written, or nil.
func (p *pairing) checking() (blocks.Sink, error) {
	if p.axis < 0 {
		return blocks.Comparing(blocks.Whole(p.target), p.differ), nil
	}
	rehearsal, err := blocks.Rehearsal(p.grown)
	if err != nil || rehearsal == nil && p.convert == nil {
		return nil, err
	}
	place, err := p.placeIn(cmp.Or(rehearsal, p.grown))
	if err != nil {
		return nil, err
	}
	return blocks.Visitor{Like: place.Geometry(), Visit: func(ctx context.Context, box blocks.Box, values nd.View, scratch int) error {
		if rehearsal == nil {
			return nil // only the conversion can fail
		}
		err := place.Write(ctx, box, values, scratch)
		if errors.Is(err, nd.ErrType) {
			return asMismatch(err)
		}
		return err
	}}, nil
}

// differ refuses an element of an array that does not grow, unless only the bits of a NaN differ.
func (p *pairing) differ(box blocks.Box, i int, inSource, inTarget []byte) error {
	given, errGiven := nd.FillFromBits(p.target.Array.DType, inSource)
	old, errOld := nd.FillFromBits(p.target.Array.DType, inTarget)
	if errGiven == nil && errOld == nil && fmt.Sprint(given.Value()) == fmt.Sprint(old.Value()) {
		return nil
	}
	return job.Mismatchf("the array must be equal on both sides, and at %v it is %v in the source and %v in the target", box.Index(i), given.Value(), old.Value())
}

// run moves the source's values of each array to the sink that choose returns for it, if any.
func (j *appendJob) run(ctx context.Context, choose func(*pairing) (blocks.Sink, error)) error {
	var transfers []*blocks.Transfer
	for _, p := range j.pairs {
		sink, err := choose(p)
		if err != nil {
			return errs.In(p.path, err)
		}
		if sink == nil {
			continue
		}
		t := blocks.New(blocks.Whole(p.source), p.convert, sink)
		t.Name = p.path
		if err := t.Measure(ctx, t.Whole()); err != nil {
			return errs.In(p.path, err)
		}
		transfers = append(transfers, t)
	}
	budget, err := blocks.Budget(j.Memory, transfers...)
	if err != nil {
		return err
	}
	return blocks.Run(ctx, blocks.Options{Memory: budget, TempBytes: blocks.TempBytes, Progress: j.Progress}, transfers...)
}
