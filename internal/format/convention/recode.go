package convention

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Recode returns the spec of the array at a path once its values are changed, and what converts
// them. The recoder is nil if nothing changes. The spec still has the source's codecs.
func (d *Dataset) Recode(at string, change cf.Change) (metadata.Spec, *cf.Recoder, error) {
	n := d.nodes[at]
	spec := n.Spec()
	encoding, _ := d.Encoding(at, nil) // cf.Recode judges a packing that cannot be used
	source := cf.Stored{Format: n.Format, DType: n.Array.DType, Fill: n.Array.Fill, Attrs: spec.Attrs}
	target, recoder, err := cf.Recode(source, encoding, change, func(text string) { d.Notef(at, "%s", text) })
	if recoder == nil || err != nil {
		return spec, nil, err
	}
	spec.DType, spec.Fill, spec.Attrs = target.DType, target.Fill, target.Attrs
	if ncObject(n, ncArray) != nil && spec.DType.Kind() == nd.KindFloat && spec.DType.Size() == 2 {
		d.Notef(at, "netCDF-C has no type %v, and will not open this variable", spec.DType)
	}
	retypeAttrs(n, spec)
	return spec, recoder, nil
}

// retypeAttrs corrects the types that NCZarr declares for the attributes of an array that was n, and is now spec.
func retypeAttrs(n *metadata.Node, spec metadata.Spec) {
	declared, _ := metadata.Docs{metadata.AttrsV2: spec.Attrs}.NCZarr(ncAttrs)
	types, ok := declared["types"].(metadata.Doc)
	if !ok {
		return
	}
	letters := map[nd.Kind]string{nd.KindInt: "i", nd.KindUint: "u", nd.KindFloat: "f"}
	own := fmt.Sprintf("<%s%d", letters[spec.DType.Kind()], spec.DType.Size())
	// netCDF-C masks by the attribute alone.
	if fill, _ := spec.Fill.(nd.Fill); n.Attrs[cf.FillAttribute] != nil && spec.Attrs[cf.FillAttribute] == nil && cf.IsNaN(fill) {
		spec.Attrs[cf.FillAttribute] = "NaN"
	}
	for name := range n.Attrs {
		if spec.Attrs[name] == nil {
			delete(types, name)
		}
	}
	for name, value := range spec.Attrs {
		switch {
		case slices.Contains(cf.TypedAttributes, name):
			types[name] = own
		case types[name] != nil && cf.RoleOf(name, spec.Attrs) == cf.Summarizing && fmt.Sprint(value) != fmt.Sprint(n.Attrs[name]):
			types[name] = "<f8"
		}
	}
}
