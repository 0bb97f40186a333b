package ome

import (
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
		content[omeroKey] = omero
	} else if parseChannels(im.attrs) != nil {
		delete(content, omeroKey)
	}
	return joinAttrs(content, others, version)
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

// byKey indexes the objects of a list by the text under a key.
func byKey(list any, key string) map[string]metadata.Doc {
	index := map[string]metadata.Doc{}
	for _, object := range objectsIn(list) {
		index[textOf(object[key])] = object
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
		for _, object := range objectsIn(content[key]) {
			delete(object, "version")
			if version == V04 {
				object["version"] = V04
			}
		}
	}
	if omero, _ := content[omeroKey].(metadata.Doc); omero["version"] != nil {
		delete(omero, "version")
		if version == V04 {
			omero["version"] = V04
		}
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
