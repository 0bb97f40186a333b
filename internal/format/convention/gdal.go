package convention

import (
	"math"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/nd"
)

// gdal is the rasters of GDAL's Zarr driver, which takes the fill value for nodata in both formats.
type gdal struct{ silent }

func (gdal) readsFill(d *Dataset, at string) bool { return cf.FillIsNodata(d.attrs(at)) }

func (g gdal) convert(d *Dataset, c *conversion) {
	// In v2 a raster without nodata has no fill value, as xarray's conversion leaves it.
	if c.source.Array == nil || c.source.Attrs["_CRS"] == nil || c.Format == 2 && !g.readsFill(d, c.at) {
		return
	}
	was := c.source.Array.Fill
	now, _ := c.spec.Fill.(nd.Fill)
	_, wasMissing := c.source.Attrs["_FillValue"]
	nan, err := nd.NewFill(c.spec.DType, math.NaN())
	switch {
	case was.IsNull() && err == nil && cf.IsNaN(nan) && !c.InPlace:
		c.spec.Fill = nan
	case was.IsNull():
		d.Notef(c.at, "the raster has no nodata, but Zarr v3 needs a fill value, so GDAL will take 0 for nodata")
	case c.Format == 3:
	case now != was:
		d.Notef(c.at, "GDAL's nodata changes from %s to %s, which is xarray's missing value", describeFill(was), describeFill(now))
	case !wasMissing && !cf.IsNaN(was):
		d.Notef(c.at, "the fill value %s stays, as GDAL's nodata; in Zarr v2 xarray too takes it for missing", describeFill(was))
	}
}

// files has the statistics and other notes that GDAL keeps at the root.
func (g gdal) files(d *Dataset, at string) []File {
	if at != "" {
		return nil
	}
	for _, array := range d.arrays {
		if g.readsFill(d, array) {
			return []File{{Path: "pam.aux.xml"}}
		}
	}
	return nil
}
