package copying

// A copy names what other programs will no longer know of an array, though its values and attributes are all kept.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/nodetree"
)

// noteNodata names a raster without nodata whose target has a fill value that its pixels may have too.
func (j *Job) noteNodata(a *Array) {
	target := a.Target.Array
	if a.Target.Attrs[cf.HasNodataAttribute] != false || target.Fill.IsNull() || cf.IsNaN(target.Fill) {
		return
	}
	if a.source.Array.Fill.IsNull() {
		return // the change of format has named it
	}
	j.meaning.Notef(a.Rel, "the raster has no nodata, but GDAL will take the fill value %v for nodata; "+
		"Zarr v2 needs no fill value, so for GDAL copy it with --zarr-format 2 (the option Format)", target.Fill.Value())
}

// noteImageAbove names what only an image says of a level that is copied without it.
func (j *Job) noteImageAbove(ctx context.Context) {
	level := j.sources[0].Node
	if level.Array == nil {
		return
	}
	dir, attrs, err := nodetree.ImageAbove(ctx, level)
	if err != nil || attrs == nil {
		return // the copy needs no group above its source
	}
	lost := "what the image says of it"
	if im, err := ome.Describe(level.Node, keypath.Relative(dir, level.Path), attrs); err == nil {
		lost = strings.Join(factsOf(im, level.Array.Dims), ", ")
	}
	if lost != "" {
		j.meaning.Notef("", "the source is a level of an OME-Zarr image, and its copy lacks %s; to keep that, copy the image with --vars %s (the option Vars)",
			lost, keypath.Relative(dir, level.Path))
	}
}

// factsOf lists what an image of one level says beyond the names that its array has for its axes.
func factsOf(im *ome.Image, dims []string) (facts []string) {
	if names := ome.Names(im.Axes); !slices.Equal(names, dims) {
		facts = append(facts, fmt.Sprintf("the names of the axes %v", names))
	}
	level := im.Levels[0]
	hasUnit := slices.ContainsFunc(im.Axes, func(axis ome.Axis) bool { return axis.Unit != "" })
	if hasUnit || slices.ContainsFunc(level.Scale, func(size float64) bool { return size != 1 }) {
		facts = append(facts, fmt.Sprintf("the pixel sizes %v", level.Scale))
	}
	if slices.ContainsFunc(level.Translation, func(offset float64) bool { return offset != 0 }) {
		facts = append(facts, fmt.Sprintf("the position %v", level.Translation))
	}
	if im.Channels != nil {
		facts = append(facts, "the channels' names and colours")
	}
	return facts
}
