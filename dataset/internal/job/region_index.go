package job

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// IsSignedArray reports whether an array can be read, and has signed integers and some rank, as the arrays of a region index do.
func IsSignedArray(n *handle.Node, rank int) bool {
	return n.Unreadable == nil && len(n.Array.Shape) == rank && slices.Contains([]nd.DType{nd.Int8, nd.Int16, nd.Int32, nd.Int64}, n.Array.DType)
}

// EachVariant visits the variants of VCF Zarr in order. The columns are vectors
// of signed integers of one length: the contigs, the positions and the lengths.
func EachVariant(ctx context.Context, columns [3]blocks.Source, visit func(contig, position, length int64) error) (err error) {
	const run = 1 << 18
	count := columns[0].Geometry().Shape[0]
	for start := 0; start < count; start += run {
		var values [3][]int64
		for i, column := range columns {
			if values[i], err = readIntegers(ctx, column, start, min(run, count-start)); err != nil {
				return err
			}
		}
		for i, contig := range values[0] {
			if err := visit(contig, values[1][i], values[2][i]); err != nil {
				return err
			}
		}
	}
	return nil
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

// HoldIndex returns an array in memory that is like the region index old, but has other rows, in one chunk.
func HoldIndex(ctx context.Context, old *handle.Node, rows []int64) (*handle.Node, error) {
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
			return nil, fmt.Errorf("%w: it would have to hold %d, which does not fit %v", nd.ErrType, x, spec.DType)
		}
		data = binary.LittleEndian.AppendUint64(data, uint64(x))[:len(data)+size]
	}
	described, err := handle.Describe(spec)
	if err != nil {
		return nil, metadata.WithoutDocument(err)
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
