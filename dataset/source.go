package dataset

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// errVanished does not wrap fs.ErrNotExist, which would read as the fill value.
var errVanished = errors.New("it was there when the job began, and is gone; the source was moved, removed or changed")

// guard returns a surveyed array whose chunks cannot vanish unnoticed: one that
// was listed must be found, and others count as absent only while the array is there.
func (s *survey) guard(ctx context.Context, p placed, isMember bool) (placed, error) {
	p.watch = meta.NewWatch(p.store, p.dir, p.Node)
	if s.listed != nil {
		p.store = &guardedStore{Store: p.store, survey: s, dir: p.dir, counts: p.Array.Grid.Counts(p.Array.Shape)}
		return p, nil
	}
	// Where nothing can be listed, consolidated metadata may be all that describes a member.
	err := p.checkStillThere(ctx)
	if isMember && errors.Is(err, fs.ErrNotExist) {
		p.watch = nil
		return p, nil
	}
	return p, err
}

type guardedStore struct {
	store.Store
	survey *survey
	dir    string
	counts []int
}

func (g *guardedStore) Traits() store.Traits { return store.TraitsOf(g.Store) }

func (g *guardedStore) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return objects.List(ctx, g.Store, dir, recursive)
}

func (g *guardedStore) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	object, err := g.Store.Open(ctx, key, first)
	if !errors.Is(err, fs.ErrNotExist) {
		return object, err
	}
	coords, isChunk := g.survey.keys.Parse(objects.Relative(g.dir, key), len(g.counts))
	if !isChunk {
		return nil, err
	}
	if _, listed := slices.BinarySearch(g.survey.listed, cellNumber(coords, g.counts)); listed {
		return nil, errVanished
	}
	return nil, err
}

// checkStillThere fails if an array has been removed, replaced or shrunk.
func (p placed) checkStillThere(ctx context.Context) error {
	if p.watch == nil {
		return nil
	}
	whole, err := nd.Select().Resolve(p.Array.Shape, nil)
	if err != nil {
		return err
	}
	return publicError(p.watch.Holds(ctx, whole))
}

// checkAllStillThere ends a job. The chunks that a vanished array was found to lack say nothing of what it held.
func checkAllStillThere(ctx context.Context, arrays []placed) error {
	if len(arrays) == 0 {
		return nil
	}
	return inParallel(ctx, store.TraitsOf(arrays[0].store).Reads, len(arrays), func(i int) error { return arrays[i].checkStillThere(ctx) })
}
