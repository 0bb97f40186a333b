package convention

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Above goes before the name of an array that lies in a group above a dataset's root, to make its path.
const Above = "../"

// Part is what a subset keeps of a dataset.
type Part struct {
	// Kept has the paths of the nodes, with the groups above each.
	Kept map[string]bool
	// Cuts has the positions on each axis of the kept arrays that are not whole.
	Cuts map[string][]nd.Axis
	// Shifts has the arrays whose longitudes get other labels, even coordinates that are not kept, or lie [Above] the root.
	Shifts map[string]Shift
}

// Shift is the whole turns that are added to longitudes, or to their bounds.
type Shift struct {
	// Axis is the axis of the array along which they lie.
	Axis int
	// Degrees has what is added at each position that is kept.
	Degrees []float64
}

// IsWhole reports whether a cut keeps all of an axis of some length as it is.
func IsWhole(cut nd.Axis, length int) bool {
	return !cut.Dropped && cut.List == nil && cut.Count == length && cut.Step == 1
}

// subsetting is a dataset on its way to one of its parts.
type subsetting struct {
	Part
	// edited has copies of the documents that change.
	edited     map[string]metadata.Docs
	renumbered map[string]bool
}

// Subset returns the nodes of a part of the dataset, in which the conventions' metadata is true
// of that part, and their dataset, which has the notes of d. What cannot be corrected is noted.
// It fails with [nd.ErrSelection] if the part would be read wrong.
//
// reshape is given each array that is cut, and returns it in its new shape.
func (d *Dataset) Subset(part Part, reshape func(at string, n *metadata.Node) (*metadata.Node, error)) ([]metadata.Member, *Dataset, error) {
	s := &subsetting{Part: part, edited: map[string]metadata.Docs{}, renumbered: map[string]bool{}}
	for _, each := range conventions {
		if err := each.subset(d, s); err != nil {
			return nil, nil, fmt.Errorf("%w: %w", nd.ErrSelection, err)
		}
	}
	var members []metadata.Member
	for _, at := range s.paths() {
		n := d.nodes[at]
		var err error
		if docs := s.edited[at]; docs != nil {
			n, err = metadata.Parse(at, docs)
		}
		if err == nil && part.Cuts[at] != nil {
			n, err = reshape(at, n)
		}
		if err != nil {
			return nil, nil, errs.In(at, err)
		}
		members = append(members, metadata.Member{Path: at, Node: n})
	}
	metadata.SortMembers(members)
	subset := New(members)
	subset.renumbered = s.renumbered
	d.mu.Lock()
	defer d.mu.Unlock()
	for text, paths := range d.notes {
		subset.notes[text] = slices.Clone(paths)
	}
	return members, subset, nil
}

// paths returns those of the kept nodes, in order.
func (s *subsetting) paths() []string { return slices.Sorted(maps.Keys(s.Kept)) }

// leavesOut reports whether there is a node at the path, and it is not kept.
func (s *subsetting) leavesOut(d *Dataset, at string) bool { return d.nodes[at] != nil && !s.Kept[at] }

// along returns the positions that an array keeps on an axis, unless it lacks the axis or keeps it whole.
func (s *subsetting) along(d *Dataset, at, name string) (cut nd.Axis, isCut bool) {
	if s.Cuts[at] == nil {
		return cut, false
	}
	i := slices.Index(d.Dims(at), name)
	if i < 0 {
		return cut, false
	}
	return s.Cuts[at][i], !IsWhole(s.Cuts[at][i], d.array(at).Shape[i])
}

// edit returns the documents of a node, which may be changed.
func (s *subsetting) edit(d *Dataset, at string) metadata.Docs {
	if s.edited[at] != nil {
		return s.edited[at]
	}
	n := d.nodes[at]
	if n.Docs == nil {
		n, _ = metadata.Build(at, n.Format, nil, metadata.Doc{}) // an empty group is always valid
	}
	docs := metadata.Docs{}
	for name, doc := range n.Docs {
		if doc != nil {
			docs[name] = metadata.CloneDoc(doc)
		}
	}
	s.edited[at] = docs
	return docs
}

// editAttrs returns the attributes of a node, which may be changed.
func (s *subsetting) editAttrs(d *Dataset, at string) metadata.Doc {
	docs := s.edit(d, at)
	if d.nodes[at].Format == 2 {
		if docs[metadata.AttrsV2] == nil {
			docs[metadata.AttrsV2] = metadata.Doc{}
		}
		return docs[metadata.AttrsV2]
	}
	attrs, _ := docs[metadata.NodeV3]["attributes"].(metadata.Doc)
	if attrs == nil {
		attrs = metadata.Doc{}
		docs[metadata.NodeV3]["attributes"] = attrs
	}
	return attrs
}
