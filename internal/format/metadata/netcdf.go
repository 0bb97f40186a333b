package metadata

import (
	"encoding/base64"
	"path"
	"strings"

	"github.com/gozarr/zarr/nd"
)

// This file reads what netCDF-C says otherwise than other writers of an array's
// axes and fill value. Package convention has the rest of NCZarr.

// NCZarr returns one of netCDF-C's objects, such as "_nczarr_array", and the name of the document
// that holds it. Version 4.8 has it in upper case in the node's own document, 4.9 there in
// lower case, and 4.9.3 and later among the attributes. The object is nil if there is none.
func (d Docs) NCZarr(key string) (object Doc, document string) {
	for _, name := range []string{AttrsV2, ArrayV2, GroupV2, NodeV3} {
		holder := d[name]
		if name == NodeV3 {
			holder, _ = holder["attributes"].(Doc)
		}
		for _, spelled := range []string{key, strings.ToUpper(key)} {
			if object, ok := holder[spelled].(Doc); ok {
				return object, name
			}
		}
	}
	return nil, ""
}

// DimensionRefs returns the full path, such as "/group/x", of each of the rank
// NCZarr dimensions of an array, or nil.
func (d Docs) DimensionRefs(rank int) []string {
	array, _ := d.NCZarr("_nczarr_array")
	refs, _ := parseDims(array["dimension_references"], rank)
	if refs == nil {
		refs, _ = parseDims(array["dimrefs"], rank)
	}
	return refs
}

// dimsOfRefs returns the names that NCZarr gives an array's axes, or nil.
func (d Docs) dimsOfRefs(rank int) []string {
	dims := d.DimensionRefs(rank)
	for axis, ref := range dims {
		_, dims[axis] = path.Split(ref)
	}
	return dims
}

// plainTextFill returns the fill value of a v2 array of fixed-size bytes, if that
// is stored as netCDF-C's plain text and not in base64.
func plainTextFill(doc, attrs Doc, t nd.DType) (nd.Fill, bool) {
	text, ok := doc["fill_value"].(string)
	// The base64 of a whole element is longer than the element.
	if !ok || t.Kind() != nd.KindFixedBytes || len(text) > t.Size() {
		return nd.Fill{}, false
	}
	array, _ := Docs{ArrayV2: doc, AttrsV2: attrs}.NCZarr("_nczarr_array")
	_, notBase64 := base64.StdEncoding.DecodeString(text)
	// In its mode "zarr", netCDF-C stores none of its objects.
	if array == nil && (notBase64 == nil || attrs["_FillValue"] != text && doc["dtype"] != ">S1") {
		return nd.Fill{}, false
	}
	fill, err := nd.NewFill(t, text)
	return fill, err == nil
}

// SpecWithoutNCZarr is Spec without the names of axes that only NCZarr gives. Unfinished jobs may have been planned so.
func (n *Node) SpecWithoutNCZarr() Spec {
	spec := n.Spec()
	if n.Format == 2 && n.Docs[AttrsV2][dimsKeyV2] == nil {
		spec.Dims = nil
	}
	return spec
}
