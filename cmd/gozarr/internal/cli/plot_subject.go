package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/chart"
	"github.com/gozarr/zarr/cmd/gozarr/internal/images"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/location"
)

// A plotSubject is what is drawn: a variable, or a region of an image.
type plotSubject struct {
	variable *variables.Variable
	image    *images.Image
	region   nd.Region
	// shape and names are those of the whole array, or of the image's first level.
	shape []int
	names []string
}

// findSubject returns the one thing to draw that a node and a request stand for.
func findSubject(cmd *cobra.Command, at *location.Location, n *handle.Node, request subset.Request) (*plotSubject, error) {
	ctx := cmd.Context()
	choice := subset.Request{Vars: request.Vars, Drop: request.Drop}
	positions := subset.Request{Select: request.Select, Where: request.Where}
	if choice.IsZero() {
		if s, err := imageSubject(cmd, n, positions); s != nil || err != nil {
			return s, err
		}
		// A plate has too many nodes to open them all for a refusal.
		if plate, _ := ome.ParsePlate(n.Attrs); plate != nil && len(plate.Wells) > 1 {
			return nil, advise(fmt.Errorf("%s is a plate, and a plot is of one image", at), "Add a well to the location, such as %s", plate.Wells[0].Path)
		}
	}
	whole, err := variables.OpenFor(ctx, n, request)
	if err != nil {
		return nil, err
	}
	chosen := whole.Variables[:min(1, len(whole.Variables))]
	if n.Array == nil {
		member, err := chooseMember(ctx, at, whole, choice)
		if err != nil {
			return nil, err
		}
		if s, err := imageSubject(cmd, member, positions); s != nil || err != nil {
			return s, err
		}
		chosen = slices.DeleteFunc(slices.Clone(whole.Variables), func(v *variables.Variable) bool { return v.Node != member })
		if len(chosen) == 0 {
			return nil, fmt.Errorf("%s: %s is no image that can be drawn", at, member.Path)
		}
	}
	s := &plotSubject{shape: chosen[0].Node.Array.Shape}
	for _, axis := range chosen[0].Axes {
		s.names = append(s.names, axis.Name)
	}
	part, err := whole.Pick(ctx, request)
	if err != nil {
		return nil, s.explain(err)
	}
	for _, warning := range part.Warnings {
		notef(cmd, "warning: %s", warning)
	}
	s.variable = part.Variables[slices.IndexFunc(part.Variables, func(v *variables.Variable) bool { return v.Path == chosen[0].Path })]
	return s, nil
}

// imageSubject returns nil if a node is no image.
func imageSubject(cmd *cobra.Command, n *handle.Node, request subset.Request) (*plotSubject, error) {
	im, err := images.Open(cmd.Context(), n)
	if err != nil && n.Array != nil && cmd.Context().Err() == nil {
		notef(cmd, "warning: the array is drawn without its image's metadata: %v", err)
		return nil, nil
	}
	if im == nil {
		return nil, advise(err, "Add one of the image's levels to the location, to draw it as a plain array.")
	}
	if im.Faults[0] != nil {
		return nil, fmt.Errorf("the image's first level: %w", im.Faults[0])
	}
	s := &plotSubject{image: im, shape: im.Arrays[0].Array.Shape, names: im.Names()}
	s.region, err = im.Pick(request)
	if err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

// chooseMember returns the one image or data variable of a group that a choice of variables leaves.
func chooseMember(ctx context.Context, at *location.Location, whole *variables.Dataset, choice subset.Request) (*handle.Node, error) {
	part, err := whole.Pick(ctx, choice)
	if err != nil {
		return nil, err
	}
	// What is named counts even if it is a coordinate.
	candidates := slices.DeleteFunc(slices.Clone(part.Variables), func(v *variables.Variable) bool {
		return !slices.ContainsFunc(choice.Vars, func(name string) bool { return strings.Trim(name, "/") == v.Path })
	})
	if len(candidates) == 0 {
		candidates = part.Data()
	}
	owners := wholeImages(whole, candidates)
	var names []string
	found := map[string]*handle.Node{}
	for _, v := range candidates {
		name, n := v.Path, v.Node
		for _, group := range slices.Backward(keypath.Ancestors(v.Path)) {
			if owners[group] != nil {
				name, n = group, owners[group]
			}
		}
		// A scalar, such as a projection that nothing refers to, cannot be what is meant.
		if found[name] == nil && (len(v.Axes) > 0 || len(candidates) == 1) {
			names = append(names, name)
			found[name] = n
		}
	}
	switch len(names) {
	case 0:
		return nil, advise(fmt.Errorf("%s is a group without a data variable to draw", at), "'gozarr tree' lists its members.")
	case 1:
		return found[names[0]], nil
	}
	err = fmt.Errorf("%s is a group with %d variables or images, and a plot is of one", at, len(names))
	return nil, advise(err, "Name one with --vars, or add it to the location: %s", display.Brief(strings.Join(names, ", "), 200))
}

// wholeImages returns, by path, the images below the root that have all their levels among some variables.
// Each stands for those, and for its labels.
func wholeImages(d *variables.Dataset, among []*variables.Variable) map[string]*handle.Node {
	isAmong := map[string]bool{}
	for _, v := range among {
		isAmong[v.Path] = true
	}
	found := map[string]*handle.Node{}
	for _, m := range d.Tree[1:] {
		outlines := ome.Outlines(m.Attrs)
		isLeftOut := func(level string) bool { return !isAmong[keypath.Join(m.Rel, level)] }
		if m.Array == nil && len(outlines) > 0 && !slices.ContainsFunc(outlines[0].Paths, isLeftOut) {
			found[m.Rel] = m.Node
		}
	}
	return found
}

// explain adds the shape to an error of selection.
func (s *plotSubject) explain(err error) error {
	if errors.Is(err, nd.ErrSelection) {
		return advise(err, "The array has shape %s.", display.NamedShape(s.shape, s.names))
	}
	return err
}

func (s *plotSubject) load(ctx context.Context, o chart.Options) (c *chart.Chart, err error) {
	if s.image != nil {
		c, err = chart.LoadImage(ctx, s.image, s.region, o)
	} else {
		c, err = chart.Load(ctx, s.variable, o)
	}
	if errors.Is(err, chart.ErrRank) {
		return nil, advise(err, "The array has shape %s.%s", display.NamedShape(s.shape, s.names), s.suggestSlice())
	}
	return c, err
}

// suggestSlice returns a sentence with a selection that leaves the last two axes, if there are more.
func (s *plotSubject) suggestSlice() string {
	extra := len(s.shape) - 2
	if extra <= 0 {
		return ""
	}
	selection := strings.Repeat("0,", extra) + ":"
	if !slices.Contains(s.names, "") {
		selection = strings.Join(s.names[:extra], "=0,") + "=0"
	}
	return " Choose a slice of it, as with --select " + selection
}
