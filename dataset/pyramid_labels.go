package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/copying"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/pyramid"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// labelTarget is the target of a pyramid that lies among the labels of an image.
type labelTarget struct {
	mask  *pyramid.Mask
	store store.Store
	// labels is the path of the image's group of labels, and name that of the target below it.
	labels, name string
}

// findLabelTarget returns nil unless a path lies among the labels of an image. It then fits the settings to that image.
func findLabelTarget(ctx context.Context, dst store.Store, path string, src zarr.Node, s *job.Settings) (*labelTarget, error) {
	path, err := hierarchy.CleanPath(path)
	if err != nil {
		return nil, err
	}
	for _, dir := range slices.Backward(keypath.Ancestors(path)) {
		labels := keypath.Join(dir, ome.LabelsGroup)
		if path == labels || !keypath.IsWithin(path, labels) {
			continue
		}
		group, err := hierarchy.Load(ctx, dst, dir)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !ome.IsImage(group.Attrs) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if hierarchy.IsTransaction(dst) {
			return nil, fmt.Errorf("%w: labels cannot be added to an image in a repository; add them elsewhere, and copy the image", errors.ErrUnsupported)
		}
		mask, err := maskOf(ctx, src, dst, dir, group.Attrs, s.Pyramid)
		if err != nil {
			return nil, err
		}
		s.Pyramid = mask.Settings
		return &labelTarget{mask: mask, store: dst, labels: labels, name: keypath.Relative(labels, path)}, nil
	}
	return nil, nil
}

// maskOf fits a source to the image that is stored in dir, with some attributes.
func maskOf(ctx context.Context, src zarr.Node, dst store.Store, dir string, attrs zarr.Attrs, o job.Pyramid) (*pyramid.Mask, error) {
	image, err := ome.ParseImage(attrs)
	if err != nil {
		return nil, err
	}
	first, err := zarr.Open(ctx, dst, keypath.Join(dir, image.Levels[0].Path))
	if err != nil {
		return nil, err
	}
	if len(first.Shape()) != len(image.Axes) {
		return nil, fmt.Errorf("%w: the image has %d axes, and its first level has %d", ome.ErrInvalid, len(image.Axes), len(first.Shape()))
	}
	source, err := handle.Open(ctx, src.Store(), src.Path(), handle.Defaults())
	if err != nil {
		return nil, err
	}
	picked, err := copying.PickImage(ctx, source, job.Settings{})
	if err != nil {
		return nil, err
	}
	return pyramid.NewMask(picked.Image, picked.Array.Spec(), image, first.Shape(), o)
}

// attach makes the pyramid a label image, and adds it to the image's list. It leaves one that other parts have yet to finish.
func (t *labelTarget) attach(ctx context.Context) error {
	path := keypath.Join(t.labels, t.name)
	n, err := hierarchy.Load(ctx, t.store, path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrUnfinished) || err == nil && !ome.IsImage(n.Attrs) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := replaceAttrs(ctx, t.store, path, t.mask.Attrs); err != nil {
		return err
	}
	return replaceAttrs(ctx, t.store, t.labels, func(attrs zarr.Attrs, format int) (zarr.Attrs, error) {
		return ome.WithLabel(attrs, t.name, ome.VersionFor(format))
	})
}

func replaceAttrs(ctx context.Context, st store.Store, path string, change func(attrs zarr.Attrs, format int) (zarr.Attrs, error)) error {
	group, err := zarr.OpenGroup(ctx, st, path)
	if err != nil {
		return err
	}
	return group.UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
		next, err := change(attrs, group.Format())
		if err == nil {
			clear(attrs)
			maps.Copy(attrs, next)
		}
		return err
	})
}
