package codec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/nd"
)

type reshapeCodec struct{ output }

func newReshape(config Config, in Input) (any, error) {
	if err := cmp.Or(in.needElements(), config.require("shape")); err != nil {
		return nil, err
	}
	shape, ok := reshaped(config["shape"], in.Shape)
	if !ok {
		return nil, badSetting("shape", config["shape"], fmt.Sprintf("a way to reshape %v", in.Shape))
	}
	return &reshapeCodec{output{shape, in.DType, in.Fill}}, nil
}

// reshaped works out a shape of which each entry is an extent, a list of the axes of from, or -1.
func reshaped(setting any, from []int) ([]int, bool) {
	product := func(shape []int) int { return Input{Shape: shape}.count() }
	entries, ok := asList(setting)
	shape, axes := make([]int, len(entries)), make([][]int, len(entries))
	inferred, lastAxis := -1, -1
	for i := 0; ok && i < len(entries); i++ {
		if extent, isExtent := asInt(entries[i]); isExtent {
			if extent == -1 && inferred < 0 {
				extent, inferred = 1, i
			}
			shape[i], ok = extent, extent > 0
			continue
		}
		axes[i], ok = asInts(entries[i])
		var extents []int
		for _, axis := range axes[i] {
			if axis <= lastAxis || axis >= len(from) {
				return nil, false
			}
			extents, lastAxis = append(extents, from[axis]), axis
		}
		shape[i] = product(extents)
	}
	if !ok {
		return nil, false
	}
	if inferred >= 0 {
		shape[inferred] = product(from) / max(product(shape), 1)
	}
	for i, list := range axes {
		if len(list) > 0 && (product(shape[:i]) != product(from[:list[0]]) || product(shape[i+1:]) != product(from[slices.Max(list)+1:])) {
			return nil, false
		}
	}
	return shape, product(shape) == product(from)
}

func (*reshapeCodec) EncodeArray(dst, src nd.Elements) error {
	copy(dst.Bytes, src.Bytes)
	copy(dst.Strings, src.Strings)
	copy(dst.Blobs, src.Blobs)
	return nil
}

func (c *reshapeCodec) DecodeArray(dst, src nd.Elements) error { return c.EncodeArray(dst, src) }
