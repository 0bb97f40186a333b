// Package summary finds out what xarray's summary of a group shows: its axes, coordinates and data variables.
// It reads the metadata of the group's own members, and only the ends of coordinates.
package summary

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gozarr/zarr/cmd/gozarr/internal/label"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/store"
)

// Group is the summary of a group.
type Group struct {
	Consolidated bool
	// Members has the names of all, damaged or not, in order. It is nil if the store has no listing.
	Members []string
	// Groups has those that are groups.
	Groups []string
	// Axes are in the order in which the data variables have them. A name comes once for each of its lengths.
	Axes []*Axis
	// Coordinates has bounds and grid mappings too.
	Coordinates, Variables []*Variable
	// Damaged has what could not be opened.
	Damaged  []Fault
	Warnings []string
}

// Fault says why a member cannot be read.
type Fault struct {
	Name string
	Err  error
}

// Axis is a named axis.
type Axis struct {
	Name   string
	Length int
	// Coordinate is nil if it has none. It may lie in a group above.
	Coordinate *Variable
}

// Variable is an array of the group.
type Variable struct {
	*variables.Variable
	// Ends has the first and the last label of a coordinate, once they have been read. A scalar has only one.
	Ends *label.Labels
	// Unreadable says why its values cannot be read, as far as that is known.
	Unreadable error
}

// Open reads the metadata of a group's members. One that is damaged is no error.
func Open(ctx context.Context, root *handle.Node) (*Group, error) {
	g := &Group{Members: []string{}}
	members, err := g.findMembers(ctx, root)
	if errors.Is(err, errs.ErrCannotList) {
		g.Members = nil
		return g, nil
	}
	if err != nil {
		return nil, err
	}
	tree := nodetree.Tree{{Node: root}}
	for _, m := range members {
		g.Members = append(g.Members, m.Path)
		// A member that consolidated metadata lists may have no document of its own to watch.
		n, err := handle.Unpublished(root.Store, keypath.Join(root.Path, m.Path), m.Node, root.Options)
		if err != nil {
			g.Damaged = append(g.Damaged, Fault{m.Path, err})
			continue
		}
		if m.Array == nil {
			g.Groups = append(g.Groups, m.Path)
		}
		tree = append(tree, nodetree.Member{Rel: m.Path, Node: n})
	}
	slices.Sort(g.Members)
	d, err := variables.Of(ctx, tree)
	if err != nil {
		return nil, err
	}
	g.Warnings = d.Warnings
	g.sortOut(d)
	return g, nil
}

func (g *Group) sortOut(d *variables.Dataset) {
	byPath := map[string]*Variable{}
	entryOf := func(v *variables.Variable) *Variable {
		if byPath[v.Path] == nil {
			byPath[v.Path] = &Variable{Variable: v, Unreadable: v.Node.Unreadable}
		}
		return byPath[v.Path]
	}
	for _, v := range d.Variables {
		if v.Role == convention.Data {
			g.Variables = append(g.Variables, entryOf(v))
		} else {
			g.Coordinates = append(g.Coordinates, entryOf(v))
		}
	}
	slices.SortStableFunc(g.Coordinates, func(a, b *Variable) int { return cmp.Compare(a.Role, b.Role) })

	// The variables with the most axes give the order that people know.
	byRank := slices.Clone(g.Variables)
	slices.SortStableFunc(byRank, func(a, b *Variable) int { return cmp.Compare(len(b.Axes), len(a.Axes)) })
	seen := map[Axis]bool{}
	for _, v := range slices.Concat(byRank, g.Coordinates) {
		for _, axis := range v.Axes {
			found := Axis{Name: axis.Name, Length: axis.Length}
			if axis.Name == "" || seen[found] {
				continue
			}
			seen[found] = true
			if axis.Coordinate != nil {
				found.Coordinate = entryOf(axis.Coordinate)
			}
			g.Axes = append(g.Axes, &found)
		}
	}
}

// ReadEnds reads the first and the last label of some coordinates, at once. It passes over nil and whatever has no labels.
func ReadEnds(ctx context.Context, coordinates []*Variable) error {
	var wanted []*Variable
	seen := map[*Variable]bool{}
	for _, v := range coordinates {
		if v != nil && !seen[v] && v.hasLabels() {
			seen[v] = true
			wanted = append(wanted, v)
		}
	}
	if wanted == nil {
		return nil
	}
	return sched.Each(ctx, store.TraitsOf(wanted[0].Node.Store).Reads, len(wanted), func(i int) error {
		v := wanted[i]
		var ends []int
		if len(v.Axes) == 2 || len(v.Axes) == 1 && !v.IsSpelled() {
			ends = slices.Compact([]int{0, v.Axes[0].Length - 1})
		}
		v.Ends, v.Unreadable = label.Read(ctx, v.Variable, ends)
		return ctx.Err()
	})
}

func (v *Variable) hasLabels() bool {
	a := v.Node.Array
	isShaped := len(a.Shape) == 0 || convention.IsLabels(a.DType, a.Shape) && !slices.Contains(a.Shape, 0)
	return v.Role == convention.Coordinate && isShaped && label.CanRead(a.DType)
}
