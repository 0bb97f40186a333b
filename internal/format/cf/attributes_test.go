package cf

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

func attrsOf(t *testing.T, members string) map[string]any {
	t.Helper()
	doc, err := jsondoc.Parse([]byte("{" + members + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return doc.(map[string]any)
}

const none Weight = -1

func heaviest(differences []Difference) Weight {
	weight := none
	for _, d := range differences {
		weight = max(weight, d.Weight)
	}
	return weight
}

func TestWeightOfDifferences(t *testing.T) {
	const (
		utm32    = `"PROJCS[\"UTM 32\",GEOGCS[\"WGS 84\",AUTHORITY[\"EPSG\",\"4326\"]],AUTHORITY[\"EPSG\",\"32632\"]]"`
		utm32New = `"PROJCRS[\"UTM 32\", ID[\"EPSG\", 32632]]"`
		mercator = `"grid_mapping_name":"transverse_mercator",`
	)
	for _, c := range []struct {
		source, target string
		want           Weight
	}{
		{`"history":"a","long_name":"b","comment":"c","date_created":"d","actual_range":[1,2]`, `"history":"z","gain":2`, none},
		{`"gain":3`, `"gain":2`, Notable},
		{`"coordinates":"lat lon"`, `"coordinates":"lon lat"`, none},
		{`"time_coverage_end":"2021"`, `"time_coverage_end":"2020"`, Notable},
		{`"positive":"Up"`, `"positive":"up"`, none},
		{`"positive":"down"`, `"positive":"up"`, Misread},
		{`"positive":"down"`, ``, Notable},
		{``, `"positive":"down"`, Notable},
		{`"standard_name":"air_temperature"`, `"standard_name":"dew_point_temperature"`, Mislabelled},
		{`"standard_name":"air_temperature"`, `"standard_name":"unknown"`, Notable},
		{`"cell_methods":"time: mean (interval: 1 h)"`, `"cell_methods":"time:mean"`, none},
		{`"cell_methods":"time: mean"`, `"cell_methods":"time: maximum"`, Mislabelled},
		{`"formula_terms":"a: p b: q"`, `"formula_terms":"b: q  a: p"`, none},
		{`"formula_terms":"a: p b: q"`, `"formula_terms":"a: q b: p"`, Misread},
		{`"flag_meanings":"a"`, ``, Notable},
		{`"contigs":["1","2"],"vcf_zarr_version":"0.1"`, `"contigs":["2","1"],"vcf_zarr_version":"0.1"`, Misread},
		{`"filters":"a"`, `"filters":"b"`, Notable},

		{`"crs_wkt":` + utm32, `"spatial_ref":` + utm32, none},
		{`"crs_wkt":` + utm32, `"crs_wkt":` + utm32New, Notable},
		{`"crs_wkt":` + utm32, `"proj:code":"EPSG:32632"`, none},
		{`"crs_wkt":` + utm32, `"proj:epsg":4326`, Misread},
		{`"crs_wkt":"LOCAL_CS[\"a\", UNIT[\"m\",1]]"`, `"crs_wkt":"LOCAL_CS[\"a\",\nUNIT[\"m\",1]]"`, none},
		{`"crs_wkt":"LOCAL_CS[\"a\"]"`, `"proj:wkt2":"LOCAL_CS[\"b\"]"`, Misread},
		{`"_CRS":{"url":"http://www.opengis.net/def/crs/EPSG/0/32633"}`, `"crs":"urn:ogc:def:crs:EPSG::32633"`, none},
		{`"_CRS":{"url":"http://www.opengis.net/def/crs/EPSG/0/32633"}`, `"_CRS":{"wkt":` + utm32 + `}`, Misread},
		{`"proj:projjson":{"id":{"authority":"EPSG","code":3857}}`, `"crs":"+init=epsg:4326"`, Misread},
		{`"proj4":"+proj=utm +zone=32"`, `"crs":"+zone=32 +proj=utm"`, none},
		{`"crs":"EPSG:4326"`, ``, Notable},
		{mercator + `"scale_factor_at_central_meridian":0.9996`, mercator + `"scale_factor_at_central_meridian":0.9995999932289124`, none},
		{mercator + `"longitude_of_central_meridian":9`, mercator + `"longitude_of_central_meridian":15`, Misread},
		{mercator + `"false_easting":500000`, mercator + `"false_northing":0`, Misread},
		{mercator + `"earth_radius":6371000`, mercator + `"semi_major_axis":6378137`, Misread},
		{`"GeoTransform":"0 30 0 90 0 -30"`, `"spatial:transform":[30,0,0,0,-30,90]`, none},
		{`"GeoTransform":"60 30 0 90 0 -30"`, `"GeoTransform":"0 30 0 90 0 -30"`, Misread},
	} {
		source, target := attrsOf(t, c.source), attrsOf(t, c.target)
		found := slices.Concat(CompareAttrs(source, target), CompareCRS(CRSOf(source), CRSOf(target), Seam{"time", 2}))
		if heaviest(found) != c.want {
			t.Errorf("%s against %s: got %v, want the weight %d", c.source, c.target, found, c.want)
		}
	}
}

func TestATransformMayGoOnFromTheTargets(t *testing.T) {
	target := CRSOf(attrsOf(t, `"GeoTransform":"0 30 0 90 0 -30"`))
	source := CRSOf(attrsOf(t, `"GeoTransform":"0 30 0 30 0 -30"`))
	for seam, want := range map[Seam]Weight{{"y", 2}: none, {"y", 3}: Misread, {"x", 2}: Misread} {
		if found := CompareCRS(source, target, seam); heaviest(found) != want {
			t.Errorf("%v: got %v", seam, found)
		}
	}
}

func TestGridMappings(t *testing.T) {
	got := GridMappings(map[string]any{"grid_mapping": "osgb: y x wgs84:lat lon"})
	if fmt.Sprint(got) != "[{osgb [x y]} {wgs84 [lat lon]}]" {
		t.Errorf("got %v", got)
	}
}

// Whatever two sets of attributes hold, nothing panics, and none differs from itself.
func FuzzAttributes(f *testing.F) {
	f.Add(`{"units":"days since 2000-1-1 0:0 0:00","valid_range":[0,9],"grid_mapping":"a: x","GeoTransform":"0 1 0 0 0 1"}`,
		`{"units":"h since 1-1-1","flag_masks":[1],"flag_meanings":"a","_CRS":{"wkt":"A[ID[\"B\",1]]"},"proj:transform":[1]}`, 0.1)
	f.Fuzz(func(t *testing.T, first, second string, value float64) {
		parse := func(text string) map[string]any {
			doc, _ := jsondoc.Parse([]byte(text))
			attrs, _ := doc.(map[string]any)
			return attrs
		}
		a, b := parse(first), parse(second)
		GridMappings(a)
		CompareAttrs(a, b)
		Outdated(a, b, "x", true)
		CompareCRS(CRSOf(a).Within(CRSOf(b)), CRSOf(b), Seam{"x", 1})
		if found := slices.Concat(CompareAttrs(a, a), CompareCRS(CRSOf(a), CRSOf(a), Seam{})); found != nil {
			t.Errorf("%s differs from itself: %v", first, found)
		}
		from, _ := Of(nd.Float64, nd.Fill{}, a)
		for _, dtype := range []nd.DType{nd.Int16, nd.Float32} {
			to, _ := Of(dtype, nd.Fill{}, b)
			_, _ = convertOne(from, to, value)
		}
	})
}
