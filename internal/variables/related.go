package variables

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/nd"
)

// This file goes from one variable to those around it. Its cost does not depend on how many the dataset has.

// group returns the path of the variable's group, or "" if that is not in the tree.
func (v *Variable) group() string {
	if strings.HasPrefix(v.Path, convention.Above) {
		return ""
	}
	group, _ := path.Split(v.Path)
	return strings.TrimSuffix(group, "/")
}

// find returns the whole variable that a name in one of v's attributes means, or nil.
func (v *Variable) find(name string) *Variable {
	if at, ok := v.whole.meaning.Find(v.group(), name); ok && at != "" && !strings.HasPrefix(v.Path, convention.Above) {
		return v.whole.inside[at]
	}
	return v.whole.above[name]
}

// axisLike returns the number of v's axis that another variable's axis is, or -1.
func (v *Variable) axisLike(other Axis) int {
	return slices.IndexFunc(v.Axes, func(own Axis) bool { return own.Name != "" && own.Name == other.Name && own.Length == other.Length })
}

// along returns a whole variable cut to v's positions on the axes that the two share.
func (v *Variable) along(other *Variable) *Variable {
	cut := other.clone()
	for i, axis := range cut.Axes {
		if own := v.axisLike(axis); own >= 0 {
			cut.Axes[i].Positions = v.Axes[own].Positions
			cut.Axes[i].degrees = v.Axes[own].degrees
		}
	}
	cut.follow()
	return cut
}

// isPlacedBy reports whether v has all the axes of another variable, but for one that spells its text.
func (v *Variable) isPlacedBy(other *Variable) bool {
	axes := other.Axes
	if other.IsSpelled() {
		axes = axes[:len(axes)-1]
	}
	return !slices.ContainsFunc(axes, func(axis Axis) bool { return v.axisLike(axis) < 0 })
}

// IsSpelled reports whether the elements are single characters that spell text along the last axis, as in NetCDF.
// They do not if that axis has a coordinate, or if any variable has it for another purpose.
func (v *Variable) IsSpelled() bool {
	if v.Node.Array.DType != nd.FixedBytes(1) || len(v.Axes) == 0 {
		return false
	}
	last := v.Axes[len(v.Axes)-1]
	return !last.Positions.Dropped && last.Name != "" && last.Name != v.Name() && last.Coordinate == nil && !v.whole.ofValues[last.Axis]
}

// Coordinates returns those of the variable's axes, even of dropped ones, and then those that it
// or its group lists in the attribute "coordinates". Each is cut as the variable is.
func (v *Variable) Coordinates() (coordinates []*Variable) {
	taken := map[string]bool{}
	add := func(c *Variable) {
		if c != nil && !taken[c.Path] && v.isPlacedBy(c) {
			taken[c.Path] = true
			coordinates = append(coordinates, v.along(c))
		}
	}
	for _, axis := range v.Axes {
		if axis.Coordinate != nil {
			add(v.whole.at(axis.Coordinate.Path))
		}
	}
	taken[v.Path] = true
	listed := cf.References(v.Node.Attrs, "coordinates")
	for _, name := range append(listed, cf.References(v.whole.groupAttrs[v.group()], "coordinates")...) {
		add(v.find(name))
	}
	return coordinates
}

// Bounds returns the edges of a coordinate's cells, cut as the coordinate is, or nil.
func (v *Variable) Bounds() *Variable {
	for _, name := range cf.BoundsOf(v.Node.Attrs) {
		if bounds := v.find(name); bounds != nil {
			return v.along(bounds)
		}
	}
	return nil
}

// GridMappings returns the variables whose attributes describe the coordinate reference systems of this one.
func (v *Variable) GridMappings() (mappings []*Variable) {
	for _, mapping := range cf.GridMappings(v.Node.Attrs) {
		if found := v.find(mapping.Name); found != nil {
			mappings = append(mappings, v.along(found))
		}
	}
	return mappings
}

// Pick returns the part of the variable that a request asks for. Unlike that
// of [Dataset.Pick], the request is about the positions that were picked before.
func (v *Variable) Pick(ctx context.Context, request subset.Request) (*Variable, error) {
	members := []metadata.Member{{Node: v.asNode()}}
	// named has the coordinates that the conditions name, by their names and by the nodes that stand for them.
	named, standing := map[string]*Variable{}, map[*metadata.Node]*Variable{}
	part, err := subset.Resolve(subset.Source{
		Members: members,
		Meaning: convention.New(members),
		Outside: func(name string) (*subset.Variable, error) {
			c, err := v.labelledBy(ctx, name)
			if c == nil {
				return nil, err
			}
			node := c.asNode()
			named[name], standing[node] = c, c
			return &subset.Variable{
				Node:     node,
				Read:     func() (nd.View, error) { return c.ReadHeld(ctx) },
				Encoding: func() (cf.Encoding, error) { return c.Encoding, c.badEncoding },
			}, nil
		},
		Labels: func(labels *subset.Variable) (*subset.Labels, error) {
			read := func() (*subset.Labels, error) { return subset.ReadLabels(labels) }
			if c := standing[labels.Node]; c.isWhole() {
				return v.whole.labels.get(ctx, c.Node.Node, read)
			}
			return read()
		},
	}, request)
	if err != nil {
		return nil, err
	}

	picked := v.clone()
	cuts := part.Cuts[""]
	for i, axis := range v.Axes {
		if !axis.Positions.Dropped && cuts != nil {
			picked.Axes[i].narrow(cuts[0])
			cuts = cuts[1:]
		}
	}
	for name, c := range named {
		if shift, isShifted := part.Shifts[convention.Above+name]; isShifted {
			kept := slices.IndexFunc(c.Axes, func(axis Axis) bool { return !axis.Positions.Dropped })
			picked.Axes[v.axisLike(c.Axes[kept])].addDegrees(c.Path, shift.Degrees)
		}
	}
	picked.follow()
	return picked, nil
}

// labelledBy returns the variable that a name in a condition means, cut as v is, or nil if there is none along v's axes.
func (v *Variable) labelledBy(ctx context.Context, name string) (c *Variable, err error) {
	c = v.find(name)
	for _, axis := range v.Axes {
		if axis.Name == name && axis.Coordinate != nil {
			c = v.whole.at(axis.Coordinate.Path)
		}
	}
	if c == nil {
		c, err = v.whole.findAbove(ctx, name)
	}
	if c == nil || !v.isPlacedBy(c) {
		return nil, err
	}
	return v.along(c), nil
}

// asNode describes the picked values as an array of their own, as far as package subset looks at one.
func (v *Variable) asNode() *metadata.Node {
	a := &metadata.Array{Layout: metadata.Layout{DType: v.Node.Array.DType, Shape: v.Region().Shape()}}
	for _, axis := range v.Axes {
		if !axis.Positions.Dropped {
			a.Dims = append(a.Dims, axis.Name)
		}
	}
	return &metadata.Node{Format: v.Node.Format, Attrs: v.Node.Attrs, Array: a}
}

func (v *Variable) isWhole() bool {
	return v.shift.Degrees == nil && !slices.ContainsFunc(v.Axes, func(axis Axis) bool { return !convention.IsWhole(axis.Positions, axis.Length) })
}

// narrow keeps some of the positions that the axis has now.
func (a *Axis) narrow(cut nd.Axis) {
	old := a.Positions
	if convention.IsWhole(cut, old.Count) {
		return
	}
	degrees := map[string][]float64{}
	for at, all := range a.degrees {
		if len(all) != old.Count {
			continue // that is another group's axis of this name
		}
		for i := range cut.Count {
			degrees[at] = append(degrees[at], all[blocks.Position(cut, i)])
		}
	}
	a.degrees = degrees
	if old.List == nil && cut.List == nil {
		a.Positions = nd.Axis{Start: blocks.Position(old, cut.Start), Step: old.Step * cut.Step, Count: cut.Count}
	} else {
		list := make([]int, cut.Count)
		for i := range list {
			list[i] = blocks.Position(old, blocks.Position(cut, i))
		}
		a.Positions = subset.Simplest(nd.Axis{Step: 1, Count: len(list), List: list})
	}
	a.Positions.Dropped = cut.Dropped
}

// addDegrees shifts the longitudes at a path further.
func (a *Axis) addDegrees(at string, more []float64) {
	sum := slices.Clone(more)
	for i, x := range a.degrees[at] {
		sum[i] += x
	}
	degrees := map[string][]float64{at: sum}
	for other, all := range a.degrees {
		if other != at {
			degrees[other] = all
		}
	}
	a.degrees = degrees
}
