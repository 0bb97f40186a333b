package job

import (
	"context"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// AsFormat returns the spec under which xarray sees the same variable in
// another format. inGroup says that the array is converted along with its group.
//
// xarray takes a v2 array's fill value as its missing value. In v3 that is an
// attribute, and the fill value means nothing to it.
func AsFormat(spec metadata.Spec, format int, inGroup bool) metadata.Spec {
	if spec.Format == format {
		return spec
	}
	fill, _ := spec.Fill.(nd.Fill)
	spec.Format, spec.Keys, spec.Attrs = format, "", maps.Clone(spec.Attrs)
	missing, hasMissing := cf.DecodeFill(spec.Attrs[cf.FillAttribute], spec.DType)
	isVariable := namesAxes(spec.Dims) || len(spec.Shape) == 0 && inGroup
	if format == 3 {
		if fill.IsNull() {
			spec.Fill = nil
		} else {
			missing = fill
		}
		if attribute, ok := cf.EncodeFill(missing, spec.DType); ok && isVariable {
			spec.Attrs[cf.FillAttribute] = attribute
		}
		return spec
	}
	switch {
	case !isVariable:
	case hasMissing:
		spec.Fill = missing
		delete(spec.Attrs, cf.FillAttribute)
	case IsZero(fill) || inGroup && !isNaN(fill):
		spec.Fill = nd.Fill{}
	}
	return spec
}

// namesAxes reports whether an array has axes and each has a name.
func namesAxes(dims []string) bool { return dims != nil && !slices.Contains(dims, "") }

// IsZero reports whether a fill value is zero, or empty.
func IsZero(fill nd.Fill) bool {
	if text, ok := fill.Value().(string); ok {
		return text == ""
	}
	return !slices.ContainsFunc(fill.Bits(), func(b byte) bool { return b != 0 })
}

func isNaN(fill nd.Fill) bool {
	switch x := fill.Value().(type) {
	case float32:
		return math.IsNaN(float64(x))
	case float64:
		return math.IsNaN(x)
	}
	return false
}

// ReadAlike reports whether an absent chunk reads the same under two fill values.
func ReadAlike(a, b nd.Fill, t nd.DType) bool {
	zero, _ := nd.NewFill(t, nil)
	return a == b || a.IsNull() && b == zero || a == zero && b.IsNull()
}

// DecodeAlike reports whether the start of a box of an array gives the same values
// under the metadata of another format.
func DecodeAlike(ctx context.Context, n *handle.Node, other *metadata.Node, box blocks.Box) (bool, error) {
	if slices.Contains(box.Shape, 0) {
		return true, nil
	}
	want, err := blocks.ReadSample(ctx, blocks.Whole(n), box)
	if err != nil {
		return false, err
	}
	array := *other.Array
	array.Keys = n.Array.Keys
	converted, err := handle.Unpublished(n.Store, n.Path, &metadata.Node{Format: other.Format, Array: &array}, n.Options)
	if err != nil {
		return false, nil
	}
	got, err := blocks.ReadSample(ctx, blocks.Whole(converted), box)
	if err != nil {
		return false, ctx.Err()
	}
	x, _ := want.Elements()
	y, _ := got.Elements()
	return reflect.DeepEqual(x, y), nil
}
