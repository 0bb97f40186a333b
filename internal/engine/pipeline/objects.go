package pipeline

import (
	"context"
	"iter"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

// Object is something stored in an array's folder.
type Object struct {
	store.Entry
	// Coords is nil unless the object is a chunk inside the array.
	Coords []int
}

// Objects lists the array's folder.
func (p *Pipeline) Objects(ctx context.Context) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		keys, err := p.StoredKeys(ctx)
		if err != nil {
			yield(Object{}, err)
			return
		}
		counts := p.Grid.Counts(p.Shape)
		for entry, err := range objects.List(ctx, p.store, p.dir, true) {
			coords, ok := keys.Parse(keypath.Relative(p.dir, entry.Key), len(counts))
			if !ok || !grid.Contains(counts, coords) {
				coords = nil
			}
			if !yield(Object{entry, coords}, err) {
				return
			}
		}
	}
}

// StoredReach returns the least shape that holds the whole of every stored chunk, inside the array or not.
func (p *Pipeline) StoredReach(ctx context.Context) ([]int, error) {
	limit := make([]int, len(p.Shape))
	for axis := range limit {
		limit[axis] = p.Grid[axis].Reach()
	}
	reach := make([]int, len(p.Shape))
	for object, err := range p.WithShape(limit).Objects(ctx) {
		if err != nil {
			return nil, err
		}
		for axis, at := range object.Coords {
			start, size := p.Grid[axis].Bounds(at)
			reach[axis] = max(reach[axis], start+size)
		}
	}
	return reach, nil
}
