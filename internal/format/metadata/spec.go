package metadata

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// Spec has the fields of zarr.Spec, which documents them, so that either converts to the other.
type Spec struct {
	Shape  []int
	DType  nd.DType
	Chunks []int
	Shards []int
	Edges  [][]int
	Codecs []codec.Spec
	Fill   any
	Dims   []string
	Attrs  Doc
	Format int
	Keys   KeyEncoding
}

// KeyEncoding is a way to name chunks, spelled as the key of chunk (0, 0).
type KeyEncoding string

// Node returns the array that s describes, in the folder dir. Its Format must be set.
func (s Spec) Node(dir string) (*Node, error) {
	array, err := s.layout(s.Format)
	if err != nil {
		return nil, err
	}
	return Build(dir, s.Format, array, s.Attrs)
}

// layout returns the model of the array that s describes.
func (s Spec) layout(format int) (a *Array, err error) {
	a = &Array{Dims: s.Dims, Layout: Layout{Format: format, Shape: s.Shape, DType: s.DType.Packed(), Codecs: s.Codecs}}
	switch rank := len(s.Shape); {
	case s.DType.Kind() == nd.KindInvalid:
		return nil, fmt.Errorf("%w: the spec needs a valid DType, such as nd.Float32", nd.ErrType)
	case s.DType.Kind() == nd.KindSubarray:
		return nil, fmt.Errorf("%w: an array cannot have the DType %v", nd.ErrType, s.DType)
	case slices.ContainsFunc(s.Shape, func(n int) bool { return n < 0 }):
		return nil, fmt.Errorf("%w: the shape %v is negative", nd.ErrShape, s.Shape)
	case s.Dims != nil && len(s.Dims) != rank:
		return nil, fmt.Errorf("%w: %d axis names for %d axes", nd.ErrShape, len(s.Dims), rank)
	}
	if a.Fill, err = nd.NewFill(a.DType, s.Fill); err != nil {
		return nil, fmt.Errorf("fill value: %w", err)
	}
	if s.Fill == nil && format == 2 {
		a.Fill = nd.Fill{}
	}
	if a.Keys, err = s.Keys.parse(format); err != nil {
		return nil, err
	}
	if a.Codecs == nil {
		a.Codecs = []codec.Spec{codec.Zstd(0)}
	}
	if s.Edges != nil {
		a.Grid, err = s.rectilinear()
		return a, err
	}
	chunks, shards, err := s.chunking()
	if err != nil {
		return nil, err
	}
	a.Grid = grid.Regular(chunks)
	if s.Shards != nil {
		a.Grid = grid.Regular(shards)
		a.Codecs = []codec.Spec{{Name: ShardingName, Config: codec.Config{"chunk_shape": chunks, "codecs": a.Codecs}}}
	}
	return a, nil
}

func (e KeyEncoding) parse(format int) (grid.Keys, error) {
	fallback := KeyEncoding("c/0/0")
	if format == 2 {
		fallback = "0.0"
	}
	switch e = cmp.Or(e, fallback); e {
	case "c/0/0", "c.0.0", "0.0", "0/0":
		return grid.Keys{Prefixed: e[0] == 'c', Separator: e[1]}, nil
	}
	return grid.Keys{}, fmt.Errorf("unknown key encoding %q", string(e))
}

func (s Spec) rectilinear() (grid.Grid, error) {
	if len(s.Edges) != len(s.Shape) || s.Chunks != nil || s.Shards != nil {
		return nil, fmt.Errorf("%w: Edges needs a list for each of %d axes, and neither Chunks nor Shards", nd.ErrShape, len(s.Shape))
	}
	g := make(grid.Grid, len(s.Edges))
	for axis, edges := range s.Edges {
		var runs []grid.Run
		for _, size := range edges {
			runs = grid.AppendRun(runs, size)
		}
		var err error
		if g[axis], err = grid.Listed(runs); err != nil {
			return nil, fmt.Errorf("%w: Edges of axis %d: %w", nd.ErrShape, axis, err)
		}
		if len(edges) == 1 {
			g[axis] = grid.Regular(edges)[0]
		}
	}
	return g, nil
}

// Spec describes the array n. It shares no memory with n.
func (n *Node) Spec() Spec {
	a := n.Array
	s := Spec{
		Shape: slices.Clone(a.Shape), DType: a.DType, Fill: a.Fill, Dims: slices.Clone(a.Dims),
		Attrs: CloneDoc(n.Attrs), Format: n.Format, Codecs: a.Codecs,
	}
	if usual, _ := s.Keys.parse(n.Format); a.Keys.Prefixed != usual.Prefixed || a.Keys.Separator != usual.Separator {
		s.Keys = KeyEncoding(a.Keys.Key("", []int{0, 0}))
	}
	if !a.Grid.IsRegular() {
		s.Edges = a.Grid.Edges(a.Shape)
	} else {
		s.Chunks = a.Grid.Largest()
	}
	if a.Grid.IsRegular() && len(a.Codecs) == 1 && a.Codecs[0].Name == ShardingName {
		if sharding, err := ParseSharding(a.Codecs[0].Config); err == nil && sharding.IsUsual() {
			s.Shards = s.Chunks
			s.Chunks, s.Codecs = sharding.Chunks, sharding.Codecs
		}
	}
	s.Codecs = slices.Clone(s.Codecs)
	for i, spec := range s.Codecs {
		if spec.Config != nil {
			s.Codecs[i].Config = CloneDoc(spec.Config)
		}
	}
	return s
}

// CloneDoc returns a deep copy.
func CloneDoc(object map[string]any) map[string]any {
	return jsondoc.Clone(object).(map[string]any)
}

// Simplify turns unusual sharding into Chunks and Shards, and if asked, a rectilinear grid into a regular one.
func (s *Spec) Simplify(regular bool) error {
	if s.Edges != nil && (regular || slices.ContainsFunc(s.Codecs, isSharding)) {
		for _, edges := range s.Edges {
			s.Chunks = append(s.Chunks, slices.Max(append(edges, 1)))
		}
		s.Edges = nil
	}
	for {
		at := slices.IndexFunc(s.Codecs, isSharding)
		if at < 0 {
			return nil
		}
		inner, err := ParseSharding(s.Codecs[at].Config)
		if err != nil {
			return err
		}
		if s.Shards == nil {
			s.Shards = s.Chunks
		}
		// After another codec, the inner chunks and codecs may be for other axes or another type.
		s.Codecs = nil
		if at == 0 {
			s.Chunks, s.Codecs = inner.Chunks, inner.Codecs
		}
	}
}
