package variables

import (
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/nd"
)

// Take returns some of the positions that were picked on the first axis, which it keeps even if that was dropped.
// They are counted from the first that was picked. Longitudes keep the labels that were asked for.
func (v *Variable) Take(picks []int) *Variable {
	taken := *v
	taken.Axes = slices.Clone(v.Axes)
	positions := nd.Axis{Step: 1, Count: len(picks), List: make([]int, len(picks))}
	for i, pick := range picks {
		positions.List[i] = blocks.Position(v.Axes[0].Positions, pick)
	}
	taken.Axes[0].Positions = positions
	taken.Axes[0].Coordinate = nil
	if v.shift.Degrees != nil && v.shift.Axis == 0 {
		taken.shift.Degrees = make([]float64, len(picks))
		for i, pick := range picks {
			taken.shift.Degrees[i] = v.shift.Degrees[pick]
		}
	}
	return &taken
}
