package convention

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	ngff "github.com/gozarr/zarr/internal/format/ome"
)

// ome is OME-Zarr. Version 0.4 is for Zarr v2, and 0.5 for v3.
type ome struct{ silent }

// omeIndex is what the groups of a dataset say of its arrays.
type omeIndex struct {
	levels map[string]omeLevel
	// otherVersion, unless empty, is a version that some group has and that cannot be converted.
	otherVersion string
}

// omeLevel is an array that an image lists.
type omeLevel struct {
	image string
	ngff.Outline
}

func indexImages(members []metadata.Member) omeIndex {
	index := omeIndex{levels: map[string]omeLevel{}}
	for _, m := range members {
		if m.Array != nil {
			continue
		}
		if version := ngff.OtherVersion(m.Attrs); version != "" {
			index.otherVersion = version
		}
		for _, outline := range ngff.Outlines(m.Attrs) {
			for _, name := range outline.Paths {
				index.levels[keypath.Join(m.Path, name)] = omeLevel{m.Path, outline}
			}
		}
	}
	return index
}

// IsLevel reports whether an OME-Zarr image lists the array at a path.
func (d *Dataset) IsLevel(at string) bool {
	_, isLevel := d.images.levels[at]
	return isLevel
}

// axes gives each level axes of its own, since levels share only the names.
func (ome) axes(d *Dataset, at string) (axes []Axis) {
	level, ok := d.images.levels[at]
	if !ok {
		return nil
	}
	names := d.array(at).Dims
	if len(level.Axes) == len(d.array(at).Shape) && (names == nil || !level.Implied) {
		names = ngff.Names(level.Axes)
	}
	for _, name := range names {
		axes = append(axes, Axis{name, at})
	}
	return axes
}

func (ome) readsFill(d *Dataset, at string) bool { return d.IsLevel(at) }

// IsOME reports whether the root is an OME-Zarr group that is, or can become, one of Zarr v3.
func (d *Dataset) IsOME() bool {
	root := d.nodes[""]
	if ngff.IsNested(root.Attrs) && root.Format == 3 {
		return true
	}
	return root.Array == nil && root.Format == 2 && d.images.otherVersion == "" && ngff.Keys("", d.attrs) != nil
}

// CheckConvertible returns why the dataset's readers would not open it in the other format, or nil.
func (d *Dataset) CheckConvertible() error {
	if d.images.otherVersion == "" {
		return nil
	}
	return fmt.Errorf("OME-Zarr %.40s has no counterpart in the other Zarr format, where its readers may not open it", d.images.otherVersion)
}

func (ome) convert(d *Dataset, c *conversion) {
	level, isLevel := d.images.levels[c.at]
	switch {
	case c.source.Array != nil && !isLevel:
	case c.source.Array != nil && c.Format == 2:
		c.spec.Keys = "0/0"
	case c.source.Array != nil:
		if len(level.Axes) == len(c.spec.Shape) && !level.Implied {
			c.spec.Dims = ngff.Names(level.Axes)
		}
	case d.images.otherVersion != "":
		// A hierarchy has one version throughout, so all its groups stay as they are.
		d.Notef("", "%v; its attributes stay as they are", d.CheckConvertible())
	default:
		convertOMEGroup(d, c)
	}
}

func convertOMEGroup(d *Dataset, c *conversion) {
	keys := ngff.Keys(c.at, func(at string) metadata.Doc {
		if at == c.at {
			return c.spec.Attrs
		}
		return d.attrs(at)
	})
	from, to := ngff.VersionFor(c.source.Format), ngff.VersionFor(c.Format)
	attrs, err := ngff.Convert(c.spec.Attrs, keys, to)
	if err != nil {
		d.Notef(c.at, "%v, so the OME-Zarr %s metadata stays where readers of %s do not look", err, from, to)
		return
	}
	c.spec.Attrs = attrs
}

func (ome) governs(group *metadata.Node) bool { return ngff.IsImage(group.Attrs) }

// checkGrowth lets the levels of an image grow only together. Its labels may lag, but are then named.
func (ome) checkGrowth(d *Dataset, growing map[string]bool, dim string) error {
	grown := map[string][]ngff.Axis{}
	for at := range growing {
		if level, ok := d.images.levels[at]; ok {
			grown[level.image] = level.Axes
		}
	}
	for _, at := range d.arrays {
		level, isLevel := d.images.levels[at]
		labelled, _, isLabel := strings.Cut("/"+level.image, "/labels/")
		_, imageGrows := grown[level.image]
		_, labelledGrows := grown[strings.TrimPrefix(labelled, "/")]
		switch {
		case !isLevel || growing[at]:
		case imageGrows:
			return fmt.Errorf("%q is another level of the OME-Zarr image, and would not grow; append to the image's group", "/"+at)
		case isLabel && labelledGrows:
			d.Notef(level.image, "these labels do not grow with their image")
		}
	}
	isChannel := func(axis ngff.Axis) bool { return axis.Name == dim && axis.Type == ngff.ChannelType }
	for image, axes := range grown {
		if ngff.HasChannels(d.attrs(image)) && slices.ContainsFunc(axes, isChannel) {
			d.Notef(image, `the attribute "omero" does not describe the new channels`)
		}
	}
	return nil
}

// files has bioformats2raw's OME-XML, and the tables of SpatialData, which builds on OME-Zarr.
func (ome) files(d *Dataset, at string) []File {
	attrs := d.attrs(at)
	switch {
	case ngff.IsCollection(attrs):
		return []File{{ngff.XMLFile, true}}
	case attrs["encoding-type"] == "ngff:shapes":
		return []File{{"shapes.parquet", true}}
	case attrs["encoding-type"] == "ngff:points":
		return []File{{"points.parquet", true}}
	}
	return nil
}
