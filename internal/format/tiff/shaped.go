package tiff

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/sys/mem"
)

const maxRank = 64

// shapedDescription is what tifffile writes on the first page of each series.
type shapedDescription struct {
	Shape []int
	Axes  string
	Name  string
	// Truncated says that only the first page has a directory.
	Truncated bool
}

// parseShaped reads the JSON of a description, or the older "shape=(2, 3)".
func parseShaped(text string) (s shapedDescription, ok bool) {
	if tuple, old := strings.CutPrefix(text, "shape="); old {
		text = `{"shape":[` + strings.Trim(tuple, "(), ") + "]}"
	}
	if !strings.HasPrefix(text, "{") || strings.Contains(text, `"mibi.`) {
		return s, false
	}
	// Python writes bare NaN, which encoding/json refuses.
	document, err := jsondoc.Parse([]byte(text))
	object, _ := document.(map[string]any)
	if err != nil || object["shape"] == nil {
		return s, false
	}
	s.Shape, err = jsondoc.Ints(object["shape"])
	s.Axes, _ = object["axes"].(string)
	s.Name, _ = object["name"].(string)
	s.Truncated, _ = object["truncated"].(bool)
	return s, err == nil && len(s.Shape) <= maxRank && !slices.ContainsFunc(s.Shape, func(n int) bool { return n < 1 })
}

// shapedSeries returns nil unless tifffile's descriptions account for all pages.
func (f *File) shapedSeries(ctx context.Context) ([]*Series, error) {
	var all []*Series
	var parsed int64
	for i := 0; i < len(f.Pages); {
		first := f.Pages[i]
		d, err := first.directory(ctx)
		if err != nil {
			return nil, err
		}
		descriptions := d.descriptions()
		parsed += d.parsed
		if d.err != nil {
			return nil, d.err
		}
		if parsed/maxOverlap > f.source.Size() {
			return nil, damagedf("its descriptions overlap")
		}
		described, ok := parseShaped(descriptions[0])
		if !ok {
			described, ok = parseShaped(descriptions[1])
		}
		if !ok {
			return nil, nil
		}
		s := f.shapedFrom(ctx, i, described)
		if s == nil {
			return nil, nil
		}
		if !first.reduced || all == nil {
			all = append(all, s)
		}
		i += max(len(s.Pages), 1)
	}
	return all, nil
}

// shapedFrom returns the series that begins at page i, or nil if the description does not fit the pages.
func (f *File) shapedFrom(ctx context.Context, i int, described shapedDescription) *Series {
	first := f.Pages[i]
	size, ok := mem.Product(1, described.Shape...)
	if !ok || first.Check() != nil || size%first.elements() != 0 {
		return nil
	}
	count := size / first.elements()
	s := &Series{Shape: described.Shape, First: first, Calibration: Calibration{Name: described.Name}}
	if count <= len(f.Pages)-i && (!described.Truncated || count == 1) {
		s.Pages = f.Pages[i : i+count]
	} else {
		s.Run = f.runFrom(ctx, i, count)
		if s.Run == 0 {
			return nil
		}
	}
	places, ok := s.Places()
	if !ok {
		return nil
	}
	s.Axes = described.Axes
	if len(s.Axes) != len(s.Shape) || strings.Trim(s.Axes, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz") != "" {
		s.Axes = s.pageAxes(places)
	}
	s.Axes = strings.ToUpper(s.Axes)
	return s
}

// pageAxes names the axes that belong to a page, and calls the others Q.
func (s *Series) pageAxes(places Places) string {
	axes := bytes.Repeat([]byte("Q"), len(s.Shape))
	front := len(s.Shape)
	for i, place := range []int{places.Samples, places.Width, places.Height, places.Depth} {
		if place >= 0 {
			axes[place] = "SXYZ"[i]
			front = place
		}
	}
	if s.First.Planes > 1 && front > 0 && s.Shape[front-1] == s.First.Planes {
		axes[front-1] = 'S'
	}
	return string(axes)
}
