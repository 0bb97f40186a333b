package label

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/variables"
)

// maxStandIns bounds the arrays that are opened for one variable.
const maxStandIns = 16

// WithStandIns returns a variable in which other labels stand in for the coordinates that its axes lack:
// text that its attribute "coordinates" names, such as the names of stations, or an array
// that bears an axis's name but does not name its own. What cannot be opened stands in for nothing.
func WithStandIns(ctx context.Context, v *variables.Variable) *variables.Variable {
	var names []string
	for _, axis := range v.Axes {
		if axis.Coordinate == nil && axis.Name != "" {
			names = append(names, axis.Name)
		}
	}
	if names == nil {
		return v
	}
	names = append(names, cf.References(v.Node.Attrs, "coordinates")...)
	labelled := *v
	labelled.Axes = slices.Clone(v.Axes)
	for _, name := range names[:min(len(names), maxStandIns)] {
		n, _ := nodetree.FindAbove(ctx, v.Node, name)
		if n == nil || !convention.IsLabels(n.Array.DType, n.Array.Shape) {
			continue
		}
		along := name
		if n.Array.Dims != nil {
			along = n.Array.Dims[0]
		}
		i := slices.IndexFunc(labelled.Axes, func(axis variables.Axis) bool {
			return axis.Coordinate == nil && axis.Name == along && axis.Length == n.Array.Shape[0]
		})
		if i < 0 || n.Array.Dims != nil && !subset.IsText(n.Array.DType) {
			continue
		}
		if alone, err := variables.Open(ctx, n); err == nil {
			labels := alone.Variables[0]
			labels.Axes[0].Positions = v.Axes[i].Positions
			labelled.Axes[i].Coordinate = labels
		}
	}
	return &labelled
}
