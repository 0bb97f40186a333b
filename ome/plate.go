package ome

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/keypath"
	model "github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Plate describes a plate of wells.
type Plate struct {
	Name string
	// Rows and Columns name them all, with wells or not, in letters and digits.
	Rows, Columns []string
	Wells         []Well
	Acquisitions  []Acquisition
}

// Well is the place of a well that was imaged.
type Well struct {
	// Row and Column are among the plate's, or empty if the metadata does not tell.
	Row, Column string
	// Path leads from the plate to the well's group. [WritePlate] takes an empty one for "ROW/COLUMN".
	Path string
}

// Acquisition is one run of imaging a plate.
type Acquisition struct {
	ID   int
	Name string
}

// Field is a field of view: an image in a well.
type Field struct {
	// Path leads from the well to the image's group.
	Path string
	// Acquisition is the ID of one of the plate's, or nil.
	Acquisition *int
}

// ReadPlate returns the plate at a path in a store. It fails with [zarr.ErrNodeType] if the node is none.
func ReadPlate(ctx context.Context, st store.Store, path string) (Plate, error) {
	group, err := zarr.OpenGroup(ctx, st, path)
	if err != nil {
		return Plate{}, err
	}
	parsed, err := model.ParsePlate(group.Attrs())
	if err != nil {
		return Plate{}, in(group, err)
	}
	if parsed == nil {
		return Plate{}, errNot(group, "plate")
	}
	nameAt := func(names []string, i int) string {
		if i < 0 || i >= len(names) {
			return ""
		}
		return names[i]
	}
	p := Plate{Name: parsed.Name, Rows: parsed.Rows, Columns: parsed.Columns}
	for _, well := range parsed.Wells {
		p.Wells = append(p.Wells, Well{nameAt(p.Rows, well.Row), nameAt(p.Columns, well.Column), well.Path})
	}
	for _, acquisition := range parsed.Acquisitions {
		p.Acquisitions = append(p.Acquisitions, Acquisition(acquisition))
	}
	return p, nil
}

// ReadWell returns the fields of the well at a path in a store. It fails with [zarr.ErrNodeType] if the node is none.
func ReadWell(ctx context.Context, st store.Store, path string) ([]Field, error) {
	group, err := zarr.OpenGroup(ctx, st, path)
	if err != nil {
		return nil, err
	}
	parsed, err := model.ParseWell(group.Attrs())
	if err != nil {
		return nil, in(group, err)
	}
	if parsed == nil {
		return nil, errNot(group, "well")
	}
	fields := make([]Field, len(parsed.Fields))
	for i, field := range parsed.Fields {
		fields[i] = Field(field)
	}
	return fields, nil
}

// Images returns the paths in the store of the images that the group at a path stands for: the fields of a
// plate or a well, the series of a collection that bioformats2raw wrote, or an image itself. It needs no listing.
func Images(ctx context.Context, st store.Store, path string) ([]string, error) {
	group, err := zarr.OpenGroup(ctx, st, path)
	if err != nil {
		return nil, err
	}
	attrs := group.Attrs()
	plate, plateErr := model.ParsePlate(attrs)
	well, wellErr := model.ParseWell(attrs)
	switch {
	case model.IsImage(attrs):
		return []string{group.Path()}, nil
	case plateErr != nil || wellErr != nil:
		return nil, in(group, errors.Join(plateErr, wellErr))
	case plate != nil:
		return fieldsOfPlate(ctx, group, plate)
	case well != nil:
		return fieldsOfWell(ctx, st, group.Path())
	case model.IsCollection(attrs):
		return seriesOf(ctx, group)
	}
	return nil, errNot(group, "image, plate, well or collection")
}

func fieldsOfPlate(ctx context.Context, group *zarr.Group, plate *model.Plate) ([]string, error) {
	fields := make([][]string, len(plate.Wells))
	err := sched.Each(ctx, store.TraitsOf(group.Store()).Reads, len(fields), func(i int) (err error) {
		fields[i], err = fieldsOfWell(ctx, group.Store(), keypath.Join(group.Path(), plate.Wells[i].Path))
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(fields...), nil
}

func fieldsOfWell(ctx context.Context, st store.Store, path string) (paths []string, err error) {
	fields, err := ReadWell(ctx, st, path)
	for _, field := range fields {
		paths = append(paths, keypath.Join(path, field.Path))
	}
	return paths, err
}

// seriesOf returns the images that a collection lists, or else its groups from "0" up.
func seriesOf(ctx context.Context, collection *zarr.Group) (paths []string, err error) {
	st, dir := collection.Store(), collection.Path()
	group, err := zarr.OpenGroup(ctx, st, keypath.Join(dir, model.SeriesGroup))
	if err == nil {
		paths, err = model.ParseSeries(group.Attrs())
		err = in(group, err)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for i, name := range paths {
		paths[i] = keypath.Join(dir, name)
	}
	if paths != nil {
		return paths, nil
	}
	// A server that answers every request alike would make the search endless.
	const most = 1 << 20
	for len(paths) < most {
		path := keypath.Join(dir, strconv.Itoa(len(paths)))
		_, err := zarr.OpenGroup(ctx, st, path)
		if errors.Is(err, fs.ErrNotExist) {
			return paths, nil
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return nil, in(collection, fmt.Errorf("the number of images is %w of %d", zarr.ErrLimit, most))
}
