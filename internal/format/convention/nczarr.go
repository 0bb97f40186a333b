package convention

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// nczarr is what netCDF-C adds to Zarr v2. A group declares its dimensions with
// their lengths, and an array refers to them by their paths below the dataset's root.
type nczarr struct{ silent }

// The objects of NCZarr, as metadata.Docs.NCZarr takes them.
const (
	ncRoot  = "_nczarr_superblock"
	ncGroup = "_nczarr_group"
	ncArray = "_nczarr_array"
	ncAttrs = "_nczarr_attr"
)

func ncObject(n *metadata.Node, key string) metadata.Doc {
	if n == nil {
		return nil
	}
	object, _ := n.Docs.NCZarr(key)
	return object
}

// ncRootOf returns the root of the NCZarr dataset that holds a node, if that is among the nodes.
func ncRootOf(d *Dataset, at string) (string, bool) {
	for _, group := range slices.Backward(keypath.Ancestors(at)) {
		if ncObject(d.nodes[group], ncRoot) != nil {
			return group, true
		}
	}
	return "", false
}

func (nczarr) axes(d *Dataset, at string) (axes []Axis) {
	refs := d.nodes[at].Docs.DimensionRefs(len(d.array(at).Shape))
	root, ok := ncRootOf(d, at)
	if !ok {
		return nil
	}
	for _, ref := range refs {
		group, name := split(strings.TrimPrefix(ref, "/"))
		axes = append(axes, Axis{name, keypath.Join(root, group)})
	}
	return axes
}

// IsScalar reports whether the array at a path is one of NCZarr's scalars, which have the shape (1) and one chunk of that shape.
func (d *Dataset) IsScalar(at string) bool {
	array := ncObject(d.nodes[at], ncArray)
	return array["storage"] == "scalar" || jsondoc.Equal(array["scalar"], 1)
}

func (nczarr) readsFill(d *Dataset, at string) bool { return ncObject(d.nodes[at], ncArray) != nil }

func (nczarr) convert(d *Dataset, c *conversion) {
	if c.Format == 3 && ncObject(c.source, ncRoot) != nil {
		d.Notef(c.at, "this NCZarr dataset will not open in netCDF-C, which reads only Zarr v2")
	}
}

// restore keeps char apart from strings of one byte, and the fill value of both in plain text.
func (nczarr) restore(source, built *metadata.Node) {
	if built.Format != 2 || ncObject(built, ncArray) == nil {
		return
	}
	doc, attrs := built.Docs[metadata.ArrayV2], built.Docs[metadata.AttrsV2]
	if built.Array.DType.Kind() == nd.KindFixedBytes {
		if text, ok := built.Array.Fill.Value().([]byte); ok {
			doc["fill_value"] = string(text)
		}
		if source.Format == 2 {
			doc["dtype"] = source.Docs[metadata.ArrayV2]["dtype"]
		} else if built.Array.DType.Size() == 1 && attrs["_nczarr_maxstrlen"] == nil {
			doc["dtype"] = ">S1"
		}
	}
	// Its type is still declared if the attribute has only moved into the fill value.
	types, _ := ncObject(built, ncAttrs)["types"].(metadata.Doc)
	if source.Format == 3 && types[cf.FillAttribute] != nil && doc["fill_value"] != nil {
		attrs[cf.FillAttribute] = doc["fill_value"]
	}
}

func (nczarr) governs(group *metadata.Node) bool { return ncObject(group, ncGroup) != nil }

func (n nczarr) checkGrowth(d *Dataset, growing map[string]bool, dim string) error {
	grown := map[Axis]bool{}
	for at := range growing {
		for _, axis := range n.axes(d, at) {
			grown[axis] = axis.Name == dim
		}
	}
	for _, at := range d.arrays {
		if !growing[at] && slices.ContainsFunc(n.axes(d, at), func(axis Axis) bool { return grown[axis] }) {
			return fmt.Errorf("%q shares the NCZarr dimension %q, and would not grow; append to the group that declares it", "/"+at, dim)
		}
	}
	return nil
}

// subset corrects the lengths and the members that the groups declare.
func (n nczarr) subset(d *Dataset, s *subsetting) error {
	lengths := map[Axis]int{}
	for _, at := range d.arrays {
		for i, cut := range s.Cuts[at] {
			if cut.Dropped && ncObject(d.nodes[at], ncArray) != nil {
				return fmt.Errorf("%q is an NCZarr variable, which cannot lose an axis; pick a range of one element instead", "/"+at)
			}
			if axes := n.axes(d, at); axes != nil {
				lengths[axes[i]] = cut.Count
			}
		}
	}
	for at, node := range d.nodes {
		if !s.Kept[at] || ncObject(node, ncGroup) == nil {
			continue
		}
		group, _ := s.edit(d, at).NCZarr(ncGroup)
		eachDimension(group, func(name string, holder metadata.Doc, key string) {
			if length, ok := lengths[Axis{name, at}]; ok {
				holder[key] = json.Number(strconv.Itoa(length))
			}
		})
		for _, key := range []string{"vars", "arrays", "groups"} {
			if names, ok := group[key].([]any); ok {
				group[key] = slices.DeleteFunc(names, func(name any) bool { return s.leavesOut(d, keypath.Join(at, fmt.Sprint(name))) })
			}
		}
	}
	return nil
}

// eachDimension visits the dimensions that an NCZarr group declares. The length of each is holder[key].
func eachDimension(group metadata.Doc, visit func(name string, holder metadata.Doc, key string)) {
	for _, spelling := range []string{"dims", "dimensions"} {
		switch dims := group[spelling].(type) {
		case metadata.Doc:
			for name, value := range dims {
				if details, ok := value.(metadata.Doc); ok {
					visit(name, details, "size")
				} else {
					visit(name, dims, name)
				}
			}
		case []any:
			for _, details := range jsondoc.Objects(dims) {
				name, _ := details["name"].(string)
				visit(name, details, "size")
			}
		}
	}
}

// declaredLengths returns the lengths that the groups state.
func (d *Dataset) declaredLengths() map[Axis]int {
	lengths := map[Axis]int{}
	for at, n := range d.nodes {
		eachDimension(ncObject(n, ncGroup), func(name string, holder metadata.Doc, key string) {
			if length, err := jsondoc.Int(holder[key]); err == nil {
				lengths[Axis{name, at}] = length
			}
		})
	}
	return lengths
}

// Declaration is the place where a group states the length of an axis.
type Declaration struct {
	Axis
	// Document is the name of the owner's document that states it.
	Document string
	// Array is the path of one array that has the axis.
	Array string
}

// Declarations returns what else must change when the arrays at some paths get another length along the axis dim.
func (d *Dataset) Declarations(paths []string, dim string) (found []Declaration) {
	pending := d.declaredLengths()
	for _, at := range paths {
		for _, axis := range (nczarr{}).axes(d, at) {
			if _, ok := pending[axis]; ok && axis.Name == dim {
				_, document := d.nodes[axis.Owner].Docs.NCZarr(ncGroup)
				found = append(found, Declaration{axis, document, at})
				delete(pending, axis)
			}
		}
	}
	return found
}

// WithLength returns a copy of the document in which the axis has a length, or nil if nothing would change.
func (decl Declaration) WithLength(doc metadata.Doc, length int) (edited metadata.Doc) {
	clone := metadata.CloneDoc(doc)
	group, _ := metadata.Docs{decl.Document: clone}.NCZarr(ncGroup)
	eachDimension(group, func(name string, holder metadata.Doc, key string) {
		if old, err := jsondoc.Int(holder[key]); name == decl.Name && (err != nil || old != length) {
			holder[key] = json.Number(strconv.Itoa(length))
			edited = clone
		}
	})
	return edited
}

// CheckWhole notes what the nodes lose by being copied without those above them.
func (d *Dataset) CheckWhole() {
	if root := d.nodes[""]; ncObject(root, ncGroup) != nil && ncObject(root, ncRoot) == nil {
		d.Notef("", "this group is only part of an NCZarr dataset, and netCDF-C may not open it without the groups above")
	}
}
