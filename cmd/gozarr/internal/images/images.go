// Package images opens what the command shows as an image: an OME-Zarr group, one of its levels, or a series of a TIFF.
package images

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Image is an image with its arrays.
type Image struct {
	*ome.Image
	// Title is a name for people.
	Title string
	// Group has the attributes of the image's group. It is nil for a series of a TIFF.
	Group metadata.Doc
	// Arrays has that of each level. Where it has nil, Faults says why.
	Arrays []*handle.Node
	Faults []error
}

// Open returns nil if a node is no image. It fails if the image's own metadata is damaged.
func Open(ctx context.Context, n *handle.Node) (*Image, error) {
	if n.Array != nil {
		return openArray(ctx, n)
	}
	meta, err := ome.ParseImage(n.Attrs)
	if meta == nil || err != nil {
		return nil, err
	}
	count := len(meta.Levels)
	im := &Image{Image: meta, Title: titleOf(meta, n.Path), Group: n.Attrs, Arrays: make([]*handle.Node, count), Faults: make([]error, count)}
	err = sched.Each(ctx, store.TraitsOf(n.Store).Reads, count, func(i int) error {
		im.Arrays[i], im.Faults[i] = openLevel(ctx, n, meta.Levels[i].Path, len(meta.Axes))
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	if !slices.Contains(im.Arrays, nil) {
		var shapes [][]int
		for _, a := range im.Arrays {
			shapes = append(shapes, a.Array.Shape)
		}
		meta.InferScales(shapes)
	}
	return im, nil
}

func titleOf(meta *ome.Image, group string) string {
	_, name := path.Split(group)
	if meta.Name == "/" { // as some writers call a root
		return name
	}
	return cmp.Or(meta.Name, name)
}

func openLevel(ctx context.Context, group *handle.Node, at string, rank int) (*handle.Node, error) {
	n, err := handle.Open(ctx, group.Store, keypath.Join(group.Path, at), group.Options)
	switch {
	case err != nil:
		return nil, err
	case n.Array == nil:
		return nil, fmt.Errorf("the level %q is a group, not an array", at)
	case len(n.Array.Shape) != rank:
		return nil, fmt.Errorf("the image has %d axes, and its level %q has %d", rank, at, len(n.Array.Shape))
	}
	return n, nil
}

func openArray(ctx context.Context, n *handle.Node) (*Image, error) {
	if len(n.Array.Shape) < 2 {
		return nil, nil
	}
	dir, group, _ := nodetree.ImageAbove(ctx, n) // a group that cannot be read lists no level
	if group == nil && n.Attrs["photometric"] == nil && n.Attrs["pixel_size"] == nil {
		return nil, ctx.Err()
	}
	name := keypath.Relative(dir, n.Path)
	meta, err := ome.Describe(n.Node, name, group)
	if err != nil {
		return nil, err
	}
	title := titleOf(meta, n.Path)
	if group != nil {
		title = titleOf(meta, dir)
	} else if meta.Name == "" && title != "" && strings.Trim(title, "0123456789") == "" {
		title = "series " + title
	}
	return &Image{Image: meta, Title: title, Group: group, Arrays: []*handle.Node{n}, Faults: []error{nil}}, nil
}

// Palette returns the colours for which the values of a TIFF's series stand, or nil.
func (im *Image) Palette() (colors []color.RGBA) {
	attrs := im.Arrays[0].Attrs
	table, _ := attrs["colormap"].([]any)
	if attrs["photometric"] != "palette" || len(table) != 3 {
		return nil
	}
	red, green, blue := cf.Numbers(table[0]), cf.Numbers(table[1]), cf.Numbers(table[2])
	if len(red) == 0 || len(green) != len(red) || len(blue) != len(red) {
		return nil
	}
	// The levels have 16 bits, but some writers give 8.
	step := 256.0
	if slices.Max(slices.Concat(red, green, blue)) < 256 {
		step = 1
	}
	level := func(x float64) uint8 { return uint8(min(max(x/step, 0), 255)) }
	for i := range red {
		colors = append(colors, color.RGBA{level(red[i]), level(green[i]), level(blue[i]), 255})
	}
	return colors
}

var symbols = map[string]string{
	"angstrom": "Å", "picometer": "pm", "nanometer": "nm", "micrometer": "µm", "millimeter": "mm", "centimeter": "cm", "meter": "m", "kilometer": "km",
	"nanosecond": "ns", "microsecond": "µs", "millisecond": "ms", "second": "s", "minute": "min", "hour": "h",
}

// Symbol returns the short form of a unit, if it has a usual one.
func Symbol(unit string) string { return cmp.Or(symbols[ome.UnitName(unit)], unit) }
