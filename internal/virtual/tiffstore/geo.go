package tiffstore

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/tiff"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
)

// gridMapping is the name that rioxarray gives the scalar whose attributes hold the system and the transform.
const gridMapping = "spatial_ref"

// placement is the georeferencing of a page, in the forms that GDAL and rioxarray read.
// GDAL takes the system from the attribute _CRS and the transform from the coordinates x and y.
// rioxarray takes both from the grid mapping.
type placement struct {
	*tiff.Geo
	extent tiff.Extent
}

// placementOf returns nil for a series that is not georeferenced.
func placementOf(ctx context.Context, s *tiff.Series) (*placement, error) {
	geo, err := s.First.Geo(ctx)
	if err != nil || geo == nil {
		return nil, err
	}
	return &placement{geo, s.First.Image}, nil
}

// members returns the grid mapping, and the coordinates unless the grid is rotated.
func (p *placement) members() []virtual.Member {
	members := []virtual.Member{{Name: gridMapping, Load: p.loadMapping}}
	if t := p.Transform; t != nil && t[2] == 0 && t[4] == 0 {
		members = append(members, p.coordinate("x", p.extent.Width, t[0], t[1]), p.coordinate("y", p.extent.Height, t[3], t[5]))
	}
	return members
}

func (p *placement) loadMapping(context.Context) (*virtual.Node, error) {
	n := &virtual.Node{Array: generated(metadata.Spec{Shape: []int{}, Dims: []string{}, DType: nd.Int64}, func(int64) uint64 { return 0 })}
	if code := p.EPSG(); code != 0 {
		n.SetAttribute("spatial_ref", fmt.Sprintf("EPSG:%d", code))
	} else if wkt := p.WKT(); wkt != "" {
		n.SetAttribute("spatial_ref", wkt)
		n.SetAttribute("crs_wkt", wkt)
	}
	if p.Transform != nil {
		terms := make([]string, len(p.Transform))
		for i, term := range p.Transform {
			terms[i] = strconv.FormatFloat(term, 'g', -1, 64)
		}
		n.SetAttribute("GeoTransform", strings.Join(terms, " "))
	}
	return n, nil
}

// coordinate returns the centres of the pixels along an axis.
func (p *placement) coordinate(name string, length int, edge, step float64) virtual.Member {
	return virtual.Member{Name: name, Load: func(context.Context) (*virtual.Node, error) {
		spec := metadata.Spec{Shape: []int{length}, Dims: []string{name}, DType: nd.Float64, Fill: math.NaN()}
		n := &virtual.Node{Array: generated(spec, func(i int64) uint64 { return math.Float64bits(edge + (float64(i)+0.5)*step) })}
		n.SetAttribute("axis", strings.ToUpper(name))
		switch {
		case !p.IsGeographic():
			n.SetAttribute("standard_name", "projection_"+name+"_coordinate")
		case name == "x":
			n.SetAttribute("standard_name", "longitude")
			n.SetAttribute("units", "degrees_east")
		default:
			n.SetAttribute("standard_name", "latitude")
			n.SetAttribute("units", "degrees_north")
		}
		return n, nil
	}}
}

// generated returns an array of 8-byte elements, given the bits of each.
func generated(spec metadata.Spec, element func(i int64) uint64) *virtual.Array {
	const size = 8
	runs := virtual.NewRuns(nil, spec.Shape, size, false)
	return runs.Array(spec, func(first, count int64) virtual.Chunk {
		return virtual.Chunk{Size: runs.Room() * size, Compute: func(context.Context) ([]byte, error) {
			data := make([]byte, runs.Room()*size)
			for i := range count {
				binary.LittleEndian.PutUint64(data[i*size:], element(first+i))
			}
			return data, nil
		}}
	})
}

// describe places a series, given that p is the placement of the file's first. Call it after [setNodata].
func (p *placement) describe(ctx context.Context, n *virtual.Node, s series) error {
	own, err := placementOf(ctx, s.Series)
	if err != nil {
		return err
	}
	onGrid := s.First.Image == p.extent
	if own != nil {
		own.keepFields(n)
		onGrid = onGrid && slices.Equal(own.Transform, p.Transform) && own.EPSG() == p.EPSG() && own.WKT() == p.WKT()
	}
	if !onGrid {
		// The group's coordinates are not this series'.
		for i, name := range n.Array.Spec.Dims {
			if name == "x" || name == "y" {
				n.Array.Spec.Dims[i] += "_" + s.name
			}
		}
		if own != nil {
			n.Notef("it is not on the grid of the first series, so only its geotiff attributes place it")
		}
		return nil
	}
	n.SetAttribute("grid_mapping", gridMapping)
	n.SetAttribute("coordinates", gridMapping)
	if code := p.EPSG(); code != 0 {
		n.SetAttribute("_CRS", map[string]string{"url": fmt.Sprintf("http://www.opengis.net/def/crs/EPSG/0/%d", code)})
	} else if wkt := p.WKT(); wkt != "" {
		n.SetAttribute("_CRS", map[string]string{"wkt": wkt})
	} else if p.NamesSystem() {
		n.Notef("its coordinate reference system has no EPSG code and cannot be spelled out, so only the attribute geotiff_keys states it")
	}
	if p.Transform != nil && (p.Transform[2] != 0 || p.Transform[4] != 0) {
		n.Notef("its grid is rotated, so it has no coordinates x and y, from which GDAL takes the transform")
	}
	if p.Tiepoints != nil || p.RPC != nil {
		n.Notef("GDAL and rioxarray do not read its control points or RPCs, which are in its geotiff attributes")
	}
	if n.Array.Spec.Fill == nil {
		n.SetAttribute(cf.HasNodataAttribute, false)
		return withoutNodata(ctx, n)
	}
	return nil
}

// keepFields keeps the GeoTIFF fields, which say more than GDAL's and rioxarray's attributes.
func (p *placement) keepFields(n *virtual.Node) {
	keys := map[string]any{}
	for key, value := range p.Keys {
		keys[strconv.Itoa(key)] = value
	}
	n.SetAttribute("geotiff_keys", keys)
	for name, numbers := range map[string][]float64{"geotiff_transform": p.Transform, "geotiff_tiepoints": p.Tiepoints, "geotiff_rpc": p.RPC} {
		if numbers != nil {
			n.SetAttribute(name, numbers)
		}
	}
	if p.IsPoint() {
		n.SetAttribute("AREA_OR_POINT", "Point")
	}
}

// withoutNodata keeps GDAL from taking 0 for nodata, as it does with any fill value of Zarr v3. NaN
// serves for floats, unless a chunk is absent and must read as 0. Otherwise it adds a note.
func withoutNodata(ctx context.Context, n *virtual.Node) error {
	spec := &n.Array.Spec
	if spec.DType.Kind() == nd.KindFloat {
		absent, _ := mem.Product(1, grid.Regular(spec.Chunks).Counts(spec.Shape)...) // no more than the elements
		for _, err := range n.Array.Chunks.All(ctx) {
			if err != nil {
				return err
			}
			absent--
		}
		if absent == 0 {
			spec.Fill = math.NaN()
			return nil
		}
	}
	n.Notef("the raster has no nodata, but GDAL takes 0 for nodata in Zarr v3; a copy in v2 needs none")
	return nil
}
