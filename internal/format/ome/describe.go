package ome

import (
	"maps"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Describe returns an image of one level that says what is known of an array, in the array's own order of axes.
// name is the array's path below a group with the attributes group, which may be nil.
//
// A level of that group has all that the group says. A series of a TIFF has its pixel sizes and channels: its samples
// are called c, and pages that stand for nothing else z. Any other array has only the names of its axes, which
// may be empty, and the types that go with them. The result need not pass [Image.Check].
func Describe(array *metadata.Node, name string, group metadata.Doc) (*Image, error) {
	if array.Array == nil {
		return nil, invalidf("%q is a group, and no level of an image", name)
	}
	for i, outline := range Outlines(group) {
		if slices.Contains(outline.Paths, name) {
			return describeLevel(array.Array, name, group, i)
		}
	}
	rank := len(array.Array.Shape)
	p := identity(rank)
	im := &Image{Axes: make([]Axis, rank), Levels: []Level{{name, p.scale, p.translation}}, Unscaled: true, DType: array.Array.DType}
	for i, dim := range array.Array.Dims {
		im.Axes[i] = Axis{Name: dim, Type: TypeOf(dim)}
	}
	if IsTIFFSeries(array.Attrs) {
		im.Name = textOf(array.Attrs["name"])
		im.nameTIFFAxes()
		im.setPixelSizes(array.Attrs)
		im.setChannels(array)
	}
	return im, nil
}

// IsTIFFSeries reports whether an array has the attributes of a TIFF's series, which a copy keeps.
func IsTIFFSeries(attrs metadata.Doc) bool {
	return attrs["photometric"] != nil || attrs["pixel_size"] != nil || attrs["channel_names"] != nil
}

// ChannelAttrs are the attributes of a TIFF's series that have an entry for each channel.
var ChannelAttrs = []string{"channel_names", "channel_colors", "channel_ranges"}

// UndescribedKeys returns, in order, the attributes of an array that [Describe] does not carry over.
func UndescribedKeys(attrs metadata.Doc) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(attrs)), func(key string) bool {
		if key == "photometric" {
			return slices.Contains([]string{"minisblack", "miniswhite", "rgb"}, textOf(attrs[key]))
		}
		described := []string{"name", "pixel_size", "pixel_unit"}
		return key == "_ARRAY_DIMENSIONS" || IsTIFFSeries(attrs) && (slices.Contains(described, key) || slices.Contains(ChannelAttrs, key))
	})
}

// Beyond returns what a group's attributes say beyond its images and their channels.
func Beyond(attrs metadata.Doc) metadata.Doc {
	content, others := splitAttrs(attrs)
	for _, key := range []string{multiscalesKey, omeroKey, layoutKey} {
		delete(content, key)
	}
	maps.Copy(others, content)
	return others
}

func describeLevel(array *metadata.Array, name string, group metadata.Doc, multiscale int) (*Image, error) {
	im, err := parseOneOf(group, objectsAt(group, multiscalesKey), multiscale)
	if err != nil {
		return nil, err
	}
	im.FitAxes(len(array.Shape), array.Dims)
	if len(im.Axes) != len(array.Shape) {
		return nil, invalidf("the image has %d axes, and its level %q has %d", len(im.Axes), name, len(array.Shape))
	}
	im.Levels = slices.DeleteFunc(im.Levels, func(level Level) bool { return level.Path != name })[:1]
	im.DType = array.DType
	return im, nil
}

// nameTIFFAxes translates the letters s, for samples, and i and q, for pages of unknown meaning.
func (im *Image) nameTIFFAxes() {
	names := Names(im.Axes)
	if at := slices.Index(names, "s"); at >= 0 {
		im.Axes[at].Type = ChannelType
		if !slices.Contains(names, "c") {
			im.Axes[at].Name = "c"
		}
	}
	hasI, hasQ := slices.Contains(names, "i"), slices.Contains(names, "q")
	if hasI != hasQ && !slices.Contains(names, "z") {
		im.Axes[max(slices.Index(names, "i"), slices.Index(names, "q"))] = Axis{Name: "z", Type: Space}
	}
}

// coarsestResolution is the largest pixel, in micrometres, that a TIFF's resolution is believed to measure.
// It is 1200 dots to the inch. Up to there, programs write what suits a screen or a printer.
const coarsestResolution = 25400.0 / 1200

func (im *Image) setPixelSizes(attrs metadata.Doc) {
	sizes, _ := attrs["pixel_size"].(metadata.Doc)
	units, _ := attrs["pixel_unit"].(metadata.Doc)
	resolution, hasResolution := numbersOf(attrs["resolution"], 2)
	for i, axis := range im.Axes {
		size, _ := numberOf(sizes[axis.Name])
		unit := textOf(units[axis.Name])
		if at := slices.Index([]string{"x", "y"}, axis.Name); at >= 0 && hasResolution && sizes["x"] == nil && sizes["y"] == nil {
			unit = "micrometer"
			size, _ = ConvertUnit(1/resolution[at], textOf(attrs["resolution_unit"]), unit)
			if size >= coarsestResolution*0.999 {
				continue
			}
		}
		if size > 0 {
			im.Levels[0].Scale[i] = size
			im.Axes[i].Unit = unit
			im.Unscaled = false
		}
	}
}

func (im *Image) setChannels(array *metadata.Node) {
	count := 1
	if at := im.ChannelAxis(); at >= 0 {
		count = array.Array.Shape[at]
	}
	names, _ := array.Attrs["channel_names"].([]any)
	colors, _ := array.Attrs["channel_colors"].([]any)
	ranges, _ := array.Attrs["channel_ranges"].([]any)
	hasOnlySamples := slices.Contains(array.Array.Dims, "s") && !slices.Contains(array.Array.Dims, "c")
	isRGB := array.Attrs["photometric"] == "rgb" && hasOnlySamples && (count == 3 || count == 4)
	isInverted := array.Attrs["photometric"] == "miniswhite" && count == 1
	if !isRGB && !isInverted && (count == 0 || len(names) != count && len(colors) != count && len(ranges) != count) {
		return
	}
	im.Channels = make([]Channel, count)
	for i := range im.Channels {
		c := &im.Channels[i]
		c.Inverted = isInverted
		if isRGB {
			*c = RGBA()[i]
			whole := WindowOf(im.DType)
			c.Window = &whole
		}
		if len(names) == count {
			c.Label = textOf(names[i])
		}
		if len(colors) == count && hexColor().MatchString(textOf(colors[i])) {
			c.Color = textOf(colors[i])
		}
		if bits := indexOf(array.Attrs["bits_per_sample"]); bits > 0 && bits < 64 && WindowOf(im.DType).Min == 0 {
			top := math.Ldexp(1, bits) - 1
			c.Window = &Window{0, top, 0, top}
		}
		if len(ranges) == count {
			c.show(ranges[i], im.DType)
		}
	}
}

// show sets the part of a channel's values that goes from black to the full colour, if limits are two numbers.
func (c *Channel) show(limits any, t nd.DType) {
	shown, ok := numbersOf(limits, 2)
	if !ok {
		return
	}
	whole := WindowOf(t)
	if c.Window != nil {
		whole = *c.Window
	}
	c.Window = &Window{min(whole.Min, shown[0]), max(whole.Max, shown[1]), shown[0], shown[1]}
}
