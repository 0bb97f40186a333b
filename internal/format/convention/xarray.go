package convention

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// xarray is the Climate and Forecast conventions as xarray stores them in Zarr.
//
// xarray takes a v2 array's fill value as its missing value. In v3 that is an
// attribute, and the fill value means nothing to it.
type xarray struct{ silent }

const missingAttribute = "missing_value"

// axes gives an axis to the nearest group that has its coordinate, or else to the array's own group.
func (xarray) axes(d *Dataset, at string) (axes []Axis) {
	group, _ := split(at)
	for _, name := range d.array(at).Dims {
		axis := Axis{name, group}
		for _, above := range slices.Backward(keypath.Ancestors(at)) {
			// Other conventions for pyramids use OME's key, and their levels too share only names.
			if above != group && d.attrs(above)["multiscales"] != nil {
				break
			}
			if d.isCoordinate(keypath.Join(above, name)) {
				axis.Owner = above
				break
			}
		}
		axes = append(axes, axis)
	}
	return axes
}

// isCoordinate reports whether there is an array at the path that bears the name of its only axis.
func (d *Dataset) isCoordinate(at string) bool {
	_, name := split(at)
	a := d.array(at)
	return a != nil && name != "" && slices.Equal(a.Dims, []string{name})
}

// Coordinates returns the paths of the coordinates and their bounds, all of which xarray reads to
// open a group. It leaves out those of an axis that no other array has, since they are the data.
func (d *Dataset) Coordinates() map[string]bool {
	found := map[string]bool{}
	for _, at := range d.arrays {
		if !d.isCoordinate(at) {
			continue
		}
		found[at] = true
		group, _ := split(at)
		for _, key := range []string{"bounds", "climatology"} {
			name, _ := d.attrs(at)[key].(string)
			if bounds := keypath.Join(group, name); d.array(bounds) != nil {
				found[bounds] = true
			}
		}
	}
	used := map[Axis]bool{}
	d.eachAxis(func(at string, axis Axis, _ int) { used[axis] = used[axis] || !found[at] })
	maps.DeleteFunc(found, func(at string, _ bool) bool {
		return !slices.ContainsFunc(d.Axes(at), func(axis Axis) bool { return used[axis] })
	})
	return found
}

func (xarray) convert(d *Dataset, c *conversion) {
	if c.source.Array == nil {
		return
	}
	c.spec = AsFormat(c.spec, c.Format, c.InGroup)
	if !isVariable(c.source.Array.Dims, c.spec.Shape, c.InGroup) {
		return
	}
	if c.Format == 3 {
		keepMissing(d, c)
	} else {
		keepFill(d, c)
	}
}

// AsFormat returns an array's spec in another format, with its missing value where xarray looks for
// it. inGroup says that the array is converted along with its group.
//
// [Dataset.Convert] begins with this. Unfinished jobs may have been planned by it alone, so its results must stay.
func AsFormat(spec metadata.Spec, format int, inGroup bool) metadata.Spec {
	if spec.Format == format {
		return spec
	}
	fill, _ := spec.Fill.(nd.Fill)
	spec.Format = format
	spec.Keys = ""
	spec.Attrs = maps.Clone(spec.Attrs)
	missing, hasMissing := cf.DecodeFill(spec.Attrs[cf.FillAttribute], spec.DType)
	variable := isVariable(spec.Dims, spec.Shape, inGroup)
	if format == 3 {
		if fill.IsNull() {
			spec.Fill = nil
		} else {
			missing = fill
		}
		if attribute, ok := cf.EncodeFill(missing, spec.DType); ok && variable {
			spec.Attrs[cf.FillAttribute] = attribute
		}
		return spec
	}
	switch {
	case !variable:
	case hasMissing:
		spec.Fill = missing
		delete(spec.Attrs, cf.FillAttribute)
	case IsZero(fill) || inGroup && !cf.IsNaN(fill):
		spec.Fill = nd.Fill{}
	}
	return spec
}

// keepMissing deals with the types whose attribute _FillValue makes xarray refuse a v3 array.
func keepMissing(d *Dataset, c *conversion) {
	attrs, t := c.spec.Attrs, c.spec.DType
	missing := c.source.Array.Fill
	if missing.IsNull() {
		missing, _ = cf.DecodeFill(attrs[cf.FillAttribute], t)
	}
	if _, ok := cf.EncodeFill(missing, t); ok || missing.IsNull() {
		return
	}
	_, wasStated := attrs[cf.FillAttribute]
	delete(attrs, cf.FillAttribute)
	text, isText := missing.Value().(string)
	switch {
	case IsZero(missing) && !wasStated, isBlank(missing, t): // a writer's default, or missing by nature
	case isText && (attrs[missingAttribute] == nil || attrs[missingAttribute] == text):
		attrs[missingAttribute] = text
	default:
		d.Notef(c.at, "in Zarr v3, xarray will not take the fill value %s for missing, since it has no way to say so for this type", describeFill(missing))
	}
}

// keepFill gives a v2 array its fill value back if that does no harm, or if other readers need it.
func keepFill(d *Dataset, c *conversion) {
	fill := c.source.Array.Fill
	now, _ := c.spec.Fill.(nd.Fill)
	declared, _ := cf.DecodeFill(c.spec.Attrs[missingAttribute], c.spec.DType)
	isRead := slices.ContainsFunc(conventions, func(each convention) bool { return each.readsFill(d, c.at) })
	switch {
	case now == fill:
	case now.IsNull() && (declared == fill || isRead || isBlank(fill, c.spec.DType)):
		c.spec.Fill = fill
	case !IsZero(fill) && !isBlank(fill, c.spec.DType):
		d.Notef(c.at, "the fill value %s becomes %s, since in Zarr v2 xarray takes the fill value for the missing value; every element keeps its value",
			describeFill(fill), describeFill(now))
	}
}

// FillAttribute returns the form in which xarray reads a value that is given for an
// array's attribute _FillValue, or why it would read none.
func FillAttribute(a *metadata.Array, value any) (any, error) {
	if !isVariable(a.Dims, a.Shape, true) || a.Opaque != nil {
		return value, nil
	}
	missing, ok := cf.DecodeFill(value, a.DType)
	if !ok {
		return nil, fmt.Errorf("%s is not a value of type %v", jsondoc.Brief(value), a.DType)
	}
	if a.Format == 2 {
		if !a.Fill.IsNull() && a.Fill != missing {
			return nil, fmt.Errorf("in Zarr v2, xarray takes the fill value, %s, in its place; set %s instead", describeFill(a.Fill), missingAttribute)
		}
		return value, nil
	}
	encoded, ok := cf.EncodeFill(missing, a.DType)
	if !ok {
		return nil, errors.New("xarray does not open a v3 array of this type that has one; set " + missingAttribute + " instead")
	}
	return encoded, nil
}

// isVariable reports whether xarray opens an array: each axis has a name, and a scalar lies in a group.
func isVariable(dims []string, shape []int, inGroup bool) bool {
	return dims != nil && !slices.Contains(dims, "") || len(shape) == 0 && inGroup
}

// IsZero reports whether a fill value is zero, or empty.
func IsZero(fill nd.Fill) bool {
	if text, ok := fill.Value().(string); ok {
		return text == ""
	}
	return !slices.ContainsFunc(fill.Bits(), func(b byte) bool { return b != 0 })
}

// isBlank reports whether a fill value is NaN or "not a time", which stand for no value anyway.
func isBlank(fill nd.Fill, t nd.DType) bool {
	isTime := t.Kind() == nd.KindDatetime || t.Kind() == nd.KindTimedelta
	return cf.IsNaN(fill) || isTime && fill.Value() == int64(math.MinInt64)
}

func describeFill(fill nd.Fill) string {
	switch value := fill.Value().(type) {
	case string, []byte:
		return fmt.Sprintf("%.60q", value)
	}
	return fmt.Sprintf("%.60s", fill)
}
