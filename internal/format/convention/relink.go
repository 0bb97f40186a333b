package convention

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	ngff "github.com/gozarr/zarr/internal/format/ome"
)

// This file says what else must change when a node is moved or removed.

// Edit replaces one attribute of a node, or one key of its v2 document.
type Edit struct {
	// Node is the node's path after the move.
	Node     string `json:"node"`
	Document string `json:"document"`
	Key      string `json:"key"`
	// Old and New are JSON.
	Old string `json:"old"`
	New string `json:"new"`
}

// Apply edits a document. It reports whether that has changed it, and whether it now has the new value.
func (e Edit) Apply(doc metadata.Doc) (changed, done bool) {
	holder := keysOf(e.Document, doc)
	was, wasErr := jsondoc.Parse([]byte(e.Old))
	now, nowErr := jsondoc.Parse([]byte(e.New))
	switch stored, found := holder[e.Key]; {
	case wasErr != nil || nowErr != nil || !found:
		return false, false
	case !jsondoc.Equal(stored, was):
		return false, jsondoc.Equal(stored, now)
	}
	holder[e.Key] = now
	return true, true
}

// keysOf returns the object of a document that an [Edit] changes.
func keysOf(document string, doc metadata.Doc) metadata.Doc {
	if document == metadata.NodeV3 {
		doc, _ = doc["attributes"].(metadata.Doc)
	}
	return doc
}

// relinking is a dataset in which a node, with all below it, goes to another path or away.
type relinking struct {
	// subsetting holds the edited documents, by the old paths.
	subsetting
	before, after *Dataset
	// to is empty for a removal.
	from, to string
}

// Move returns the edits that keep the nodes' references true when the node at one path
// gets another, and notes what cannot be corrected. Neither path is the root's.
func (d *Dataset) Move(from, to string) []Edit { return d.relink(from, to) }

// Remove returns the edits that take the node at a path off the lists without
// which the dataset would not open, and notes what else still refers to it.
func (d *Dataset) Remove(at string) []Edit { return d.relink(at, "") }

func (d *Dataset) relink(from, to string) (edits []Edit) {
	r := &relinking{subsetting: subsetting{edited: map[string]metadata.Docs{}}, before: d, from: from, to: to}
	var members []metadata.Member
	for at, n := range d.nodes {
		if now, stays := r.pathOf(at); stays {
			members = append(members, metadata.Member{Path: now, Node: n})
		}
	}
	r.after = New(members)
	for at := range d.nodes {
		if _, stays := r.pathOf(at); stays {
			r.relinkVariables(at)
			r.relinkAxes(at)
			r.relinkImage(at)
			r.relinkNCZarr(at)
		}
	}
	for _, at := range slices.Sorted(maps.Keys(r.edited)) {
		now, _ := r.pathOf(at)
		for _, document := range slices.Sorted(maps.Keys(r.edited[at])) {
			old, edited := keysOf(document, d.nodes[at].Docs[document]), keysOf(document, r.edited[at][document])
			for _, key := range slices.Sorted(maps.Keys(old)) {
				if !jsondoc.Equal(old[key], edited[key]) {
					edits = append(edits, Edit{now, document, key, spell(old[key]), spell(edited[key])})
				}
			}
		}
	}
	return edits
}

func spell(value any) string {
	text, _ := jsondoc.Format(value, "") // it was parsed from JSON
	return string(text)
}

// pathOf returns where the node at a path will be, unless it is removed.
func (r *relinking) pathOf(at string) (now string, stays bool) {
	if !keypath.IsWithin(at, r.from) {
		return at, true
	}
	return keypath.Join(r.to, keypath.Relative(r.from, at)), r.to != ""
}

// notef notes something of a node that stays, under its new path.
func (r *relinking) notef(at, format string, args ...any) {
	now, _ := r.pathOf(at)
	r.before.Notef(now, format, args...)
}

// geometryAttributes name the variables of a geometry, beside its node_coordinates.
var geometryAttributes = []string{"node_count", "part_node_count", "interior_ring"}

// relinkVariables rewrites each name that would no longer mean the same array, whichever of the two has moved.
func (r *relinking) relinkVariables(at string) {
	now, _ := r.pathOf(at)
	group := r.after.groupOf(now)
	for _, attribute := range slices.Concat(placingAttributes, relatedAttributes, geometryAttributes) {
		stated := r.before.attrs(at)[attribute]
		if stated == nil {
			continue
		}
		rewritten := cf.WithReferences(attribute, stated, func(name string) string {
			meant, found := r.before.Find(r.before.groupOf(at), name)
			target, stays := r.pathOf(meant)
			means := func(spelling string) bool {
				other, ok := r.after.Find(group, spelling)
				return ok && other == target
			}
			switch {
			case !found || stays && means(name):
				return name
			case !stays:
				r.notef(at, "the attribute %s still names %q, which is removed", attribute, name)
				return name
			}
			spelling := path.Base(target)
			if !means(spelling) {
				spelling = "/" + target
			}
			if strings.Contains(spelling, ":") || len(strings.Fields(spelling)) != 1 {
				r.notef(at, "the attribute %s still names %q, since it cannot hold a name with spaces or colons", attribute, name)
				return name
			}
			if spelling[0] == '/' {
				r.notef(at, "the attribute %s now names %q by its path, which CF allows and xarray does not follow", attribute, spelling)
			}
			return spelling
		})
		if !jsondoc.Equal(stated, rewritten) {
			r.editAttrs(r.before, at)[attribute] = rewritten
		}
	}
}

// relinkAxes notes the axes of an array that lose their coordinate, or get another.
func (r *relinking) relinkAxes(at string) {
	if r.before.array(at) == nil {
		return
	}
	now, _ := r.pathOf(at)
	for _, axis := range r.before.Axes(at) {
		old, had := r.before.CoordinateOf(axis)
		target, stays := r.pathOf(old)
		coordinate, has := r.after.CoordinateOf(Axis{axis.Name, r.after.groupOf(now)})
		switch {
		case had && !has && stays:
			r.notef(at, "the axis %q keeps its name, and %q is no longer its coordinate", axis.Name, "/"+target)
		case had && !has:
			r.notef(at, "the axis %q loses its coordinate", axis.Name)
		case has && (!had || !stays || coordinate != target):
			r.notef(at, "the axis %q now has the coordinate %q", axis.Name, "/"+coordinate)
		}
	}
}

// relinkImage corrects the paths by which an OME-Zarr group lists its levels, its labels and its fields.
func (r *relinking) relinkImage(at string) {
	if r.before.array(at) != nil {
		return
	}
	now, _ := r.pathOf(at)
	relisted := func(listed any, mayChange bool) any {
		name, ok := listed.(string)
		member := path.Join(at, name)
		target, stays := r.pathOf(member)
		switch {
		case !ok || r.before.nodes[member] == nil || stays && target == path.Join(now, name):
		case stays && mayChange && keypath.IsWithin(target, now):
			return keypath.Relative(now, target)
		default:
			r.notef(at, "its OME-Zarr metadata still lists %q, which is no longer there", name)
		}
		return listed
	}
	ngff.Relist(r.editAttrs(r.before, at), path.Base(at), relisted)
}

// relinkNCZarr corrects the members that a group lists, and the paths of an array's dimensions.
func (r *relinking) relinkNCZarr(at string) {
	if ncObject(r.before.nodes[at], ncArray) != nil {
		r.relinkDimensions(at)
	}
	if ncObject(r.before.nodes[at], ncGroup) == nil {
		return
	}
	group, _ := r.edit(r.before, at).NCZarr(ncGroup)
	oldParent, oldName := split(r.from)
	newParent, newName := split(r.to)
	keys := []string{"groups"}
	if r.before.array(r.from) != nil {
		keys = []string{"vars", "arrays"}
	} else if r.before.nodes[r.from] == nil {
		keys = []string{"vars", "arrays", "groups"} // a damaged node, which can only be removed
	}
	isNCZarr := ncObject(r.before.nodes[r.from], ncArray) != nil || ncObject(r.before.nodes[r.from], ncGroup) != nil
	for _, key := range keys {
		names, ok := group[key].([]any)
		if !ok {
			continue
		}
		place := len(names)
		if i := slices.IndexFunc(names, func(name any) bool { return name == oldName }); at == oldParent && i >= 0 {
			names, place = slices.Delete(names, i, i+1), i
		}
		if at == newParent && r.to != "" && isNCZarr {
			names = slices.Insert(names, place, any(newName))
		}
		group[key] = names
	}
	if at == oldParent && r.to != "" && isNCZarr && ncObject(r.before.nodes[newParent], ncGroup) == nil {
		r.notef(r.from, "netCDF-C will not find this, since its new group is no NCZarr group")
	}
}

func (r *relinking) relinkDimensions(at string) {
	root, ok := ncRootOf(r.before, at)
	if !ok {
		return
	}
	now, _ := r.pathOf(at)
	newRoot, _ := r.pathOf(root)
	array, _ := r.edit(r.before, at).NCZarr(ncArray)
	for _, key := range []string{"dimension_references", "dimrefs"} {
		refs, _ := array[key].([]any)
		for i, ref := range refs {
			text, _ := ref.(string)
			group, name := split(strings.TrimPrefix(text, "/"))
			owner, stays := r.pathOf(keypath.Join(root, group))
			if !stays || !keypath.IsWithin(now, owner) {
				r.notef(at, "its NCZarr dimension %q is declared in no group above it, so netCDF-C may not open it", name)
			}
			if moved := keypath.Relative(newRoot, owner); stays && keypath.IsWithin(owner, newRoot) && moved != group {
				refs[i] = "/" + keypath.Join(moved, name)
			}
		}
	}
}
