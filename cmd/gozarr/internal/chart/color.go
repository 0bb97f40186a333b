package chart

import (
	"fmt"
	"image/color"
	"math"
	"sync"

	"gonum.org/v1/plot/palette/moreland"
)

// A pixel is the look of one bin. The zero pixel is missing.
type pixel struct {
	color color.RGBA
	// weight is how heavy a character stands for it where there are no colours, from 0 to 1.
	weight float64
}

func (p pixel) isMissing() bool { return p.color.A == 0 }

// A layer is the values of a variable, or of one channel of an image.
type layer struct {
	name string
	// bins has a row for each bin of y.
	bins []bin
	// lo and hi are the ends of the scale of values. They are equal only until it is set.
	lo, hi float64
	// tint is the colour at the top of a scale that rises from black. If it is zero, the scale is viridis.
	tint color.RGBA
	// inverted says that the least values are the brightest, and hasWindow that the image gave the scale.
	inverted, hasWindow bool
}

// extremes sums up what is drawn of the bins: their means, or for a series their least and greatest.
func (l *layer) extremes(isSeries bool) (all bin) {
	for _, b := range l.bins {
		switch {
		case b.count == 0:
		case isSeries:
			all.add(b.least, 1)
			all.add(b.most, 1)
		default:
			all.add(b.mean, 1)
		}
	}
	return all
}

func (l *layer) setScale(lo, hi float64) error {
	if !(lo > -1e300 && hi < 1e300) {
		return fmt.Errorf("values from %g to %g are too large to plot", lo, hi)
	}
	l.lo, l.hi = widen(lo, hi)
	return nil
}

// share returns how far up the scale a value lies, from 0 to 1.
func (l *layer) share(x float64) float64 { return min(1, max(0, (x-l.lo)/(l.hi-l.lo))) }

// shade returns the look of a share of the scale.
func (l *layer) shade(share float64) pixel {
	if l.inverted {
		share = 1 - share
	}
	if l.tint.A != 0 {
		var sum light
		sum.add(l.tint, share)
		return pixel{sum.color(), share}
	}
	shades := viridis()
	return pixel{shades[int(share*float64(len(shades)-1)+0.5)], share}
}

// light is amounts of red, green and blue, in which 255 is full.
type light [3]float64

func (s *light) add(tint color.RGBA, share float64) {
	s[0] += share * float64(tint.R)
	s[1] += share * float64(tint.G)
	s[2] += share * float64(tint.B)
}

func (s light) color() color.RGBA {
	level := func(x float64) uint8 { return uint8(math.Round(min(x, 255))) }
	return color.RGBA{level(s[0]), level(s[1]), level(s[2]), 255}
}

// blend adds up the light of the channels in one bin, as a microscope's viewer does.
func blend(layers []*layer, i int) pixel {
	var sum light
	isPresent := false
	for _, l := range layers {
		if l.bins[i].count == 0 {
			continue
		}
		share := l.share(l.bins[i].mean)
		if l.inverted {
			share = 1 - share
		}
		sum.add(l.tint, share)
		isPresent = true
	}
	if !isPresent {
		return pixel{}
	}
	return colored(sum.color())
}

// colored weighs a colour by its luma and by its brightest part, so that pure blue is not lost.
func colored(c color.RGBA) pixel {
	luma := color.GrayModel.Convert(c).(color.Gray).Y
	return pixel{c, (float64(luma) + float64(max(c.R, c.G, c.B))) / (2 * 255)}
}

// viridis returns a scale of colours whose lightness rises evenly.
var viridis = sync.OnceValue(func() (shades []color.RGBA) {
	scale, err := moreland.NewLuminance([]color.Color{
		color.RGBA{68, 1, 84, 255}, color.RGBA{59, 82, 139, 255}, color.RGBA{33, 145, 140, 255},
		color.RGBA{94, 201, 98, 255}, color.RGBA{253, 231, 37, 255},
	})
	if err != nil {
		panic(err) // it fails only for colours whose lightness does not rise
	}
	scale.SetMin(0)
	scale.SetMax(1)
	for _, shade := range scale.Palette(256).Colors() {
		shades = append(shades, color.RGBAModel.Convert(shade).(color.RGBA))
	}
	return shades
})

// A key is a line of a legend.
type key struct {
	look pixel
	// name and detail may be shown on two lines.
	name, detail string
}

// legend returns the keys of blended channels or of a label image, and otherwise nil.
func (c *Chart) legend() (keys []key) {
	if c.segments != nil {
		return c.segments.legend()
	}
	if len(c.layers) < 2 {
		return nil
	}
	for _, l := range c.layers {
		keys = append(keys, key{colored(l.tint), l.name, fmt.Sprintf("%.5g to %.5g", l.lo, l.hi)})
	}
	return keys
}

// hasBar reports whether the chart has a colour bar.
func (c *Chart) hasBar() bool { return c.y != nil && len(c.layers) == 1 }
