package tiffstore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/format/tiff"
	"github.com/gozarr/zarr/internal/virtual/arrayfile"
	"github.com/gozarr/zarr/nd"
)

// Target returns the format of an OME-TIFF that a copy writes. It is a BigTIFF if big is true, or if it must be.
//
// Axes become T, C, Z, Y and X by their types and names. Others take the free ones of X, Y, Z, C and T, from the last axis backwards.
// It is RGB for a TIFF's samples, a last axis of 3 or 4 unnamed uint8 channels, or the uint8 channels of [ome.RGBA].
func Target(big bool) arrayfile.Format {
	lay := func(t nd.DType, shape []int, im *ome.Image) (arrayfile.Layout, error) {
		p := &stackPlan{image: im, shape: shape, stack: tiff.Stack{Bits: t.Bits(), Big: big}}
		return p.lay(t)
	}
	return arrayfile.Format{Name: "TIFF", HoldsImage: true, Lay: lay}
}

// sampleFormats has the types that both OME-XML and Fiji know.
var sampleFormats = map[nd.DType]int{
	nd.Uint8: tiff.Unsigned, nd.Uint16: tiff.Unsigned, nd.Uint32: tiff.Unsigned,
	nd.Int8: tiff.Signed, nd.Int16: tiff.Signed, nd.Int32: tiff.Signed, nd.Float32: tiff.Float, nd.Float64: tiff.Float,
}

// stackPlan is an array on its way to a stack.
type stackPlan struct {
	image *ome.Image
	shape []int
	// letters has the stack's letter for each axis, or 0 for one of length 1 that the stack lacks.
	letters []byte
	stack   tiff.Stack
	notes   []string
}

func (p *stackPlan) notef(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *stackPlan) lay(t nd.DType) (arrayfile.Layout, error) {
	s := &p.stack
	s.SampleFormat = sampleFormats[t]
	if s.SampleFormat == 0 {
		return arrayfile.Layout{}, fmt.Errorf("%w: an OME-TIFF holds integers of 8 to 32 bits, float32 or float64, and not %v; convert the values to one of these",
			errors.ErrUnsupported, t)
	}
	if err := p.assignAxes(t); err != nil {
		return arrayfile.Layout{}, err
	}
	s.T, s.Z, s.C = p.length('T'), p.length('Z'), p.length('C')
	s.Height, s.Width, s.Samples = p.length('Y'), p.length('X'), p.length('S')
	s.Name = p.image.Name
	p.setOrder()
	p.setSteps()
	p.setChannels()
	head, err := s.Head()
	if err != nil {
		return arrayfile.Layout{}, err
	}
	if !s.KeepsOrder() {
		p.notef("the axes are put in the order T, Z, C, since there are too many planes to list them in another")
	}
	order := make([]int, len(p.shape))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return strings.IndexByte("TZCYXS", p.letters[a]) - strings.IndexByte("TZCYXS", p.letters[b])
	})
	return arrayfile.Layout{Order: order, Start: head.Size, WriteHead: head.Write, Notes: p.notes}, nil
}

// axis returns the position of the axis with a letter, or -1.
func (p *stackPlan) axis(letter byte) int { return slices.Index(p.letters, letter) }

func (p *stackPlan) length(letter byte) int {
	if at := p.axis(letter); at >= 0 {
		return p.shape[at]
	}
	return 1
}

// assignAxes gives letters by the types and names of the axes, and then by their positions.
func (p *stackPlan) assignAxes(t nd.DType) error {
	axes := p.image.Axes
	if len(axes) == 0 {
		return fmt.Errorf("%w: a TIFF cannot hold an array without axes", errors.ErrUnsupported)
	}
	p.letters = make([]byte, len(axes))
	if p.endsInSamples(t) {
		p.letters[len(axes)-1] = 'S'
	} else if t == nd.Uint8 && p.hasColorChannels() {
		p.letters[p.image.ChannelAxis()] = 'S'
		p.stack.IsRGB = true
	}
	for i, axis := range axes {
		letter := map[string]byte{ome.Time: 'T', ome.ChannelType: 'C'}[axis.Type]
		if ome.TypeOf(axis.Name) == ome.Space && letter == 0 {
			letter = strings.ToUpper(axis.Name)[0]
		}
		if p.letters[i] == 0 && p.axis(letter) < 0 {
			p.letters[i] = letter
		}
	}
	// A slice across the planes is a picture too.
	if z := p.axis('Z'); z >= 0 && (p.axis('Y') < 0 || p.axis('X') < 0) && !slices.Contains(p.letters, 0) {
		for _, letter := range []byte("ZYX") {
			if at := p.axis(letter); at >= 0 {
				p.letters[at] = 0
			}
		}
	}
	isGuessed := p.axis('S') >= 0 && axes[p.axis('S')].Type == ""
	for i := range slices.Backward(p.letters) {
		free := strings.IndexFunc("XYZCT", func(letter rune) bool { return p.axis(byte(letter)) < 0 })
		switch {
		case p.letters[i] != 0, p.shape[i] == 1 && (free < 0 || free > 1):
		case free < 0:
			return fmt.Errorf("%w: an OME-TIFF has only the axes T, C, Z, Y and X, and the array has the shape %v; select one position on some axes",
				errors.ErrUnsupported, p.shape)
		default:
			p.letters[i] = "XYZCT"[free]
			isGuessed = isGuessed || axes[i].Name != "" || free > 1
		}
	}
	if isGuessed {
		p.notef("the axes %q are written as %s", ome.Names(axes), strings.ReplaceAll(string(p.letters), "\x00", ""))
	}
	return nil
}

// endsInSamples reports whether the last axis holds the samples of a pixel, and decides whether those are colours.
func (p *stackPlan) endsInSamples(t nd.DType) bool {
	last, channels := len(p.shape)-1, p.image.Channels
	axis := p.image.Axes[last]
	if last < 2 || axis.Type != ome.ChannelType && axis.Name != "" {
		return false
	}
	mayBeRGB := p.shape[last] == 3 || p.shape[last] == 4
	if first := p.image.ChannelAxis(); first >= 0 && first < last {
		p.stack.IsRGB = mayBeRGB
		return axis.Type == ome.ChannelType
	}
	p.stack.IsRGB = mayBeRGB && t == nd.Uint8 && channels == nil ||
		mayBeRGB && len(channels) == p.shape[last] && channels[0].Label+channels[1].Label+channels[2].Label == "RedGreenBlue"
	return p.stack.IsRGB
}

// hasColorChannels reports whether the channels are those that a pyramid makes of the samples of an RGB image.
func (p *stackPlan) hasColorChannels() bool {
	channels, at := p.image.Channels, p.image.ChannelAxis()
	if at < 0 || len(channels) != p.shape[at] || len(channels) != 3 && len(channels) != 4 {
		return false
	}
	return slices.EqualFunc(channels, ome.RGBA()[:len(channels)], func(a, b ome.Channel) bool {
		return a.Label == b.Label && strings.EqualFold(a.Color, b.Color)
	})
}

// setOrder keeps the array's order of T, Z and C.
func (p *stackPlan) setOrder() {
	letters := []byte("TZC")
	slices.SortStableFunc(letters, func(a, b byte) int { return p.axis(a) - p.axis(b) })
	p.stack.Order = string(letters)
	p.stack.IsRGB = p.stack.IsRGB && p.axis('S') >= 0
	written := slices.DeleteFunc(slices.Clone(p.letters), func(letter byte) bool { return letter == 0 })
	plane := slices.DeleteFunc([]byte("YXS"), func(letter byte) bool { return p.axis(letter) < 0 })
	if !strings.HasSuffix(string(written), string(plane)) {
		p.notef("the axes %s are reordered, since a TIFF's end in %s", written, plane)
	}
}

func (p *stackPlan) setSteps() {
	level := p.image.Levels[0]
	p.stack.Steps = map[byte]tiff.Step{}
	for i, axis := range p.image.Axes {
		letter, scale := p.letters[i], level.Scale[i]
		unit := map[byte]string{'X': "micrometer", 'Y': "micrometer", 'Z': "micrometer", 'T': "second"}[letter]
		size, isConverted := ome.ConvertUnit(scale, axis.Unit, unit)
		switch {
		case letter == 0, axis.Unit == "" && scale == 1:
		case unit != "" && isConverted && size > 0:
			p.stack.Steps[letter] = tiff.Step{Size: size, Unit: unit}
		case unit == "micrometer" && axis.Unit == "" && scale > 0:
			p.stack.Steps[letter] = tiff.Step{Size: scale}
		default:
			p.notef("the scale along %q is left out, since a TIFF cannot state it: %v %.40s", axis.Name, scale, cmp.Or(axis.Unit, "in no unit"))
		}
	}
	if slices.ContainsFunc(level.Translation, func(x float64) bool { return x != 0 }) {
		p.notef("the translation %v is left out", level.Translation)
	}
}

func (p *stackPlan) setChannels() {
	channels := p.image.Channels
	whole := ome.WindowOf(p.image.DType)
	if slices.ContainsFunc(channels, func(c ome.Channel) bool { return c.Window != nil && *c.Window != whole }) {
		p.notef("the contrast limits of the channels are left out")
	}
	if slices.ContainsFunc(channels, func(c ome.Channel) bool { return c.Inverted }) {
		p.notef("low values will be dark, and no longer bright")
	}
	if channels == nil || p.axis('S') >= 0 && p.axis('C') < 0 {
		return
	}
	if len(channels) != p.stack.C {
		p.notef("the names and colours of %d channels are left out, since the array has %d", len(channels), p.stack.C)
		return
	}
	for _, c := range channels {
		p.stack.ChannelNames = append(p.stack.ChannelNames, c.Label)
		p.stack.ChannelColors = append(p.stack.ChannelColors, c.Color)
	}
	if slices.ContainsFunc(channels, func(c ome.Channel) bool { return c.Hidden }) {
		p.notef("channels that were hidden will be shown")
	}
}
