package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/nd"
)

// pairing is an array of the source and its namesake in the target.
type pairing struct {
	// mover plans blocks in the source's shape, with room for them in both encodings.
	mover
	source, target placed
	// grown is the target at its new shape.
	grown placed
	// axis is -1 for an array that does not grow, and must be equal on both sides.
	axis int
	// The source's count positions along the axis go to the target's from start.
	start, count int
	// converter is nil if both sides store values alike.
	converter *cf.Converter
	// filtered says that the target's codecs may refuse a value of its type.
	filtered bool
}

func (p *pairing) lengths() [2]int { return [2]int{p.start, p.start + p.count} }

func newPairing(ctx context.Context, path string, target, source placed, dim string) (_ *pairing, err error) {
	from, to := source.Array, target.Array
	p := &pairing{source: source, target: target, grown: target, axis: slices.Index(to.Dims, dim)}
	p.path, p.shape = path, from.Shape
	if !slices.Equal(from.Dims, to.Dims) || len(from.Shape) != len(to.Shape) {
		return nil, mismatchf("the axes are %q in the source, and %q in the target", from.Dims, to.Dims)
	}
	for axis := range to.Shape {
		if axis != p.axis && (from.Shape[axis] != to.Shape[axis] || to.Dims != nil && to.Dims[axis] == dim) {
			return nil, mismatchf("the source's shape %v does not go on the target's %v along %q", from.Shape, to.Shape, dim)
		}
	}
	if p.axis >= 0 {
		p.start, p.count = to.Shape[p.axis], from.Shape[p.axis]
		if p.grown, err = resized(target, dim, p.start+p.count); err != nil {
			return nil, err
		}
	}
	var encodings [2]cf.Encoding
	for i, side := range []placed{source, target} {
		if encodings[i], err = encodingOf(side); err != nil {
			return nil, err
		}
	}
	if p.converter, err = cf.NewConverter(encodings[0], encodings[1]); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	src, dst, err := p.bind(0)
	if err != nil {
		return nil, err
	}
	if p.axis >= 0 {
		if err := dst.pipe.CheckEncode(); err != nil {
			return nil, err
		}
		spec, err := specOfNode(ctx, target.Node)
		if err != nil {
			return nil, err
		}
		p.filtered = blocks.MayRefuse(spec.Codecs)
		if err := p.checkEdgeKeepsValues(dst.pipe); err != nil {
			return nil, err
		}
	}
	p.from, p.to = geometryOf(from.Grid, src.pipe.InnerShape(), source.store), geometryOf(p.grown.Array.Grid, dst.pipe.InnerShape(), target.store)
	p.elementBytes, err = measureElements(ctx, src, from.DType, rechunk.Box{Start: make([]int, len(p.shape)), Shape: p.shape})
	if to.DType.Size() == 0 {
		p.elementBytes *= 2
	} else if p.converter != nil || p.axis < 0 {
		p.elementBytes += to.DType.Size()
	}
	return p, err
}

// checkEdgeKeepsValues refuses to append into a chunk whose old values a lossy codec would round again.
func (p *pairing) checkEdgeKeepsValues(target *pipeline.Pipeline) error {
	if p.count == 0 || !slices.ContainsFunc(target.Codecs, codec.IsLossy) {
		return nil
	}
	chunks := geometryOf(target.Grid, target.InnerShape(), p.target.store).chunks
	if _, start, _ := chunks[p.axis].Locate(p.start); start < p.start {
		return mismatchf("the target ends inside a chunk, whose values its lossy codec would round again; copy it with a lossless compressor first")
	}
	return nil
}

// rehearse encodes a block as writing would, among the values that are already there.
func (p *pairing) rehearse(ctx context.Context, box rechunk.Box, values nd.View) error {
	dst, err := placed{Node: p.grown.Node, store: blocks.Discarding{Store: p.grown.store}, dir: p.grown.dir}.bind(p.dst.(boundArray).pipe.Memory)
	if err != nil {
		return err
	}
	dst.growing = true
	if err = dst.Write(ctx, box.Selection(), values); errors.Is(err, nd.ErrType) {
		return fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	return err
}

func (p *pairing) bind(scratch int) (src, dst boundArray, err error) {
	if src, err = p.source.bind(scratch); err == nil {
		dst, err = p.grown.bind(scratch)
	}
	dst.growing = true
	p.src, p.dst = src, dst
	return src, dst, err
}

// readSource returns some of the source's values in the target's encoding, in one of the two views.
func (p *pairing) readSource(ctx context.Context, sel nd.Selection, stored, converted nd.View) (nd.View, error) {
	if err := p.src.Read(ctx, sel, stored); err != nil || p.converter == nil {
		return stored, err
	}
	if err := p.converter.Convert(converted, stored); err != nil {
		return converted, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	return converted, nil
}

// pass is given each block of the source in the target's encoding, and where it belongs there.
type pass func(ctx context.Context, box rechunk.Box, values nd.View) error

// checking returns the pass that must succeed before anything is written, or nil.
func (p *pairing) checking() pass {
	switch {
	case p.axis < 0:
		return p.compare
	case p.filtered:
		return p.rehearse
	case p.converter != nil:
		return func(context.Context, rechunk.Box, nd.View) error { return nil }
	}
	return nil
}

func (p *pairing) writing() pass {
	if p.axis < 0 {
		return nil
	}
	return func(ctx context.Context, box rechunk.Box, values nd.View) error {
		return p.dst.Write(ctx, box.Selection(), values)
	}
}

func (p *pairing) compare(ctx context.Context, box rechunk.Box, values nd.View) error {
	stored, err := nd.New(values.DType(), box.Shape...)
	if err != nil {
		return err
	}
	if err := p.dst.Read(ctx, box.Selection(), stored); err != nil {
		return err
	}
	at := make([]int, len(box.Shape))
	for i, equal := range equalElements(values, stored) {
		if equal {
			continue
		}
		for axis := range slices.Backward(at) {
			at[axis], i = i%box.Shape[axis], i/box.Shape[axis]
		}
		given, _ := values.At(at...)
		old, _ := stored.At(at...)
		// NaNs differ in their bits.
		if fmt.Sprint(given) == fmt.Sprint(old) {
			continue
		}
		for axis := range at {
			at[axis] += box.Start[axis]
		}
		return mismatchf("the array must be equal on both sides, and at %v it is %v in the source and %v in the target", at, given, old)
	}
	return nil
}

// equalElements yields whether each pair of elements of two new views of one type and shape has the same bytes.
func equalElements(a, b nd.View) func(yield func(int, bool) bool) {
	x, _ := a.Elements()
	y, _ := b.Elements()
	size := a.DType().Size()
	return func(yield func(int, bool) bool) {
		for i := range a.Len() {
			var equal bool
			switch {
			case size > 0:
				equal = bytes.Equal(x.Bytes[i*size:][:size], y.Bytes[i*size:][:size])
			case x.Strings != nil:
				equal = x.Strings[i] == y.Strings[i]
			default:
				equal = bytes.Equal(x.Blobs[i], y.Blobs[i])
			}
			if !yield(i, equal) {
				return
			}
		}
	}
}

// run makes one pass over the arrays for which choose returns one.
func (j *appendJob) run(ctx context.Context, choose func(*pairing) pass) error {
	least, movers := 0, []*mover{}
	for _, p := range j.pairs {
		if choose(p) != nil && p.bytes() > 0 {
			least, movers = max(least, p.least()), append(movers, &p.mover)
		}
	}
	budget, err := j.budget(least)
	if err != nil {
		return err
	}
	for _, m := range movers {
		m.adopt(m.solve(budget, 1, math.Inf(1)), nil)
	}
	c := newCrew(movers, budget, j.progress)
	var batches []batch
	for _, p := range j.pairs {
		if !slices.Contains(movers, &p.mover) {
			continue
		}
		if _, _, err := p.bind(c.scratch / 2); err != nil {
			return err
		}
		// Blocks follow the target's objects, so that no two write to one.
		region, cut := rechunk.Box{Start: make([]int, len(p.shape)), Shape: p.shape}, rechunk.Cut(p.to.objects, p.grown.Array.Shape, p.plan.Write)
		if p.axis >= 0 {
			region.Start[p.axis] = p.start
		}
		touched, use := slices.Collect(cut.Touching(region)), choose(p)
		batches = append(batches, batch{taskSpan{0, len(touched)}, p.bytes() / int64(len(touched)), func(l *lane, task int) error {
			return inNode(p.path, p.passBlock(ctx, l, region.Intersect(cut.Box(touched[task])), use))
		}})
	}
	return c.run(ctx, batches)
}

func (p *pairing) passBlock(ctx context.Context, l *lane, box rechunk.Box, use pass) error {
	stored, err := l.view(p.source.Array.DType, box.Shape)
	var converted nd.View
	if err == nil && p.converter != nil {
		converted, err = l.viewAt(stored.Len()*stored.DType().Size(), p.target.Array.DType, box.Shape)
	}
	if err != nil {
		return err
	}
	from := slices.Clone(box.Start)
	if p.axis >= 0 {
		from[p.axis] -= p.start
	}
	values, err := p.readSource(ctx, nd.Box(from, box.Shape), stored, converted)
	if err != nil {
		return err
	}
	return use(ctx, box, values)
}
