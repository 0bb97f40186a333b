package ome

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	model "github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/hierarchy"
)

// WriteImage makes a group an image of arrays that lie below it. In Zarr v3 their Dims must be the names of
// the axes, and in v2 their Keys must be [zarr.KeysNested]. Until then no viewer opens the group, so write the values first.
//
// It fails with [ErrInvalid], and changes nothing, if m breaks the specification or is untrue of the arrays.
// The group's other attributes stay, and so do the keys of its former OME metadata that [Metadata] has no field for.
func WriteImage(ctx context.Context, group *zarr.Group, m Metadata) error {
	im := m.model()
	im.IsLabel = m.Colors != nil || model.IsLabel(group.Attrs())
	return writeImage(ctx, group, im)
}

func writeImage(ctx context.Context, group *zarr.Group, im *model.Image) error {
	if err := im.Check(); err != nil {
		return in(group, err)
	}
	arrays, err := openLevels(ctx, group, im.Levels, nil)
	if err != nil {
		return err
	}
	for i, a := range arrays {
		if a.Format() == 2 && a.Spec().Keys != zarr.KeysNested {
			return in(group, fmt.Errorf("%w: level %q needs the chunk keys zarr.KeysNested in 0.4", ErrInvalid, im.Levels[i].Path))
		}
	}
	im.DType = arrays[0].DType()
	return update(ctx, group, func(old metadata.Doc, version string) (metadata.Doc, error) { return im.Replacing(old).Attrs(version) })
}

// WriteLabel is [WriteImage] for the group "labels/NAME" of an image, which it also adds to the image's list of labels.
// The arrays must hold integers, and be as many as the image has.
func WriteLabel(ctx context.Context, image *zarr.Group, name string, m Metadata) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("%w: %q is no name for a label image", fs.ErrInvalid, name)
	}
	outlines := model.Outlines(image.Attrs())
	if outlines == nil {
		return errNot(image, "image")
	}
	if levels := len(outlines[0].Paths); levels != len(m.Levels) {
		return in(image, fmt.Errorf("%w: the label image has %d levels, and its image %d", ErrInvalid, len(m.Levels), levels))
	}
	labels, err := zarr.OpenGroup(ctx, image.Store(), keypath.Join(image.Path(), model.LabelsGroup))
	if err != nil {
		return err
	}
	group, err := zarr.OpenGroup(ctx, image.Store(), keypath.Join(labels.Path(), name))
	if err != nil {
		return err
	}
	im := m.model()
	im.IsLabel = true
	if err := writeImage(ctx, group, im); err != nil {
		return err
	}
	// The other labels are not checked again, since they are not this call's to mend.
	return in(labels, labels.UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
		next, err := model.WithLabel(attrs, name, model.VersionFor(labels.Format()))
		return replace(attrs, next, err)
	}))
}

// WriteWell makes a group a well of images that lie in it. It checks and keeps what [WriteImage] does.
func WriteWell(ctx context.Context, group *zarr.Group, fields []Field) error {
	well := &model.Well{}
	for _, field := range fields {
		well.Fields = append(well.Fields, model.Field(field))
	}
	return update(ctx, group, well.Attrs)
}

// WritePlate makes a group a plate of wells that lie below it. It checks and keeps what [WriteImage] does.
func WritePlate(ctx context.Context, group *zarr.Group, p Plate) error {
	plate := &model.Plate{Name: p.Name, Rows: p.Rows, Columns: p.Columns}
	for _, well := range p.Wells {
		path := cmp.Or(well.Path, well.Row+"/"+well.Column)
		plate.Wells = append(plate.Wells, model.WellPlace{Path: path, Row: slices.Index(p.Rows, well.Row), Column: slices.Index(p.Columns, well.Column)})
	}
	for _, acquisition := range p.Acquisitions {
		plate.Acquisitions = append(plate.Acquisitions, model.Acquisition(acquisition))
	}
	if err := plate.Check(); err != nil {
		return in(group, err)
	}
	for _, well := range plate.Wells {
		fields, err := ReadWell(ctx, group.Store(), keypath.Join(group.Path(), well.Path))
		if err != nil {
			return in(group, fmt.Errorf("well %q: %w", well.Path, err))
		}
		plate.FieldCount = max(plate.FieldCount, len(fields))
	}
	return update(ctx, group, plate.Attrs)
}

// update stores the attributes that build makes of a group's, unless they are untrue of the nodes below it.
func update(ctx context.Context, group *zarr.Group, build func(old metadata.Doc, version string) (metadata.Doc, error)) error {
	return in(group, group.UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
		if other := model.OtherVersion(attrs); other != "" && model.IsNested(attrs) {
			return fmt.Errorf("%w: the group is of OME-Zarr %.40s, which cannot be written", errors.ErrUnsupported, other)
		}
		next, err := build(attrs, model.VersionFor(group.Format()))
		if err == nil {
			err = checkAgainstNodes(ctx, group, next)
		}
		return replace(attrs, next, err)
	}))
}

// replace makes attrs the same as next, unless err is not nil.
func replace(attrs, next zarr.Attrs, err error) error {
	if err == nil {
		clear(attrs)
		maps.Copy(attrs, next)
	}
	return err
}

// checkAgainstNodes returns what verifying the group would find if it had some attributes.
func checkAgainstNodes(ctx context.Context, group *zarr.Group, attrs metadata.Doc) error {
	nodes := map[string]*metadata.Node{"": {Format: group.Format(), Attrs: attrs}}
	var failure error
	findings := model.CheckGroups([]string{""}, func(at string) *metadata.Node {
		if _, known := nodes[at]; !known && failure == nil {
			n, err := hierarchy.Load(ctx, group.Store(), keypath.Join(group.Path(), at))
			if !errors.Is(err, fs.ErrNotExist) {
				failure = err
			}
			nodes[at] = n
		}
		return nodes[at]
	})
	if failure != nil {
		return failure
	}
	var problems []error
	for _, finding := range findings {
		problems = append(problems, finding.Err)
	}
	if problems != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, errors.Join(problems...))
	}
	return nil
}
