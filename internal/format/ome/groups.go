package ome

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// The names of groups and files that the specification fixes.
const (
	// LabelsGroup lies in an image, and lists its label images.
	LabelsGroup = "labels"
	// SeriesGroup lies in a collection that bioformats2raw wrote, and may list its images.
	SeriesGroup = "OME"
	// XMLFile is the OME-XML of such a collection.
	XMLFile = "OME/METADATA.ome.xml"
)

// IsCollection reports whether a group has bioformats2raw's layout. It may be a plate too.
func IsCollection(attrs metadata.Doc) bool { return contentOf(attrs)[layoutKey] != nil }

// ParseLabels returns the paths of the images that a [LabelsGroup] lists, or nil if it has no such list.
func ParseLabels(attrs metadata.Doc) ([]string, error) { return parsePaths(attrs, labelsKey) }

// ParseSeries returns the paths, from the collection, of the images that a [SeriesGroup] lists, or nil if it has no such list.
func ParseSeries(attrs metadata.Doc) ([]string, error) { return parsePaths(attrs, seriesKey) }

func parsePaths(attrs metadata.Doc, key string) ([]string, error) {
	value := contentOf(attrs)[key]
	if value == nil {
		return nil, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, invalidf("%s is %s, and must be a list of paths", key, jsondoc.Brief(value))
	}
	paths := []string{}
	for _, item := range list {
		path, err := pathOf(item, "an entry of "+key)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// LabelsAttrs returns the attributes of a [LabelsGroup] that lists some paths. It keeps the rest of old, which may be nil.
func LabelsAttrs(old metadata.Doc, paths []string, version string) (metadata.Doc, error) {
	list := []any{}
	for _, path := range paths {
		if _, err := pathOf(path, "a label image"); err != nil {
			return nil, err
		}
		list = append(list, path)
	}
	content, others := splitAttrs(old)
	if !IsNested(old) {
		delete(others, labelsKey)
	}
	content[labelsKey] = list
	return joinAttrs(content, others, version)
}

// Plate is a plate of wells.
type Plate struct {
	Version, Name string
	// Rows and Columns have the names of all, with wells or not.
	Rows, Columns []string
	Wells         []WellPlace
	Acquisitions  []Acquisition
	// FieldCount is the most fields that a well has, or 0 if that is not stated.
	FieldCount int
}

// WellPlace says where a well is: its group, and its positions in the plate's Rows and Columns, or -1 for those that are unknown.
type WellPlace struct {
	Path        string
	Row, Column int
}

// Acquisition is one run of imaging a plate.
type Acquisition struct {
	ID   int
	Name string
}

// ParsePlate returns nil if the group is no plate.
func ParsePlate(attrs metadata.Doc) (*Plate, error) {
	objects := objectsAt(attrs, plateKey)
	if len(objects) == 0 {
		return nil, nil
	}
	object := objects[0]
	p := &Plate{Version: versionOf(attrs, object), Name: textOf(object["name"]), FieldCount: max(indexOf(object["field_count"]), 0)}
	for _, row := range objectsIn(object["rows"]) {
		p.Rows = append(p.Rows, nameOf(row))
	}
	for _, column := range objectsIn(object["columns"]) {
		p.Columns = append(p.Columns, nameOf(column))
	}
	for _, acquisition := range objectsIn(object["acquisitions"]) {
		p.Acquisitions = append(p.Acquisitions, Acquisition{indexOf(acquisition["id"]), textOf(acquisition["name"])})
	}
	wells, ok := object["wells"].([]any)
	if !ok {
		return nil, invalidf("the plate has no list of wells")
	}
	rows, columns := positions(p.Rows), positions(p.Columns)
	for i, item := range wells {
		well, _ := item.(metadata.Doc)
		path, err := pathOf(well["path"], fmt.Sprint("well ", i))
		if err != nil {
			return nil, err
		}
		place := WellPlace{path, indexOf(well["rowIndex"]), indexOf(well["columnIndex"])}
		if well["rowIndex"] == nil && well["columnIndex"] == nil { // as before 0.4
			row, column, _ := strings.Cut(path, "/")
			place = WellPlace{path, rows[row] - 1, columns[column] - 1}
		}
		p.Wells = append(p.Wells, place)
	}
	return p, nil
}

// nameOf returns the name of a row or a column. Some writers give a number.
func nameOf(object metadata.Doc) string {
	if n := indexOf(object["name"]); n >= 0 && textOf(object["name"]) == "" {
		return fmt.Sprint(n)
	}
	return textOf(object["name"])
}

// indexOf returns -1 for a value that is no whole number, or a negative one.
func indexOf(value any) int {
	n, err := jsondoc.Int(value)
	if err != nil {
		return -1
	}
	return max(n, -1)
}

// positions counts from 1, so that an absent name has 0.
func positions(names []string) map[string]int {
	index := map[string]int{}
	for i, name := range names {
		index[name] = i + 1
	}
	return index
}

var alphanumeric = regexp.MustCompile(`^[A-Za-z0-9]+$`)

// Check returns all the ways in which the plate by itself breaks the specification, or nil.
func (p *Plate) Check() error {
	var problems []error
	for _, names := range [][]string{p.Rows, p.Columns} {
		isOdd := func(name string) bool { return !alphanumeric.MatchString(name) }
		if len(names) == 0 || len(positions(names)) != len(names) || slices.ContainsFunc(names, isOdd) {
			problems = append(problems, invalidf("the rows and the columns need names of letters and digits that differ, and have %s", jsondoc.Brief(names)))
		}
	}
	if len(p.Wells) == 0 {
		problems = append(problems, invalidf("the plate has no wells"))
	}
	seen := map[string]bool{}
	for _, well := range p.Wells {
		switch {
		case well.Row < 0 || well.Row >= len(p.Rows) || well.Column < 0 || well.Column >= len(p.Columns):
			problems = append(problems, invalidf("the well %q is in no row and column of the plate", well.Path))
		case well.Path != p.Rows[well.Row]+"/"+p.Columns[well.Column]:
			problems = append(problems, invalidf("the well %q has the indices of row %.40q and column %.40q", well.Path, p.Rows[well.Row], p.Columns[well.Column]))
		case seen[well.Path]:
			problems = append(problems, invalidf("the well %q is listed twice", well.Path))
		}
		seen[well.Path] = true
	}
	ids := map[int]bool{}
	for _, acquisition := range p.Acquisitions {
		if acquisition.ID < 0 || ids[acquisition.ID] {
			problems = append(problems, invalidf("the acquisition %.40q needs an id of its own, from 0 up", acquisition.Name))
		}
		ids[acquisition.ID] = true
	}
	return errors.Join(problems...)
}

// Attrs returns the attributes of a new plate in 0.4 or 0.5. It fails if [Plate.Check] does.
func (p *Plate) Attrs(version string) (metadata.Doc, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	var wells, acquisitions []any
	for _, well := range p.Wells {
		wells = append(wells, metadata.Doc{"path": well.Path, "rowIndex": jsonInt(well.Row), "columnIndex": jsonInt(well.Column)})
	}
	for _, acquisition := range p.Acquisitions {
		entry := metadata.Doc{"id": jsonInt(acquisition.ID)}
		setText(entry, "name", acquisition.Name)
		acquisitions = append(acquisitions, entry)
	}
	object := metadata.Doc{"rows": namedObjects(p.Rows), "columns": namedObjects(p.Columns), "wells": wells}
	setText(object, "name", p.Name)
	if acquisitions != nil {
		object["acquisitions"] = acquisitions
	}
	if p.FieldCount > 0 {
		object["field_count"] = jsonInt(p.FieldCount)
	}
	return joinAttrs(metadata.Doc{plateKey: object}, nil, version)
}

func namedObjects(names []string) (list []any) {
	for _, name := range names {
		list = append(list, metadata.Doc{"name": name})
	}
	return list
}

// Well is a well of a plate.
type Well struct {
	Version string
	Fields  []Field
}

// Field is a field of view: an image in a well.
type Field struct {
	Path string
	// Acquisition is the ID of one of the plate's, or nil.
	Acquisition *int
}

// ParseWell returns nil if the group is no well.
func ParseWell(attrs metadata.Doc) (*Well, error) {
	objects := objectsAt(attrs, wellKey)
	if len(objects) == 0 {
		return nil, nil
	}
	images, ok := objects[0]["images"].([]any)
	if !ok {
		return nil, invalidf("the well has no list of images")
	}
	w := &Well{Version: versionOf(attrs, objects[0])}
	for i, item := range images {
		image, _ := item.(metadata.Doc)
		path, err := pathOf(image["path"], fmt.Sprint("field ", i))
		if err != nil {
			return nil, err
		}
		field := Field{Path: path}
		if image["acquisition"] != nil {
			id := indexOf(image["acquisition"])
			field.Acquisition = &id
		}
		w.Fields = append(w.Fields, field)
	}
	return w, nil
}

// Attrs returns the attributes of a new well in 0.4 or 0.5.
func (w *Well) Attrs(version string) (metadata.Doc, error) {
	var images []any
	seen := map[string]bool{}
	for _, field := range w.Fields {
		if !alphanumeric.MatchString(field.Path) || seen[field.Path] {
			return nil, invalidf("the field %.40q needs a name of its own, of letters and digits", field.Path)
		}
		seen[field.Path] = true
		entry := metadata.Doc{"path": field.Path}
		if field.Acquisition != nil {
			entry["acquisition"] = jsonInt(*field.Acquisition)
		}
		images = append(images, entry)
	}
	if images == nil {
		return nil, invalidf("the well has no fields")
	}
	return joinAttrs(metadata.Doc{wellKey: metadata.Doc{"images": images}}, nil, version)
}
