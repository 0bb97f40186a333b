package images

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/nd"
)

// maxLength bounds an axis whose coordinate is worked out for a condition.
const maxLength = 1 << 24

// Pick returns the positions of the first level that a request asks for. Its conditions
// are on the centres of pixels, in the units of the axes, and on the labels of channels.
func (im *Image) Pick(request subset.Request) (nd.Region, error) {
	if im.Faults[0] != nil {
		return nd.Region{}, im.Faults[0]
	}
	first := im.Arrays[0].Array
	names := im.Names()
	members := []metadata.Member{{Node: bareArray(first.DType, first.Shape, names)}}
	part, err := subset.Resolve(subset.Source{Members: members, Meaning: convention.New(members), Outside: im.coordinate}, request)
	if err != nil {
		return nd.Region{}, err
	}
	if cuts := part.Cuts[""]; cuts != nil {
		return nd.Region{Axes: cuts}, nil
	}
	return nd.Select().Resolve(first.Shape, nil)
}

// Names returns the name of each axis. That of a TIFF's series is the one that its array has.
func (im *Image) Names() []string {
	if im.Group == nil && im.Arrays[0].Array.Dims != nil {
		return im.Arrays[0].Array.Dims
	}
	return ome.Names(im.Axes)
}

func bareArray(t nd.DType, shape []int, dims []string) *metadata.Node {
	return &metadata.Node{Format: 3, Array: &metadata.Array{Layout: metadata.Layout{DType: t, Shape: shape}, Dims: dims}}
}

// coordinate returns the labels of the axis of some name, or nil.
func (im *Image) coordinate(name string) (*subset.Variable, error) {
	axis := slices.Index(im.Names(), name)
	if axis < 0 {
		return nil, nil
	}
	length := im.Arrays[0].Array.Shape[axis]
	if length > maxLength {
		return nil, fmt.Errorf("an axis of %d pixels is %w of %d; pick by position", length, errs.ErrLimit, maxLength)
	}
	values, err := im.labels(axis, length)
	if err != nil {
		return nil, err
	}
	return &subset.Variable{
		Node:     bareArray(values.DType(), []int{length}, []string{name}),
		Read:     func() (nd.View, error) { return values, nil },
		Encoding: func() (cf.Encoding, error) { return cf.Of(values.DType(), nd.Fill{}, nil) },
	}, nil
}

func (im *Image) labels(axis, length int) (nd.View, error) {
	if axis == im.ChannelAxis() && len(im.Channels) == length && slices.ContainsFunc(im.Channels, func(c ome.Channel) bool { return c.Label != "" }) {
		var names []string
		for _, c := range im.Channels {
			names = append(names, c.Label)
		}
		return nd.ViewOf(names, length)
	}
	level := im.Levels[0]
	centres := make([]float64, length)
	for i := range centres {
		// Rounding undoes the error of the product, so that the third pixel of 0.1 lies at 0.3.
		text := strconv.FormatFloat(level.Translation[axis]+float64(i)*level.Scale[axis], 'e', 13, 64)
		centres[i], _ = strconv.ParseFloat(text, 64)
	}
	return nd.ViewOf(centres, length)
}
