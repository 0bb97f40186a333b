package chart

import (
	"context"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/palette"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/variables"
)

// segments are the values of a label image. They name objects, so each bin has that of its middle element and never a mean.
type segments struct {
	// ids has a row for each bin of y. Unsigned values keep their bits.
	ids    []int64
	signed bool
	// colors has those that the image gives.
	colors map[int64]color.RGBA
}

// readSegments reads the middle element of each bin. t is the variable's type.
func readSegments(ctx context.Context, v *variables.Variable, t number.Type, cuts []cut) (*segments, error) {
	picks := slices.Repeat([][]int{{0}}, len(v.Axes))
	for _, c := range cuts {
		picks[c.axis] = c.middles()
	}
	view, err := blocks.Pick(ctx, v.Node, withEveryAxis(v).Region(), picks)
	if err != nil {
		return nil, err
	}
	data, err := view.Bytes()
	if err != nil {
		return nil, err
	}
	s := &segments{signed: t.Signed || t.Float}
	var block [number.Block]int64
	var floats [number.Block]float64
	for part := range slices.Chunk(data, number.Block*t.Size) {
		if !t.Float {
			s.ids = append(s.ids, t.Ints(&block, part)...)
			continue
		}
		// The specification wants integers, but some writers store whole floats.
		for _, x := range t.Floats(&floats, part) {
			if !(math.Abs(x) < math.MaxInt64) {
				x = 0
			}
			s.ids = append(s.ids, int64(x))
		}
	}
	return s, nil
}

func (s *segments) look(id int64) pixel {
	p := pixel{color: s.colorOf(id)}
	if id != 0 {
		// The lightest character is the background's.
		const others = uint64(len(ramp) - 1)
		p.weight = (1.5 + float64(uint64(id)*3%others)) / float64(len(ramp))
	}
	return p
}

// colorOf returns black for the background, and for an object without a colour one that is far from its neighbours'.
func (s *segments) colorOf(id int64) color.RGBA {
	if given, ok := s.colors[id]; ok {
		return given
	}
	if id == 0 {
		return color.RGBA{A: 255}
	}
	// Multiples of an irrational number spread evenly. These are fractions of 2^64: the golden ratio, and the roots of 2 and 3.
	fraction := func(step uint64) float64 { return math.Ldexp(float64(uint64(id)*step>>11), -53) }
	hue := fraction(0x9E3779B97F4A7C15)
	saturation := 0.5 + 0.45*fraction(0x6A09E667F3BCC909)
	value := 0.7 + 0.3*fraction(0xBB67AE8584CAA73B)
	return color.RGBAModel.Convert(palette.HSVA{H: hue, S: saturation, V: value, A: 1}).(color.RGBA)
}

// legend names the objects that are drawn, unless they are too many to tell apart.
func (s *segments) legend() (keys []key) {
	const most = 16
	drawn := map[int64]bool{}
	for _, id := range s.ids {
		drawn[id] = true
		if len(drawn) > most {
			return nil
		}
	}
	for _, id := range slices.Sorted(maps.Keys(drawn)) {
		name := strconv.FormatUint(uint64(id), 10)
		if s.signed {
			name = strconv.FormatInt(id, 10)
		}
		keys = append(keys, key{look: s.look(id), name: name})
	}
	return keys
}
