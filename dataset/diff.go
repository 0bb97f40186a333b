package dataset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// Aspect is a respect in which two nodes may differ.
type Aspect string

// The aspects.
const (
	// AspectNode is whether a path has an array, a group or nothing.
	AspectNode      Aspect = "node"
	AspectShape     Aspect = "shape"
	AspectType      Aspect = "type"
	AspectDims      Aspect = "dims"
	AspectFill      Aspect = "fill"
	AspectAttribute Aspect = "attribute"
	AspectValues    Aspect = "values"
)

// Difference is one way in which two nodes differ.
type Difference struct {
	// Path is relative to the nodes that were compared.
	Path   string
	Aspect Aspect
	// Attribute is the name, for AspectAttribute.
	Attribute string
	// For AspectValues, Count elements differ, of which the first in C order is at Index.
	Count int64
	Index []int
	// A and B say for people what each side has there.
	A, B string
}

// String describes the difference on one line, in which control characters are escaped.
func (d Difference) String() string {
	what := string(d.Aspect)
	switch d.Aspect {
	case AspectAttribute:
		what = fmt.Sprintf("attribute %q", d.Attribute)
	case AspectValues:
		what = fmt.Sprintf("%d values differ, the first at %s", d.Count, display.Shape(d.Index))
		if d.Count == 1 {
			what = "1 value differs, at " + display.Shape(d.Index)
		}
	}
	return display.Text(fmt.Sprintf("/%s: %s: %s vs %s", d.Path, what, d.A, d.B))
}

// Diff compares the structure, attributes and values of two arrays or
// hierarchies, and returns their differences in order of path.
//
// How they are stored is no difference: format, chunks, shards, codecs, or whether
// a chunk of fill values is there. Values are compared bit for bit, so a NaN
// equals the same NaN, and -0 differs from 0. Numbers in attributes are compared by value.
func Diff(ctx context.Context, a, b zarr.Node, opts ...Option) ([]Difference, error) {
	d := &differ{settings: newSettings(opts)}
	as, err := walkAll(ctx, a)
	if err != nil {
		return nil, fmt.Errorf("first side: %w", err)
	}
	bs, err := walkAll(ctx, b)
	if err != nil {
		return nil, fmt.Errorf("second side: %w", err)
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(as)), maps.Keys(bs))
	slices.Sort(paths)
	var alike []string
	var arrays []*zarr.Array
	for _, path := range slices.Compact(paths) {
		if d.compareNodes(path, as[path], bs[path]) {
			alike, arrays = append(alike, path), append(arrays, as[path].(*zarr.Array))
		}
	}
	progress := newMeter(d.progress, arrays)
	for i, path := range alike {
		values := &valueDiffer{settings: d.settings, a: arrays[i], b: bs[path].(*zarr.Array), meter: progress}
		if err := values.compare(ctx); err != nil {
			return nil, err
		}
		if progress.finish(arrays[i]); values.found.Count > 0 {
			values.found.Path, values.found.Aspect = path, AspectValues
			d.found = append(d.found, values.found)
		}
	}
	slices.SortStableFunc(d.found, func(a, b Difference) int { return strings.Compare(a.Path, b.Path) })
	return d.found, nil
}

// walkAll opens a node and all below it by their own metadata.
func walkAll(ctx context.Context, root zarr.Node) (map[string]zarr.Node, error) {
	nodes := map[string]zarr.Node{"": root}
	group, ok := root.(*zarr.Group)
	if !ok {
		return nodes, nil
	}
	fresh, err := zarr.OpenGroup(ctx, root.Store(), root.Path(), zarr.IgnoreConsolidated())
	if err != nil {
		return nil, err
	}
	members, err := fresh.Walk(ctx)
	if errors.Is(err, zarr.ErrCannotList) {
		members, err = group.Walk(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		if member.Array == nil {
			nodes[member.Path] = listedGroup{group, member.Attrs}
		} else if nodes[member.Path], err = zarr.Open(ctx, root.Store(), objects.Join(root.Path(), member.Path)); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// listedGroup stands for a group below another, which may have no metadata to open.
type listedGroup struct {
	*zarr.Group
	attrs zarr.Attrs
}

func (g listedGroup) Attrs() zarr.Attrs { return g.attrs }

type differ struct {
	*settings
	found []Difference
}

// compareNodes reports whether the nodes are arrays whose values can be compared.
func (d *differ) compareNodes(path string, a, b zarr.Node) bool {
	note := func(aspect Aspect, a, b string) bool {
		if a != b {
			d.found = append(d.found, Difference{Path: path, Aspect: aspect, A: a, B: b})
		}
		return a == b
	}
	kind := func(n zarr.Node) string {
		if _, ok := n.(*zarr.Array); ok {
			return "an array"
		} else if n != nil {
			return "a group"
		}
		return "nothing"
	}
	if !note(AspectNode, kind(a), kind(b)) {
		return false
	}
	first, ok := a.(*zarr.Array)
	if !ok {
		d.found = append(d.found, diffAttrs(path, a.Attrs(), b.Attrs())...)
		return false
	}
	x, y := first.Spec(), b.(*zarr.Array).Spec()
	sameShape := note(AspectShape, display.Shape(x.Shape), display.Shape(y.Shape))
	sameType := note(AspectType, x.DType.String(), y.DType.String())
	note(AspectDims, fmt.Sprintf("%q", x.Dims), fmt.Sprintf("%q", y.Dims))
	// xarray's missing value is the fill value in v2 and an attribute in v3, so
	// across formats the sides are taken as either conversion would leave them.
	fewest := diffFillAndAttrs(path, x, y)
	for _, inGroup := range []bool{true, false} {
		for _, format := range []int{x.Format, y.Format} {
			if found := diffFillAndAttrs(path, asFormat(x, format, inGroup), asFormat(y, format, inGroup)); len(found) < len(fewest) {
				fewest = found
			}
		}
	}
	d.found = append(d.found, fewest...)
	return sameShape && sameType
}

func diffFillAndAttrs(path string, a, b zarr.Spec) (found []Difference) {
	x, _ := a.Fill.(nd.Fill)
	y, _ := b.Fill.(nd.Fill)
	if a.DType == b.DType && !readAlike(x, y, a.DType) {
		d := Difference{Path: path, Aspect: AspectFill, A: display.Fill(a.DType, x), B: display.Fill(a.DType, y)}
		if !x.IsNull() && !y.IsNull() {
			d.A, d.B = display.Contrast(a.DType, x.Bits(), y.Bits())
		}
		found = append(found, d)
	}
	return append(found, diffAttrs(path, a.Attrs, b.Attrs)...)
}

func diffAttrs(path string, a, b zarr.Attrs) (found []Difference) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		x, inA := a[key]
		y, inB := b[key]
		if inA && inB && sameJSON(x, y) {
			continue
		}
		d := Difference{Path: path, Aspect: AspectAttribute, Attribute: key, A: "nothing", B: "nothing"}
		if inA {
			d.A = display.Attribute(x)
		}
		if inB {
			d.B = display.Attribute(y)
		}
		d.A, d.B = display.BriefPair(d.A, d.B)
		found = append(found, d)
	}
	return found
}

func sameJSON(a, b any) bool {
	a, errA := jsondoc.Normalize(a)
	b, errB := jsondoc.Normalize(b)
	return errA == nil && errB == nil && sameNormalJSON(a, b)
}

func sameNormalJSON(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameNormalJSON)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameNormalJSON)
	case float64:
		b, ok := b.(float64)
		return ok && (a == b || math.IsNaN(a) && math.IsNaN(b))
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b {
			return ok
		}
		m, wholeA := jsondoc.Integer(a)
		n, wholeB := jsondoc.Integer(b)
		if wholeA && wholeB {
			return m.Cmp(n) == 0
		}
		x, errA := a.Float64()
		y, errB := b.Float64()
		return errA == nil && errB == nil && x == y
	}
	return a == b
}
