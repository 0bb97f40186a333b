package variables

import (
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/convention"
)

// Asked returns the variables that a question about the dataset is about. names are those
// with which it was picked: each stands for an array of any role, or for the data variables of a group.
// Without names they are the data variables, or all if there are none.
func (d *Dataset) Asked(names []string) (asked []*Variable) {
	taken := map[*Variable]bool{}
	for _, name := range names {
		name = strings.Trim(name, "/")
		for _, v := range d.Variables {
			isMember := v.Role == convention.Data && strings.HasPrefix(v.Path, name+"/")
			if !taken[v] && (v.Path == name || isMember) {
				taken[v] = true
				asked = append(asked, v)
			}
		}
	}
	if asked != nil {
		return asked
	}
	if data := d.Data(); len(data) > 0 {
		return data
	}
	return slices.Clone(d.Variables)
}
