package pipeline

import (
	"context"
	"iter"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/objects"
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
			coords, ok := keys.Parse(objects.Relative(p.dir, entry.Key), len(counts))
			if !ok || !grid.Contains(counts, coords) {
				coords = nil
			}
			if !yield(Object{entry, coords}, err) {
				return
			}
		}
	}
}
