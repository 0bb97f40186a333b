package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/pyramid"
	"github.com/gozarr/zarr/internal/blocks/downsample"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// PyramidWriter adds planes to an OME-Zarr image along its first axis, and keeps every level up to
// date. Each level is a [zarr.StreamWriter]. It is not safe for concurrent use.
type PyramidWriter struct {
	dtype nd.DType
	// plane is the shape that is written, and order its axes as the image has them.
	plane, order []int
	levels       []*streamedLevel
	err          error
	// refused is why the last Write took none of its planes, or nil.
	refused error
}

// streamedLevel is one level of a PyramidWriter.
type streamedLevel struct {
	stream *zarr.StreamWriter
	// halving leads to the next level, whose planes are each made in held. The last level has neither.
	halving downsample.Halving
	held    nd.View
	// count is how many planes of held are set.
	count int
}

// CreatePyramid stores an empty OME-Zarr image at a path, and returns a writer of its planes, which must be
// closed. Once it is, the image has the values that [Pyramid] gives an array of those planes.
//
// plane is the shape of one plane, and [Axes] must name the axis along which they follow each other, and then
// theirs. That axis must be the first of them in the order t, c, z, y, x. So a "plane" of t, z, y, x is a volume.
//
// The levels grow one by one, so a process that is killed can leave them with lengths that disagree, which [Verify] reports
// as [ProblemInconsistent]. To mend that, give the image to [Pyramid], which makes all levels anew from the first, at another path.
//
// It takes [Axes], [Scale], [Unit], [Levels], [Downsample], [Format] and [Layout].
func CreatePyramid(ctx context.Context, st store.Store, path string, t nd.DType, plane []int, opts ...Option) (*PyramidWriter, error) {
	s, err := settingsOf("CreatePyramid", opts, imageOptions...)
	if err != nil {
		return nil, err
	}
	if path, err = hierarchy.CleanPath(path); err != nil {
		return nil, err
	}
	_, inherited, err := hierarchy.MissingParents(ctx, st, path)
	if err != nil {
		return nil, err
	}
	s.Format = cmp.Or(s.Format, inherited, 3)
	p, specs, err := planStream(t, plane, s)
	if err != nil {
		return nil, err
	}
	attrs, _, err := p.Attrs(s.Format, nil)
	if err != nil {
		return nil, err
	}
	group, err := zarr.CreateGroup(ctx, st, path, zarr.GroupSpec{Format: s.Format})
	if err != nil {
		return nil, err
	}
	w := &PyramidWriter{dtype: t, plane: slices.Clone(plane), order: slices.Concat(p.Order...)}
	for k, spec := range specs {
		if err = w.addLevel(ctx, st, keypath.Join(path, p.Image.Levels[k].Path), spec, p.Halvings[k:]); err != nil {
			break
		}
	}
	if err == nil {
		// The group becomes an image only once it has its levels.
		err = group.UpdateAttrs(ctx, func(own zarr.Attrs) error {
			maps.Copy(own, attrs)
			return nil
		})
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// planStream returns the pyramid of no planes, and the specs of its levels.
func planStream(t nd.DType, plane []int, s job.Settings) (p *pyramid.Pyramid, specs []metadata.Spec, err error) {
	empty, err := handle.Describe(metadata.Spec{Shape: append([]int{0}, plane...), DType: t})
	if err != nil {
		return nil, nil, metadata.WithoutDocument(err)
	}
	im, err := ome.Describe(empty, "", nil)
	if err != nil {
		return nil, nil, err
	}
	if p, err = pyramid.New(im, empty.Spec(), s.Pyramid); err != nil {
		return nil, nil, err
	}
	if len(plane) < 2 || len(p.Order) != len(plane)+1 || p.Order[0][0] != 0 {
		return nil, nil, fmt.Errorf("%w: the planes of a stream follow each other along the first of its axes in the order t, c and z", fs.ErrInvalid)
	}
	for k := range p.Shapes {
		spec, err := p.Spec(k, pyramid.Layout{Format: s.Format, Change: s.Layout, Growing: true})
		if err != nil {
			return nil, nil, err
		}
		specs = append(specs, spec)
	}
	return p, specs, nil
}

// addLevel creates a level. halvings are those from it on.
func (w *PyramidWriter) addLevel(ctx context.Context, st store.Store, path string, spec metadata.Spec, halvings []downsample.Halving) (err error) {
	level := &streamedLevel{}
	if len(halvings) > 0 {
		level.halving = halvings[0]
		depth := 1
		if level.halving.Halves(0, len(spec.Shape)) {
			depth = 2
		}
		if level.held, err = nd.New(spec.DType, append([]int{depth}, spec.Shape[1:]...)...); err != nil {
			return err
		}
	}
	array, err := zarr.Create(ctx, st, path, zarr.Spec(spec))
	if err != nil {
		return err
	}
	if level.stream, err = array.Stream(ctx, 0); err == nil {
		w.levels = append(w.levels, level)
	}
	return err
}

// Write copies one plane, or a stack of them, and may return before they are stored.
// Once storing has failed, every method returns that error.
// Planes of the wrong shape or type are refused, and the writer can go on.
func (w *PyramidWriter) Write(planes nd.View) (err error) {
	if w.err != nil {
		return w.err
	}
	planes, w.refused = handle.Stack(planes, w.plane, w.dtype)
	if w.refused != nil {
		return w.refused
	}
	count := planes.Shape()[0]
	if planes, err = planes.Transpose(w.order...); err != nil {
		return err
	}
	for i := 0; i < count && w.err == nil; i++ {
		var plane nd.View
		if plane, w.err = planes.Slice(nd.Select(nd.Span(i, i+1))); w.err == nil {
			w.err = w.add(0, plane)
		}
	}
	return w.err
}

// add gives level k a stack of one plane.
func (w *PyramidWriter) add(k int, plane nd.View) error {
	level := w.levels[k]
	if err := level.stream.Write(plane); err != nil || k == len(w.levels)-1 {
		return errs.In(fmt.Sprint("level ", k), err)
	}
	room, err := level.held.Slice(nd.Select(nd.Span(level.count, level.count+1)))
	if err != nil {
		return err
	}
	if err := nd.Copy(room, plane); err != nil {
		return err
	}
	level.count++
	if level.count < level.held.Shape()[0] {
		return nil
	}
	return w.passOn(k)
}

// passOn halves the planes that level k holds, and gives the result to the next.
func (w *PyramidWriter) passOn(k int) error {
	level := w.levels[k]
	planes, err := level.held.Slice(nd.Select(nd.Span(0, level.count)))
	if err != nil {
		return err
	}
	level.count = 0
	halved, err := level.halving.InPlace(planes)
	if err != nil {
		return err
	}
	return w.add(k+1, halved)
}

// Flush is [zarr.StreamWriter.Flush] for every level. A level that halves
// the first axis lacks its last plane until the rest of that block has come, or until Close.
func (w *PyramidWriter) Flush() error {
	for k := 0; k < len(w.levels) && w.err == nil; k++ {
		w.err = errs.In(fmt.Sprint("level ", k), w.levels[k].stream.Flush())
	}
	return w.err
}

// Close stores the planes that are left in every level, and reports whether all were stored.
// It also fails if the last Write was refused.
func (w *PyramidWriter) Close() error {
	if errors.Is(w.err, errPyramidClosed) {
		return nil
	}
	for k, level := range w.levels {
		if w.err == nil && level.count > 0 {
			w.err = w.passOn(k)
		}
		if err := level.stream.Close(); w.err == nil {
			w.err = errs.In(fmt.Sprint("level ", k), err)
		}
	}
	w.levels = nil
	if w.refused != nil {
		w.err = errors.Join(w.refused, w.err)
		w.refused = nil
	}
	if w.err != nil {
		return w.err
	}
	w.err = errPyramidClosed
	return nil
}

var errPyramidClosed = fmt.Errorf("pyramid: %w", fs.ErrClosed)
