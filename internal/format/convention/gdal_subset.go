package convention

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
)

// transformTerms gives, for each attribute that holds an affine transform, the places of its terms for x and
// for y: the origin, the step from column to column, and the step from row to row.
var transformTerms = map[string][2][3]int{
	"GeoTransform":      {{0, 1, 2}, {3, 4, 5}},
	"proj:transform":    {{2, 0, 1}, {5, 3, 4}},
	"spatial:transform": {{2, 0, 1}, {5, 3, 4}},
	"transform":         {{2, 0, 1}, {5, 3, 4}},
}

// window is what a subset keeps of a raster.
type window struct {
	columns, rows stride
	// east is the degrees that are added to the longitudes.
	east  float64
	isCut bool
}

// stride is evenly spaced positions. Its step is 0 for any others.
type stride struct{ start, step, count int }

func strideOf(cut nd.Axis) stride {
	if cut.List != nil {
		return stride{count: cut.Count}
	}
	return stride{cut.Start, cut.Step, cut.Count}
}

// subset moves each affine transform to the window that is kept, or removes it if no transform describes that.
func (gdal) subset(d *Dataset, s *subsetting) error {
	// A transform lies with a raster, with its grid mapping, or with a group above it.
	windows := map[string][]window{}
	for _, at := range d.arrays {
		if !s.Kept[at] || len(d.array(at).Shape) < 2 {
			continue
		}
		w, isNamed := windowOf(d, s, at)
		holders := append(d.referredTo(at, "grid_mapping", coordinatesAttribute), at)
		// Only the axes' names tell a group's rasters from its tables.
		if isNamed {
			holders = append(holders, keypath.Ancestors(at)...)
		}
		for _, holder := range holders {
			if s.Kept[holder] && !slices.Contains(windows[holder], w) {
				windows[holder] = append(windows[holder], w)
			}
		}
	}
	for _, at := range s.paths() {
		isCut := slices.ContainsFunc(windows[at], func(w window) bool { return w.isCut })
		for _, name := range slices.Sorted(maps.Keys(transformTerms)) {
			terms := cf.Numbers(d.attrs(at)[name])
			switch {
			case len(terms) != 6 && len(terms) != 9:
			case isCut:
				moveTransform(d, s, at, name, windows[at])
			case windows[at] == nil && len(s.Cuts) > 0:
				d.Notef(at, "the attribute %s stays as it is, since no raster is known to use it, and may not be true of the subset", name)
			}
		}
		for _, name := range []string{"proj:shape", "spatial:shape"} {
			if isCut && d.attrs(at)[name] != nil {
				correctShape(d, s, at, name, windows[at])
			}
		}
	}
	return nil
}

// windowOf finds a raster's columns and rows by their names and coordinates, and reports whether
// those told. If not, they are its last two axes.
func windowOf(d *Dataset, s *subsetting, at string) (w window, isNamed bool) {
	shape, axes := d.array(at).Shape, d.Axes(at)
	stated := cf.References(d.attrs(at), "spatial:dimensions")
	if stated == nil {
		stated = cf.References(d.attrs(d.groupOf(at)), "spatial:dimensions")
	}
	find := func(statedAt int, letter string, names ...string) int {
		return slices.IndexFunc(axes, func(axis Axis) bool {
			if len(stated) == 2 {
				return axis.Name == stated[statedAt]
			}
			coordinate, ok := d.CoordinateOf(axis)
			return slices.Contains(names, strings.ToLower(axis.Name)) || ok && d.attrs(coordinate)["axis"] == letter
		})
	}
	row, column := find(0, "Y", "y", "lat", "latitude", "northing"), find(1, "X", "x", "lon", "longitude", "easting")
	isNamed = row >= 0 && column >= 0
	if !isNamed {
		row, column = len(shape)-2, len(shape)-1
	}
	cuts := s.Cuts[at]
	w = window{columns: stride{0, 1, shape[column]}, rows: stride{0, 1, shape[row]}}
	whole := w
	if cuts != nil {
		w.columns, w.rows = strideOf(cuts[column]), strideOf(cuts[row])
	}
	if axes != nil {
		coordinate, ok := d.CoordinateOf(axes[column])
		if shift, isShifted := s.Shifts[coordinate]; ok && isShifted {
			w.east = shift.Degrees[0]
		}
	}
	w.isCut = w != whole
	return w, isNamed
}

func moveTransform(d *Dataset, s *subsetting, at, name string, windows []window) {
	attrs, w := s.editAttrs(d, at), windows[0]
	if len(windows) > 1 || w.columns.step == 0 || w.rows.step == 0 {
		delete(attrs, name)
		d.Notef(at, "the attribute %s is removed, since the subset is not one evenly spaced window of the raster", name)
		return
	}
	// The centre of each pixel stays where it is. Most transforms count from a pixel's corner.
	centre := 0.5
	if attrs["spatial:registration"] == "node" && name == "spatial:transform" {
		centre = 0
	}
	terms := cf.Numbers(attrs[name])
	for _, places := range transformTerms[name] {
		for i, along := range []stride{w.columns, w.rows} {
			terms[places[0]] += (float64(along.start) + centre*float64(1-along.step)) * terms[places[1+i]]
			terms[places[1+i]] *= float64(along.step)
		}
	}
	terms[transformTerms[name][0][0]] += w.east
	if _, isText := attrs[name].(string); !isText {
		attrs[name] = jsonNumbers(terms)
		return
	}
	words := make([]string, len(terms))
	for i, x := range terms {
		words[i] = strconv.FormatFloat(x, 'f', -1, 64)
	}
	attrs[name] = strings.Join(words, " ")
}

func correctShape(d *Dataset, s *subsetting, at, name string, windows []window) {
	attrs := s.editAttrs(d, at)
	if len(windows) > 1 {
		delete(attrs, name)
		d.Notef(at, "the attribute %s is removed, since the rasters of the subset differ in shape", name)
		return
	}
	attrs[name], _ = jsondoc.Normalize([]int{windows[0].rows.count, windows[0].columns.count}) // integers always can be
}

func jsonNumbers(values []float64) []any {
	list := make([]any, len(values))
	for i, x := range values {
		list[i] = jsondoc.Float(x, 64)
	}
	return list
}
