package zarr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/nd"
)

// Spec describes an array. Only Shape and DType are required.
type Spec struct {
	Shape []int
	DType nd.DType

	// Chunks is the shape of the blocks that are encoded together; -1 is a whole
	// axis. The default is about 1 MiB.
	Chunks []int
	// Shards, unless nil, is the shape of the stored objects, each of which then
	// holds several chunks. It is a multiple of Chunks; -1 is a whole axis.
	Shards []int
	// Edges, unless nil, makes the grid of stored objects rectilinear, and takes
	// the place of Chunks and Shards. It lists the lengths along each axis; a
	// single length repeats.
	Edges [][]int

	// Codecs encode each chunk. nil means zstd with its checksum, and an empty
	// list no compression. The codec that turns elements into bytes may be left
	// out. Names and settings are translated to the format.
	//
	// For nested shards, an index at the start, or codecs around a shard, leave
	// Shards nil, give the shard's shape as Chunks, and list "sharding_indexed" here.
	Codecs []codec.Spec

	// Fill is the value of elements that were never written, in a form that
	// [nd.NewFill] accepts. nil means zero. In v2 it is stored as null, like the zero
	// [nd.Fill], since xarray takes any other for the mark of a missing value.
	Fill any
	// Dims, unless nil, names each axis. In v2 they are stored as xarray stores them.
	Dims  []string
	Attrs Attrs

	// Format is 2 or 3. The default is that of the parent group, or else 3.
	Format int
	// Keys says how chunks are named.
	Keys KeyEncoding
}

// KeyEncoding is a way to name chunks, spelled as the key of chunk (0, 0).
// The empty one is the format's default.
type KeyEncoding string

// The encodings. Zarr v2 has only the last two.
const (
	KeysPrefixedNested KeyEncoding = "c/0/0" // the default of v3
	KeysPrefixedDotted KeyEncoding = "c.0.0"
	KeysDotted         KeyEncoding = "0.0" // the default of v2
	KeysNested         KeyEncoding = "0/0"
)

// Attrs are the attributes of a node. Any value that encoding/json can write may
// be stored, and also NaN and the infinities. They are read back as nil, bool,
// string, [encoding/json.Number], []any and map[string]any, or as a float64 that is
// not finite. Numbers thus keep their exact digits.
type Attrs = map[string]any

// layout returns the model of the array that s describes.
func (s Spec) layout(format int) (a *meta.Array, err error) {
	a = &meta.Array{Dims: s.Dims, Layout: pipeline.Layout{Format: format, Shape: s.Shape, DType: s.DType.Packed(), Codecs: s.Codecs}}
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
	if a.Grid = grid.Regular(chunks); s.Shards != nil {
		a.Grid = grid.Regular(shards)
		a.Codecs = []codec.Spec{{Name: pipeline.ShardingName, Config: codec.Config{"chunk_shape": chunks, "codecs": a.Codecs}}}
	}
	return a, nil
}

func (e KeyEncoding) parse(format int) (grid.Keys, error) {
	fallback := KeysPrefixedNested
	if format == 2 {
		fallback = KeysDotted
	}
	switch e = cmp.Or(e, fallback); e {
	case KeysPrefixedNested, KeysPrefixedDotted, KeysDotted, KeysNested:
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
			if last := len(runs) - 1; last >= 0 && runs[last].Size == size {
				runs[last].Count++
			} else {
				runs = append(runs, grid.Run{Size: size, Count: 1})
			}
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

// specOf returns a Spec that shares nothing with the node.
func specOf(n *meta.Node) Spec {
	a := n.Array
	s := Spec{
		Shape: slices.Clone(a.Shape), DType: a.DType, Fill: a.Fill, Dims: slices.Clone(a.Dims),
		Attrs: cloneObject(n.Attrs), Format: n.Format, Codecs: a.Codecs,
	}
	if usual, _ := s.Keys.parse(n.Format); a.Keys.Prefixed != usual.Prefixed || a.Keys.Separator != usual.Separator {
		s.Keys = KeyEncoding(a.Keys.Key("", []int{0, 0}))
	}
	if !a.Grid.IsRegular() {
		s.Edges = a.Grid.Edges(a.Shape)
	} else if s.Chunks = a.Grid.Largest(); len(a.Codecs) == 1 && a.Codecs[0].Name == pipeline.ShardingName {
		if sharding, err := pipeline.ParseSharding(a.Codecs[0].Config); err == nil && sharding.IsUsual() {
			s.Shards, s.Chunks, s.Codecs = s.Chunks, sharding.Chunks, sharding.Codecs
		}
	}
	s.Codecs = slices.Clone(s.Codecs)
	for i, spec := range s.Codecs {
		if spec.Config != nil {
			s.Codecs[i].Config = cloneObject(spec.Config)
		}
	}
	return s
}

func cloneObject(object map[string]any) map[string]any {
	return jsondoc.Clone(object).(map[string]any)
}
