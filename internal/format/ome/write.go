package ome

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// Attrs returns the attributes of the image's group in 0.4 or 0.5. It fails if [Image.Check] does.
// An image that was parsed keeps all that the model does not know, the group's other attributes too.
func (im *Image) Attrs(version string) (metadata.Doc, error) {
	if err := im.Check(); err != nil {
		return nil, err
	}
	if len(im.Omitted) > 0 {
		return nil, fmt.Errorf("%w: the image would lose %s", errors.ErrUnsupported, strings.Join(im.Omitted, ", and "))
	}
	content, others := splitAttrs(im.attrs)
	content[multiscalesKey] = []any{im.multiscaleObject()}
	if !im.IsLabel {
		delete(content, labelKey)
	} else if content[labelKey] == nil {
		content[labelKey] = metadata.Doc{}
	}
	if im.IsLabel && im.Colors != nil {
		content[labelKey] = withColors(content[labelKey], im.Colors)
	}
	var channels []any
	for i, c := range im.Channels {
		object, err := c.object(DefaultColor(i, len(im.Channels)), WindowOf(im.DType))
		if err != nil {
			return nil, err
		}
		channels = append(channels, object)
	}
	if channels != nil {
		omero := cloneOrNew(omeroOf(im.attrs))
		omero["channels"] = channels
		if omero["version"] != nil {
			omero["version"] = V04 // which 0.5 leaves out
		}
		content[omeroKey] = omero
	} else if parseChannels(im.attrs) != nil {
		delete(content, omeroKey)
	}
	return joinAttrs(content, others, version)
}

// Check returns all the ways in which the image by itself breaks the rules of 0.4 and later, or nil.
func (im *Image) Check() error {
	problems := []error{checkAxes(im.Axes)}
	if len(im.Levels) == 0 || len(im.Levels) > maxLevels {
		problems = append(problems, invalidf("the image has %d levels, and must have 1 to %d", len(im.Levels), maxLevels))
	}
	seen := map[string]bool{}
	for i, level := range im.Levels {
		path, err := pathOf(level.Path, fmt.Sprint("level ", i))
		switch {
		case err != nil:
		case seen[path]:
			err = invalidf("two levels have the path %q", path)
		case len(level.Scale) != len(im.Axes) || !allFinite(level.Scale...) || slices.Contains(level.Scale, 0):
			err = invalidf("level %q has the scale %v, and needs a number other than 0 for each of %d axes", path, level.Scale, len(im.Axes))
		case level.Translation != nil && len(level.Translation) != len(im.Axes) || !allFinite(level.Translation...):
			err = invalidf("level %q has the translation %v, and needs a number for each of %d axes", path, level.Translation, len(im.Axes))
		}
		seen[path] = true
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func checkAxes(axes []Axis) error {
	names := Names(axes)
	if slices.Contains(names, "") || len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
		return invalidf("the axes %s need names that differ", jsondoc.Brief(names))
	}
	rest := axes
	if len(rest) > 0 && rest[0].Type == Time {
		rest = rest[1:]
	}
	if len(rest) > 0 && rest[0].Type != Time && rest[0].Type != Space {
		rest = rest[1:]
	}
	if len(rest) < 2 || len(rest) > 3 || slices.ContainsFunc(rest, func(axis Axis) bool { return axis.Type != Space }) {
		return invalidf("the axes %s must be at most one of time, then at most one of channels, then two or three of space", jsondoc.Brief(names))
	}
	return nil
}

// Replacing returns a copy of a new image that takes the place of whatever a group with some attributes says,
// and so keeps what the model does not know of them.
func (im *Image) Replacing(attrs metadata.Doc) *Image {
	next := *im
	next.attrs = attrs
	all := objectsAt(attrs, multiscalesKey)
	if len(all) > 0 {
		next.multiscale = all[0]
		next.Omitted = omitted(all, 0)
		next.Method = cmp.Or(im.Method, textOf(all[0]["type"]))
	}
	if old := parseChannels(attrs); len(old) == len(im.Channels) {
		next.Channels = slices.Clone(im.Channels)
		for i := range old {
			next.Channels[i].source = old[i].source
		}
	}
	return &next
}

func (im *Image) multiscaleObject() metadata.Doc {
	object := cloneOrNew(im.multiscale)
	oldAxes, oldLevels := byKey(axisList(object), "name"), byKey(object["datasets"], "path")
	var axes, datasets []any
	for _, axis := range im.Axes {
		entry := cloneOrNew(oldAxes[axis.Name])
		entry["name"] = axis.Name
		setText(entry, "type", axis.Type)
		setText(entry, "unit", UnitName(axis.Unit))
		axes = append(axes, entry)
	}
	isMoved := slices.ContainsFunc(im.Levels, func(level Level) bool {
		return slices.ContainsFunc(level.Translation, func(x float64) bool { return x != 0 })
	})
	for _, level := range im.Levels {
		steps := []any{metadata.Doc{"type": "scale", "scale": jsonNumbers(level.Scale)}}
		if isMoved {
			translation := make([]float64, len(im.Axes))
			copy(translation, level.Translation)
			steps = append(steps, metadata.Doc{"type": "translation", "translation": jsonNumbers(translation)})
		}
		entry := cloneOrNew(oldLevels[level.Path])
		entry["path"] = level.Path
		entry[transformsKey] = steps
		datasets = append(datasets, entry)
	}
	if im.Method != textOf(object["type"]) {
		delete(object, "metadata") // which has the settings of the former method
	}
	delete(object, systemsKey)
	delete(object, transformsKey)
	setText(object, "name", im.Name)
	setText(object, "type", im.Method)
	object["axes"] = axes
	object["datasets"] = datasets
	return object
}

// byKey indexes the objects of a list by the text or the number under a key.
func byKey(list any, key string) map[string]metadata.Doc {
	index := map[string]metadata.Doc{}
	for _, object := range jsondoc.Objects(list) {
		index[fmt.Sprint(object[key])] = object
	}
	return index
}

// splitAttrs returns copies of a group's OME keys and of its other attributes.
func splitAttrs(attrs metadata.Doc) (content, others metadata.Doc) {
	others = cloneOrNew(attrs)
	if IsNested(others) {
		content = contentOf(others)
		delete(content, "version")
		delete(others, omeKey)
		return content, others
	}
	content = metadata.Doc{}
	for _, key := range ownKeys(others) {
		content[key] = others[key]
		delete(others, key)
	}
	return content, others
}

// ownKeys returns the keys of a group that are OME's by their form alone.
func ownKeys(attrs metadata.Doc) (keys []string) {
	for _, key := range versioned {
		if len(objectsAt(attrs, key)) > 0 {
			keys = append(keys, key)
		}
	}
	if contentOf(attrs)[omeroKey] != nil && keys != nil {
		keys = append(keys, omeroKey)
	}
	if contentOf(attrs)[layoutKey] != nil {
		keys = append(keys, layoutKey)
	}
	return keys
}

// joinAttrs returns the attributes of a group in a version, and takes over both arguments. others may be nil.
func joinAttrs(content, others metadata.Doc, version string) (metadata.Doc, error) {
	if version != V04 && version != V05 {
		return nil, fmt.Errorf("%w: OME-Zarr %.40q cannot be written; choose %s or %s", errors.ErrUnsupported, version, V05, V04)
	}
	for _, key := range versioned {
		for _, object := range jsondoc.Objects(content[key]) {
			delete(object, "version")
			if version == V04 {
				object["version"] = V04
			}
		}
	}
	switch omero, _ := content[omeroKey].(metadata.Doc); {
	case version == V04 && omero["version"] != nil:
		omero["version"] = V04
	case omero["version"] == V04:
		delete(omero, "version")
	}
	if version == V05 {
		content["version"] = V05
		content = metadata.Doc{omeKey: content}
	}
	for _, key := range slices.Sorted(maps.Keys(others)) {
		if own, taken := content[key]; taken && !jsondoc.Equal(own, others[key]) {
			return nil, fmt.Errorf("the attribute %q is in use", key)
		}
		content[key] = others[key]
	}
	return content, nil
}
