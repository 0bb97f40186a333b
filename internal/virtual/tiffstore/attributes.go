package tiffstore

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/format/tiff"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
)

var photometrics = map[int]string{0: "miniswhite", 1: "minisblack", 2: "rgb", 3: "palette", 4: "mask", 5: "separated", 6: "ycbcr", 8: "cielab"}

// describe sets the attributes and the fill value of the series' node.
func (s series) describe(ctx context.Context, n *virtual.Node) error {
	notes, err := s.First.Notes(ctx)
	if err != nil {
		return err
	}
	for name, text := range notes.Text {
		if text != s.omeXML {
			n.SetAttribute(name, text)
		}
	}
	if err := s.describeColors(ctx, n); err != nil {
		return err
	}
	s.describePixels(n, notes)
	s.describeAxes(n)
	describeBands(n, notes.Items, s.First.Planes*s.First.Samples)
	if absent := s.absentPages(); absent > 0 {
		n.Notef("%d of its %d planes were never written, and read as the fill value", absent, len(s.Pages))
	}
	setNodata(n, notes.NoData)
	return s.georeference(ctx, n)
}

func (s series) absentPages() (count int) {
	for i, page := range s.Pages {
		if _, isElsewhere := s.Elsewhere[i]; page == nil && !isElsewhere {
			count++
		}
	}
	return count
}

// describeColors says what the samples mean once they are decoded.
func (s series) describeColors(ctx context.Context, n *virtual.Node) error {
	first := s.First
	photometric := first.Photometric
	isAperioYCbCr := first.Compression == tiff.AperioYCbCr && first.Samples == 3
	if isAperioYCbCr || photometric == tiff.YCbCr && first.Samples > 1 {
		converts, err := s.convertsYCbCr(ctx, first)
		switch {
		case err != nil:
			return err
		case converts:
			photometric = tiff.RGB
		case photometric != tiff.YCbCr:
			n.Notef("its compression means YCbCr, but its JPEG 2000 images do not say so; the samples are the stored ones, and may not be RGB")
		}
	}
	if name, ok := photometrics[photometric]; ok {
		n.SetAttribute("photometric", name)
	}
	return nil
}

func (s series) describePixels(n *virtual.Node, notes *tiff.Notes) {
	if s.First.Bits > 1 && isPacked(s.First.Layout) {
		n.SetAttribute("bits_per_sample", s.First.Bits)
	}
	if notes.Orientation != 1 {
		n.SetAttribute("orientation", notes.Orientation)
	}
	if notes.Resolution != nil {
		n.SetAttribute("resolution", notes.Resolution)
		n.SetAttribute("resolution_unit", notes.ResolutionUnit)
	}
	if count := len(notes.ColorMap) / 3; count > 0 {
		levels := make([]int, 3*count)
		for i := range levels {
			levels[i] = int(notes.ColorMap[i])
		}
		n.SetAttribute("colormap", slices.Collect(slices.Chunk(levels, count)))
	}
}

func (s series) describeAxes(n *virtual.Node) {
	if s.Name != "" {
		n.SetAttribute("name", s.Name)
	}
	sizes, units := map[string]float64{}, map[string]string{}
	for letter, step := range s.Steps {
		axis := strings.ToLower(string(letter))
		sizes[axis] = step.Size
		if step.Unit != "" {
			units[axis] = ome.UnitName(step.Unit)
		}
	}
	if len(sizes) > 0 {
		n.SetAttribute("pixel_size", sizes)
	}
	if len(units) > 0 {
		n.SetAttribute("pixel_unit", units)
	}
	if s.ChannelNames != nil {
		n.SetAttribute("channel_names", s.ChannelNames)
	}
	if s.ChannelColors != nil {
		n.SetAttribute("channel_colors", s.ChannelColors)
	}
	if s.ChannelRanges != nil {
		n.SetAttribute("channel_ranges", s.ChannelRanges)
	}
}

// describeBands keeps GDAL's metadata. What all bands agree on also gets its name in CF.
func describeBands(n *virtual.Node, items []tiff.Item, bands int) {
	var all []map[string]string
	byRole := map[string]map[int]string{"scale": {}, "offset": {}, "unittype": {}, "description": {}}
	for _, item := range items {
		entry := map[string]string{"name": item.Name, "value": item.Value, "sample": item.Sample, "role": item.Role, "domain": item.Domain}
		maps.DeleteFunc(entry, func(_, value string) bool { return value == "" })
		all = append(all, entry)
		band, err := strconv.Atoi(item.Sample)
		if values := byRole[item.Role]; values != nil && err == nil && band >= 0 && band < bands {
			values[band] = item.Value
		}
	}
	if all == nil {
		return
	}
	n.SetAttribute("gdal_metadata", all)
	if names := byRole["description"]; len(names) == bands && n.Attrs["channel_names"] == nil {
		list := make([]string, bands)
		for band, name := range names {
			list[band] = name
		}
		n.SetAttribute("channel_names", list)
	}
	if unit, ok := shared(byRole["unittype"], bands); ok && unit != "" {
		n.SetAttribute("units", unit)
	}
	scale, sameScale := shared(byRole["scale"], bands)
	offset, sameOffset := shared(byRole["offset"], bands)
	if !sameScale || !sameOffset {
		n.Notef("the bands differ in scale or offset, which only the attribute gdal_metadata states")
		return
	}
	if x, err := strconv.ParseFloat(scale, 64); err == nil && x != 1 {
		n.SetAttribute("scale_factor", x)
	}
	if x, err := strconv.ParseFloat(offset, 64); err == nil && x != 0 {
		n.SetAttribute("add_offset", x)
	}
}

// shared returns the value that all bands have, which is "" if none has one.
func shared(values map[int]string, bands int) (string, bool) {
	for _, value := range values {
		if value != values[0] {
			return "", false
		}
	}
	return values[0], len(values) == 0 || len(values) == bands
}

// setNodata makes GDAL's nodata the fill value, which absent tiles read as, and xarray's missing value.
func setNodata(n *virtual.Node, text string) {
	if text == "" {
		return
	}
	fill, err := parseNodata(text, n.Array.Spec.DType)
	if err != nil {
		n.Notef("the nodata %.40q is left out: it is not a value of type %v", text, n.Array.Spec.DType)
		return
	}
	n.Array.Spec.Fill = fill
	if missing, ok := cf.EncodeFill(fill, n.Array.Spec.DType); ok {
		n.SetAttribute(cf.FillAttribute, missing)
	}
}

func parseNodata(text string, t nd.DType) (nd.Fill, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return nd.NewFill(t, n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return nd.NewFill(t, n)
	}
	// Some writers use the decimal comma of their locale, and C writes "-nan".
	x, err := strconv.ParseFloat(strings.NewReplacer(",", ".", "-nan", "nan").Replace(text), 64)
	if err != nil {
		return nd.Fill{}, err
	}
	// Like GDAL, take a rounded spelling of the largest float32 for that number.
	if t == nd.Float32 && math.Abs(math.Abs(x)/math.MaxFloat32-1) < 1e-10 {
		x = math.Copysign(math.MaxFloat32, x)
	}
	return nd.NewFill(t, x)
}
