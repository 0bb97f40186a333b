package virtual

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// Store is the Zarr v3 hierarchy of a Source.
type Store struct {
	file *File
	root *entry
}

// entry is a node that is loaded when it is first needed.
type entry struct {
	path string
	load func(ctx context.Context) (*Node, error)

	mu       sync.Mutex
	node     *Node
	layout   *metadata.Array
	document []byte
	members  map[string]*entry
}

// NewStore returns the store of a source that describes file. The file must stay open while the store is used.
func NewStore(file *File, source Source) *Store {
	return &Store{file: file, root: &entry{load: source.Root}}
}

// Traits are those of the file's own store.
func (s *Store) Traits() store.Traits {
	t := s.file.traits
	return store.Traits{Remote: t.Remote, Reads: t.Reads, MergeGap: t.MergeGap}
}

// HasArbitraryChunks reports whether the chunks of an array that has been opened are only a way to reach its values.
func (s *Store) HasArbitraryChunks(ctx context.Context, path string) bool {
	e, _, err := s.walk(ctx, path)
	return err == nil && e.node.Array != nil && e.node.Array.Arbitrary
}

// ensure loads e. A failure is not kept, since it may be that of one caller's context.
func (e *entry) ensure(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.node != nil {
		return nil
	}
	node, err := e.load(ctx)
	if err != nil {
		return err
	}
	described, err := describe(e.path, node)
	if err != nil {
		return err
	}
	e.document, err = metadata.EncodeDoc(metadata.NodeV3, described.Docs[metadata.NodeV3])
	if err != nil {
		return err
	}
	e.members = make(map[string]*entry, len(node.Members))
	for _, m := range node.Members {
		e.members[m.Name] = &entry{path: keypath.Join(e.path, m.Name), load: m.Load}
	}
	e.node, e.layout = node, described.Array
	return nil
}

func describe(path string, node *Node) (*metadata.Node, error) {
	if node.Array == nil {
		return metadata.Build(path, 3, nil, node.Attrs)
	}
	spec := node.Array.Spec
	spec.Attrs, spec.Format = node.Attrs, 3
	return spec.Node(path)
}

// walk returns the innermost node on the way to key, and the rest of the key.
func (s *Store) walk(ctx context.Context, key string) (e *entry, rest string, err error) {
	for e, rest = s.root, key; ; {
		if err := e.ensure(ctx); err != nil {
			return nil, "", err
		}
		name, below, _ := strings.Cut(rest, "/")
		member := e.members[name]
		if member == nil {
			return e, rest, nil
		}
		e, rest = member, below
	}
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, key string, _ store.Range) (store.Object, error) {
	e, rest, err := s.walk(ctx, key)
	if err != nil {
		return nil, err
	}
	if rest == metadata.NodeV3 {
		return held{e.document, s.file.Version()}, nil
	}
	absent := &fs.PathError{Op: "open", Path: key, Err: fs.ErrNotExist}
	if e.layout == nil {
		return nil, absent
	}
	coords, ok := e.layout.Keys.Parse(rest, len(e.layout.Shape))
	if !ok || !e.layout.Grid.Has(coords, e.layout.Shape) {
		return nil, absent
	}
	c, present, err := e.node.Array.Chunks.Find(ctx, coords)
	switch {
	case err != nil:
		return nil, err
	case !present:
		return nil, absent
	case c.Compute != nil:
		data, err := c.Compute(ctx)
		return held{data, c.Version()}, err
	}
	return ranged{c}, c.File.Check(c.Offset, c.Size)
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

func (s *Store) listNode(ctx context.Context, e *entry, recursive bool, yield func(store.Entry, error) bool) bool {
	if !yield(store.Entry{Key: keypath.Join(e.path, metadata.NodeV3), Size: int64(len(e.document)), Version: s.file.Version()}, nil) {
		return false
	}
	if e.layout != nil {
		for c, err := range e.node.Array.Chunks.All(ctx) {
			if err != nil {
				return yield(store.Entry{}, err)
			}
			if !yield(store.Entry{Key: e.layout.Keys.Key(e.path, c.Coords), Size: c.Size + c.Padding, Version: c.Version()}, nil) {
				return false
			}
		}
	}
	for _, m := range e.node.Members {
		member := e.members[m.Name]
		err := member.ensure(ctx)
		switch {
		case errors.Is(err, errors.ErrUnsupported):
		case err != nil:
			return yield(store.Entry{}, fmt.Errorf("%s: %w", member.path, err))
		case !recursive && !yield(store.Entry{Key: member.path, Folder: true}, nil):
			return false
		case recursive && !s.listNode(ctx, member, true, yield):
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
	return r.c.File.ReadAt(ctx, slices.Clip(p[:inside]), r.c.Offset+off)
}
