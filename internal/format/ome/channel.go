package ome

import (
	"math"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/lazy"
	"github.com/gozarr/zarr/nd"
)

// Channel says how a viewer shows one channel.
type Channel struct {
	// Color is RRGGBB in hexadecimal. Either may be empty.
	Label, Color string
	// Window is nil if none is stated.
	Window *Window
	// Hidden is true for a channel that is not active, and Inverted for one whose low values are bright.
	Hidden, Inverted bool

	// source is what the channel was parsed from.
	source metadata.Doc
}

// Window has the range of a channel's values, and the part of it that goes from black to the full colour.
type Window struct{ Min, Max, Start, End float64 }

var hexColor = lazy.Regexp(`^[0-9A-Fa-f]{6}$`)

func omeroOf(attrs metadata.Doc) metadata.Doc {
	omero, _ := contentOf(attrs)[omeroKey].(metadata.Doc)
	return omero
}

// HasChannels reports whether a group says how its channels are shown.
func HasChannels(attrs metadata.Doc) bool { return omeroOf(attrs) != nil }

func parseChannels(attrs metadata.Doc) (channels []Channel) {
	list, _ := omeroOf(attrs)["channels"].([]any)
	for _, item := range list {
		object, _ := item.(metadata.Doc)
		c := Channel{
			Label: textOf(object["label"]), Window: parseWindow(object["window"]),
			Hidden: object["active"] == false, Inverted: object["inverted"] == true, source: object,
		}
		if color := strings.TrimPrefix(textOf(object["color"]), "#"); hexColor().MatchString(color) {
			c.Color = color
		}
		channels = append(channels, c)
	}
	return channels
}

// parseWindow lets either pair of limits stand for the other.
func parseWindow(value any) *Window {
	object, _ := value.(metadata.Doc)
	limits, hasLimits := numbersOf([]any{object["min"], object["max"]}, 2)
	shown, hasShown := numbersOf([]any{object["start"], object["end"]}, 2)
	switch {
	case !hasLimits && !hasShown:
		return nil
	case !hasLimits:
		limits = shown
	case !hasShown:
		shown = limits
	}
	return &Window{limits[0], limits[1], shown[0], shown[1]}
}

// WindowOf returns the whole range of an integer type, and 0 to 1 for any other.
func WindowOf(t nd.DType) Window {
	low, high := 0.0, 1.0
	switch t.Kind() {
	case nd.KindUint:
		high = math.Ldexp(1, t.Bits()) - 1
	case nd.KindInt:
		low = -math.Ldexp(1, t.Bits()-1)
		high = -low - 1
	}
	return Window{low, high, low, high}
}

// RGBA returns the channels that the samples of a colour image become.
func RGBA() []Channel {
	return []Channel{
		{Label: "Red", Color: "FF0000"}, {Label: "Green", Color: "00FF00"}, {Label: "Blue", Color: "0000FF"},
		{Label: "Alpha", Color: "FFFFFF", Hidden: true},
	}
}

// DefaultColor returns the colour of channel i of count, where none is stated.
func DefaultColor(i, count int) string {
	colors := []string{"FF0000", "00FF00", "0000FF", "FF00FF", "00FFFF", "FFFF00", "FFFFFF"}
	if count == 1 {
		return "FFFFFF"
	}
	return colors[i%len(colors)]
}

// object returns the channel as it is written, with the colour and the window that the specification requires.
func (c Channel) object(color string, window Window) (metadata.Doc, error) {
	if c.Color != "" {
		color = c.Color
	}
	if c.Window != nil {
		window = *c.Window
	}
	if !hexColor().MatchString(color) {
		return nil, invalidf("the channel %.40q has the colour %.40q, which is not six hexadecimal digits", c.Label, color)
	}
	if !allFinite(window.Min, window.Max, window.Start, window.End) {
		return nil, invalidf("the channel %.40q has the window %v, which is not finite", c.Label, window)
	}
	object := cloneOrNew(c.source)
	setText(object, "label", c.Label)
	object["color"] = color
	// Some viewers show only the channels that say that they are active.
	if c.source == nil || c.Hidden || object["active"] != nil {
		object["active"] = !c.Hidden
	}
	if c.Inverted || object["inverted"] != nil {
		object["inverted"] = c.Inverted
	}
	limits, _ := object["window"].(metadata.Doc)
	limits = cloneOrNew(limits)
	for key, x := range map[string]float64{"min": window.Min, "max": window.Max, "start": window.Start, "end": window.End} {
		if old, ok := numberOf(limits[key]); !ok || old != x {
			limits[key] = jsondoc.Float(x, 64)
		}
	}
	object["window"] = limits
	return object, nil
}
