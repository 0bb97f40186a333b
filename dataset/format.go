package dataset

import (
	"context"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/layout"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/nd"
)

// asFormat returns the spec under which xarray sees the same variable in
// another format. inGroup says that the array is converted along with its group.
//
// xarray takes a v2 array's fill value as its missing value. In v3 that is an
// attribute, and the fill value means nothing to it.
func asFormat(spec zarr.Spec, format int, inGroup bool) zarr.Spec {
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
	case isZero(fill) || inGroup && !isNaN(fill):
		spec.Fill = nd.Fill{}
	}
	return spec
}

// expressible returns a converted spec without what its format lacks: shards and
// a rectilinear grid in v2, and codecs that cannot be translated.
func expressible(ctx context.Context, spec zarr.Spec) (zarr.Spec, error) {
	if spec.Format == 2 {
		if err := layout.Flatten(&spec); err != nil {
			return spec, err
		}
	}
	if _, err := nodeOfSpec(ctx, spec); err != nil {
		spec.Codecs = nil
	}
	return spec, nil
}

// namesAxes reports whether an array has axes and each has a name.
func namesAxes(dims []string) bool { return dims != nil && !slices.Contains(dims, "") }

func isZero(fill nd.Fill) bool {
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

// readAlike reports whether an absent chunk reads the same under two fill values.
func readAlike(a, b nd.Fill, t nd.DType) bool {
	zero, _ := nd.NewFill(t, nil)
	return a == b || a.IsNull() && b == zero || a == zero && b.IsNull()
}

// decodeAlike reports whether the start of one of an array's cells gives the
// same values under the metadata of another format.
func decodeAlike(ctx context.Context, p placed, other *meta.Node, cell int) (bool, error) {
	cells := p.cells()
	if cells.Len() == 0 {
		return true, nil
	}
	array := *other.Array
	array.Keys = p.Array.Keys
	var decoded [2]nd.Elements
	for i, n := range []*meta.Node{p.Node, {Format: other.Format, Array: &array}} {
		values, err := placed{Node: n, store: p.store, dir: p.dir}.bind(0)
		if err == nil {
			decoded[i], err = readSample(ctx, values, array.DType, cells.Box(cell))
		}
		if err != nil && (i == 0 || ctx.Err() != nil) {
			return false, err
		} else if err != nil {
			return false, nil
		}
	}
	return reflect.DeepEqual(decoded[0], decoded[1]), nil
}

// readSample returns some thousand elements from the start of a box.
func readSample(ctx context.Context, src valueStore, t nd.DType, box rechunk.Box) (nd.Elements, error) {
	shape, room := slices.Clone(box.Shape), 4096
	for i := range slices.Backward(shape) {
		shape[i] = min(shape[i], room)
		room /= shape[i]
	}
	values, err := nd.New(t, shape...)
	if err == nil {
		err = src.Read(ctx, nd.Box(box.Start, shape), values)
	}
	if err != nil {
		return nd.Elements{}, err
	}
	return values.Elements()
}
