package ome

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// maxLevels bounds the levels of an image.
const maxLevels = 1024

// Level is an array of an image. The centre of its element i lies at Translation + i*Scale, in the units of the axes.
type Level struct {
	// Path is relative to the image's group.
	Path string
	// Scale and Translation have a number for each axis. They compose the level's transformations and the image's.
	Scale, Translation []float64
}

// Image is a multiscale image.
type Image struct {
	Version, Name string
	Axes          []Axis
	// Levels go from the largest to the smallest.
	Levels []Level
	// Channels is nil if the image does not describe them.
	Channels []Channel
	IsLabel  bool
	// Colors, unless nil, replaces the colours of a label image when it is written. See [LabelColors].
	Colors map[int64]Color
	// Method says how the levels were made, such as "mean". It may be empty.
	Method string
	// Unscaled is true if no scale is stated, as before 0.4. Each is then 1, until [Image.InferScales].
	Unscaled bool
	// DType is the type of the values, if known. It gives a window to a channel that has none.
	DType nd.DType
	// Omitted names what the metadata says and this model cannot, such as a rotation into another coordinate system.
	// [Image.Attrs] fails unless it is empty, so a job clears it once it has told its user.
	Omitted []string

	// attrs and multiscale are what the image was parsed from, so that unknown keys are written again.
	attrs, multiscale metadata.Doc
}

// IsImage reports whether a group with some attributes claims to be an image.
func IsImage(attrs metadata.Doc) bool { return len(objectsAt(attrs, multiscalesKey)) > 0 }

// IsLabel reports whether a group with some attributes says that it is a label image.
func IsLabel(attrs metadata.Doc) bool { return contentOf(attrs)[labelKey] != nil }

// ParseImage returns the first image of a group, or nil if it has none. It is lenient where the meaning is clear:
// [Image.Check] holds the result to the specification. If a level is placed by more than scales and
// translations, the error names the transformation, and wraps [errors.ErrUnsupported].
func ParseImage(attrs metadata.Doc) (*Image, error) {
	all := objectsAt(attrs, multiscalesKey)
	if len(all) == 0 {
		return nil, nil
	}
	return parseOneOf(attrs, all, 0)
}

func parseOneOf(attrs metadata.Doc, all []metadata.Doc, i int) (*Image, error) {
	im, err := parseMultiscale(attrs, all[i])
	if err != nil {
		return nil, err
	}
	im.Channels = parseChannels(attrs)
	im.Omitted = omitted(all, i)
	return im, nil
}

// omitted returns [Image.Omitted] for one of the entries of multiscales.
func omitted(all []metadata.Doc, i int) (names []string) {
	if all[i][systemsKey] != nil {
		names = furtherTransformations(all[i])
	}
	if len(all) > 1 {
		names = append(names, fmt.Sprintf("the other entries of multiscales (%d)", len(all)-1))
	}
	return names
}

func parseMultiscale(attrs, multiscale metadata.Doc) (*Image, error) {
	im := &Image{
		Version: versionOf(attrs, multiscale), Name: textOf(multiscale["name"]), Method: textOf(multiscale["type"]),
		Axes: axesOf(attrs, multiscale), IsLabel: IsLabel(attrs), Unscaled: true,
		attrs: attrs, multiscale: multiscale,
	}
	if len(im.Axes) == 0 || len(im.Axes) > metadata.MaxRank {
		return nil, invalidf("the image has %d axes", len(im.Axes))
	}
	datasets, _ := multiscale["datasets"].([]any)
	if len(datasets) == 0 || len(datasets) > maxLevels {
		return nil, invalidf("the image lists %d levels, and must have 1 to %d", len(datasets), maxLevels)
	}
	shared := identity(len(im.Axes))
	if multiscale[systemsKey] == nil {
		if err := shared.apply(multiscale[transformsKey], "the image"); err != nil {
			return nil, err
		}
	}
	for i, item := range datasets {
		dataset, _ := item.(metadata.Doc)
		level, err := parseLevel(dataset, fmt.Sprint("level ", i), shared)
		if err != nil {
			return nil, err
		}
		if multiscale[systemsKey] != nil && outputOf(dataset) != intrinsicName(multiscale) {
			return nil, invalidf("level %d lies in another coordinate system than the first", i)
		}
		im.Levels = append(im.Levels, level)
		im.Unscaled = im.Unscaled && dataset[transformsKey] == nil
	}
	return im, nil
}

func parseLevel(dataset metadata.Doc, what string, shared placement) (Level, error) {
	path, err := pathOf(dataset["path"], what)
	if err != nil {
		return Level{}, err
	}
	p := identity(len(shared.scale))
	if err := p.apply(dataset[transformsKey], what); err != nil {
		return Level{}, err
	}
	p.multiply(shared.scale)
	p.add(shared.translation)
	if !allFinite(p.scale...) || !allFinite(p.translation...) {
		return Level{}, invalidf("the transformations of %s overflow", what)
	}
	return Level{path, p.scale, p.translation}, nil
}

// axisList returns the axes as they are written. In 0.6 they are those of the system in which the levels lie.
func axisList(multiscale metadata.Doc) []any {
	holder := multiscale
	if multiscale[systemsKey] != nil {
		holder = intrinsicSystem(multiscale)
	}
	list, _ := holder["axes"].([]any)
	return list
}

func axesOf(attrs, multiscale metadata.Doc) (axes []Axis) {
	list := axisList(multiscale)
	if list == nil && slices.Contains([]string{"0.1", "0.2", "0.3"}, versionOf(attrs, multiscale)) {
		list = []any{"t", "c", "z", "y", "x"}
	}
	for _, item := range list {
		axis := Axis{Name: textOf(item), Type: TypeOf(textOf(item))}
		if object, ok := item.(metadata.Doc); ok {
			axis = Axis{textOf(object["name"]), textOf(object["type"]), textOf(object["unit"])}
			if axis.Type == "" {
				axis.Type = TypeOf(axis.Name)
			}
		}
		axes = append(axes, axis)
	}
	return axes
}

// Outline is what can be said even of an image whose metadata is damaged.
type Outline struct {
	Axes []Axis
	// Paths has those of the levels that lead below the group.
	Paths []string
	// Implied is true if the axes are not stated, but follow from the version.
	Implied bool
}

// Outlines returns one for each image of a group.
func Outlines(attrs metadata.Doc) (all []Outline) {
	for _, multiscale := range objectsAt(attrs, multiscalesKey) {
		outline := Outline{Axes: axesOf(attrs, multiscale), Implied: axisList(multiscale) == nil}
		for _, dataset := range jsondoc.Objects(multiscale["datasets"]) {
			if path, err := pathOf(dataset["path"], ""); err == nil {
				outline.Paths = append(outline.Paths, path)
			}
		}
		all = append(all, outline)
	}
	return all
}

// Names returns the names of some axes.
func Names(axes []Axis) (names []string) {
	for _, axis := range axes {
		names = append(names, axis.Name)
	}
	return names
}

// ChannelAxis returns the position of the first axis of channels, or -1.
func (im *Image) ChannelAxis() int {
	return slices.IndexFunc(im.Axes, func(axis Axis) bool { return axis.Type == ChannelType })
}

// FitAxes gives an image that states neither axes nor scales those of its first level. Version 0.1 implies five,
// but many programs write it for arrays of any rank. dims may be nil.
func (im *Image) FitAxes(rank int, dims []string) {
	if im.multiscale == nil || axisList(im.multiscale) != nil || !im.Unscaled || rank == len(im.Axes) || rank == 0 {
		return
	}
	if dims == nil {
		dims = append(make([]string, max(rank-len(im.Axes), 0)), Names(im.Axes[max(len(im.Axes)-rank, 0):])...)
	}
	im.Axes = nil
	for _, name := range dims {
		im.Axes = append(im.Axes, Axis{Name: name, Type: TypeOf(name)})
	}
	for i, level := range im.Levels {
		p := identity(rank)
		im.Levels[i] = Level{level.Path, p.scale, p.translation}
	}
}

// InferScales gives each level of an unscaled image the factors by which it is smaller than the first.
// shapes has the shape of each level, with a length for each axis.
func (im *Image) InferScales(shapes [][]int) {
	if !im.Unscaled {
		return
	}
	for i := 1; i < len(im.Levels); i++ {
		for axis, length := range shapes[i] {
			im.Levels[i].Scale[axis] = im.Levels[i-1].Scale[axis] * reduction(shapes[i-1][axis], length)
		}
	}
}

// reduction returns the factor that takes one length to another: a whole one, if rounding either way explains the rest.
func reduction(from, to int) float64 {
	if from == to || from == 0 || to == 0 {
		return 1
	}
	ratio := float64(from) / float64(to)
	for _, whole := range []float64{2, math.Round(ratio)} {
		if math.Abs(float64(from)/whole-float64(to)) < 1 {
			return whole
		}
	}
	return ratio
}
