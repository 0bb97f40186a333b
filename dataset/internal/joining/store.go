package joining

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// Store is a join as a read-only hierarchy. It lists the members of its groups, but not
// its chunks, since that would open every source. A job learns their versions as it reads them.
type Store struct {
	documents *store.MemoryStore
	arrays    map[string]*array
	inputs    []*input
	sources   *cache
	traits    store.Traits
}

func (j *joiner) newStore(ctx context.Context, tree []metadata.Member) (*Store, error) {
	t := store.TraitsOf(j.reference.tree[0].Store)
	s := &Store{
		documents: store.Memory(), arrays: map[string]*array{}, inputs: j.inputs, sources: j.sources,
		traits: store.Traits{Remote: t.Remote, Reads: t.Reads, MergeGap: t.MergeGap},
	}
	for _, a := range j.arrays {
		if a.isShown() {
			s.arrays[a.path] = a
		}
	}
	for _, m := range tree {
		if err := hierarchy.PutDocs(ctx, s.documents, m.Path, m.Docs); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Close closes the sources.
func (s *Store) Close() error { return s.sources.close() }

// Traits are those of the source that was given first.
func (s *Store) Traits() store.Traits { return s.traits }

var _ virtual.Foreign = (*Store)(nil)

// HasArbitraryChunks implements [virtual.Foreign].
func (s *Store) HasArbitraryChunks(_ context.Context, path string) bool {
	a := s.arrays[path]
	return a != nil && a.isArbitrary
}

// Omissions implements [virtual.Foreign]. It has none to add to those that [Join] has named.
func (*Store) Omissions(context.Context, string, bool) ([]virtual.Omission, error) { return nil, nil }

// CheckUnchanged implements [virtual.Foreign]. A source reports as it is closed that it has changed while it was open.
func (s *Store) CheckUnchanged(context.Context) error { return s.sources.flush() }

// EachLink is [job.EachLink] for every source.
func (s *Store) EachLink(ctx context.Context, visit func(store.Store, store.Entry) error) error {
	for _, in := range s.inputs {
		o, err := s.sources.acquire(ctx, in)
		if err != nil {
			return inSource(in, err)
		}
		err = job.EachLink(ctx, o.store, o.path, visit)
		s.sources.release(o)
		if err != nil {
			return inSource(in, err)
		}
	}
	return nil
}

// arrayOf returns the array that a key is or lies in, or nil.
func (s *Store) arrayOf(key string) *array {
	for _, dir := range keypath.Ancestors(key) {
		if a := s.arrays[dir]; a != nil {
			return a
		}
	}
	return s.arrays[key]
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if a := s.arrayOf(key); a != nil && !a.stored.Unplaced {
		coords, isChunk := a.stored.Keys.Parse(keypath.Relative(a.path, key), len(a.stored.Shape))
		if isChunk && a.stored.Grid.Has(coords, a.stored.Shape) {
			return s.openChunk(job.Unwitnessed(ctx), a, key, coords, first)
		}
	}
	if path.Base(path.Dir(key)) == hierarchy.WorkFolder && !strings.HasSuffix(key, hierarchy.CopyRecordName) {
		return s.openInAnySource(ctx, key)
	}
	return s.documents.Open(ctx, key, first)
}

// openInAnySource lets a copy see the mark that it has left in a target which is also a source.
func (s *Store) openInAnySource(ctx context.Context, key string) (store.Object, error) {
	for _, in := range s.inputs {
		if in.isForeign {
			continue
		}
		o, err := s.sources.acquire(ctx, in)
		if err != nil {
			return nil, inSource(in, err)
		}
		object, err := o.store.Open(ctx, keypath.Join(o.path, key), store.Range{})
		if err == nil {
			return &passed{Object: object, in: in, release: func() { s.sources.release(o) }}, nil
		}
		s.sources.release(o)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, inSource(in, err)
		}
	}
	return nil, absent(key)
}

func absent(key string) error { return &fs.PathError{Op: "open", Path: key, Err: fs.ErrNotExist} }

// List implements [store.Lister]. It yields [errs.ErrCannotList] where the listing would hold chunks.
func (s *Store) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	if recursive || s.arrayOf(dir) != nil {
		return func(yield func(store.Entry, error) bool) { yield(store.Entry{}, errs.ErrCannotList) }
	}
	return s.documents.List(ctx, dir, false)
}
