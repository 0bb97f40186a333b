package tiff

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The GeoKeys that define a coordinate reference system.
const (
	keyModelType         = 1024
	keyCitation          = 1026
	keyGeographicType    = 2048
	keyDatum             = 2050
	keyPrimeMeridian     = 2051
	keyAngularUnits      = 2054
	keyEllipsoid         = 2056
	keySemiMajorAxis     = 2057
	keySemiMinorAxis     = 2058
	keyInverseFlattening = 2059
	keyPrimeLongitude    = 2061
	keyToWGS84           = 2062
	keyProjectedType     = 3072
	keyProjectedCitation = 3073
	keyProjection        = 3074
	keyMethod            = 3075
	keyLinearUnits       = 3076
	keyLinearUnitSize    = 3077
	keyParallel1         = 3078
	keyParallel2         = 3079
	keyOriginLongitude   = 3080
	keyOriginLatitude    = 3081
	keyFalseEasting      = 3082
	keyFalseNorthing     = 3083
	keyFalseLongitude    = 3084
	keyFalseLatitude     = 3085
	keyOriginEasting     = 3086
	keyOriginNorthing    = 3087
	keyCenterLongitude   = 3088
	keyCenterLatitude    = 3089
	keyOriginScale       = 3092
	keyCenterScale       = 3093
	keyPoleLongitude     = 3095
)

// Values of those keys.
const (
	modelProjected  = 1
	modelGeographic = 2
	userDefined     = 32767
	greenwich       = 8901
	metre           = 9001
	degree          = 9102
)

// code returns a key's EPSG code, or 0 if it is absent or defined by other keys.
func (g *Geo) code(key int) int {
	n, _ := g.Keys[key].(int)
	if n >= userDefined {
		return 0
	}
	return n
}

// number returns the value of the first of some keys that has one.
func (g *Geo) number(fallback float64, keys ...int) float64 {
	for _, key := range keys {
		if list, _ := g.Keys[key].([]float64); len(list) > 0 {
			return list[0]
		}
	}
	return fallback
}

// IsGeographic reports whether x and y are longitude and latitude.
func (g *Geo) IsGeographic() bool {
	model := g.code(keyModelType)
	return model == modelGeographic || g.Keys[keyModelType] == nil && g.Keys[keyProjectedType] == nil && g.code(keyGeographicType) != 0
}

// EPSG returns the code of the horizontal system, or 0 if it has none.
func (g *Geo) EPSG() int {
	if g.IsGeographic() {
		return g.code(keyGeographicType)
	}
	return g.code(keyProjectedType)
}

// WKT returns, in version 1 of that language, a system that the keys spell out. It returns ""
// for one whose parts it does not know, since that takes the EPSG database.
func (g *Geo) WKT() string {
	for _, key := range []int{keyProjectedCitation, keyCitation} {
		citation, _ := g.Keys[key].(string)
		if wkt, ok := strings.CutPrefix(citation, "ESRI PE String = "); ok {
			return wkt
		}
	}
	base := g.geographicWKT()
	if base == "" || g.IsGeographic() {
		return base
	}
	unit := g.number(linearUnits[g.code(keyLinearUnits)], keyLinearUnitSize)
	if g.Keys[keyLinearUnits] == nil {
		unit = 1
	}
	projection := g.projectionWKT(unit)
	if g.code(keyModelType) != modelProjected || projection == "" || unit <= 0 {
		return ""
	}
	name := "unknown"
	if unit == 1 {
		name = "metre"
	}
	return fmt.Sprintf(`PROJCS["unknown",%s,%s,UNIT["%s",%s]]`, base, projection, name, decimal(unit))
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// linearUnits has the metres in a metre, a foot and a US survey foot.
var linearUnits = map[int]float64{metre: 1, 9002: 0.3048, 9003: 1200.0 / 3937}

type ellipsoid struct {
	name                         string
	semiMajor, inverseFlattening float64
}

var ellipsoids = map[int]ellipsoid{
	7008: {"Clarke 1866", 6378206.4, 294.978698213898},
	7019: {"GRS 1980", 6378137, 298.257222101},
	7030: {"WGS 84", 6378137, 298.257223563},
}

// datums are the usual ones, by the code of their geographic system. A datum's own code is greater by 2000.
var datums = map[int]struct {
	system, name string
	ellipsoid    int
}{
	4258: {"ETRS89", "European_Terrestrial_Reference_System_1989", 7019},
	4267: {"NAD27", "North_American_Datum_1927", 7008},
	4269: {"NAD83", "North_American_Datum_1983", 7019},
	4283: {"GDA94", "Geocentric_Datum_of_Australia_1994", 7019},
	4326: {"WGS 84", "WGS_1984", 7030},
}

func (g *Geo) geographicWKT() string {
	if g.Keys[keyAngularUnits] != nil && g.code(keyAngularUnits) != degree ||
		g.code(keyPrimeMeridian) != 0 && g.code(keyPrimeMeridian) != greenwich || g.number(0, keyPrimeLongitude) != 0 {
		return ""
	}
	code := g.code(keyGeographicType)
	if code == 0 && g.code(keyDatum) != 0 {
		code = g.code(keyDatum) - 2000
	}
	system, name, shape := "unknown", "unknown", ellipsoids[g.code(keyEllipsoid)]
	switch known, ok := datums[code]; {
	case ok:
		system, name, shape = known.system, known.name, ellipsoids[known.ellipsoid]
	case code != 0:
		return ""
	case shape.semiMajor == 0:
		major := g.number(0, keySemiMajorAxis)
		shape = ellipsoid{"unknown", major, g.number(0, keyInverseFlattening)}
		if minor := g.number(major, keySemiMinorAxis); minor != major && shape.inverseFlattening == 0 {
			shape.inverseFlattening = major / (major - minor)
		}
	}
	if shape.semiMajor <= 0 {
		return ""
	}
	var shift string
	if terms, _ := g.Keys[keyToWGS84].([]float64); len(terms) == 3 || len(terms) == 7 {
		all := []string{"0", "0", "0", "0", "0", "0", "0"}
		for i, term := range terms {
			all[i] = decimal(term)
		}
		shift = ",TOWGS84[" + strings.Join(all, ",") + "]"
	}
	return fmt.Sprintf(`GEOGCS["%s",DATUM["%s",SPHEROID["%s",%s,%s]%s],PRIMEM["Greenwich",0],UNIT["degree",%s]]`,
		system, name, shape.name, decimal(shape.semiMajor), decimal(shape.inverseFlattening), shift, decimal(math.Pi/180))
}

// methods has the name and the parameters of each projection method, without the false easting and northing that all have.
var methods = map[int]string{
	1:  "Transverse_Mercator latitude_of_origin central_meridian scale_factor",
	7:  "Mercator_1SP latitude_of_origin central_meridian scale_factor",
	8:  "Lambert_Conformal_Conic_2SP latitude_of_origin central_meridian standard_parallel_1 standard_parallel_2",
	9:  "Lambert_Conformal_Conic_1SP latitude_of_origin central_meridian scale_factor",
	10: "Lambert_Azimuthal_Equal_Area latitude_of_center longitude_of_center",
	11: "Albers_Conic_Equal_Area latitude_of_center longitude_of_center standard_parallel_1 standard_parallel_2",
	12: "Azimuthal_Equidistant latitude_of_center longitude_of_center",
	14: "Stereographic latitude_of_origin central_meridian scale_factor",
	15: "Polar_Stereographic latitude_of_origin central_meridian scale_factor",
	16: "Oblique_Stereographic latitude_of_origin central_meridian scale_factor",
	17: "Equirectangular latitude_of_origin central_meridian standard_parallel_1",
	21: "Orthographic latitude_of_origin central_meridian",
	22: "Polyconic latitude_of_origin central_meridian",
	23: "Robinson longitude_of_center",
	24: "Sinusoidal longitude_of_center",
	28: "Cylindrical_Equal_Area standard_parallel_1 central_meridian",
}

// projectionWKT returns the method and its parameters, or "". unit is the metres in a unit of length.
func (g *Geo) projectionWKT(unit float64) string {
	const transverseMercator, mercator = 1, 7
	method := methods[g.code(keyMethod)]
	// Writers disagree on which of the like keys a method takes.
	latitude := g.number(0, keyFalseLatitude, keyOriginLatitude, keyCenterLatitude)
	longitude := g.number(0, keyPoleLongitude, keyFalseLongitude, keyOriginLongitude, keyCenterLongitude)
	scale := g.number(1, keyOriginScale, keyCenterScale)
	easting, northing := g.number(0, keyFalseEasting, keyOriginEasting), g.number(0, keyFalseNorthing, keyOriginNorthing)
	// The codes 160zz and 161zz are the northern and southern zones of UTM.
	if code := g.code(keyProjection); (code/100 == 160 || code/100 == 161) && code%100 >= 1 && code%100 <= 60 {
		method = methods[transverseMercator]
		latitude, longitude = 0, float64(code%100*6-183)
		scale = 0.9996
		easting, northing = 500_000/unit, float64(code/100-160)*10_000_000/unit
	}
	if method == methods[mercator] && g.Keys[keyParallel1] != nil {
		method = "Mercator_2SP standard_parallel_1 central_meridian"
	}
	if method == "" {
		return ""
	}
	values := map[string]float64{
		"latitude_of_origin": latitude, "latitude_of_center": latitude, "central_meridian": longitude, "longitude_of_center": longitude,
		"standard_parallel_1": g.number(0, keyParallel1), "standard_parallel_2": g.number(0, keyParallel2),
		"scale_factor": scale, "false_easting": easting, "false_northing": northing,
	}
	words := strings.Fields(method + " false_easting false_northing")
	parts := []string{fmt.Sprintf(`PROJECTION["%s"]`, words[0])}
	for _, name := range words[1:] {
		parts = append(parts, fmt.Sprintf(`PARAMETER["%s",%s]`, name, decimal(values[name])))
	}
	return strings.Join(parts, ",")
}

// NamesSystem reports whether the keys say anything of a coordinate reference system.
func (g *Geo) NamesSystem() bool {
	return g.Keys[keyGeographicType] != nil || g.Keys[keyProjectedType] != nil || g.Keys[keyDatum] != nil || g.Keys[keyMethod] != nil
}
