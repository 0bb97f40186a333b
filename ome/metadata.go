package ome

import (
	"cmp"
	"image/color"
	"slices"

	model "github.com/gozarr/zarr/internal/format/ome"
)

// Metadata describes an image.
type Metadata struct {
	Name string
	// Axes are at most one of time, then at most one of channels, then two or three of space.
	Axes []Axis
	// Levels go from the finest to the coarsest.
	Levels []Level
	// Channels is nil, or has an entry for each channel.
	Channels []Channel
	// Colors has the colours of a label image's values.
	Colors map[int64]color.NRGBA
}

// Axis is an axis of every level.
type Axis struct {
	Name string
	// Type is "time", "channel", "space" or another word. If it is empty, the names t, c, z, y and x give it.
	Type string
	// Unit is a name such as "micrometer" or "second", or empty. A symbol such as "µm" is written as its name.
	Unit string
}

// Level places an array. The centre of its element i lies at Translation + i*Scale, in the units of the axes.
type Level struct {
	// Path is relative to the image's group.
	Path string
	// Scale and Translation have a number for each axis, and include what the image states for all its levels.
	// Before 0.4 no scale is stated, and it counts the first level's pixels. To be written, Translation may be nil.
	Scale, Translation []float64
}

// Channel says how a viewer shows a channel.
type Channel struct {
	Label string
	// Color is RRGGBB in hexadecimal. If it is empty, one is chosen when the image is written.
	Color string
	// Window, if nil, is written as the range of an integer type, or as 0 to 1.
	Window *Window
	// Hidden is true if the channel is off at first, and Inverted if its low values are bright.
	Hidden, Inverted bool
}

// Window has the range of a channel's values, and the part of it that goes from black to the full colour.
type Window struct{ Min, Max, Start, End float64 }

func metadataOf(im *model.Image, colors map[int64]model.Color) Metadata {
	m := Metadata{Name: im.Name}
	if colors != nil {
		m.Colors = map[int64]color.NRGBA{}
	}
	for value, c := range colors {
		m.Colors[value] = c
	}
	for _, axis := range im.Axes {
		m.Axes = append(m.Axes, Axis(axis))
	}
	for _, level := range im.Levels {
		m.Levels = append(m.Levels, Level{level.Path, slices.Clone(level.Scale), slices.Clone(level.Translation)})
	}
	for _, c := range im.Channels {
		m.Channels = append(m.Channels, Channel{c.Label, c.Color, (*Window)(c.Window), c.Hidden, c.Inverted})
	}
	return m
}

func (m Metadata) model() *model.Image {
	im := &model.Image{Name: m.Name}
	if m.Colors != nil {
		im.Colors = map[int64]model.Color{}
	}
	for value, c := range m.Colors {
		im.Colors[value] = c
	}
	for _, axis := range m.Axes {
		axis.Type = cmp.Or(axis.Type, model.TypeOf(axis.Name))
		im.Axes = append(im.Axes, model.Axis(axis))
	}
	for _, level := range m.Levels {
		im.Levels = append(im.Levels, model.Level(level))
	}
	for _, c := range m.Channels {
		im.Channels = append(im.Channels, model.Channel{Label: c.Label, Color: c.Color, Window: (*model.Window)(c.Window), Hidden: c.Hidden, Inverted: c.Inverted})
	}
	return im
}
