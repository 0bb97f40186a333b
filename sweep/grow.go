package sweep

// A sweep grows only at the ends of its axes, so no cell moves, and a process that has it
// open goes on unharmed. There are three steps, which anyone may take or repeat:
//
//  1. One conditional write gives "array" its new shape, and its record the new values.
//  2. The coordinates of a typed sweep follow.
//  3. The mask follows. Until then the sweep opens with its old shape.

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// earlierKey is the record's list of the swept shapes that a sweep has grown from, the oldest first.
const earlierKey = "earlier_shapes"

// shapesOf returns each swept shape that a sweep has had, the present one last. It
// returns nil if there is no record, or one that [describe] will refuse.
func shapesOf(values *zarr.Array) (shapes [][]int) {
	fields, _ := values.Attrs()[recordKey].(map[string]any)
	flags, _ := fields["shape_mask"].([]any)
	full := values.Shape()
	if fields == nil || len(flags) != len(full) {
		return nil
	}
	present := []int{}
	for axis, isSwept := range flags {
		if isSwept == true {
			present = append(present, full[axis])
		}
	}
	shapes = [][]int{present}
	earlier, _ := fields[earlierKey].([]any)
	for _, item := range slices.Backward(earlier) {
		shape, err := jsondoc.Ints(item)
		if err == nil && slices.EqualFunc(shape, shapes[len(shapes)-1], func(n, later int) bool { return 0 <= n && n <= later }) {
			shapes = append(shapes, shape)
		}
	}
	slices.Reverse(shapes)
	return shapes
}

// isGrowing reports whether the mask, of the shape swept, has yet to follow the values.
func isGrowing(values *zarr.Array, swept []int) bool {
	shapes := shapesOf(values)
	at := slices.IndexFunc(shapes, func(shape []int) bool { return slices.Equal(shape, swept) })
	return at >= 0 && !slices.Equal(swept, shapes[len(shapes)-1])
}

// followMask reloads the values if the mask has grown since they were opened.
func followMask(ctx context.Context, values, mask *zarr.Array) error {
	shapes := shapesOf(values)
	if shapes == nil || slices.Equal(shapes[len(shapes)-1], mask.Shape()) {
		return nil
	}
	return values.Reload(ctx)
}

// before returns the spec as it was at an earlier swept shape.
func (s Spec) before(shape []int) Spec {
	s.Shape, s.Axes = shape, slices.Clone(s.Axes)
	for i, axis := range s.Axes {
		if axis.Values != nil {
			s.Axes[i].Values = reflect.ValueOf(axis.Values).Slice(0, shape[i]).Interface()
		}
	}
	return s
}

// matches reports whether the stored axes are to be matched with the wanted ones by value.
func (s Spec) matches(want Spec) bool {
	return want.Grow && want.Axes != nil && slices.Equal(axisNames(s.Axes), axisNames(want.Axes))
}

// describeValues is describe for a sweep whose mask may be absent or behind.
func describeValues(values *zarr.Array, want Spec) (Spec, error) {
	swept := want.Shape
	if shapes := shapesOf(values); shapes != nil {
		swept = shapes[len(shapes)-1]
	}
	return describe(values, swept, want, ErrMismatch)
}

// extendAxes takes the first step, if want has new values.
func extendAxes(ctx context.Context, path string, values *zarr.Array, want Spec) error {
	// Most calls find nothing new, and need no store that can be written.
	if doc, err := extendedDoc(ctx, path, values, want); doc == nil || err != nil {
		return err
	}
	return (*handle.Ref)(values).Update(ctx, func(st store.Writer, old *handle.Node) (current *handle.Node, _ error) {
		key := keypath.Join(old.Path, old.Name())
		withDoc := func(doc metadata.Doc) (*handle.Node, error) {
			node, err := old.WithDoc(old.Path, old.Name(), doc)
			if err == nil {
				err = old.CheckSame(old.Path, node)
			}
			if err != nil {
				return nil, err
			}
			return old.With(node)
		}
		err := hierarchy.UpdateDoc(ctx, st, key, func(doc metadata.Doc) (_ metadata.Doc, err error) {
			if doc == nil {
				return nil, fmt.Errorf("%s has %w, and is gone", key, zarr.ErrChanged)
			}
			if current, err = withDoc(doc); err != nil {
				return nil, err
			}
			doc, err = extendedDoc(ctx, path, (*zarr.Array)(handle.NewRef(current)), want)
			if doc != nil {
				current, err = withDoc(doc)
			}
			return doc, err
		})
		return current, err
	})
}

// extendedDoc returns the metadata of the values with what is new in want, or nil if nothing is.
func extendedDoc(ctx context.Context, path string, values *zarr.Array, want Spec) (metadata.Doc, error) {
	if shapesOf(values) == nil {
		return nil, nil
	}
	stored, err := describeValues(values, want)
	if err != nil || !stored.matches(want) {
		return nil, err
	}
	grown := stored
	grown.Axes, _, err = matchAxes(stored, want)
	if err != nil {
		return nil, err
	}
	grown.Shape = slices.Clone(stored.Shape)
	for i, axis := range grown.Axes {
		if axis.Values != nil {
			grown.Shape[i] = axis.len()
		}
	}
	if slices.Equal(grown.Shape, stored.Shape) {
		return nil, nil
	}
	if err := checkGrowth(ctx, path, values, stored, grown); err != nil {
		return nil, err
	}
	axes, err := recordAxes(grown.Axes)
	if err != nil {
		return nil, err
	}
	attrs := values.Attrs()
	fields, _ := attrs[recordKey].(map[string]any)
	fields["axes"], fields[earlierKey] = axes, shapesOf(values)
	node, err := (*handle.Ref)(values).Current().Resized(values.Path(), interleave(grown.ShapeMask, grown.Shape, grown.InternalShape))
	if err == nil {
		node, err = node.WithAttrs(values.Path(), attrs)
	}
	if err != nil {
		return nil, err
	}
	return node.Docs[node.Name()], nil
}

func checkGrowth(ctx context.Context, path string, values *zarr.Array, stored, grown Spec) error {
	if values.Format() != 3 {
		return fmt.Errorf("%w: in Zarr v2 it cannot grow, since its shape and its axes are in two files", ErrMismatch)
	}
	for i, axis := range grown.Axes {
		if old := reflect.TypeOf(stored.Axes[i].Values); stored.isTyped() && old != reflect.TypeOf(axis.Values) {
			return fmt.Errorf("%w: the coordinates of axis %q are an array of %v, which cannot hold the new values", ErrMismatch, axis.Name, old.Elem())
		}
	}
	if err := grown.checkSize(ErrSpec); err != nil {
		return err
	}
	output, err := findOutput(ctx, values.Store(), path)
	if output != nil {
		return fmt.Errorf("%w: it has shape %v, not %v; %s", ErrMismatch, stored.Shape, grown.Shape, runsCannotGrow)
	}
	return err
}

const (
	runsCannotGrow  = "an output of a pipefunc run cannot grow, since pipefunc refuses changed inputs"
	filesCannotGrow = "a " + FileArray + " cannot grow, since its shape gives the files their names"
)

// finishGrowing takes the last two steps.
func finishGrowing(ctx context.Context, path string, values, mask *zarr.Array, want Spec) error {
	stored, err := describeValues(values, want)
	if err == nil {
		err = writeAllCoordinates(ctx, values.Store(), path, stored)
	}
	if err != nil {
		return err
	}
	return growTo(ctx, mask, stored.Shape)
}

// growTo makes an array at least as large as a shape, whatever others make of it meanwhile.
func growTo(ctx context.Context, a *zarr.Array, shape []int) error {
	return objects.Retry(ctx, func() error {
		known := a.Shape()
		if len(known) != len(shape) {
			return fmt.Errorf("%w: %q has the shape %v, and not %d axes", ErrFormat, a.Path(), known, len(shape))
		}
		larger := slices.Clone(shape)
		for axis, extent := range known {
			larger[axis] = max(larger[axis], extent)
		}
		if slices.Equal(larger, known) {
			return nil
		}
		err := a.Resize(ctx, larger)
		if errors.Is(err, zarr.ErrChanged) && a.Reload(ctx) == nil && !slices.Equal(a.Shape(), known) {
			return store.ErrConflict
		}
		return err
	})
}
