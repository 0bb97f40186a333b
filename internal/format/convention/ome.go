package convention

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// ome is OME-Zarr. Version 0.4 is for Zarr v2, and has its keys among a group's
// attributes, each with its version. Version 0.5 is for v3, and has the same keys in the one attribute "ome".
type ome struct{ silent }

const (
	omeKey    = "ome"
	omeLayout = "bioformats2raw.layout"
)

// omeVersioned are the keys whose objects state their version in 0.4.
var omeVersioned = []string{"multiscales", "plate", "well", "image-label"}

// omeIndex is what the groups of a dataset say of its arrays.
type omeIndex struct {
	levels map[string]omeLevel
	// otherVersion, unless empty, is a version that some group has and that cannot be converted.
	otherVersion string
}

// omeLevel is an array that an image lists.
type omeLevel struct {
	image string
	// axes is nil if the image does not name them.
	axes []string
}

// omeContent returns the object that holds a group's OME keys, in either version.
func omeContent(attrs metadata.Doc) metadata.Doc {
	if content, ok := attrs[omeKey].(metadata.Doc); ok && content["version"] != nil {
		return content
	}
	return attrs
}

// objectsIn returns the objects of a list, or a value that is an object itself.
func objectsIn(value any) (objects []metadata.Doc) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for _, item := range list {
		if object, ok := item.(metadata.Doc); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// omeObjects returns the objects under one of the keys omeVersioned, if they have OME's form. Others use these words too.
func omeObjects(content metadata.Doc, key string) []metadata.Doc {
	return slices.DeleteFunc(objectsIn(content[key]), func(object metadata.Doc) bool {
		switch key {
		case "multiscales":
			return object["datasets"] == nil || object["axes"] == nil && object["version"] == nil
		case "plate":
			return object["wells"] == nil
		case "well":
			return object["images"] == nil
		}
		return false
	})
}

func isImage(attrs metadata.Doc) bool { return len(omeObjects(omeContent(attrs), "multiscales")) > 0 }

func indexImages(members []metadata.Member) omeIndex {
	index := omeIndex{levels: map[string]omeLevel{}}
	for _, m := range members {
		if m.Array != nil {
			continue
		}
		if version := otherVersion(m.Attrs); version != "" {
			index.otherVersion = version
		}
		for _, scales := range omeObjects(omeContent(m.Attrs), "multiscales") {
			level := omeLevel{m.Path, axisNames(scales["axes"])}
			for _, dataset := range objectsIn(scales["datasets"]) {
				if name, ok := dataset["path"].(string); ok {
					index.levels[path.Join(m.Path, name)] = level
				}
			}
		}
	}
	return index
}

// otherVersion returns the version of a group's OME metadata, unless that is 0.4 or 0.5 in its own form.
func otherVersion(attrs metadata.Doc) string {
	if content, _ := attrs[omeKey].(metadata.Doc); content["version"] != nil && content["version"] != "0.5" {
		return fmt.Sprint(content["version"])
	}
	for _, key := range omeVersioned {
		for _, object := range omeObjects(attrs, key) {
			if version := object["version"]; version != nil && version != "0.4" {
				return fmt.Sprint(version)
			}
			if axes, _ := object["axes"].([]any); len(objectsIn(axes)) != len(axes) {
				return "0.3" // which lists bare names
			}
		}
	}
	return ""
}

func axisNames(axes any) (names []string) {
	list, _ := axes.([]any)
	for _, axis := range list {
		if object, ok := axis.(metadata.Doc); ok {
			axis = object["name"]
		}
		name, _ := axis.(string)
		names = append(names, name)
	}
	return names
}

// axes gives each level axes of its own, since levels share only the names.
func (ome) axes(d *Dataset, at string) (axes []Axis) {
	level, ok := d.images.levels[at]
	if !ok {
		return nil
	}
	names := level.axes
	if len(names) != len(d.array(at).Shape) {
		names = d.array(at).Dims
	}
	for _, name := range names {
		axes = append(axes, Axis{name, at})
	}
	return axes
}

func (ome) readsFill(d *Dataset, at string) bool {
	_, isLevel := d.images.levels[at]
	return isLevel
}

// IsOME reports whether the root is an OME-Zarr group that is, or can become, one of Zarr v3.
func (d *Dataset) IsOME() bool {
	root := d.nodes[""]
	if content, _ := root.Attrs[omeKey].(metadata.Doc); content["version"] != nil && root.Format == 3 {
		return true
	}
	return root.Array == nil && root.Format == 2 && d.images.otherVersion == "" && omeKeys(d, "", omeContent(root.Attrs)) != nil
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
		if len(level.axes) == len(c.spec.Shape) {
			c.spec.Dims = slices.Clone(level.axes)
		}
	case d.images.otherVersion != "":
		// A hierarchy has one version throughout, so all its groups stay as they are.
		d.Notef("", "%v; its attributes stay as they are", d.CheckConvertible())
	case c.Format == 3:
		toOME05(d, c)
	default:
		toOME04(d, c)
	}
}

// omeKeys returns those of a group's attributes that are OME-Zarr 0.4.
func omeKeys(d *Dataset, at string, attrs metadata.Doc) (keys []string) {
	parent, name := split(at)
	for _, key := range omeVersioned {
		if len(omeObjects(attrs, key)) > 0 {
			keys = append(keys, key)
		}
	}
	if attrs["omero"] != nil && keys != nil {
		keys = append(keys, "omero")
	}
	if attrs[omeLayout] != nil {
		keys = append(keys, omeLayout)
	}
	listsImages := func(key, dir string) bool {
		list, _ := attrs[key].([]any)
		return slices.ContainsFunc(list, func(item any) bool { return isImage(d.attrs(path.Join(dir, fmt.Sprint(item)))) })
	}
	if attrs["labels"] != nil && (listsImages("labels", at) || name == "labels" && isImage(d.attrs(parent))) {
		keys = append(keys, "labels")
	}
	if attrs["series"] != nil && name == "OME" && (listsImages("series", parent) || omeContent(d.attrs(parent))[omeLayout] != nil) {
		keys = append(keys, "series")
	}
	return keys
}

func toOME05(d *Dataset, c *conversion) {
	attrs := c.spec.Attrs
	keys := omeKeys(d, c.at, attrs)
	if keys == nil {
		return
	}
	if _, taken := attrs[omeKey]; taken {
		d.Notef(c.at, "the attribute %q is in use, so the OME-Zarr 0.4 metadata stays where readers of 0.5 do not look", omeKey)
		return
	}
	content := metadata.Doc{"version": "0.5"}
	for _, key := range keys {
		for _, object := range objectsIn(attrs[key]) {
			if object["version"] == "0.4" {
				delete(object, "version")
			}
		}
		content[key] = attrs[key]
		delete(attrs, key)
	}
	attrs[omeKey] = content
}

func toOME04(d *Dataset, c *conversion) {
	content, _ := c.spec.Attrs[omeKey].(metadata.Doc)
	if content["version"] != "0.5" {
		return
	}
	content = metadata.CloneDoc(content)
	delete(content, "version")
	for _, key := range omeVersioned {
		for _, object := range objectsIn(content[key]) {
			object["version"] = "0.4"
		}
	}
	if omero, _ := content["omero"].(metadata.Doc); omero["version"] != nil {
		omero["version"] = "0.4"
	}
	for _, key := range slices.Sorted(maps.Keys(content)) {
		if other, taken := c.spec.Attrs[key]; taken && !jsondoc.Equal(other, content[key]) {
			d.Notef(c.at, "the attribute %q is in use, so the OME-Zarr 0.5 metadata stays where readers of 0.4 do not look", key)
			return
		}
	}
	delete(c.spec.Attrs, omeKey)
	maps.Copy(c.spec.Attrs, content)
}

func (ome) governs(group *metadata.Node) bool { return isImage(group.Attrs) }

// checkGrowth lets the levels of an image grow only together. Its labels may lag, but are then named.
func (ome) checkGrowth(d *Dataset, growing map[string]bool, dim string) error {
	grown := map[string]bool{}
	for at := range growing {
		if level, ok := d.images.levels[at]; ok {
			grown[level.image] = true
		}
	}
	for _, at := range d.arrays {
		level, isLevel := d.images.levels[at]
		labelled, _, isLabel := strings.Cut("/"+level.image, "/labels/")
		switch {
		case !isLevel || growing[at]:
		case grown[level.image]:
			return fmt.Errorf("%q is another level of the OME-Zarr image, and would not grow; append to the image's group", "/"+at)
		case isLabel && grown[strings.TrimPrefix(labelled, "/")]:
			d.Notef(level.image, "these labels do not grow with their image")
		}
	}
	for image := range grown {
		content := omeContent(d.attrs(image))
		isChannel := func(axis metadata.Doc) bool { return axis["name"] == dim && axis["type"] == "channel" }
		if content["omero"] != nil && slices.ContainsFunc(objectsIn(omeObjects(content, "multiscales")[0]["axes"]), isChannel) {
			d.Notef(image, `the attribute "omero" does not describe the new channels`)
		}
	}
	return nil
}

// files has bioformats2raw's OME-XML, and the tables of SpatialData, which builds on OME-Zarr.
func (ome) files(d *Dataset, at string) []File {
	attrs := d.attrs(at)
	switch {
	case omeContent(attrs)[omeLayout] != nil:
		return []File{{"OME/METADATA.ome.xml", true}}
	case attrs["encoding-type"] == "ngff:shapes":
		return []File{{"shapes.parquet", true}}
	case attrs["encoding-type"] == "ngff:points":
		return []File{{"points.parquet", true}}
	}
	return nil
}
