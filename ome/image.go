package ome

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/keypath"
	model "github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Image is an image or a label image, with its levels open. It is safe for concurrent use, and needs no closing.
type Image struct {
	Metadata
	// Version is that of OME-Zarr, such as "0.5".
	Version string
	// IsLabel is true if the group says that it is a label image.
	IsLabel bool
	// Omitted names what the group says and Metadata does not: further entries of "multiscales",
	// and in 0.6 the transformations into other coordinate systems than the image's own.
	Omitted []string
	Group   *zarr.Group
	// Arrays has the array of each level.
	Arrays []*zarr.Array

	opts []zarr.Option
}

// Open opens the image at a path in a store, or the only image of a collection there. The options apply to its arrays and labels.
//
// It fails with [zarr.ErrNodeType] if the node is no image, and with [errors.ErrUnsupported] if a
// level is placed by more than scales and translations.
func Open(ctx context.Context, st store.Store, path string, opts ...zarr.Option) (*Image, error) {
	group, err := zarr.OpenGroup(ctx, st, path, opts...)
	if err != nil {
		return nil, err
	}
	if model.IsImage(group.Attrs()) || !model.IsCollection(group.Attrs()) {
		return openImage(ctx, group, opts)
	}
	paths, err := Images(ctx, st, path)
	if err != nil {
		return nil, err
	}
	if len(paths) != 1 {
		return nil, fmt.Errorf("%w: %q holds %d images; open one of those that Images gives", zarr.ErrNodeType, "/"+group.Path(), len(paths))
	}
	if group, err = zarr.OpenGroup(ctx, st, paths[0], opts...); err != nil {
		return nil, err
	}
	return openImage(ctx, group, opts)
}

// in says which group an error is about. It may be nil.
func in(group *zarr.Group, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", "/"+group.Path(), err)
}

func errNot(group *zarr.Group, what string) error {
	return fmt.Errorf("%w: %q is no OME-Zarr %s", zarr.ErrNodeType, "/"+group.Path(), what)
}

func openImage(ctx context.Context, group *zarr.Group, opts []zarr.Option) (*Image, error) {
	attrs := group.Attrs()
	parsed, err := model.ParseImage(attrs)
	if err != nil {
		return nil, in(group, err)
	}
	if parsed == nil {
		return nil, errNot(group, "image")
	}
	arrays, err := openLevels(ctx, group, parsed.Levels, opts)
	if err != nil {
		return nil, err
	}
	parsed.FitAxes(len(arrays[0].Shape()), arrays[0].Dims())
	shapes := make([][]int, len(arrays))
	for i, a := range arrays {
		shapes[i] = a.Shape()
		if len(shapes[i]) != len(parsed.Axes) {
			return nil, in(group, fmt.Errorf("%w: the image has %d axes, and its level %q has %d", ErrInvalid, len(parsed.Axes), parsed.Levels[i].Path, len(shapes[i])))
		}
	}
	parsed.InferScales(shapes)
	return &Image{
		Metadata: metadataOf(parsed, model.LabelColors(attrs)),
		Version:  parsed.Version, IsLabel: parsed.IsLabel, Omitted: parsed.Omitted, Group: group, Arrays: arrays, opts: opts,
	}, nil
}

func openLevels(ctx context.Context, group *zarr.Group, levels []model.Level, opts []zarr.Option) ([]*zarr.Array, error) {
	arrays := make([]*zarr.Array, len(levels))
	err := sched.Each(ctx, store.TraitsOf(group.Store()).Reads, len(levels), func(i int) (err error) {
		arrays[i], err = zarr.Open(ctx, group.Store(), keypath.Join(group.Path(), levels[i].Path), opts...)
		if err != nil {
			return fmt.Errorf("level %q: %w", levels[i].Path, err)
		}
		return nil
	})
	return arrays, in(group, err)
}

// LevelFor returns the coarsest level whose pixels are no larger than size, or the first if all are larger.
// It looks at the last two axes of space, which are the plane's. If unit is empty, size is in theirs.
func (im *Image) LevelFor(size float64, unit string) (int, error) {
	if !(size > 0) {
		return 0, fmt.Errorf("%w: the size of a pixel must be above zero, and is %v", fs.ErrInvalid, size)
	}
	limits := map[int]float64{}
	for i := len(im.Axes) - 1; i >= 0 && len(limits) < 2; i-- {
		if im.Axes[i].Type != model.Space {
			continue
		}
		limit, err := im.Axes[i].convert(size, unit)
		if err != nil {
			return 0, err
		}
		limits[i] = limit * (1 + tolerance)
	}
	if len(limits) == 0 {
		return 0, in(im.Group, fmt.Errorf("%w: the image has no axis of space", ErrInvalid))
	}
	best := 0
	for i, level := range im.Levels {
		fits := true
		for axis, limit := range limits {
			fits = fits && math.Abs(level.Scale[axis]) <= limit
		}
		if fits {
			best = i
		}
	}
	return best, nil
}

// Labels returns the names of the image's label images.
func (im *Image) Labels(ctx context.Context) ([]string, error) {
	group, err := zarr.OpenGroup(ctx, im.Group.Store(), keypath.Join(im.Group.Path(), model.LabelsGroup))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	names, err := model.ParseLabels(group.Attrs())
	return names, in(group, err)
}

// OpenLabel opens one of the image's label images.
func (im *Image) OpenLabel(ctx context.Context, name string) (*Image, error) {
	return Open(ctx, im.Group.Store(), keypath.Join(im.Group.Path(), model.LabelsGroup+"/"+name), im.opts...)
}
