package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gozarr/zarr/cmd/gozarr/internal/images"
	"github.com/gozarr/zarr/cmd/gozarr/internal/label"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
)

// describeOME summarises a group that is an image, a plate or a well, and reports whether it is one.
func (r *infoReport) describeOME(ctx context.Context, n *handle.Node) (bool, error) {
	im, imageErr := images.Open(ctx, n)
	plate, plateErr := ome.ParsePlate(n.Attrs)
	well, wellErr := ome.ParseWell(n.Attrs)
	if im != nil {
		r.describeImage(ctx, n, im)
	}
	if plate != nil {
		r.describePlate(plate)
	}
	if well != nil {
		r.describeWell(well)
	}
	if err := errors.Join(imageErr, plateErr, wellErr); err != nil {
		r.unreadable(n.AttrsName(), err)
		return false, ctx.Err()
	}
	isKnown := im != nil || plate != nil || well != nil
	if isKnown {
		r.summarised = []string{"ome", "multiscales", "omero", "image-label", "plate", "well"}
	}
	return isKnown, ctx.Err()
}

// heading returns the version of OME-Zarr, and those of some facts that are not empty.
func heading(version string, facts ...string) string {
	text := strings.TrimSpace("OME-Zarr " + display.Brief(version, 20))
	for _, fact := range facts {
		if fact != "" {
			text += ", " + display.Brief(fact, 80)
		}
	}
	return text
}

func (r *infoReport) describeImage(ctx context.Context, n *handle.Node, im *images.Image) {
	r.line("Image", "%s", heading(im.Version, im.Name, map[bool]string{true: "a label image"}[im.IsLabel]))
	var words []string
	var axes, levels []any
	for _, axis := range im.Axes {
		about := strings.Trim(axis.Type+", "+axis.Unit, ", ")
		words = append(words, strings.TrimSuffix(axis.Name+" ("+about+")", " ()"))
		axes = append(axes, map[string]any{"name": axis.Name, "type": textOrNull(axis.Type), "unit": textOrNull(axis.Unit)})
	}
	r.line("Axes", "%s", display.Brief(strings.Join(words, ", "), 400))

	var rows [][]string
	for i, level := range im.Levels {
		fields := map[string]any{"path": level.Path, "scale": jsonFloats(level.Scale), "translation": jsonFloats(level.Translation), "shape": nil, "dtype": nil}
		row := []string{level.Path, "", "", pixelSize(im, i)}
		if a := im.Arrays[i]; a != nil {
			fields["shape"], fields["dtype"] = a.Array.Shape, typeName(a.Array.DType)
			row[1], row[2] = display.Shape(a.Array.Shape), typeName(a.Array.DType)
		}
		levels = append(levels, fields)
		rows = append(rows, row)
	}
	r.table("Levels", rows)
	channels := r.describeChannels(im)
	labels := r.describeLabels(ctx, n)
	for i, fault := range im.Faults {
		if fault == nil {
			fault = im.Arrays[i].Unreadable
		}
		if fault != nil {
			r.unreadable(im.Levels[i].Path, fault)
		}
	}
	r.fields["image"] = map[string]any{
		"version": textOrNull(im.Version), "name": textOrNull(im.Name), "is_label": im.IsLabel,
		"axes": axes, "levels": levels, "channels": channels, "labels": labels,
	}
}

func jsonFloats(numbers []float64) (list []any) {
	for _, x := range numbers {
		list = append(list, jsondoc.Float(x, 64))
	}
	return list
}

// hasStep reports whether an image says how far apart the positions of a level's axis lie.
func hasStep(im *images.Image, level, axis int) bool {
	a := im.Axes[axis]
	isStated := a.Unit != "" || im.Levels[level].Scale[axis] != 1 || a.Type == ome.Space && im.Group != nil
	return !im.Unscaled && a.Type != ome.ChannelType && isStated
}

// pixelSize returns the steps of a level in space and time, such as "z 2 µm, y 0.5 µm, x 0.5 µm".
func pixelSize(im *images.Image, level int) string {
	var steps []string
	for i, axis := range im.Axes {
		if hasStep(im, level, i) {
			steps = append(steps, strings.TrimSpace(axis.Name+" "+label.Number(im.Levels[level].Scale[i])+" "+images.Symbol(axis.Unit)))
		}
	}
	return display.Brief(strings.Join(steps, ", "), 200)
}

func (r *infoReport) describeChannels(im *images.Image) []any {
	var rows [][]string
	list := []any{}
	for i, c := range im.Channels {
		fields := map[string]any{"label": textOrNull(c.Label), "color": textOrNull(c.Color), "active": !c.Hidden, "window": nil}
		row := []string{fmt.Sprint(i), display.Brief(c.Label, 60), "", "", map[bool]string{true: "inactive"}[c.Hidden]}
		if c.Color != "" {
			row[2] = "#" + c.Color
		}
		if w := c.Window; w != nil {
			row[3] = label.Number(w.Start) + " to " + label.Number(w.End)
			limits := jsonFloats([]float64{w.Min, w.Max, w.Start, w.End})
			fields["window"] = map[string]any{"min": limits[0], "max": limits[1], "start": limits[2], "end": limits[3]}
		}
		rows = append(rows, row)
		list = append(list, fields)
	}
	r.table("Channels", rows)
	return list
}

func (r *infoReport) describeLabels(ctx context.Context, n *handle.Node) []string {
	group, err := hierarchy.Load(ctx, n.Store, keypath.Join(n.Path, ome.LabelsGroup))
	// Some stores say of any absent key that it is forbidden.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return []string{}
	}
	var paths []string
	if err == nil {
		paths, err = ome.ParseLabels(group.Attrs)
	}
	if err != nil {
		r.unreadable(ome.LabelsGroup, err)
	}
	if len(paths) > 0 {
		r.line("Labels", "%s", countedNames(paths))
	}
	return append([]string{}, paths...)
}

func (r *infoReport) describePlate(p *ome.Plate) {
	fieldCount := ""
	if p.FieldCount > 0 {
		fieldCount = "up to " + display.Count(p.FieldCount, "field") + " in a well"
	}
	r.line("Plate", "%s", heading(p.Version, p.Name, fieldCount))
	wells, runs, acquisitions := []string{}, []string{}, []any{}
	for _, well := range p.Wells {
		wells = append(wells, well.Path)
	}
	for _, a := range p.Acquisitions {
		runs = append(runs, strings.TrimSpace(fmt.Sprint(a.ID, " ", a.Name)))
		acquisitions = append(acquisitions, map[string]any{"id": a.ID, "name": textOrNull(a.Name)})
	}
	r.line("Rows", "%s", countedNames(p.Rows))
	r.line("Columns", "%s", countedNames(p.Columns))
	r.line("Wells", "%s", countedNames(wells))
	if len(runs) > 0 {
		r.line("Acquired", "%s", countedNames(runs))
	}
	fields := map[string]any{
		"version": textOrNull(p.Version), "name": textOrNull(p.Name), "field_count": nil,
		"rows": append([]string{}, p.Rows...), "columns": append([]string{}, p.Columns...), "wells": wells, "acquisitions": acquisitions,
	}
	if p.FieldCount > 0 {
		fields["field_count"] = p.FieldCount
	}
	r.fields["plate"] = fields
}

func (r *infoReport) describeWell(w *ome.Well) {
	r.line("Well", "%s", heading(w.Version))
	var names []string
	list := []any{}
	for _, field := range w.Fields {
		name, fields := field.Path, map[string]any{"path": field.Path, "acquisition": nil}
		if field.Acquisition != nil {
			name += fmt.Sprintf(" (acquisition %d)", *field.Acquisition)
			fields["acquisition"] = *field.Acquisition
		}
		names = append(names, name)
		list = append(list, fields)
	}
	r.line("Fields", "%s", countedNames(names))
	r.fields["well"] = map[string]any{"version": textOrNull(w.Version), "fields": list}
}

// describePixels gives the pixel size of an array that is a level of an image, or a series of a TIFF.
func (r *infoReport) describePixels(ctx context.Context, n *handle.Node) {
	im, err := images.Open(ctx, n)
	if err != nil {
		r.warnings = append(r.warnings, fmt.Sprintf("the pixel size is unknown: %v", err))
	}
	if im == nil || pixelSize(im, 0) == "" {
		return
	}
	r.line("Pixel size", "%s", pixelSize(im, 0))
	sizes, units := map[string]any{}, map[string]any{}
	for i, axis := range im.Axes {
		if hasStep(im, 0, i) {
			sizes[axis.Name] = jsondoc.Float(im.Levels[0].Scale[i], 64)
			units[axis.Name] = textOrNull(ome.UnitName(axis.Unit))
		}
	}
	r.fields["pixel_size"], r.fields["pixel_unit"] = sizes, units
}
