package tiff

import (
	"bytes"
	"context"
)

const (
	keyRasterType = 1025
	pixelIsPoint  = 2
	// maxGeoKeys lies far above the number of keys that GeoTIFF defines.
	maxGeoKeys = 256
	// maxGeoValues bounds the numbers or characters of one key.
	maxGeoValues = 1 << 16
)

// Geo places a page on the Earth.
type Geo struct {
	// Transform has GDAL's six terms, which map the outer corner of the first pixel. It is nil if there is none.
	Transform []float64
	// Tiepoints has six numbers for each control point of an image that has no transform.
	Tiepoints []float64
	// RPC has the 92 numbers of a rational polynomial camera model, or is nil.
	RPC []float64
	// Keys holds each GeoKey as an int, a []float64 or a string.
	Keys map[int]any
}

// Geo returns nil for a page that is not georeferenced.
func (p *Page) Geo(ctx context.Context) (*Geo, error) {
	d, err := p.directory(ctx)
	if err != nil {
		return nil, err
	}
	g := &Geo{Keys: d.geoKeys(), RPC: d.numbers(tagRPCCoefficients)}
	scale, tie, matrix := d.numbers(tagModelPixelScale), d.numbers(tagModelTiepoint), d.numbers(tagModelTransform)
	switch {
	case len(scale) >= 2 && len(tie) >= 6 && scale[0] != 0 && scale[1] != 0:
		g.Transform = []float64{tie[3] - tie[0]*scale[0], scale[0], 0, tie[4] + tie[1]*scale[1], 0, -scale[1]}
	case len(matrix) == 16:
		g.Transform = []float64{matrix[3], matrix[0], matrix[1], matrix[7], matrix[4], matrix[5]}
	default:
		g.Tiepoints = tie
	}
	if t := g.Transform; t != nil && g.IsPoint() {
		t[0] -= (t[1] + t[2]) / 2
		t[3] -= (t[4] + t[5]) / 2
	}
	if g.Transform == nil && g.Tiepoints == nil && g.RPC == nil && len(g.Keys) == 0 {
		return nil, d.err
	}
	return g, d.err
}

// IsPoint reports whether a value belongs to the centre of its pixel, and not to its area.
func (g *Geo) IsPoint() bool { return g.Keys[keyRasterType] == pixelIsPoint }

// geoKeys reads the key directory. After a header of four numbers, each key has four: its
// number, the tag that holds its values, their count, and the place of the first or the value itself.
func (d *directory) geoKeys() map[int]any {
	entries := d.numbers(tagGeoKeyDirectory)
	if len(entries) < 4 {
		return nil
	}
	doubles, text := d.numbers(tagGeoDoubleParams), d.bytes(d.field(tagGeoASCIIParams), maxFieldBytes)
	whole := func(x float64) int { return int(min(max(x, 0), maxGeoValues)) }
	keys := map[int]any{}
	for i := range min(whole(entries[3]), len(entries)/4-1, maxGeoKeys) {
		entry := entries[4+4*i:]
		key, tag, count, at := whole(entry[0]), whole(entry[1]), whole(entry[2]), whole(entry[3])
		switch {
		case tag == 0:
			keys[key] = at
		case tag == tagGeoDoubleParams && at+count <= len(doubles):
			keys[key] = doubles[at : at+count]
		case tag == tagGeoKeyDirectory && at+count <= len(entries):
			keys[key] = entries[at : at+count]
		case tag == tagGeoASCIIParams && at <= len(text):
			keys[key] = validText(bytes.TrimRight(text[at:min(at+count, len(text))], "|\x00"))
		}
	}
	return keys
}
