package icechunk

import (
	"context"
	"iter"
	"time"

	"github.com/gozarr/zarr/internal/virtual/icestore"
	"github.com/gozarr/zarr/store"
)

// Both of these errors wrap [io/fs.ErrNotExist].
var (
	// ErrNoRepository reports a store that holds no repository.
	ErrNoRepository = icestore.ErrNoRepository
	// ErrNoVersion reports a branch, tag or snapshot that the repository lacks.
	ErrNoVersion = icestore.ErrNoVersion
)

// Repository is an open repository. It is safe for concurrent use, and needs no closing.
// Its branches, tags and history may be as old as the last call of [Open], [Repository.Reload] or [Repository.Begin].
type Repository struct{ inner *icestore.Repository }

// Open opens the repository at the root of st.
func Open(ctx context.Context, st store.Store, opts ...Option) (*Repository, error) {
	inner, err := icestore.Open(ctx, st, optionsOf(opts))
	if err != nil {
		return nil, err
	}
	return &Repository{inner}, nil
}

// Reload makes later calls see the commits that have been made since. It changes no open snapshot.
func (r *Repository) Reload(ctx context.Context) error { return r.inner.Refresh(ctx) }

// Snapshot opens a version: the name of a branch or a tag, the ID of a snapshot, or "" for the branch main.
// A name that could be several of those needs "branch:", "tag:" or "snapshot:" before it.
// A name has the escapes of a URL, so a percent sign is written %25.
func (r *Repository) Snapshot(ctx context.Context, version string) (*Snapshot, error) {
	ref, err := parseRef(version)
	if err != nil {
		return nil, err
	}
	inner, err := r.inner.Snapshot(ctx, ref)
	if err != nil {
		return nil, err
	}
	return &Snapshot{inner}, nil
}

func parseRef(version string) (icestore.Ref, error) {
	if version == "" {
		return icestore.Ref{}, nil
	}
	return icestore.ParseRef(version)
}

// Ref is a branch or a tag, with the ID of its snapshot.
type Ref struct{ Name, ID string }

// Branches returns the branches in order of name. A repository of version 1 needs a store that can list.
func (r *Repository) Branches(ctx context.Context) ([]Ref, error) { return refs(r.inner.Branches(ctx)) }

// Tags is as [Repository.Branches], for the tags.
func (r *Repository) Tags(ctx context.Context) ([]Ref, error) { return refs(r.inner.Tags(ctx)) }

func refs(named []icestore.Named, err error) ([]Ref, error) {
	var all []Ref
	for _, n := range named {
		all = append(all, Ref(n))
	}
	return all, err
}

// Commit describes a snapshot.
type Commit struct {
	// Parent is empty for the first.
	ID, Parent, Message string
	// Time is in UTC.
	Time time.Time
	// Metadata is JSON, whose numbers are of the type [encoding/json.Number].
	Metadata map[string]any
}

// Log yields a version, named as for [Repository.Snapshot], and then its ancestors, newest first.
func (r *Repository) Log(ctx context.Context, version string) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		ref, err := parseRef(version)
		if err != nil {
			yield(Commit{}, err)
			return
		}
		for commit, err := range r.inner.Log(ctx, ref) {
			if !yield(Commit(commit), err) {
				return
			}
		}
	}
}

// Snapshot is one version of a hierarchy, as a read-only [store.Lister]. It never changes.
// A chunk whose file is missing, changed or not allowed gives an error, and never the fill value.
type Snapshot struct{ inner *icestore.Snapshot }

// ID returns the 20 characters that name the snapshot.
func (s *Snapshot) ID() string { return s.inner.ID() }

// Open implements [store.Store].
func (s *Snapshot) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	return s.inner.Open(ctx, key, first)
}

// List implements [store.Lister], even where the repository's store cannot list.
func (s *Snapshot) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return s.inner.List(ctx, dir, recursive)
}

// Unwrap lets [store.As] find the snapshot's traits and other abilities.
func (s *Snapshot) Unwrap() store.Store { return s.inner }
