package ome

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Cut is an axis of a level of which only a part is kept.
type Cut struct {
	Name string
	// Axis is its place among the Rank axes of the level, and Length its length there.
	Axis, Rank, Length int
	Kept               nd.Axis
}

// Subset edits the attributes of an image so that they are true of a part of it, and returns a sentence
// for each thing that they still get wrong. partOf says what is kept of the level at a path.
func Subset(attrs metadata.Doc, partOf func(path string) (cuts []Cut, isKept bool)) (notes []string) {
	omero := omeroOf(attrs)
	channels, _ := omero["channels"].([]any)
	for _, multiscale := range objectsAt(attrs, multiscalesKey) {
		kept, axes := []any{}, axesOf(attrs, multiscale)
		for _, dataset := range jsondoc.Objects(multiscale["datasets"]) {
			path, _ := pathOf(dataset["path"], "")
			cuts, isKept := partOf(path)
			if !isKept {
				continue
			}
			kept = append(kept, dataset)
			for _, cut := range cuts {
				isChannel := cut.Name == "c" || len(axes) == cut.Rank && axes[cut.Axis].Type == ChannelType
				switch {
				case isChannel && len(channels) == cut.Length:
					omero["channels"] = itemsAt(channels, cut.Kept)
				case isChannel && omero != nil:
					notes = append(notes, `the attribute "omero" does not describe the channels that are kept`)
				case !isChannel:
					if !moveLevel(dataset, cut, multiscale[systemsKey] != nil) {
						notes = append(notes, fmt.Sprintf("the scale and the translation along %q stay as they are, and do not place the subset", cut.Name))
					}
					resetDefaultPlane(omero, cut.Name)
				}
			}
		}
		multiscale["datasets"] = kept
		if len(kept) == 0 {
			notes = append(notes, "no level of this OME-Zarr image is kept")
		}
	}
	return notes
}

// SubsetSeries is [Subset] for the attributes of a TIFF's series, of which some positions on each axis are kept.
func SubsetSeries(attrs metadata.Doc, dims []string, shape []int, cuts []nd.Axis) (notes []string) {
	sizes, _ := attrs["pixel_size"].(metadata.Doc)
	for i, dim := range dims {
		isChannel := dim == "c" || dim == "s" && !slices.Contains(dims, "c")
		for _, key := range ChannelAttrs {
			if list, _ := attrs[key].([]any); isChannel && list != nil && len(list) == shape[i] {
				attrs[key] = itemsAt(list, cuts[i])
			}
		}
		size, hasSize := numberOf(sizes[dim])
		resolution, hasResolution := numbersOf(attrs["resolution"], 2)
		place := slices.Index([]string{"x", "y"}, dim)
		hasResolution = hasResolution && place >= 0
		isEven, step := cuts[i].List == nil && cuts[i].Step >= 0, float64(max(cuts[i].Step, 1))
		if !isEven && (hasSize || hasResolution) {
			notes = append(notes, fmt.Sprintf("the pixel size along %q is left out, since it is picked by a list or backwards", dim))
			delete(sizes, dim)
		} else if hasSize && step > 1 {
			sizes[dim] = jsondoc.Float(size*step, 64)
		}
		if hasResolution && !isEven {
			delete(attrs, "resolution")
		} else if hasResolution && step > 1 {
			resolution[place] /= step
			attrs["resolution"] = jsonNumbers(resolution)
		}
	}
	return notes
}

func itemsAt[T any](list []T, kept nd.Axis) []T {
	items := make([]T, kept.Count)
	for i := range items {
		position := kept.Start + i*kept.Step
		if kept.List != nil {
			position = kept.List[i]
		}
		items[i] = list[position]
	}
	return items
}

// resetDefaultPlane has a viewer open the first plane along t or z, since the one that was named has moved or gone.
func resetDefaultPlane(omero metadata.Doc, axis string) {
	defaults, _ := omero["rdefs"].(metadata.Doc)
	if key := map[string]string{"t": "defaultT", "z": "defaultZ"}[axis]; defaults[key] != nil {
		defaults[key] = jsonInt(0)
	}
}

// keep makes p place the positions that are kept of one axis, and reports whether it can.
func (p placement) keep(axis int, kept nd.Axis) bool {
	if kept.List != nil || kept.Step < 0 {
		return false
	}
	p.translation[axis] += float64(kept.Start) * p.scale[axis]
	p.scale[axis] *= float64(max(kept.Step, 1))
	return true
}

// moveLevel makes a level's transformations place a cut, and reports whether they can. From 0.6 on they form one sequence.
func moveLevel(dataset metadata.Doc, cut Cut, asSequence bool) bool {
	p, old := identity(cut.Rank), jsondoc.Objects(dataset[transformsKey])
	if len(old) == 0 || p.apply(dataset[transformsKey], "") != nil || !p.keep(cut.Axis, cut.Kept) {
		return false
	}
	steps := []any{}
	for i, kind := range []string{"scale", "translation"} {
		step := metadata.Doc{"type": kind}
		if !asSequence && i < len(old) && old[i]["type"] == kind {
			step = old[i]
		}
		step[kind] = jsonNumbers([][]float64{p.scale, p.translation}[i])
		steps = append(steps, step)
	}
	if asSequence {
		sequence := old[0]
		delete(sequence, textOf(sequence["type"]))
		sequence["type"] = "sequence"
		sequence["transformations"] = steps
		if output := old[len(old)-1]["output"]; output != nil {
			sequence["output"] = output
		}
		steps = []any{sequence}
	}
	dataset[transformsKey] = steps
	return true
}

// Part returns what an image that [Describe] gave says of some positions on each axis of its array, which
// has a shape. An axis that is picked by a list or backwards loses its scale, and is named in Omitted.
func (im *Image) Part(shape []int, cuts []nd.Axis) *Image {
	part := *im
	part.Axes = nil
	part.Omitted = slices.Clone(im.Omitted)
	p := placement{slices.Clone(im.Levels[0].Scale), slices.Clone(im.Levels[0].Translation)}
	level := Level{Path: im.Levels[0].Path}
	for i, axis := range im.Axes {
		switch {
		case i == im.ChannelAxis() && len(im.Channels) == shape[i]:
			part.Channels = itemsAt(im.Channels, cuts[i])
		case i == im.ChannelAxis() && im.Channels != nil:
			part.Channels = nil
			part.Omitted = append(part.Omitted, "the channels, of which the image describes another number")
		case axis.Type == ChannelType || im.Unscaled || cuts[i].Dropped:
		case !p.keep(i, cuts[i]):
			p.scale[i], p.translation[i], axis.Unit = 1, 0, ""
			part.Omitted = append(part.Omitted, fmt.Sprintf("the scale along %q, which is picked by a list or backwards", axis.Name))
		}
		if !cuts[i].Dropped {
			part.Axes = append(part.Axes, axis)
			level.Scale = append(level.Scale, p.scale[i])
			level.Translation = append(level.Translation, p.translation[i])
		}
	}
	part.Levels = []Level{level}
	return &part
}
