package copying

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// renewIndexes gives each VCF Zarr index that the new chunks would make wrong another
// source, which lies in memory. arrays has the planned arrays by their paths.
func (j *Job) renewIndexes(ctx context.Context, arrays map[string]*Array) error {
	if j.verbatim {
		return nil
	}
	for _, stale := range j.meaning.Recut(func(at string) []int { return arrays[at].Target.Spec().Chunks }) {
		columns := []*Array{arrays[stale.Contig], arrays[stale.Position], arrays[stale.Length]}
		unusable := func(a *Array) bool {
			return a == nil || a.source.Unreadable != nil || !isSigned(a.source.Array.DType) || len(a.Target.Array.Shape) != 1 ||
				!slices.Equal(a.Target.Array.Shape, columns[1].Target.Array.Shape)
		}
		old := arrays[stale.Path].source
		if slices.ContainsFunc(columns, unusable) || old.Unreadable != nil || !isSigned(old.Array.DType) || len(old.Array.Shape) != 2 {
			j.meaning.Notef(stale.Path, "the chunk numbers in it no longer hold, and it cannot be made anew from these arrays; queries may miss variants")
			continue
		}
		rows, err := indexRows(ctx, stale, columns)
		if err != nil {
			return errs.In(stale.Path, err)
		}
		renewed, err := holdIndex(ctx, old, rows)
		if err == nil {
			arrays[stale.Path], err = j.planArray(ctx, nodetree.Member{Rel: stale.Path, Node: renewed})
		}
		if err != nil {
			return errs.In(stale.Path, err)
		}
	}
	return nil
}

func isSigned(t nd.DType) bool {
	return slices.Contains([]nd.DType{nd.Int8, nd.Int16, nd.Int32, nd.Int64}, t)
}

// indexRows reads the contigs, positions and lengths of the variants, a run at a time.
func indexRows(ctx context.Context, stale convention.StaleIndex, columns []*Array) (rows []int64, err error) {
	const run = 1 << 18
	count := columns[0].Target.Array.Shape[0]
	for start := 0; start < count; start += run {
		var values [3][]int64
		for i, a := range columns {
			if values[i], err = readIntegers(ctx, a.values(a.source), start, min(run, count-start)); err != nil {
				return nil, err
			}
		}
		for i, contig := range values[0] {
			rows = stale.AppendVariant(rows, start+i, contig, values[1][i], values[2][i])
		}
	}
	return rows, nil
}

// readIntegers returns a run of a vector of signed integers.
func readIntegers(ctx context.Context, vector blocks.Source, start, count int) ([]int64, error) {
	view, err := nd.New(vector.Geometry().DType, count)
	if err != nil {
		return nil, err
	}
	if err := vector.Read(ctx, blocks.Box{Start: []int{start}, Shape: []int{count}}, view, 0); err != nil {
		return nil, err
	}
	values := make([]int64, 0, count)
	err = blocks.Each(view, func(element []byte) error {
		var word [8]byte
		spare := len(word) - len(element)
		copy(word[spare:], element)
		values = append(values, int64(binary.LittleEndian.Uint64(word[:]))>>(8*spare))
		return nil
	})
	return values, err
}

// holdIndex returns an array in memory that is like old, but has other rows, in one chunk.
func holdIndex(ctx context.Context, old *handle.Node, rows []int64) (*handle.Node, error) {
	spec := old.Spec()
	if err := spec.Simplify(true); err != nil {
		return nil, err
	}
	spec.Shape = []int{len(rows) / convention.RegionIndexFields, convention.RegionIndexFields}
	spec.Chunks = []int{-1, -1}
	spec.Shards = nil
	size := spec.DType.Size()
	var data []byte
	for _, x := range rows {
		if x > math.MaxInt64>>(64-8*size) {
			return nil, fmt.Errorf("%w: under the new chunks it would have to hold %d, which does not fit %v", nd.ErrType, x, spec.DType)
		}
		data = binary.LittleEndian.AppendUint64(data, uint64(x))[:len(data)+size]
	}
	described, err := describeTarget(spec)
	if err != nil {
		return nil, err
	}
	n, err := handle.Unpublished(store.Memory(), "", described, handle.Defaults())
	if err != nil {
		return nil, err
	}
	values, err := nd.HostBuffer(data).View(spec.DType, spec.Shape...)
	if err != nil {
		return nil, err
	}
	whole, err := n.Resolve(nd.Select())
	if err != nil {
		return nil, err
	}
	return n, n.Write(ctx, whole, values)
}
