package ome

import (
	"fmt"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/format/metadata"
)

// Version returns the version of a group's metadata, or "" if it has none that tells.
func Version(attrs metadata.Doc) string {
	if other := OtherVersion(attrs); other != "" {
		return other
	}
	switch {
	case IsNested(attrs):
		return V05
	case slices.ContainsFunc(versioned, func(key string) bool { return len(objectsAt(attrs, key)) > 0 }):
		return V04
	}
	return ""
}

// OtherVersion returns the version of a group's metadata, unless that is 0.4 or 0.5 in its own form. Only those can be converted.
func OtherVersion(attrs metadata.Doc) string {
	if IsNested(attrs) {
		if version := versionOf(attrs, nil); version != V05 {
			return version
		}
		return ""
	}
	for _, key := range versioned {
		for _, object := range objectsAt(attrs, key) {
			if version := versionOf(attrs, object); version != V04 {
				return version
			}
		}
	}
	return ""
}

// Keys returns the keys of the group at a path that are OME's. Others have attributes named "labels"
// and "series" too, so the groups nearby decide on those. attrsAt returns nil where there is no node.
func Keys(at string, attrsAt func(at string) metadata.Doc) []string {
	attrs := attrsAt(at)
	keys := ownKeys(attrs)
	parent, name := parentOf(at), path.Base(at)
	content := contentOf(attrs)
	isOwn := func(key, dir string) bool {
		list, _ := content[key].([]any)
		return IsNested(attrs) || slices.ContainsFunc(list, func(item any) bool { return IsImage(attrsAt(path.Join(dir, fmt.Sprint(item)))) })
	}
	if content[labelsKey] != nil && (isOwn(labelsKey, at) || name == LabelsGroup && IsImage(attrsAt(parent))) {
		keys = append(keys, labelsKey)
	}
	if content[seriesKey] != nil && name == SeriesGroup && (isOwn(seriesKey, parent) || IsCollection(attrsAt(parent))) {
		keys = append(keys, seriesKey)
	}
	return keys
}

// Convert takes the attributes of a group from 0.4 to 0.5 or back, given its [Keys]. Those of any other group are returned themselves.
// It fails if another attribute is in the way.
func Convert(attrs metadata.Doc, keys []string, version string) (metadata.Doc, error) {
	if IsNested(attrs) == (version == V05) || !IsNested(attrs) && keys == nil {
		return attrs, nil
	}
	content, others := splitAttrs(attrs)
	for _, key := range keys {
		if content[key] == nil {
			content[key] = others[key]
			delete(others, key)
		}
	}
	return joinAttrs(content, others, version)
}
