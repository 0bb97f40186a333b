package pyramid

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks/downsample"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/nd"
)

// Mask is a source that becomes a label image of an image that is already stored.
type Mask struct {
	// Settings make its pyramid.
	Settings job.Pyramid
	// over is the image, if the mask has an element for each of its pixels. Otherwise the mask has a scale of its own.
	over *ome.Image
}

// NewMask fits the settings of a source's pyramid to an image, whose first level has some shape. im describes the source.
func NewMask(im *ome.Image, source metadata.Spec, image *ome.Image, shape []int, o job.Pyramid) (*Mask, error) {
	switch kind := source.DType.Kind(); {
	case kind != nd.KindInt && kind != nd.KindUint:
		return nil, fmt.Errorf("%w: a label image holds integers, and the source has the type %v", nd.ErrType, source.DType)
	case o.Levels != 0 && o.Levels != len(image.Levels):
		return nil, fmt.Errorf("%w: a label image has as many levels as its image, which has %d", fs.ErrInvalid, len(image.Levels))
	case o.Method == downsample.Mean:
		return nil, fmt.Errorf("%w: the mean of two labels is no label; choose the mode or the nearest", fs.ErrInvalid)
	}
	o.Levels = len(image.Levels)
	o.Method = cmp.Or(o.Method, downsample.Mode)
	isScaled := !im.Unscaled
	p, err := New(im, source, o)
	if err != nil || o.Scale != nil {
		return &Mask{Settings: o}, err
	}
	scale := slices.Repeat([]float64{1}, len(source.Shape))
	unit := image.Axes[len(image.Axes)-1].Unit
	for i, axis := range p.Image.Axes {
		at := slices.Index(ome.Names(image.Axes), axis.Name)
		switch {
		case axis.Type == ome.ChannelType:
		case at >= 0 && shape[at] == p.Shapes[0][i]:
			// Which axes are halved depends on the spacings, so they need one unit.
			spacing := image.Levels[0].Scale[at]
			if converted, ok := ome.ConvertUnit(spacing, image.Axes[at].Unit, unit); ok {
				spacing = converted
			}
			scale[p.Order[i][0]] = spacing
		case isScaled:
			return &Mask{Settings: o}, nil
		default:
			return nil, fmt.Errorf("%w: the labels have the axes %q and the shape %v, and their image %q and %v; give their scale",
				fs.ErrInvalid, ome.Names(p.Image.Axes), p.Shapes[0], ome.Names(image.Axes), shape)
		}
	}
	o.Scale = scale
	if _, kind := ome.UnitFactor(unit); kind == ome.Space {
		o.Unit = unit
	}
	return &Mask{Settings: o, over: image}, nil
}

// Attrs returns the attributes of the mask's finished pyramid as those of a label image that lies on its image.
func (m *Mask) Attrs(attrs metadata.Doc, format int) (metadata.Doc, error) {
	im, err := ome.ParseImage(attrs)
	if err != nil {
		return nil, err
	}
	im.IsLabel = true
	if m.over != nil {
		m.place(im)
	}
	return im.Attrs(ome.VersionFor(format))
}

// place gives a label image the units, the scale and the origin of the image.
func (m *Mask) place(im *ome.Image) {
	first := m.over.Levels[0]
	for i, axis := range im.Axes {
		at := slices.Index(ome.Names(m.over.Axes), axis.Name)
		if at < 0 || axis.Type == ome.ChannelType {
			continue
		}
		im.Axes[i].Unit = m.over.Axes[at].Unit
		factor, origin := first.Scale[at]/im.Levels[0].Scale[i], im.Levels[0].Translation[i]
		for _, level := range im.Levels {
			level.Scale[i] = tidy(level.Scale[i], factor)
			level.Translation[i] = first.Translation[at] + tidy(level.Translation[i]-origin, factor)
		}
	}
}
