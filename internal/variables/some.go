package variables

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/nd"
)

// ReadSome is [Variable.Read] for only some of the picked positions: on each axis that remains, those in picks.
func (v *Variable) ReadSome(ctx context.Context, picks [][]int) (nd.View, error) {
	if v.shift.Degrees == nil {
		return blocks.Pick(ctx, v.Node, v.Region(), picks)
	}
	some := *v
	some.Axes = slices.Clone(v.Axes)
	for i, axis := range v.Axes {
		if axis.Positions.Dropped {
			continue
		}
		few := nd.Axis{Step: 1, Count: len(picks[0])}
		var degrees []float64
		for _, pick := range picks[0] {
			few.List = append(few.List, blocks.Position(axis.Positions, pick))
			if i == v.shift.Axis {
				degrees = append(degrees, v.shift.Degrees[pick])
			}
		}
		if i == v.shift.Axis {
			some.shift.Degrees = degrees
		}
		some.Axes[i].Positions = few
		picks = picks[1:]
	}
	return some.Read(ctx)
}
