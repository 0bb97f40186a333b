package ome

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Finding is a way in which the metadata of a group breaks the specification, or is untrue of the nodes below it.
type Finding struct {
	// Group is the path of the group.
	Group string
	// Fatal is true if it keeps a reader from opening what the group lists.
	Fatal bool
	// Absent, unless empty, is the path of a node that the group lists and lacks.
	Absent string
	Err    error
}

// checker holds the groups of a hierarchy to its other nodes.
type checker struct {
	nodeAt   func(at string) *metadata.Node
	findings []Finding
}

// CheckGroups returns the findings of the groups at some paths, in their order. nodeAt returns nil where there is no node.
func CheckGroups(paths []string, nodeAt func(at string) *metadata.Node) []Finding {
	c := &checker{nodeAt: nodeAt}
	for _, at := range paths {
		keys := Keys(at, c.attrsAt)
		if keys == nil {
			continue
		}
		c.checkVersion(at)
		c.checkImages(at)
		c.checkPlate(at)
		c.checkWell(at)
		if slices.Contains(keys, labelsKey) {
			c.checkLabels(at)
		}
		if slices.Contains(keys, seriesKey) {
			c.checkSeries(at)
		}
		if slices.Contains(keys, layoutKey) && !slices.Contains(keys, plateKey) && !slices.Contains(keys, multiscalesKey) {
			c.checkCollection(at)
		}
	}
	return c.findings
}

// attrsAt returns nil unless there is a group at the path.
func (c *checker) attrsAt(at string) metadata.Doc {
	if n := c.nodeAt(at); n != nil && n.Array == nil {
		return n.Attrs
	}
	return nil
}

// add records each error that err joins. It may be nil.
func (c *checker) add(at string, fatal bool, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && !errors.Is(err, errors.ErrUnsupported) {
		for _, each := range joined.Unwrap() {
			c.add(at, fatal, each)
		}
	} else if err != nil {
		c.findings = append(c.findings, Finding{Group: at, Fatal: fatal, Err: err})
	}
}

func (c *checker) fatalf(at, format string, args ...any) {
	c.add(at, true, fmt.Errorf(format, args...))
}

func (c *checker) lacks(at, absent, what, name string) {
	c.findings = append(c.findings, Finding{at, true, absent, fmt.Errorf("it lists the %s %q, and none is there", what, name)})
}

func (c *checker) notef(at, format string, args ...any) {
	c.add(at, false, fmt.Errorf(format, args...))
}

// statesVersion reports whether the objects under a key are surely OME's, and no attribute that only looks alike.
func statesVersion(attrs metadata.Doc, key string) bool {
	return IsNested(attrs) || slices.ContainsFunc(objectsAt(attrs, key), func(object metadata.Doc) bool { return object["version"] != nil })
}

func (c *checker) checkVersion(at string) {
	n := c.nodeAt(at)
	if IsNested(n.Attrs) != (n.Format == 3) {
		c.notef(at, "its OME-Zarr metadata is not in the form that goes with Zarr v%d", n.Format)
	}
}

func (c *checker) checkImages(at string) {
	attrs := c.attrsAt(at)
	channels := len(parseChannels(attrs))
	all := objectsAt(attrs, multiscalesKey)
	for i, outline := range Outlines(attrs) {
		im, err := parseMultiscale(attrs, all[i])
		c.add(at, errors.Is(err, ErrInvalid) && statesVersion(attrs, multiscalesKey), err)
		if im != nil {
			c.add(at, false, im.Check())
			if first := c.nodeAt(keypath.Join(at, im.Levels[0].Path)); first != nil && first.Array != nil {
				im.FitAxes(len(first.Array.Shape), first.Array.Dims)
				outline.Axes = im.Axes
			}
		}
		arrays := c.levelsOf(at, outline)
		if arrays == nil {
			continue
		}
		c.checkLevels(at, outline, arrays)
		if im != nil && !im.Unscaled {
			c.checkExtents(at, im, arrays)
		}
		count := 1
		if axis := (&Image{Axes: outline.Axes}).ChannelAxis(); axis >= 0 {
			count = arrays[0].Shape[axis]
		}
		if i == 0 && channels > 0 && channels != count {
			c.notef(at, "omero describes %d channels, and the image has %d", channels, count)
		}
		if IsLabel(attrs) || c.isBelowLabels(at) {
			c.checkLabelType(at, arrays[0].DType)
		}
	}
}

// levelsOf returns the arrays of an image, or nil unless all are there and have its rank.
func (c *checker) levelsOf(at string, outline Outline) (arrays []*metadata.Array) {
	for _, name := range outline.Paths {
		switch n := c.nodeAt(keypath.Join(at, name)); {
		case n == nil || n.Array == nil:
			c.lacks(at, keypath.Join(at, name), "level", name)
		case len(n.Array.Shape) != len(outline.Axes):
			c.fatalf(at, "the image has %d axes, and its level %q has %d", len(outline.Axes), name, len(n.Array.Shape))
		default:
			arrays = append(arrays, n.Array)
		}
	}
	if len(arrays) < len(outline.Paths) {
		return nil
	}
	return arrays
}

func (c *checker) checkLevels(at string, outline Outline, arrays []*metadata.Array) {
	names := Names(outline.Axes)
	for i, a := range arrays {
		name := outline.Paths[i]
		if a.DType != arrays[0].DType {
			c.notef(at, "level %q holds %v, and the first level %v", name, a.DType, arrays[0].DType)
		}
		if !slices.Equal(a.Dims, names) && !outline.Implied && (a.Dims != nil || IsNested(c.attrsAt(at))) {
			c.notef(at, "level %q names its axes %q, and the image %q", name, a.Dims, names)
		}
		for axis, length := range a.Shape {
			before := arrays[max(i-1, 0)].Shape[axis]
			if length > before || length != before && outline.Axes[axis].Type == ChannelType {
				c.notef(at, "level %q has the length %d along %q, and the level before it %d", name, length, names[axis], before)
			}
		}
	}
}

// checkExtents has each level cover what the first does.
func (c *checker) checkExtents(at string, im *Image, arrays []*metadata.Array) {
	for i, level := range im.Levels {
		for axis, scale := range level.Scale {
			pixel, firstPixel := math.Abs(scale), math.Abs(im.Levels[0].Scale[axis])
			extent, first := pixel*float64(arrays[i].Shape[axis]), firstPixel*float64(arrays[0].Shape[axis])
			// A whole factor leaves only the last block in doubt. Another may have been rounded to a few digits.
			slack := first/100 + 1.5*pixel
			if factor := pixel / firstPixel; math.Abs(factor-math.Round(factor)) < 1e-9 {
				slack = pixel - firstPixel/2
			}
			if math.Abs(extent-first) > slack && im.Axes[axis].Type != ChannelType {
				c.notef(at, "by its scale, level %q spans %.9g along %q, and the first level %.9g", level.Path, extent, im.Axes[axis].Name, first)
			}
		}
	}
}

func (c *checker) isBelowLabels(at string) bool {
	return slices.ContainsFunc(keypath.Ancestors(at), func(dir string) bool {
		return path.Base(dir) == LabelsGroup && contentOf(c.attrsAt(dir))[labelsKey] != nil
	})
}

func (c *checker) checkLabelType(at string, t nd.DType) {
	if kind := t.Kind(); kind != nd.KindInt && kind != nd.KindUint {
		c.notef(at, "the label image holds %v, and must hold integers", t)
	}
}

// checkListed reports whether the group at a path below dir is what the group at lists it as. Both must have one version.
func (c *checker) checkListed(at, dir, name, what, key string) bool {
	attrs := c.attrsAt(keypath.Join(dir, name))
	if len(objectsAt(attrs, key)) == 0 {
		c.lacks(at, keypath.Join(dir, name), what, name)
		return false
	}
	own, other := Version(c.attrsAt(at)), Version(attrs)
	if own != "" && own != other {
		c.notef(at, "it is of OME-Zarr %.40s, and its %s %q of %.40s", own, what, name, other)
	}
	return true
}

func parentOf(at string) string {
	parent, _ := path.Split(at)
	return strings.TrimSuffix(parent, "/")
}

func (c *checker) checkLabels(at string) {
	names, err := ParseLabels(c.attrsAt(at))
	c.add(at, true, err)
	var labelled []Outline
	if at != "" {
		labelled = Outlines(c.attrsAt(parentOf(at)))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !c.checkListed(at, at, name, "label image", multiscalesKey) || labelled == nil {
			continue
		}
		label := keypath.Join(at, name)
		if levels := len(Outlines(c.attrsAt(label))[0].Paths); levels != len(labelled[0].Paths) {
			c.notef(label, "the label image has %d levels, and its image %d", levels, len(labelled[0].Paths))
		}
	}
}

func (c *checker) checkSeries(at string) {
	names, err := ParseSeries(c.attrsAt(at))
	c.add(at, true, err)
	for _, name := range names {
		c.checkListed(at, parentOf(at), name, "image", multiscalesKey)
	}
}

// checkCollection looks for the first image of a collection that has no list of them.
func (c *checker) checkCollection(at string) {
	if contentOf(c.attrsAt(keypath.Join(at, SeriesGroup)))[seriesKey] == nil && !IsImage(c.attrsAt(keypath.Join(at, "0"))) {
		c.fatalf(at, `it has the layout of bioformats2raw, and no image "0"`)
	}
}

func (c *checker) checkPlate(at string) {
	plate, err := ParsePlate(c.attrsAt(at))
	c.add(at, statesVersion(c.attrsAt(at), plateKey), err)
	if plate == nil {
		return
	}
	c.add(at, false, plate.Check())
	acquisitions := map[int]bool{}
	for _, acquisition := range plate.Acquisitions {
		acquisitions[acquisition.ID] = true
	}
	seen := map[string]bool{}
	for _, place := range plate.Wells {
		if seen[place.Path] || !c.checkListed(at, at, place.Path, "well", wellKey) {
			continue
		}
		seen[place.Path] = true
		well, _ := ParseWell(c.attrsAt(keypath.Join(at, place.Path))) // checkWell reports a failure
		if well == nil {
			continue
		}
		if plate.FieldCount > 0 && len(well.Fields) > plate.FieldCount*max(len(acquisitions), 1) {
			c.notef(at, "the well %q has %d fields, and the plate's field_count is %d", place.Path, len(well.Fields), plate.FieldCount)
		}
		for _, field := range well.Fields {
			if id := field.Acquisition; id == nil && len(acquisitions) > 1 || id != nil && len(acquisitions) > 0 && !acquisitions[*id] {
				c.notef(at, "the field %q of the well %q belongs to none of the plate's acquisitions", field.Path, place.Path)
			}
		}
	}
}

func (c *checker) checkWell(at string) {
	well, err := ParseWell(c.attrsAt(at))
	c.add(at, statesVersion(c.attrsAt(at), wellKey), err)
	if well == nil {
		return
	}
	seen := map[string]bool{}
	for _, field := range well.Fields {
		if seen[field.Path] {
			c.notef(at, "the field %q is listed twice", field.Path)
			continue
		}
		seen[field.Path] = true
		c.checkListed(at, at, field.Path, "field", multiscalesKey)
	}
}
