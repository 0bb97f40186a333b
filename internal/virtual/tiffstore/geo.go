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

// The declarations of the Zarr conventions for a coordinate reference system and for a transform.
var (
	projConvention    = map[string]string{"uuid": "f17cb550-5864-4468-aeb7-f3180cfb622f", "name": "proj:"}
	spatialConvention = map[string]string{"uuid": "689b58e2-cf7b-45e0-9fff-9cfc0883d6b4", "name": "spatial:"}
)

// placement is the georeferencing of a page. GDAL takes the system from the attribute _CRS, and the
// transform from the coordinates x and y. rioxarray reads the Zarr conventions, and before it knew
// them the attribute crs and the coordinates.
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

func (p *placement) isRotated() bool {
	return p.Transform != nil && (p.Transform[2] != 0 || p.Transform[4] != 0)
}

// coordinates returns x and y, or nil. A file without GeoKeys does not say what they would measure.
func (p *placement) coordinates() []virtual.Member {
	if p == nil || p.Transform == nil || p.isRotated() || len(p.Keys) == 0 {
		return nil
	}
	t := p.Transform
	return []virtual.Member{p.coordinate("x", p.extent.Width, t[0], t[1]), p.coordinate("y", p.extent.Height, t[3], t[5])}
}

// coordinate returns the centres of the pixels along an axis.
func (p *placement) coordinate(name string, length int, edge, step float64) virtual.Member {
	return virtual.Member{Name: name, Load: func(context.Context) (*virtual.Node, error) {
		spec := metadata.Spec{Shape: []int{length}, Dims: []string{name}, DType: nd.Float64, Fill: math.NaN()}
		n := &virtual.Node{Array: generated(spec, func(i int64) float64 { return edge + (float64(i)+0.5)*step })}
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

// generated returns an array of float64, given the value of each element.
func generated(spec metadata.Spec, element func(i int64) float64) *virtual.Array {
	const size = 8
	runs := virtual.NewRuns(nil, spec.Shape, size, false)
	return runs.Array(spec, func(first, count int64) virtual.Chunk {
		return virtual.Chunk{Size: runs.Room() * size, Compute: func(context.Context) ([]byte, error) {
			data := make([]byte, runs.Room()*size)
			for i := range count {
				binary.LittleEndian.PutUint64(data[i*size:], math.Float64bits(element(first+i)))
			}
			return data, nil
		}}
	})
}

// georeference places the series on the Earth, if the file does. Call it after [setNodata].
func (s series) georeference(ctx context.Context, n *virtual.Node) error {
	own, err := placementOf(ctx, s.Series)
	if err != nil {
		return err
	}
	sameSize := s.place != nil && s.First.Image == s.place.extent
	if own == nil && sameSize {
		own = s.place // as for a mask
	}
	dims := n.Array.Spec.Dims
	y, x := slices.Index(dims, "y"), slices.Index(dims, "x")
	if s.place.coordinates() != nil && (!sameSize || !slices.Equal(own.Transform, s.place.Transform)) {
		// The group's coordinates are not this series'.
		for _, axis := range []int{y, x} {
			if axis >= 0 {
				dims[axis] += "_" + s.name
			}
		}
	}
	if own == nil {
		return nil
	}
	own.keepFields(n)
	var conventions []map[string]string
	if t := own.Transform; t != nil {
		conventions = append(conventions, spatialConvention)
		n.SetAttribute("spatial:transform", []float64{t[1], t[2], t[0], t[4], t[5], t[3]})
		if y >= 0 && x >= 0 {
			n.SetAttribute("spatial:dimensions", []string{dims[y], dims[x]})
		}
	}
	if own.EPSG() != 0 {
		conventions = append(conventions, projConvention)
	}
	if conventions != nil {
		n.SetAttribute("zarr_conventions", conventions)
	}
	own.nameSystem(n)
	if n.Attrs["_CRS"] == nil || n.Array.Spec.Fill != nil {
		return nil
	}
	n.SetAttribute(cf.HasNodataAttribute, false)
	return withoutNodata(ctx, n)
}

func (p *placement) nameSystem(n *virtual.Node) {
	switch code, wkt := p.EPSG(), p.WKT(); {
	case code != 0:
		n.SetAttribute("_CRS", map[string]string{"url": fmt.Sprintf("http://www.opengis.net/def/crs/EPSG/0/%d", code)})
		n.SetAttribute("crs", fmt.Sprintf("EPSG:%d", code))
		n.SetAttribute("proj:code", fmt.Sprintf("EPSG:%d", code))
	case wkt != "":
		n.SetAttribute("_CRS", map[string]string{"wkt": wkt})
		n.SetAttribute("crs", wkt)
	case p.NamesSystem():
		n.Notef("its coordinate reference system has no EPSG code and cannot be spelled out, so only the attribute geotiff_keys states it")
	}
}

// keepFields keeps the GeoTIFF fields, which say more than the conventions can.
func (p *placement) keepFields(n *virtual.Node) {
	keys := map[string]any{}
	for key, value := range p.Keys {
		keys[strconv.Itoa(key)] = value
	}
	if len(keys) > 0 {
		n.SetAttribute("geotiff_keys", keys)
	}
	if p.Tiepoints != nil {
		n.SetAttribute("geotiff_tiepoints", p.Tiepoints)
	}
	if p.RPC != nil {
		n.SetAttribute("geotiff_rpc", p.RPC)
	}
	if p.IsPoint() {
		n.SetAttribute("AREA_OR_POINT", "Point")
	}
	if p.Tiepoints != nil || p.RPC != nil {
		n.Notef("its control points or RPCs are only in the attributes geotiff_tiepoints and geotiff_rpc, which GDAL and rioxarray do not read")
	}
	if p.isRotated() {
		n.Notef("its grid is rotated, so it has no coordinates x and y; only the attribute spatial:transform places it")
	}
}

// withoutNodata keeps GDAL from taking 0 for nodata, as it does with any fill value of Zarr v3. NaN
// serves for floats, unless a chunk is absent and must read as 0. A copy warns of any other fill value.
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
	return nil
}
