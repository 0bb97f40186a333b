package ome

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// The names of groups and files that the specification fixes.
const (
	// LabelsGroup lies in an image, and lists its label images.
	LabelsGroup = "labels"
	// SeriesGroup lies in a collection that bioformats2raw wrote, and may list its images.
	SeriesGroup = "OME"
	// XMLFile is the OME-XML of such a collection.
	XMLFile = "OME/METADATA.ome.xml"
)

// IsCollection reports whether a group has bioformats2raw's layout. It may be a plate too.
func IsCollection(attrs metadata.Doc) bool { return contentOf(attrs)[layoutKey] != nil }

// ListsImages reports whether a group may be a plate, a well, a list of labels or a collection.
func ListsImages(attrs metadata.Doc) bool {
	return slices.ContainsFunc([]string{plateKey, wellKey, labelsKey, layoutKey}, func(key string) bool { return contentOf(attrs)[key] != nil })
}

// HasMultiscales reports whether a group has the key of an image, in OME's form or in another's.
func HasMultiscales(attrs metadata.Doc) bool { return contentOf(attrs)[multiscalesKey] != nil }

// ParseLabels returns the paths of the images that a [LabelsGroup] lists, or nil if it has no such list.
func ParseLabels(attrs metadata.Doc) ([]string, error) { return parsePaths(attrs, labelsKey) }

// ParseSeries returns the paths, from the collection, of the images that a [SeriesGroup] lists, or nil if it has no such list.
func ParseSeries(attrs metadata.Doc) ([]string, error) { return parsePaths(attrs, seriesKey) }

func parsePaths(attrs metadata.Doc, key string) ([]string, error) {
	value := contentOf(attrs)[key]
	if value == nil {
		return nil, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, invalidf("%s is %s, and must be a list of paths", key, jsondoc.Brief(value))
	}
	paths := []string{}
	for _, item := range list {
		path, err := pathOf(item, "an entry of "+key)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// LabelsAttrs returns the attributes of a [LabelsGroup] that lists some paths. It keeps the rest of old, which may be nil.
func LabelsAttrs(old metadata.Doc, paths []string, version string) (metadata.Doc, error) {
	list := []any{}
	for _, path := range paths {
		if _, err := pathOf(path, "a label image"); err != nil {
			return nil, err
		}
		list = append(list, path)
	}
	content, others := splitAttrs(old)
	if !IsNested(old) {
		delete(others, labelsKey)
	}
	content[labelsKey] = list
	return joinAttrs(content, others, version)
}

// WithLabel returns the attributes of a [LabelsGroup] that lists a path beside those that it has.
func WithLabel(old metadata.Doc, path, version string) (metadata.Doc, error) {
	paths, err := ParseLabels(old)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(paths, path) {
		paths = append(paths, path)
	}
	return LabelsAttrs(old, paths, version)
}

// Relist gives change each path by which the group of some name lists a node, and puts the result in its place.
// mayChange is false where the path means more than a place, and the result is then ignored.
func Relist(attrs metadata.Doc, name string, change func(listed any, mayChange bool) any) {
	var listings []metadata.Doc
	for _, multiscale := range objectsAt(attrs, multiscalesKey) {
		listings = append(listings, jsondoc.Objects(multiscale["datasets"])...)
	}
	for _, well := range objectsAt(attrs, wellKey) {
		listings = append(listings, jsondoc.Objects(well["images"])...)
	}
	for _, listing := range listings {
		old, ok := listing["path"]
		if !ok {
			continue
		}
		listing["path"] = change(old, true)
		// From 0.6 on, a level's transformation names it again.
		for _, step := range jsondoc.Objects(listing[transformsKey]) {
			if input, _ := step["input"].(metadata.Doc); textOf(input["path"]) != "" && input["path"] == textOf(old) {
				input["path"] = listing["path"]
			}
		}
	}
	for _, plate := range objectsAt(attrs, plateKey) {
		for _, well := range jsondoc.Objects(plate["wells"]) {
			change(well["path"], false) // it must spell the well's row and column
		}
	}
	if labels, ok := contentOf(attrs)[labelsKey].([]any); ok && name == LabelsGroup {
		for i, listed := range labels {
			labels[i] = change(listed, true)
		}
	}
}

// Color can be assigned to and from a color.NRGBA, whose package the jobs do not link.
type Color = struct{ R, G, B, A uint8 }

// LabelColors returns the colours that a label image gives its values, or nil.
func LabelColors(attrs metadata.Doc) map[int64]Color {
	legend, _ := contentOf(attrs)[labelKey].(metadata.Doc)
	var colors map[int64]Color
	for _, entry := range jsondoc.Objects(legend["colors"]) {
		value, c, ok := parseColor(entry)
		if !ok {
			continue
		}
		if colors == nil {
			colors = map[int64]Color{}
		}
		colors[value] = c
	}
	return colors
}

func parseColor(entry metadata.Doc) (value int64, c Color, ok bool) {
	n, isWhole := jsondoc.Integer(entry["label-value"])
	rgba, err := jsondoc.Ints(entry["rgba"])
	if !isWhole || !n.IsInt64() || err != nil || len(rgba) != 4 || slices.Min(rgba) < 0 || slices.Max(rgba) > 255 {
		return 0, c, false
	}
	return n.Int64(), Color{R: uint8(rgba[0]), G: uint8(rgba[1]), B: uint8(rgba[2]), A: uint8(rgba[3])}, true
}

// withColors returns the object "image-label" with other colours. Entries that [LabelColors] does not see stay.
func withColors(old any, colors map[int64]Color) metadata.Doc {
	legend, _ := old.(metadata.Doc)
	legend = cloneOrNew(legend)
	var list []any
	known := map[int64]metadata.Doc{}
	for _, entry := range jsondoc.Objects(legend["colors"]) {
		value, isWhole := jsondoc.Integer(entry["label-value"])
		_, _, isSeen := parseColor(entry)
		isSet := false
		if isWhole && value.IsInt64() {
			known[value.Int64()] = entry
			_, isSet = colors[value.Int64()]
		}
		if !isSeen && !isSet {
			list = append(list, entry)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(colors)) {
		c, entry := colors[value], cloneOrNew(known[value])
		entry["label-value"] = json.Number(strconv.FormatInt(value, 10))
		entry["rgba"] = []any{jsonInt(int(c.R)), jsonInt(int(c.G)), jsonInt(int(c.B)), jsonInt(int(c.A))}
		list = append(list, entry)
	}
	delete(legend, "colors")
	if list != nil {
		legend["colors"] = list
	}
	return legend
}
