package joining

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// mostComputedBytes bounds a computed chunk, unless a chunk of a source is larger.
const mostComputedBytes = 16 << 20

// layoutKey is equal for arrays whose stored objects mean the same.
type layoutKey struct {
	dtype nd.DType
	fill  nd.Fill
	// objects spells out the format, the grid and the codecs.
	objects     string
	isArbitrary bool
}

// layout is how an array of a source is stored. Arrays that are stored alike share one.
type layout struct {
	layoutKey
	// chunks is the shape of what is decoded as one.
	chunks []int
	// unreadable says why the values cannot be decoded, if they cannot.
	unreadable error
}

func (j *joiner) layoutOf(ctx context.Context, n *handle.Node) *layout {
	a := n.Array
	key := layoutKey{dtype: a.DType, fill: a.Fill, isArbitrary: store.TraitsOf(n.Store).FixedLayout}
	key.objects = fmt.Sprint(a.Format, a.AssumeLittle, a.Grid.Largest(), a.Grid.IsRegular(), a.Opaque, a.Codecs)
	if foreign, ok := store.As[virtual.Foreign](n.Store); ok {
		key.isArbitrary = foreign.HasArbitraryChunks(ctx, n.Path)
	}
	shared, found := j.layouts.Load(key)
	if !found {
		shared, _ = j.layouts.LoadOrStore(key, &layout{key, n.ChunkShape(), n.Unreadable})
	}
	return shared.(*layout)
}

// describe returns the metadata of the join, each group before its members.
func (j *joiner) describe(first *dataset) ([]metadata.Member, error) {
	arrays := map[string]*array{}
	for _, a := range j.arrays {
		arrays[a.path] = a
	}
	tree := first.tree.Metadata()
	consolidated := make([]bool, len(tree))
	for i, m := range first.tree {
		var err error
		if a := arrays[m.Rel]; a != nil {
			tree[i].Node, err = a.describe(m.Node.Node, first.input, j.joinedAttrs(m, a))
		} else {
			tree[i].Node, err = describeGroup(m.Node.Node, j.joinedAttrs(m, nil))
			_, wasConsolidated := metadata.ConsolidatedIn(m.Docs[metadata.NodeV3], 3)
			consolidated[i] = i == 0 || wasConsolidated
		}
		if err != nil {
			return nil, errs.In(m.Rel, err)
		}
	}
	if err := j.askConventions(first, tree, arrays); err != nil {
		return nil, err
	}
	return tree, job.Consolidate(tree, consolidated)
}

func describeGroup(first *metadata.Node, attrs metadata.Doc) (*metadata.Node, error) {
	if first.Docs == nil {
		return metadata.Build("", first.Format, nil, attrs)
	}
	return first.WithAttrs("", attrs)
}

// askConventions fails if a convention keeps the first source's arrays from growing, and updates the lengths that groups declare.
func (j *joiner) askConventions(first *dataset, tree []metadata.Member, arrays map[string]*array) (err error) {
	growing := slices.DeleteFunc(slices.Sorted(maps.Keys(arrays)), func(path string) bool {
		a := arrays[path]
		return !a.grows() || !a.isShown() || a.spec.Shape[a.axis] == a.in(first.input).length
	})
	if len(growing) == 0 {
		return nil
	}
	d := convention.New(first.tree.Metadata())
	if err := d.CheckGrowth(growing, j.axis.Name); err != nil {
		return errs.In(first.Name, matching.AsMismatch(err))
	}
	for _, warning := range d.Warnings() {
		j.note("", "%s", warning)
	}
	for _, declared := range d.Declarations(growing, j.axis.Name) {
		a := arrays[declared.Array]
		owner := &tree[slices.IndexFunc(tree, func(m metadata.Member) bool { return m.Path == declared.Owner })]
		doc := declared.WithLength(owner.Docs[declared.Document], a.spec.Shape[a.axis])
		if doc == nil {
			continue
		}
		if owner.Node, err = owner.WithDoc(owner.Path, declared.Document, doc); err != nil {
			return err
		}
	}
	return nil
}

// describe decides where the array's chunks come from, and returns its metadata. old is that of the first source.
func (a *array) describe(old *metadata.Node, first *input, attrs metadata.Doc) (n *metadata.Node, err error) {
	a.isComputed = a.grows() && (a.isHeld || a.isRecoded || !a.linesUp(old.Array, a.in(first).layout))
	a.isArbitrary = a.isComputed || a.in(first).layout.isArbitrary
	if a.isComputed {
		n, err = a.describeComputed(old, attrs)
	} else {
		n, err = old.WithAttrs("", attrs)
		if err == nil && a.grows() {
			n, err = n.Resized("", a.spec.Shape)
		}
	}
	if err != nil {
		return nil, err
	}
	a.stored = n.Array
	return n, nil
}

// linesUp reports whether every part is stored as the first source is, and begins with a whole object.
func (a *array) linesUp(first *metadata.Array, shared *layout) bool {
	extent := first.Grid.Largest()[a.axis]
	return first.Grid.IsRegular() && a.spec.DType == first.DType && fillOf(a.spec) == first.Fill &&
		!slices.ContainsFunc(a.parts, func(p part) bool { return a.in(p.input).layout != shared || p.start%extent != 0 })
}

// describeComputed returns an array of chunks without codecs, cut so that each chunk of a source lies in one of them.
// Zarr v2 has only equal chunks, so there it may lie in two.
func (a *array) describeComputed(old *metadata.Node, attrs metadata.Doc) (*metadata.Node, error) {
	for _, p := range a.parts {
		if err := a.in(p.input).layout.unreadable; err != nil {
			return nil, fmt.Errorf("its chunks do not line up in all the sources, and those of %s cannot be decoded: %w", p.Name, err)
		}
	}
	spec := metadata.Spec{
		Shape: a.spec.Shape, DType: a.spec.DType, Dims: a.spec.Dims, Format: a.spec.Format, Attrs: attrs, Codecs: []codec.Spec{},
	}
	if !fillOf(a.spec).IsNull() {
		spec.Fill = a.spec.Fill
	}
	if !a.isHeld && !slices.Contains(spec.Shape, 0) {
		a.cut(&spec)
	}
	built, err := spec.Node("")
	if err != nil {
		return nil, err
	}
	return convention.RestoreDetails(old, built)
}

// cut sets the chunks of a computed array that is not empty.
func (a *array) cut(spec *metadata.Spec) {
	extents, deepest := a.crossSection()
	var edges []int
	for _, p := range a.parts {
		depth := min(a.in(p.input).layout.chunks[a.axis], deepest)
		for left := p.length; left > 0; left -= depth {
			edges = append(edges, min(left, depth))
		}
	}
	longest := slices.Max(edges)
	isRegular := !slices.ContainsFunc(edges[:len(edges)-1], func(edge int) bool { return edge != longest })
	if isRegular || spec.Format == 2 {
		extents[a.axis] = longest
		spec.Chunks = extents
		return
	}
	for _, extent := range extents {
		spec.Edges = append(spec.Edges, []int{extent})
	}
	spec.Edges[a.axis] = edges
}

// crossSection returns the extents of a computed chunk across the axis, and the most that it may have along it.
// They are multiples of every source's, or the first source's if that would take too much memory.
func (a *array) crossSection() (extents []int, deepest int) {
	within := func(p part) []int {
		chunks := slices.Clone(a.in(p.input).layout.chunks)
		for axis, length := range a.boxOf(p).Shape {
			chunks[axis] = min(chunks[axis], length)
		}
		return chunks
	}
	extents = within(a.parts[0])
	most, depth := mostComputedBytes, 1
	for _, p := range a.parts {
		chunks := within(p)
		most = max(most, sizeOf(a.spec.DType, chunks))
		depth = max(depth, chunks[a.axis])
		for axis, extent := range chunks {
			extents[axis] = commonMultiple(extents[axis], extent, a.spec.Shape[axis])
		}
	}
	extents[a.axis] = depth
	if sizeOf(a.spec.DType, extents) > most {
		extents = within(a.parts[0])
	}
	extents[a.axis] = 1
	return extents, max(most/sizeOf(a.spec.DType, extents), 1)
}

// commonMultiple returns the least one of two positive numbers, or limit if that is less.
func commonMultiple(a, b, limit int) int {
	divisor := a
	for rest := b; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	if a/divisor > limit/b {
		return limit
	}
	return a / divisor * b
}
