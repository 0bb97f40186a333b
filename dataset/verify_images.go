package dataset

import (
	"slices"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
)

// checkImages holds the OME-Zarr metadata of each group to the nodes that it lists.
func (v *verifier) checkImages() {
	nodes := map[string]*metadata.Node{}
	var groups []string
	for _, m := range v.nodes {
		nodes[m.Path] = m.Node
		if m.Array == nil {
			groups = append(groups, m.Path)
		}
	}
	slices.Sort(groups)
	for _, f := range ome.CheckGroups(groups, func(at string) *metadata.Node { return nodes[at] }) {
		if f.Absent != "" && v.lost[keypath.Join(v.root, f.Absent)] {
			continue // it is there, and has been reported under its own key
		}
		problem := ProblemInconsistent
		if f.Fatal {
			problem = ProblemDamaged
		}
		v.found(problem, keypath.Join(keypath.Join(v.root, f.Group), nodes[f.Group].AttrsName()), f.Err)
	}
}
