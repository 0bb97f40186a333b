package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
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
//
// It takes [MaxMemory] and [Progress].
func Diff(ctx context.Context, a, b zarr.Node, opts ...Option) ([]Difference, error) {
	s, err := settingsOf("Diff", opts, "MaxMemory", "Progress")
	if err != nil {
		return nil, err
	}
	first, err := loadNodes(ctx, a)
	if err != nil {
		return nil, fmt.Errorf("first side: %w", err)
	}
	second, err := loadNodes(ctx, b)
	if err != nil {
		return nil, fmt.Errorf("second side: %w", err)
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(second))
	slices.Sort(paths)
	var found []Difference
	var compared []*valueDiffer
	var transfers []*blocks.Transfer
	for _, path := range slices.Compact(paths) {
		x, y := first[path], second[path]
		differences, canCompare := compareNodes(path, x, y)
		found = append(found, differences...)
		if !canCompare {
			continue
		}
		if err := errors.Join(errs.In("first side", x.Unreadable), errs.In("second side", y.Unreadable)); err != nil {
			return nil, err
		}
		values := &valueDiffer{dtype: x.Array.DType, found: Difference{Path: path, Aspect: AspectValues}}
		compared = append(compared, values)
		transfers = append(transfers, job.Compare(ctx, x, y, values.note))
	}
	if err := blocks.Run(ctx, s.Streaming(a.Store(), b.Store()), transfers...); err != nil {
		return nil, err
	}
	for _, values := range compared {
		if values.found.Count > 0 {
			found = append(found, values.found)
		}
	}
	slices.SortStableFunc(found, func(a, b Difference) int { return strings.Compare(a.Path, b.Path) })
	return found, nil
}

// loadNodes opens a node and all below it, by their paths below it.
func loadNodes(ctx context.Context, root zarr.Node) (map[string]*handle.Node, error) {
	tree, err := job.LoadTree(ctx, root.Store(), root.Path())
	if err != nil {
		return nil, err
	}
	nodes := map[string]*handle.Node{}
	for _, m := range tree {
		nodes[m.Rel] = m.Node
	}
	return nodes, nil
}

// valueDiffer counts the elements of one array that differ, and keeps the first in C order.
type valueDiffer struct {
	dtype nd.DType
	mu    sync.Mutex
	found Difference
	// box is that of the last element, after which the rest of that box cannot be the first.
	box blocks.Box
}

func (d *valueDiffer) note(box blocks.Box, i int, a, b []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.found.Count++
	if d.found.Count > 1 && slices.Equal(box.Start, d.box.Start) {
		return nil
	}
	d.box = box
	if index := box.Index(i); d.found.Count == 1 || slices.Compare(index, d.found.Index) < 0 {
		d.found.Index = index
		d.found.A, d.found.B = display.Contrast(d.dtype, a, b)
	}
	return nil
}

// compareNodes returns how the metadata of two nodes differs, and whether they are arrays whose values can be compared.
func compareNodes(path string, a, b *handle.Node) (found []Difference, _ bool) {
	note := func(aspect Aspect, a, b string) bool {
		if a != b {
			found = append(found, Difference{Path: path, Aspect: aspect, A: a, B: b})
		}
		return a == b
	}
	kind := func(n *handle.Node) string {
		switch {
		case n == nil:
			return "nothing"
		case n.Array == nil:
			return "a group"
		}
		return "an array"
	}
	if !note(AspectNode, kind(a), kind(b)) {
		return found, false
	}
	if a.Array == nil {
		return diffAttrs(path, a.Attrs, b.Attrs), false
	}
	x, y := a.Spec(), b.Spec()
	sameShape := note(AspectShape, display.Shape(x.Shape), display.Shape(y.Shape))
	sameType := note(AspectType, x.DType.String(), y.DType.String())
	note(AspectDims, fmt.Sprintf("%q", x.Dims), fmt.Sprintf("%q", y.Dims))
	// xarray's missing value is the fill value in v2 and an attribute in v3, so
	// across formats the sides are taken as either conversion would leave them.
	fewest := diffFillAndAttrs(path, x, y)
	for _, inGroup := range []bool{true, false} {
		for _, format := range []int{x.Format, y.Format} {
			if converted := diffFillAndAttrs(path, job.AsFormat(x, format, inGroup), job.AsFormat(y, format, inGroup)); len(converted) < len(fewest) {
				fewest = converted
			}
		}
	}
	return append(found, fewest...), sameShape && sameType
}

func diffFillAndAttrs(path string, a, b metadata.Spec) (found []Difference) {
	x, _ := a.Fill.(nd.Fill)
	y, _ := b.Fill.(nd.Fill)
	if a.DType == b.DType && !job.ReadAlike(x, y, a.DType) {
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
		if inA && inB && jsondoc.Equal(x, y) {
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
