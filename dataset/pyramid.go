package dataset

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/copying"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/pyramid"
	"github.com/gozarr/zarr/internal/blocks/downsample"
	"github.com/gozarr/zarr/store"
)

// Pyramid stores an OME-Zarr image, with levels called 0, 1 and so on, at a path in a store. src is an array,
// a group of one array such as a TIFF, or a hierarchy of images such as a plate. Each image gets new levels from its
// first, and its labels as many by their [Mode]. Pixel sizes, units, channels, attributes, side files and other nodes carry over.
//
// Axes are put in the order t, c, z, y, x. A level halves y and x of the one before, and z too if z's spacing there
// is less than twice y's. An odd length rounds up, and the last block is reduced over the elements that it has.
//
// The image is OME-Zarr 0.5, or 0.4 where [Format] or the group above asks for Zarr v2. [Layout] is called for each
// level, with chunks and shards that suit a viewer, and what it leaves is clipped to the level. Every level is made
// from exact values, whatever its codecs do to them. The halved values wait in the temporary store, which parts must share.
// The default of [MaxMemory] is 64 MiB for each processor, at least 128 MiB and at most that of a copy.
//
// At the path "labels/NAME" below an image, src becomes one of that image's label images. It must hold integers, and gets as many
// levels by their mode. If it has the image's shape and [Scale] is not given, it also gets the image's pixel sizes and origin.
//
// The source is read once, but for chunks on the edges of blocks, which add at most an eighth. Until the end, the temporary store
// holds every level but the first, and the first too if the source's strips or planes are too large for the budget.
//
// In all else it is a [Copy]. Running [StageWrite] again shares out more of the levels, which are otherwise left to [StageFinish].
//
// It takes [Axes], [Scale], [Unit], [Levels], [Downsample], [Format], [Layout], [MaxMemory], [Temp], [Progress], [Warn],
// [Overwrite], [Resume], [SourceName], [Part], [Only] and [Commit].
func Pyramid(ctx context.Context, dst store.Store, path string, src zarr.Node, opts ...Option) error {
	s, err := pyramidSettings("Pyramid", dst, opts)
	if err != nil {
		return err
	}
	labels, err := findLabelTarget(ctx, dst, path, src, &s)
	if err != nil {
		return err
	}
	err = copying.With(ctx, dst, path, src.Store(), src.Path(), s, func(j *copying.Job) error { return j.Run(ctx) })
	if err != nil || labels == nil {
		return err
	}
	return labels.attach(ctx)
}

// PlanPyramid makes every check that [Pyramid] begins with, and returns its plan, in which
// paths are relative to the target. It takes the same options, and changes nothing.
func PlanPyramid(ctx context.Context, dst store.Store, path string, src zarr.Node, opts ...Option) (*Plan, error) {
	s, err := pyramidSettings("PlanPyramid", dst, opts)
	if err != nil {
		return nil, err
	}
	if _, err := findLabelTarget(ctx, dst, path, src, &s); err != nil {
		return nil, err
	}
	memory, arrays, err := copying.Preview(ctx, dst, path, src.Store(), src.Path(), s)
	if err != nil {
		return nil, err
	}
	plan := describePlan(memory, arrays...)
	for i, a := range arrays {
		if a.Level() > 0 {
			plan.Arrays[i].Method = MethodHalve
			plan.Arrays[i].MovedBytes -= plan.Arrays[i].Bytes // nothing is read from the source
		}
	}
	return plan, nil
}

var imageOptions = []string{"Axes", "Scale", "Unit", "Levels", "Downsample", "Format", "Layout"}

func pyramidSettings(name string, dst store.Store, opts []Option) (job.Settings, error) {
	takes := slices.Concat(imageOptions, []string{"MaxMemory", "Temp", "Progress", "Warn", "Overwrite", "Resume", "SourceName", "Part", "Only", "Commit"})
	s, err := settingsOf(name, opts, takes...)
	if err != nil {
		return s, err
	}
	if store.TraitsOf(dst).FixedLayout {
		return s, fmt.Errorf("%w: the target holds one array, and a pyramid is a group", fs.ErrInvalid)
	}
	s.Pyramid.Wanted = true
	return s, nil
}

// ErrAxes reports an image whose axes are not known to be t, c, z, y and x. [Axes] names them.
var ErrAxes = pyramid.ErrAxes

// Axes says which of t, c, z, y and x each axis of a pyramid's source is. The default is what
// the source says, or y and x for two axes without names. Without names it has no effect.
func Axes(names ...string) Option {
	return Option{"Axes", func(s *job.Settings) { s.Pyramid.Axes = append([]string(nil), names...) }}
}

// Scale gives the spacing of each axis of a pyramid's source, in the source's order.
// The default is what the source says, or 1. Without spacings it has no effect.
func Scale(spacings ...float64) Option {
	return Option{"Scale", func(s *job.Settings) { s.Pyramid.Scale = append([]float64(nil), spacings...) }}
}

// Unit gives the unit of z, y and x in a pyramid, such as "micrometer". Lengths that the source states in another are converted.
// If that unit is unknown, [Scale] must replace them.
func Unit(name string) Option {
	return Option{"Unit", func(s *job.Settings) { s.Pyramid.Unit = name }}
}

// Levels gives the number of a pyramid's levels, the first included. With 0, the default, the last is the first whose y and x are at most 256.
func Levels(count int) Option {
	return Option{"Levels", func(s *job.Settings) { s.Pyramid.Levels = count }}
}

// Reduction is a way to make one element of a level from a block of the level before.
type Reduction string

// The reductions.
const (
	// Mean rounds integers half to even. No sum overflows. It leaves out the values that the source declares missing, but
	// takes a fill value of zero for a number unless that is GDAL's nodata. A mean that happens to be a missing value becomes the next one.
	Mean Reduction = downsample.Mean
	// Mode takes the commonest value, and of several the least.
	Mode Reduction = downsample.Mode
	// Nearest takes the block's first element.
	Nearest Reduction = downsample.Nearest
)

// Downsample chooses how a pyramid's levels are made. The default is [Mode] for a label image
// or one with a palette, and otherwise [Mean]. The labels that come with an image always get their mode.
func Downsample(r Reduction) Option {
	return Option{"Downsample", func(s *job.Settings) { s.Pyramid.Method = string(r) }}
}
