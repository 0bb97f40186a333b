package hdf5store

import (
	"context"
	"math"
	"strings"

	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/nd"
)

// NetCDF-4 stores a dimension as a dimension scale of the same name. If no
// variable is its coordinate, the scale is a placeholder without values.

// The attributes of dimension scales, and those that NetCDF-4 adds.
const (
	classAttribute      = "CLASS"
	nameAttribute       = "NAME"
	scalesAttribute     = "DIMENSION_LIST"
	usersAttribute      = "REFERENCE_LIST"
	dimensionIDsOfAxes  = "_Netcdf4Coordinates"
	dimensionIDOfScale  = "_Netcdf4Dimid"
	propertiesAttribute = "_NCProperties"
	strictAttribute     = "_nc3_strict"
)

const (
	// placeholderName begins the NAME of a placeholder.
	placeholderName = "This is a netCDF dimension but not a netCDF variable"
	// nonCoordinatePrefix begins the link of a variable that is named as a dimension and is not its coordinate.
	nonCoordinatePrefix = "_nc4_non_coord_"
)

func isHidden(name string, isScale bool) bool {
	switch name {
	case scalesAttribute, usersAttribute, dimensionIDsOfAxes, dimensionIDOfScale, propertiesAttribute, strictAttribute:
		return true
	case classAttribute, nameAttribute:
		return isScale
	}
	return false
}

func (all attributes) isScale() bool { return all.text(classAttribute) == "DIMENSION_SCALE" }

func (all attributes) isPlaceholder() bool {
	return all.isScale() && strings.HasPrefix(all.text(nameAttribute), placeholderName)
}

// isNetCDF reports whether only a NetCDF library would have written some of the attributes.
func (all attributes) isNetCDF() bool {
	return all.has(dimensionIDsOfAxes) || all.has(dimensionIDOfScale) || all.isPlaceholder()
}

// memberName returns the name under which a link is shown, if it is. A variable
// that had to give its name to a placeholder gets it back.
func (s *source) memberName(ctx context.Context, g *group, link hdf5.Link) (name string, shown bool, err error) {
	name, isRenamed := strings.CutPrefix(link.Name, nonCoordinatePrefix)
	if _, hasRival := g.find(nonCoordinatePrefix + name); !hasRival {
		return name, true, nil
	}
	plain, isTaken := g.find(name)
	if !isTaken {
		return name, true, nil
	}
	if plain.Kind == hdf5.Hard {
		attrs, err := s.attributesAt(ctx, plain.Address)
		if err != nil || attrs.isPlaceholder() {
			return name, isRenamed, err
		}
	}
	return link.Name, true, nil
}

func (s *source) attributesAt(ctx context.Context, address int64) (attributes, error) {
	object, err := s.h5.Object(ctx, address)
	if err != nil {
		return nil, err
	}
	return attributesOf(ctx, object)
}

// defaultFills are what NetCDF pads a variable with if it states no _FillValue.
var defaultFills = map[nd.DType]any{
	nd.Int8: -127, nd.Int16: -32767, nd.Int32: int32(-2147483647), nd.Int64: int64(math.MinInt64 + 2),
	nd.Uint8: math.MaxUint8, nd.Uint16: math.MaxUint16, nd.Uint32: uint32(math.MaxUint32), nd.Uint64: uint64(math.MaxUint64 - 1),
	nd.Float32: float32(9.9692099683868690e+36), nd.Float64: 9.9692099683868690e+36,
}
