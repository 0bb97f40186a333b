package virtual

import (
	"context"
	"errors"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

// Foreign is what jobs and commands ask of a store that shows a file of another format.
// Its codecs are the file's, so a copy gives way to standard ones unless it is asked not to.
type Foreign interface {
	store.Store
	// HasArbitraryChunks reports whether the chunks of an array that has been opened are only a way to reach its values.
	HasArbitraryChunks(ctx context.Context, path string) bool
	// Omissions returns what the store does not show of the node at a path and of its
	// members, and with deep of all below them.
	Omissions(ctx context.Context, path string, deep bool) ([]Omission, error)
	// CheckUnchanged fails if the file is no longer what was opened.
	CheckUnchanged(ctx context.Context) error
}

// Omission is something in a file that Zarr cannot express.
type Omission struct {
	// Path is that of the node in the store.
	Path string
	// Text says what is left out or changed, and why.
	Text string
}

// HasArbitraryChunks implements [Foreign].
func (s *Store) HasArbitraryChunks(ctx context.Context, path string) bool {
	e, _, err := s.walk(ctx, path)
	return err == nil && e.node.Array != nil && e.node.Array.Arbitrary
}

// CheckUnchanged implements [Foreign].
func (s *Store) CheckUnchanged(ctx context.Context) error { return s.file.CheckUnchanged(ctx) }

// MayBeRewritten tells the pipeline to call CheckUnchanged after a read.
func (*Store) MayBeRewritten() bool { return true }

// Omissions implements [Foreign].
func (s *Store) Omissions(ctx context.Context, path string, deep bool) ([]Omission, error) {
	e, rest, err := s.walk(ctx, path)
	if err != nil || rest != "" {
		return nil, err
	}
	return s.appendOmissions(ctx, nil, e, deep)
}

func (s *Store) appendOmissions(ctx context.Context, found []Omission, e *entry, deep bool) ([]Omission, error) {
	for _, note := range e.notes {
		found = append(found, Omission{e.path, note})
	}
	_, err := s.ensureMembers(ctx, e)
	for _, m := range e.members {
		switch {
		case err != nil, errors.Is(m.unsupported, ErrNoMember):
		case m.unsupported != nil:
			found = append(found, Omission{m.path, "left out: " + m.unsupported.Error()})
		case deep:
			found, err = s.appendOmissions(ctx, found, m, deep)
		}
	}
	return found, err
}

// NameOmissions calls note for each omission of any store at and below dir, with its path below dir.
func NameOmissions(ctx context.Context, st store.Store, dir string, deep bool, note func(path, format string, args ...any)) error {
	file, ok := store.As[Foreign](st)
	if !ok {
		return nil
	}
	omissions, err := file.Omissions(ctx, dir, deep)
	for _, o := range omissions {
		note(keypath.Relative(dir, o.Path), "%s", o.Text)
	}
	return err
}
