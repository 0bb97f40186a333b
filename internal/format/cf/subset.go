package cf

import (
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/sys/lazy"
)

// References returns the names of the variables or axes that an attribute such as
// "coordinates", "grid_mapping" or "formula_terms" lists.
func References(attrs map[string]any, attribute string) (names []string) {
	if attribute == "grid_mapping" {
		for _, mapping := range GridMappings(attrs) {
			names = append(append(names, mapping.Name), mapping.Coordinates...)
		}
		return names
	}
	list := text(attrs[attribute])
	if attribute == "formula_terms" || attribute == "cell_measures" {
		list = strings.ReplaceAll(list, ":", ": ")
	}
	return slices.DeleteFunc(strings.Fields(list), func(word string) bool { return strings.HasSuffix(word, ":") })
}

// BoundsOf returns the names of the variables that hold the edges of a coordinate's cells.
func BoundsOf(attrs map[string]any) []string {
	return append(References(attrs, "bounds"), References(attrs, "climatology")...)
}

// Numbers returns the numbers of an attribute that is a list or text, or nil unless all its items are numbers.
func Numbers(attribute any) []float64 { return numbers(attribute) }

// The attributes that tell how far a dataset reaches in time, and in space.
var (
	timeCoverage  = lazy.Regexp(`(?i)^(time_coverage_(start|end|duration|resolution)|(start|stop|end)_(time|date))$`)
	spaceCoverage = lazy.Regexp(`(?i)^(geospatial_((lat|lon|vertical)_(min|max|resolution)|bounds)|` +
		`(north|south|east|west)(ernmost|bound)_(lat|long)itude|(proj|spatial):(bbox|geometry|centroid))$`)
)

// ofWholeImage matches the attributes in which a TIFF file describes its pixels and channels by position.
var ofWholeImage = lazy.Regexp(`^(geotiff_(tiepoints|rpc)|gdal_metadata|ome_xml)$`)

// Summaries returns, in order, the attributes that sum up the values of a node, and
// so may be untrue of a part of them. inTime and inSpace say along which axes that part is cut.
func Summaries(attrs map[string]any, inTime, inSpace bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(attrs)), func(name string) bool {
		isSummary := summarizing().MatchString(name) || ofWholeImage().MatchString(name) ||
			inTime && timeCoverage().MatchString(name) || inSpace && spaceCoverage().MatchString(name)
		return !isSummary
	})
}
