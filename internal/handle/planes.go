package handle

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// Stack returns what a stream was given, one plane or several, as a stack along a first
// axis. It fails unless the planes have the given shape and type.
func Stack(planes nd.View, plane []int, t nd.DType) (nd.View, error) {
	if planes.DType().Packed() != t {
		return nd.View{}, fmt.Errorf("%w: the array holds %v, not %v", nd.ErrType, t, planes.DType())
	}
	shape := planes.Shape()
	if slices.Equal(shape, plane) {
		return planes.Broadcast(append([]int{1}, shape...)...)
	}
	if len(shape) == 0 || !slices.Equal(shape[1:], plane) {
		return nd.View{}, fmt.Errorf("%w: a plane of the array has shape %v, but the view has %v", nd.ErrShape, plane, shape)
	}
	return planes, nil
}
