// Package ome is the model of OME-Zarr metadata, and its only parser. It reads versions 0.1 to 0.6, and writes 0.4 and 0.5.
//
// Versions up to 0.4 are for Zarr v2, and have their keys among a group's attributes, each with its version.
// Later ones are for Zarr v3, and have the same keys in the one attribute "ome".
//
// The package does no I/O, and its functions change no document unless they say so.
package ome

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// The versions that can be written.
const (
	V04 = "0.4"
	V05 = "0.5"
)

const (
	omeKey         = "ome"
	multiscalesKey = "multiscales"
	omeroKey       = "omero"
	labelKey       = "image-label"
	labelsKey      = "labels"
	plateKey       = "plate"
	wellKey        = "well"
	layoutKey      = "bioformats2raw.layout"
	seriesKey      = "series"
	transformsKey  = "coordinateTransformations"
)

// versioned are the keys whose objects state their version in 0.4.
var versioned = []string{multiscalesKey, plateKey, wellKey, labelKey}

// ErrInvalid is wrapped by the errors about metadata that contradicts the specification.
var ErrInvalid = errors.New("invalid OME-Zarr metadata")

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// VersionFor returns the version that is written in a Zarr format.
func VersionFor(format int) string {
	if format == 2 {
		return V04
	}
	return V05
}

// IsNested reports whether a group has its metadata in the attribute "ome", as from 0.5 on.
func IsNested(attrs metadata.Doc) bool {
	content, _ := attrs[omeKey].(metadata.Doc)
	return content["version"] != nil
}

// contentOf returns the object that holds a group's OME keys, in any version.
func contentOf(attrs metadata.Doc) metadata.Doc {
	if IsNested(attrs) {
		return attrs[omeKey].(metadata.Doc)
	}
	return attrs
}

// objectsAt returns the objects under one of the versioned keys, if they have OME's form. Others use these words too.
func objectsAt(attrs metadata.Doc, key string) []metadata.Doc {
	return slices.DeleteFunc(jsondoc.Objects(contentOf(attrs)[key]), func(object metadata.Doc) bool {
		switch {
		case IsNested(attrs):
			return false
		case key == multiscalesKey:
			return object["datasets"] == nil || object["axes"] == nil && object["version"] == nil
		case key == plateKey:
			return object["wells"] == nil
		case key == wellKey:
			return object["images"] == nil
		}
		return false
	})
}

// versionOf returns the version of one of a group's versioned objects. If that is not stated, its form tells.
func versionOf(attrs, object metadata.Doc) string {
	axes, _ := object["axes"].([]any)
	switch {
	case IsNested(attrs):
		return fmt.Sprint(contentOf(attrs)["version"])
	case object["version"] != nil:
		return fmt.Sprint(object["version"])
	case len(jsondoc.Objects(axes)) != len(axes):
		return "0.3" // which lists bare names
	}
	return V04
}

// textOf returns "" for a value that is no string.
func textOf(value any) string {
	text, _ := value.(string)
	return text
}

// numberOf reports false for a value that is no finite number.
func numberOf(value any) (float64, bool) {
	digits, _ := value.(json.Number)
	x, err := digits.Float64()
	return x, err == nil
}

// numbersOf reports false unless a value is a list of count finite numbers.
func numbersOf(value any, count int) ([]float64, bool) {
	list, ok := value.([]any)
	if !ok || len(list) != count {
		return nil, false
	}
	numbers := make([]float64, count)
	for i, item := range list {
		numbers[i], ok = numberOf(item)
		if !ok {
			return nil, false
		}
	}
	return numbers, true
}

func jsonNumbers(numbers []float64) []any {
	list := make([]any, len(numbers))
	for i, x := range numbers {
		list[i] = jsondoc.Float(x, 64)
	}
	return list
}

func jsonInt(n int) json.Number { return json.Number(fmt.Sprint(n)) }

func allFinite(numbers ...float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// setText sets a key, or removes it if the text is empty.
func setText(object metadata.Doc, key, text string) {
	if text != "" {
		object[key] = text
	} else if object[key] != "" {
		delete(object, key)
	}
}

// cloneOrNew returns a deep copy that can be added to, even of nil.
func cloneOrNew(object metadata.Doc) metadata.Doc {
	if object == nil {
		return metadata.Doc{}
	}
	return metadata.CloneDoc(object)
}

// pathOf returns a path that leads below its group, without empty or "." parts. what says whose it is.
func pathOf(value any, what string) (string, error) {
	parts := slices.DeleteFunc(strings.Split(textOf(value), "/"), func(part string) bool { return part == "" || part == "." })
	if len(parts) == 0 || slices.Contains(parts, "..") {
		return "", invalidf("%s has the path %s, which does not lead below its group", what, jsondoc.Brief(value))
	}
	return strings.Join(parts, "/"), nil
}
