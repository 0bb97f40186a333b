package virtual

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

// Store is the Zarr v3 hierarchy of a Source. It is a [store.Lister] and a [Foreign].
//
// A member that Zarr cannot express is in no listing. Opening it is an error, and Omissions names it.
type Store struct {
	file  *File
	root  *entry
	nodes atomic.Int64
}

// NewStore returns the store of a source that describes file. The file must stay open
// while the store is used. It is nil if the source lies in no one file.
func NewStore(file *File, source Source) *Store {
	return &Store{file: file, root: &entry{load: source.Root}}
}

// Traits are those of the file's own store.
func (s *Store) Traits() store.Traits {
	t := s.file.Traits()
	return store.Traits{Remote: t.Remote, Reads: t.Reads, MergeGap: t.MergeGap}
}

// walk returns the innermost node on the way to key, and the rest of the key.
func (s *Store) walk(ctx context.Context, key string) (e *entry, rest string, err error) {
	if err := ctx.Err(); err != nil {
		return nil, "", err
	}
	if err := s.ensure(ctx, s.root); err != nil {
		return nil, "", err
	}
	for e, rest = s.root, key; ; {
		name, below, _ := strings.Cut(rest, "/")
		member := e.byName[name]
		if member == nil {
			return e, rest, nil
		}
		err := s.ensure(ctx, member)
		if errors.Is(err, ErrNoMember) {
			return e, rest, nil
		}
		if err != nil {
			return nil, "", err
		}
		e, rest = member, below
	}
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, key string, _ store.Range) (store.Object, error) {
	if err := store.CheckKey(key); err != nil {
		return nil, err
	}
	e, rest, err := s.walk(ctx, key)
	if err != nil {
		return nil, err
	}
	if document := e.documents[rest]; document != nil {
		return held{document, s.file.Version()}, nil
	}
	c, present, err := e.find(ctx, rest)
	switch {
	case err != nil:
		return nil, notAbsence(err)
	case !present:
		return nil, &fs.PathError{Op: "open", Path: key, Err: fs.ErrNotExist}
	case c.Compute != nil:
		data, err := c.Compute(ctx)
		if err != nil {
			return nil, notAbsence(err)
		}
		return held{data, c.Version()}, nil
	case c.Read == nil:
		if err := c.File.Check(c.Offset, c.Size); err != nil {
			return nil, err
		}
	}
	return ranged{c}, nil
}

// find returns the chunk with a key below a loaded node.
func (e *entry) find(ctx context.Context, key string) (c Chunk, present bool, err error) {
	if e.layout == nil {
		return Chunk{}, false, nil
	}
	coords, ok := e.layout.Keys.Parse(key, len(e.layout.Shape))
	if !ok || !e.layout.Grid.Has(coords, e.layout.Shape) {
		return Chunk{}, false, nil
	}
	return e.node.Array.Chunks.Find(ctx, coords)
}

// List implements [store.Lister].
func (s *Store) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		e, rest, err := s.walk(ctx, dir)
		if err != nil {
			yield(store.Entry{}, err)
			return
		}
		if rest != "" && e.layout == nil {
			return
		}
		prefix, folders := strings.TrimPrefix(dir+"/", "/"), map[string]bool{}
		s.listNode(ctx, e, recursive, func(found store.Entry, err error) bool {
			if err != nil {
				yield(found, err)
				return false
			}
			below, inside := strings.CutPrefix(found.Key, prefix)
			if name, _, deeper := strings.Cut(below, "/"); inside && deeper && !recursive {
				found, inside = store.Entry{Key: prefix + name, Folder: true}, !folders[name]
				folders[name] = true
			}
			return !inside || yield(found, nil)
		})
	}
}

// listNode reports whether the listing is to go on.
func (s *Store) listNode(ctx context.Context, e *entry, recursive bool, yield func(store.Entry, error) bool) bool {
	for name, document := range e.documents {
		if !yield(store.Entry{Key: keypath.Join(e.path, name), Size: int64(len(document)), Version: s.file.Version()}, nil) {
			return false
		}
	}
	if e.layout != nil {
		return e.listChunks(ctx, yield)
	}
	members, err := s.ensureMembers(ctx, e)
	if err != nil {
		return yield(store.Entry{}, err)
	}
	for _, member := range members {
		if recursive && !s.listNode(ctx, member, true, yield) || !recursive && !yield(store.Entry{Key: member.path, Folder: true}, nil) {
			return false
		}
	}
	return true
}

func (e *entry) listChunks(ctx context.Context, yield func(store.Entry, error) bool) bool {
	var file *File
	var version store.Version
	for c, err := range e.node.Array.Chunks.All(ctx) {
		if err != nil {
			return yield(store.Entry{}, notAbsence(err))
		}
		if c.File != file {
			file, version = c.File, c.Version()
		}
		if !yield(store.Entry{Key: e.layout.Keys.Key(e.path, c.Coords), Size: c.Size + c.Padding, Version: version}, nil) {
			return false
		}
	}
	return true
}

// held is an object in memory.
type held struct {
	data    []byte
	version store.Version
}

func (h held) Size() int64            { return int64(len(h.data)) }
func (h held) Version() store.Version { return h.version }
func (held) Close() error             { return nil }

func (h held) ReadAt(_ context.Context, p []byte, off int64) error {
	if off < 0 || int64(len(p)) > h.Size()-off {
		return io.ErrUnexpectedEOF
	}
	copy(p, h.data[off:])
	return nil
}

// ranged is a chunk that lies in its file.
type ranged struct{ c Chunk }

func (r ranged) Size() int64            { return r.c.Size + r.c.Padding }
func (r ranged) Version() store.Version { return r.c.Version() }
func (ranged) Close() error             { return nil }

func (r ranged) ReadAt(ctx context.Context, p []byte, off int64) error {
	if off < 0 || int64(len(p)) > r.Size()-off {
		return io.ErrUnexpectedEOF
	}
	inside := max(min(int64(len(p)), r.c.Size-off), 0)
	clear(p[inside:])
	if inside == 0 {
		return nil
	}
	if r.c.Read != nil {
		return r.c.Read(ctx, p[:inside], off)
	}
	return r.c.File.ReadAt(ctx, p[:inside], r.c.Offset+off)
}
