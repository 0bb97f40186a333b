package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	defaultCellsPerFile = 4096
	// valuesPerFile lowers that default for large blocks.
	valuesPerFile = 1 << 20
	// numbersPerChunk is about the size of a packed chunk of plain numbers.
	numbersPerChunk = 512
)

// pipefuncZstd is the compressor as pipefunc sets it.
var pipefuncZstd = codec.Spec{Name: "zstd", Config: codec.Config{"level": 0, "checksum": false}}

// createOrOpen returns the array at path, whoever was first to create it.
func createOrOpen(ctx context.Context, st store.Store, path string, spec zarr.Spec) (*zarr.Array, error) {
	a, err := zarr.Create(ctx, st, path, spec)
	if errors.Is(err, fs.ErrExist) {
		if existing, openErr := zarr.Open(ctx, st, path); !errors.Is(openErr, fs.ErrNotExist) {
			return existing, openErr
		}
	}
	return a, err
}

func createValues(ctx context.Context, st store.Store, path string, s Spec) (*zarr.Array, error) {
	g := gridOf(s)
	if !s.isTyped() && s.Codec == nil {
		s.Codec = Pickle()
	}
	if s.Packed {
		s.CellsPerFile = cmp.Or(s.CellsPerFile, min(defaultCellsPerFile, ceilDiv(valuesPerFile, max(g.block, 1))))
	}
	record, err := recordOf(s)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSpec, err)
	}
	chunk, file := tiles(s)
	whole := tile(s.InternalShape, math.MaxInt32)
	spec := zarr.Spec{
		Shape: g.fullShape(), DType: nd.Bytes, Chunks: interleave(s.ShapeMask, chunk, whole),
		Attrs: zarr.Attrs{recordKey: record}, Codecs: []codec.Spec{pipefuncZstd},
	}
	if s.isTyped() {
		spec.DType = s.DType
		spec.Dims = fullNames(s)
		spec.Codecs = nil
		if kind := s.DType.Kind(); kind == nd.KindFloat || kind == nd.KindComplex {
			// The smallest floats have no NaN, and keep the fill of zero.
			if nan, err := nd.NewFill(s.DType, math.NaN()); err == nil {
				spec.Fill = nan
			}
		}
	}
	switch shard := interleave(s.ShapeMask, file, whole); {
	case slices.Equal(chunk, file):
	case s.isTyped():
		spec.Shards = shard
	default:
		spec.Chunks, spec.Codecs = shard, checkedShard(spec.Chunks)
	}
	return createOrOpen(ctx, st, keypath.Join(path, valuesName), spec)
}

// checkedShard ends in a checksum of the whole shard. That makes every read fetch
// all of it, but without a codec there zarr-python hands pipefunc a single
// element in a form that it cannot decode.
func checkedShard(chunks []int) []codec.Spec {
	type object = map[string]any
	return []codec.Spec{{Name: "sharding_indexed", Config: codec.Config{
		"chunk_shape": chunks,
		"codecs": []any{
			object{"name": "vlen-bytes", "configuration": object{}},
			object{"name": pipefuncZstd.Name, "configuration": object(pipefuncZstd.Config)},
		},
		"index_codecs":   []any{object{"name": "bytes", "configuration": object{"endian": "little"}}, object{"name": "crc32c"}},
		"index_location": "end",
	}}, {Name: "crc32c"}}
}

// tiles returns the extents, on the swept axes, of a chunk and of a file.
func tiles(s Spec) (chunk, file []int) {
	perChunk := 1
	if _, block := stridesOf(s.InternalShape); s.Packed && s.isTyped() {
		perChunk = min(s.CellsPerFile, ceilDiv(numbersPerChunk, max(block, 1)))
	}
	chunk, file = tile(s.Shape, perChunk), make([]int, len(s.Shape))
	for axis, extent := range s.Shape {
		file[axis] = ceilDiv(max(extent, 1), chunk[axis])
	}
	_, perChunk = stridesOf(chunk)
	file = tile(file, ceilDiv(max(s.CellsPerFile, 1), perChunk))
	for axis := range file {
		file[axis] *= chunk[axis]
	}
	return chunk, file
}

// createMask first writes the coordinates, if the sweep has any.
func createMask(ctx context.Context, st store.Store, path string, s Spec, format int) (*zarr.Array, error) {
	_, file := tiles(s)
	spec := zarr.Spec{Shape: s.Shape, DType: nd.Bool, Chunks: file, Fill: true, Format: format, Codecs: []codec.Spec{pipefuncZstd}}
	if s.Packed {
		spec.Codecs = nil
	}
	if s.isTyped() {
		spec.Dims, _ = split(s.ShapeMask, fullNames(s))
	}
	if err := writeAllCoordinates(ctx, st, path, s); err != nil {
		return nil, err
	}
	return createOrOpen(ctx, st, keypath.Join(path, maskName), spec)
}

// fullNames returns the names of all axes, with xarray's defaults for those that have none.
func fullNames(s Spec) []string {
	padded := func(axes []Axis) []string { return append(axisNames(axes), make([]string, len(s.ShapeMask))...) }
	names := interleave(s.ShapeMask, padded(s.Axes), padded(s.InternalAxes))
	for i := range names {
		names[i] = cmp.Or(names[i], fmt.Sprint("dim_", i))
	}
	return names
}

func writeAllCoordinates(ctx context.Context, st store.Store, path string, s Spec) error {
	if !s.isTyped() {
		return nil
	}
	for _, axis := range slices.Concat(s.Axes, s.InternalAxes) {
		if err := writeCoordinates(ctx, st, path, axis); err != nil {
			return err
		}
	}
	return nil
}

// writeCoordinates spares those that another process has added.
func writeCoordinates(ctx context.Context, st store.Store, path string, axis Axis) error {
	var view nd.View
	var err error
	switch values := axis.Values.(type) {
	case nil:
		return nil
	case []int64:
		view, err = nd.ViewOf(values, len(values))
	case []float64:
		view, err = nd.ViewOf(values, len(values))
	case []string:
		view, err = nd.ViewOf(values, len(values))
	case []bool:
		view, err = nd.ViewOf(values, len(values))
	}
	if err != nil {
		return err
	}
	a, err := createOrOpen(ctx, st, keypath.Join(path, axis.Name), zarr.Spec{Shape: view.Shape(), DType: view.DType(), Dims: []string{axis.Name}})
	if err == nil {
		err = growTo(ctx, a, view.Shape())
	}
	if err != nil {
		return err
	}
	return a.Write(ctx, nd.Select(nd.Span(0, axis.len())), view)
}
