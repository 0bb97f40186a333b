package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/label"
	"github.com/gozarr/zarr/cmd/gozarr/internal/summary"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/numeric/number"
)

// maxInfoRows bounds each table of the text. JSON has every row.
const maxInfoRows = 100

func (r *infoReport) describeGroup(ctx context.Context, group *zarr.Group, stored *storedSize) error {
	g, err := summary.Open(ctx, handleOf(group))
	if err != nil {
		return err
	}
	r.warnings = g.Warnings
	r.fields = nodeFields(zarr.Member{Format: group.Format(), Attrs: group.Attrs()})
	r.fields["consolidated"], r.fields["members"] = g.Consolidated, nil
	r.line("Node", "group, Zarr format %d%s", group.Format(), map[bool]string{true: ", consolidated"}[g.Consolidated])
	if g.Members == nil {
		r.line("Members", "unknown, since this store has no listing")
	} else {
		r.fields["members"] = g.Members
		r.line("Members", "%s", countedNames(g.Members))
	}
	if stored != nil && stored.IsPartial {
		r.line("Stored", "more than %s, which is the first %d objects; --json counts all", display.Size(stored.Bytes), maxQuickListing)
	} else if stored != nil {
		r.line("Stored", "%s", display.Size(stored.Bytes))
	}
	isImage, err := r.describeOME(ctx, handleOf(group))
	if err != nil {
		return err
	}
	// The levels of an image are no variables to people.
	if g.Members != nil && (!isImage || r.asJSON) {
		if err := r.describeDataset(ctx, g); err != nil {
			return err
		}
	}
	for _, fault := range g.Damaged {
		r.unreadable(fault.Name, fault.Err)
	}
	if r.damage == nil && g.Damaged != nil {
		r.damage = g.Damaged[0].Err
	}
	return nil
}

func countedNames(names []string) string {
	if len(names) == 0 {
		return "0"
	}
	return fmt.Sprintf("%d: %s", len(names), display.Brief(strings.Join(names, ", "), 200))
}

func (r *infoReport) describeDataset(ctx context.Context, g *summary.Group) error {
	lengths := map[string]int{}
	for _, axis := range g.Axes {
		lengths[axis.Name]++
	}
	axes := g.Axes
	if !r.asJSON {
		// An axis of several lengths is shown with each variable instead.
		axes = slices.DeleteFunc(slices.Clone(axes), func(a *summary.Axis) bool { return lengths[a.Name] > 1 && a.Coordinate == nil })
	}
	labelled := slices.Clone(g.Coordinates[:r.shown(len(g.Coordinates))])
	isAxis := map[*summary.Variable]bool{}
	for _, axis := range axes[:r.shown(len(axes))] {
		labelled = append(labelled, axis.Coordinate)
		isAxis[axis.Coordinate] = true
	}
	if err := summary.ReadEnds(ctx, labelled); err != nil {
		return err
	}

	var rows [][]string
	list := []any{}
	for _, axis := range axes {
		rows = append(rows, []string{axis.Name, fmt.Sprint(axis.Length), endsText(axis.Coordinate)})
		fields := labelFields(axis.Coordinate)
		fields["name"], fields["length"] = axis.Name, axis.Length
		list = append(list, fields)
	}
	r.table("Axes", rows)
	r.fields["axes"] = list
	for _, section := range []struct {
		title     string
		variables []*summary.Variable
	}{{"Coordinates", g.Coordinates}, {"Variables", g.Variables}} {
		rows, list = nil, []any{}
		for _, v := range section.variables {
			rows = append(rows, variableRow(v, lengths, !isAxis[v]))
			list = append(list, variableFields(v))
		}
		r.table(section.title, rows)
		r.fields[strings.ToLower(section.title)] = list
	}
	r.fields["groups"] = append([]string{}, g.Groups...)
	if g.Groups != nil {
		r.line("Groups", "%s", countedNames(g.Groups))
	}
	for _, v := range slices.Concat(g.Coordinates, g.Variables, labelled) {
		if v != nil && v.Unreadable != nil {
			r.unreadable(v.Path, v.Unreadable)
		}
	}
	return nil
}

// shown returns how many of a table's rows are printed.
func (r *infoReport) shown(rows int) int {
	if r.asJSON {
		return rows
	}
	return min(rows, maxInfoRows)
}

// table prints rows in columns, and leaves out the columns that are empty.
func (r *infoReport) table(title string, rows [][]string) {
	more := len(rows) - min(len(rows), maxInfoRows)
	rows = rows[:len(rows)-more]
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			row[i] = display.Text(cell)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				fmt.Fprintf(&line, "%-*s  ", min(widths[i], 48), cell)
			}
		}
		r.line(title, "%s", strings.TrimRight(line.String(), " "))
		title = ""
	}
	if more > 0 {
		r.line("", "and %d more, which --json lists", more)
	}
}

// endsText returns the first and the last label of a coordinate, with its units or its calendar. v may be nil.
func endsText(v *summary.Variable) string {
	if v == nil || v.Ends == nil {
		return ""
	}
	first, last := v.Ends.Brief(0), v.Ends.Brief(v.Ends.Len()-1)
	text := first
	if v.Ends.Len() > 1 {
		text += " .. " + last
	}
	if !v.Ends.IsDate(0) {
		return strings.TrimSpace(text + " " + display.Brief(v.Units(), 60))
	}
	if calendar := label.Calendar(v.Variable); calendar != "" {
		text += " (" + calendar + " calendar)"
	}
	return text
}

// variableRow describes an array. lengths has how many lengths the axes of each name have.
func variableRow(v *summary.Variable, lengths map[string]int, withEnds bool) []string {
	var axes []string
	for _, axis := range v.Axes {
		switch name := display.Brief(axis.Name, 60); {
		case name == "":
			axes = append(axes, fmt.Sprint(axis.Length))
		case lengths[axis.Name] > 1:
			axes = append(axes, fmt.Sprintf("%s: %d", name, axis.Length))
		default:
			axes = append(axes, name)
		}
	}
	dtype := display.Brief(typeName(v.Node.Array.DType), 40)
	if isPacked(v) {
		dtype += " packed"
	}
	about := display.Brief(label.Attribute(v.Variable, "long_name"), 80)
	if standard := label.Attribute(v.Variable, "standard_name"); about == "" && standard != v.Path {
		about = display.Brief(standard, 80)
	}
	if about == "" && v.Role != convention.Coordinate {
		about = strings.ReplaceAll(roleNames[v.Role], "_", " ")
	}
	if ends := endsText(v); withEnds && ends != "" {
		about = strings.TrimPrefix(about+": "+ends, ": ")
	}
	return []string{v.Path, "(" + strings.Join(axes, ", ") + ")", dtype, display.Brief(label.Attribute(v.Variable, "units"), 48), about}
}

func isPacked(v *summary.Variable) bool {
	return v.Node.Attrs["scale_factor"] != nil || v.Node.Attrs["add_offset"] != nil
}

var roleNames = map[convention.Role]string{convention.Coordinate: "coordinate", convention.Bounds: "bounds", convention.GridMapping: "grid_mapping"}

func variableFields(v *summary.Variable) map[string]any {
	fields := map[string]any{"units": textOrNull(label.Attribute(v.Variable, "units"))}
	if v.Role != convention.Data {
		fields = labelFields(v)
		fields["role"] = roleNames[v.Role]
	}
	names := []any{}
	for _, axis := range v.Axes {
		names = append(names, textOrNull(axis.Name))
	}
	fields["name"] = v.Path
	fields["dimension_names"] = names
	fields["shape"] = append([]int{}, v.Node.Array.Shape...)
	fields["dtype"] = typeName(v.Node.Array.DType)
	fields["packed"] = isPacked(v)
	fields["long_name"] = textOrNull(label.Attribute(v.Variable, "long_name"))
	return fields
}

// labelFields has the ends of a coordinate, as numbers, ISO dates or text. v may be nil.
func labelFields(v *summary.Variable) map[string]any {
	fields := map[string]any{"first": nil, "last": nil, "units": nil, "calendar": nil}
	if v == nil {
		return fields
	}
	fields["units"] = textOrNull(label.Attribute(v.Variable, "units"))
	fields["calendar"] = textOrNull(label.Attribute(v.Variable, "calendar"))
	if v.Ends == nil {
		return fields
	}
	for key, i := range map[string]int{"first": 0, "last": v.Ends.Len() - 1} {
		if v.Ends.Numbers == nil || v.Ends.IsDate(i) {
			fields[key] = v.Ends.Text(i)
		} else if number.Finite(v.Ends.Numbers[i]) {
			fields[key] = json.RawMessage(v.Ends.Text(i)) // a number or a boolean
		}
	}
	return fields
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
