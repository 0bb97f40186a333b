// Package pyramid works out the OME-Zarr image that an array becomes: its axes, its levels and
// their layouts. Package copying moves the values, or a stream does.
//
// It imports package job, the block engine and what lies below them.
package pyramid

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks/downsample"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/nd"
)

const (
	// smallEnough is the length of y and x at which a pyramid ends, unless its levels are counted.
	smallEnough = 256
	// mostLevels leaves one element of any axis.
	mostLevels = 64

	lostChannels = "the names and colours of what are no longer its channels"
)

// Pyramid is an image that has been planned.
type Pyramid struct {
	// Image describes it. Its levels are called 0, 1, and so on.
	Image *ome.Image
	// Order has the axes of the source that make up each of its own.
	Order [][]int
	// Shapes has the shape of each level, and Halvings the way from each to the next.
	Shapes   [][]int
	Halvings []downsample.Halving

	source metadata.Spec
	// edits has what the settings did to the source's axes, by their old names.
	edits map[string]axisEdit
}

// New plans the pyramid of an array, which is the first level of im. It takes im over.
func New(im *ome.Image, source metadata.Spec, o job.Pyramid) (*Pyramid, error) {
	if err := checkRank(im, source); err != nil {
		return nil, err
	}
	edits, err := editsOf(im, o)
	if err != nil {
		return nil, err
	}
	// The mean of two labels, or of two places in a palette, is a third that has nothing to do with them.
	if o.Method == "" && (im.IsLabel || source.Attrs["photometric"] == "palette") {
		o.Method = downsample.Mode
	}
	return build(im, source, edits, o)
}

// NewLabels plans the pyramid of one of p's label images, which has as many levels and stays in its place on p.
func (p *Pyramid) NewLabels(im *ome.Image, source metadata.Spec) (*Pyramid, error) {
	if err := checkRank(im, source); err != nil {
		return nil, err
	}
	edits := make([]axisEdit, len(im.Axes))
	for i, axis := range im.Axes {
		edits[i] = axisEdit{to: axis, scale: 1, translation: 1}
		if e, changed := p.edits[axis.Name]; changed {
			edits[i] = e
		}
	}
	return build(im, source, edits, job.Pyramid{Method: downsample.Mode, Levels: len(p.Shapes)})
}

func checkRank(im *ome.Image, source metadata.Spec) error {
	if len(im.Axes) != len(source.Shape) {
		return fmt.Errorf("%w: the image has %d axes, and its first level has %d", ome.ErrInvalid, len(im.Axes), len(source.Shape))
	}
	return nil
}

// build plans a pyramid once the edits are known. A scale in the settings is taken to its last digit.
func build(im *ome.Image, source metadata.Spec, edits []axisEdit, o job.Pyramid) (p *Pyramid, err error) {
	if o.Levels < 0 || o.Levels > mostLevels {
		return nil, fmt.Errorf("%w: a pyramid has 1 to %d levels, and not %d", fs.ErrInvalid, mostLevels, o.Levels)
	}
	p = &Pyramid{Image: im, source: source, edits: map[string]axisEdit{}}
	im.Levels = im.Levels[:1]
	first, channelAxis := im.Levels[0], im.ChannelAxis()
	for i, e := range edits {
		if e != (axisEdit{to: im.Axes[i], scale: 1, translation: 1}) {
			p.edits[im.Axes[i].Name] = e
		}
		im.Axes[i] = e.to
		first.Scale[i] = tidy(first.Scale[i], e.scale)
		first.Translation[i] = tidy(first.Translation[i], e.translation)
	}
	copy(first.Scale, o.Scale)
	if channelAxis != im.ChannelAxis() && len(im.Channels) > 1 {
		im.Channels = nil
		im.Omitted = append(im.Omitted, lostChannels)
	}
	if p.Order, err = arrange(im, source.Shape); err != nil {
		return nil, err
	}
	im.Method = cmp.Or(o.Method, downsample.Mean)
	im.DType = meantType(source)
	im.Unscaled = false
	p.reorder()
	return p, p.addLevels(o.Levels)
}

// meantType returns the type in which values are compared and averaged: the stored one, with the sign that _Unsigned gives it.
func meantType(source metadata.Spec) nd.DType {
	encoding, _ := cf.Of(source.DType, nd.Fill{}, map[string]any{"_Unsigned": source.Attrs["_Unsigned"]}) // only packing fails
	return encoding.Traits().Type
}

// tidy returns a product without the digits that only rounding has made.
func tidy(x, factor float64) float64 {
	if factor == 1 {
		return x
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x*factor, 'g', 15, 64), 64)
	return short
}

// reorder puts the axes of the first level in the image's order.
func (p *Pyramid) reorder() {
	im, old := p.Image, p.Image.Levels[0]
	var axes []ome.Axis
	var shape []int
	level := ome.Level{Path: "0"}
	for _, from := range p.Order {
		axes = append(axes, im.Axes[from[0]])
		level.Scale = append(level.Scale, old.Scale[from[0]])
		level.Translation = append(level.Translation, old.Translation[from[0]])
		length := p.source.Shape[from[0]]
		if len(from) == 2 {
			length *= p.source.Shape[from[1]]
			im.Channels = perSample(im.Channels, p.source.Shape[from[1]])
		}
		shape = append(shape, length)
	}
	im.Axes, im.Levels, p.Shapes = axes, []ome.Level{level}, [][]int{shape}
	count := 1
	if axis := im.ChannelAxis(); axis >= 0 {
		count = shape[axis]
	}
	if im.Version == "" && im.Channels != nil && len(im.Channels) != count {
		im.Channels = nil
		im.Omitted = append(im.Omitted, lostChannels)
	}
}

// perSample returns a channel for each sample of some channels.
func perSample(channels []ome.Channel, samples int) (all []ome.Channel) {
	for _, c := range channels {
		for i := range samples {
			sample := c
			sample.Label = fmt.Sprint(c.Label, " ", i)
			if samples == 3 {
				sample.Color = ome.DefaultColor(i, samples)
			}
			all = append(all, sample)
		}
	}
	return all
}

// addLevels adds to the first level until there are count, or if that is 0 until one is small enough.
func (p *Pyramid) addLevels(count int) error {
	im, first := p.Image, p.Image.Levels[0]
	for {
		last, shape := im.Levels[len(im.Levels)-1], p.Shapes[len(p.Shapes)-1]
		h, err := downsample.New(im.Method, im.DType, halvedAxes(im.Axes, last.Scale))
		if err != nil {
			return err
		}
		if len(im.Levels) == count || count == 0 && slices.Max(shape[len(shape)-2:]) <= smallEnough {
			return im.Check()
		}
		next := ome.Level{Path: strconv.Itoa(len(im.Levels)), Scale: slices.Clone(last.Scale), Translation: slices.Clone(first.Translation)}
		for axis := range shape {
			if h.Halves(axis, len(shape)) {
				next.Scale[axis] *= 2
			}
			// An element lies at the centre of its block, unless it is the block's first.
			if im.Method != downsample.Nearest {
				next.Translation[axis] += (next.Scale[axis] - first.Scale[axis]) / 2
			}
		}
		im.Levels = append(im.Levels, next)
		p.Shapes = append(p.Shapes, h.Shape(shape))
		p.Halvings = append(p.Halvings, h)
	}
}

// Attrs returns the attributes of the image's group in a Zarr format, with some others, and a sentence for each thing that is lost.
func (p *Pyramid) Attrs(format int, others metadata.Doc) (attrs metadata.Doc, losses []string, err error) {
	for _, what := range p.Image.Omitted {
		losses = append(losses, "the pyramid leaves out "+what)
	}
	im := *p.Image
	im.Omitted = nil
	if attrs, err = im.Attrs(ome.VersionFor(format)); err != nil {
		return nil, nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(others)) {
		if own, taken := attrs[key]; !taken {
			attrs[key] = others[key]
		} else if !jsondoc.Equal(own, others[key]) {
			losses = append(losses, fmt.Sprintf("the pyramid leaves out the attribute %q, since OME-Zarr uses that name", key))
		}
	}
	return attrs, losses, nil
}

// SkipMissing makes the means leave out what the source declares to stand for no value.
// stored is the source in its own format, since a conversion may declare more.
func (p *Pyramid) SkipMissing(stored metadata.Spec) {
	if p.Image.Method != downsample.Mean {
		return
	}
	// To xarray the fill value of a v2 array is missing. In an image it is the background.
	fill, _ := stored.Fill.(nd.Fill)
	isNodata := cf.FillIsNodata(stored.Attrs)
	if !cf.FillIsMissing(stored.Format, stored.Attrs, nil) || !isNodata && (stored.Dims == nil || p.Image.Version != "") {
		fill = nd.Fill{}
	}
	// A fill value of zero is only most writers' default, even once it has become an attribute.
	attrs := maps.Clone(stored.Attrs)
	if declared, _ := cf.DecodeFill(attrs[cf.FillAttribute], stored.DType); convention.IsZero(declared) && !isNodata {
		delete(attrs, cf.FillAttribute)
	}
	if convention.IsZero(fill) && !isNodata {
		fill = nd.Fill{}
	}
	encoding, _ := cf.Of(stored.DType, fill, attrs) // only packing fails
	for k, h := range p.Halvings {
		p.Halvings[k] = h.Skipping(p.Image.DType, encoding.StoredMissing())
	}
}
