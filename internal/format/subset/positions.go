package subset

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/nd"
)

func (r *resolver) selectPositions(sel nd.Selection) error {
	if root := r.Members[0]; root.Array != nil {
		return r.selectInArray(sel, root.Array.Shape)
	}
	indices, allNamed := sel.ByName()
	if !allNamed {
		return badf("in a group each index names its axis, and no axis twice, as in time=0:24,lat=5")
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		axes, err := r.named(name)
		if err != nil {
			return err
		}
		for _, axis := range axes {
			length, err := r.length(axis)
			if err != nil {
				return err
			}
			region, err := nd.Select(indices[name]).Resolve([]int{length}, []string{name})
			if outside, ok := errors.AsType[*nd.IndexError](err); ok {
				return badf("the axis %q has the length %d, and so no position %d", name, length, outside.Index)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if err := r.apply(name, r.places[axis], Simplest(region.Axes[0])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *resolver) selectInArray(sel nd.Selection, shape []int) error {
	dims := r.Meaning.Dims("")
	region, err := sel.Resolve(shape, dims)
	if err != nil {
		return err
	}
	if region.Points {
		return badf("points make no subset; pick along each axis")
	}
	for i, cut := range region.Axes {
		if convention.IsWhole(cut, shape[i]) {
			continue
		}
		name := fmt.Sprint(i)
		if dims != nil && dims[i] != "" {
			name = dims[i]
		}
		if err := r.apply(name, []place{{"", i}}, Simplest(cut)); err != nil {
			return err
		}
	}
	return nil
}

// Simplest turns a list of evenly spaced positions into a span, which is read faster.
func Simplest(cut nd.Axis) nd.Axis {
	if len(cut.List) == 0 {
		return cut
	}
	span := nd.Axis{Start: cut.List[0], Step: 1, Count: len(cut.List)}
	if span.Count > 1 {
		span.Step = cut.List[1] - cut.List[0]
	}
	for i, position := range cut.List {
		if span.Step == 0 || position != span.Start+i*span.Step {
			return cut
		}
	}
	return span
}
