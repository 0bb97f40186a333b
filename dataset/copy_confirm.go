package dataset

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/nd"
)

// matchesTarget reports whether the target has the metadata and the values that the job would give it.
func (j *copyJob) matchesTarget(ctx context.Context) (bool, error) {
	stored, err := loadTree(ctx, j.dst, j.root)
	if err != nil {
		return false, err
	}
	if !slices.EqualFunc(stored, j.tree, func(a, b meta.Member) bool {
		return a.Path == b.Path && reflect.DeepEqual(a.Docs[a.Name()], b.Docs[b.Name()]) && reflect.DeepEqual(a.Attrs, b.Attrs)
	}) {
		return false, nil
	}
	seed := maphash.MakeSeed()
	for _, a := range j.arrays {
		var sums [2]uint64
		for i, side := range []placed{a.source, a.target} {
			if sums[i], err = j.sumValues(ctx, side, a.elementBytes, seed); err != nil {
				return false, inNode(a.path, err)
			}
		}
		if sums[0] != sums[1] {
			return false, nil
		}
	}
	return true, nil
}

// sumValues adds up a hash of each element and its position. The sum does not
// depend on the order, so an array is read once, in blocks that suit its own layout.
func (j *copyJob) sumValues(ctx context.Context, p placed, elementBytes int, seed maphash.Seed) (uint64, error) {
	values, err := p.bind(0)
	if err != nil {
		return 0, err
	}
	chunks := geometryOf(p.Array.Grid, values.pipe.InnerShape(), p.store).chunks
	g := geometryOf(chunks, chunks.Largest(), p.store)
	m := &mover{shape: p.Array.Shape, dtype: p.Array.DType, from: g, to: g, elementBytes: elementBytes}
	m.adopt(m.solve(j.record.Memory, 1, rechunk.SpreadMoves), nil)
	var total atomic.Uint64
	err = newCrew([]*mover{m}, j.record.Memory, j.progress).run(ctx, []batch{{taskSpan{0, m.write.len()}, m.taskBytes(m.write), func(l *lane, task int) error {
		box := m.write.blocks.Box(task)
		block, err := l.view(m.dtype, box.Shape)
		if err == nil {
			err = values.Read(ctx, box.Selection(), block)
		}
		if err != nil {
			return err
		}
		e, err := block.Elements()
		total.Add(sumBlock(e, m.dtype.Size(), box, m.shape, seed))
		return err
	}}})
	return total.Load(), err
}

func sumBlock(e nd.Elements, size int, box rechunk.Box, shape []int, seed maphash.Seed) (sum uint64) {
	end, i := slices.Clone(box.Start), 0
	for axis := range end {
		end[axis] += box.Shape[axis]
	}
	var item []byte
	for at := range grid.Each(box.Start, end) {
		switch item = binary.LittleEndian.AppendUint64(item[:0], uint64(cellNumber(at, shape))); {
		case e.Strings != nil:
			item = append(item, e.Strings[i]...)
		case e.Blobs != nil:
			item = append(item, e.Blobs[i]...)
		default:
			item = append(item, e.Bytes[i*size:][:size]...)
		}
		sum += maphash.Bytes(seed, item)
		i++
	}
	return sum
}
