package chart

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/nd"
)

// At most maxChannels are blended. More than maxPlainChannels without colours are a spectrum, whose blend would be white.
const maxChannels, maxPlainChannels = 16, 7

// channel returns what the image says of a position on an axis, which is nothing unless that is of its channels.
func (p *plane) channel(axis, position int) ome.Channel {
	if axis != p.ChannelAxis() || position >= len(p.Channels) {
		return ome.Channel{}
	}
	return p.Channels[position]
}

// chooseChannels makes a layer for each channel that is shown, and narrows the plane to those.
func (c *Chart) chooseChannels(p *plane) error {
	if p.channels < 0 {
		c.layers = []*layer{p.loneLayer()}
		return nil
	}
	axis := p.channels
	if p.isWhole(axis) {
		shown := c.defaultChannels(p)
		if len(shown) < p.length(axis) {
			p.positions[axis] = nd.Axis{Step: 1, Count: len(shown), List: shown}
		}
	}
	positions := p.positions[axis]
	if positions.Count > maxChannels {
		return fmt.Errorf("%d channels are selected, and at most %d can be blended", positions.Count, maxChannels)
	}
	for i := range positions.Count {
		position := blocks.Position(positions, i)
		l := p.layerOf(axis, position)
		l.name = cmp.Or(l.name, fmt.Sprintf("%s[%d]", p.nameOf(axis), position))
		if l.tint.A == 0 && positions.Count > 1 {
			l.tint = parseColor(ome.DefaultColor(i, positions.Count))
		}
		c.layers = append(c.layers, l)
	}
	return nil
}

// defaultChannels returns the channels that are shown unless others are selected: the active ones.
func (c *Chart) defaultChannels(p *plane) (shown []int) {
	axis, length := p.channels, p.length(p.channels)
	if p.isPlainRGB(axis) {
		return []int{0, 1, 2}
	}
	hasColors := axis == p.ChannelAxis() && slices.ContainsFunc(p.Channels, func(each ome.Channel) bool { return each.Color != "" })
	if !hasColors && length > maxPlainChannels {
		return []int{0}
	}
	for position := 0; position < length && len(shown) <= maxChannels; position++ {
		if !p.channel(axis, position).Hidden {
			shown = append(shown, position)
		}
	}
	if len(shown) > maxChannels {
		c.Warnings = append(c.Warnings, fmt.Sprintf("only the first %d active channels are blended; --select chooses others", maxChannels))
		return shown[:maxChannels]
	}
	if shown == nil {
		return []int{0}
	}
	return shown
}

// isPlainRGB reports whether an axis is taken for red, green and blue although nothing says so:
// it has three bytes, or is the samples of a TIFF in colour that has channels too.
func (p *plane) isPlainRGB(axis int) bool {
	first := p.Arrays[0]
	if axis != p.ChannelAxis() {
		return first.Attrs["photometric"] == "rgb" && p.length(axis) >= 3
	}
	isStyled := func(c ome.Channel) bool { return c.Color != "" || c.Window != nil || c.Hidden }
	return first.Array.DType == nd.Uint8 && p.length(axis) == 3 && !slices.ContainsFunc(p.Channels, isStyled)
}

// loneLayer returns the layer of a plane that blends nothing. A slice of one channel has that channel's look.
func (p *plane) loneLayer() *layer {
	axis := p.ChannelAxis()
	switch {
	case len(p.drawn) != 2 || slices.Contains(p.drawn, axis):
		return &layer{}
	case axis < 0:
		return p.layerOf(axis, 0)
	}
	return p.layerOf(axis, blocks.Position(p.positions[axis], 0))
}

func (p *plane) layerOf(axis, position int) *layer {
	channel := p.channel(axis, position)
	if axis >= 0 && position < 3 && p.isPlainRGB(axis) {
		channel.Color = ome.DefaultColor(position, 3)
		channel.Window = new(ome.WindowOf(p.Arrays[0].Array.DType))
	}
	l := &layer{name: channel.Label, inverted: channel.Inverted}
	if channel.Color != "" || channel.Inverted {
		l.tint = parseColor(cmp.Or(channel.Color, "FFFFFF"))
	}
	// A window that is empty or absurd gives way to the range of the values.
	if w := channel.Window; w != nil && w.Start < w.End {
		l.hasWindow = l.setScale(w.Start, w.End) == nil
	}
	return l
}

// parseColor reads RRGGBB, which package ome has checked.
func parseColor(hex string) color.RGBA {
	rgb, _ := strconv.ParseUint(hex, 16, 24)
	return color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255}
}

// Dim reports whether the windows of an image leave it almost black, and returns the greatest value that is drawn.
func (c *Chart) Dim() (greatest float64, isDim bool) {
	const dim = 1.0 / 16
	var all bin
	for _, l := range c.layers {
		own := l.extremes(false)
		if !l.hasWindow || l.share(own.most) > dim {
			return 0, false
		}
		all.add(own.most, 1)
	}
	return all.most, all.most > 0
}
