package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

const (
	// mostObjects bounds the objects that are open in a store that is no folder. Each holds a piece or two.
	mostObjects = 64
	// mostWalks bounds the hierarchies that are in memory to be consolidated.
	mostWalks = 2
	// answerBytes bounds the answers that were computed and are not yet sent.
	answerBytes = 256 << 20
)

// stored is a Zarr hierarchy as it is stored at each moment, but for its consolidated metadata.
type stored struct {
	store store.Store
	dir   string
	// folder is nil unless the objects are local files. The store is then the same files.
	folder *folder

	garbled garbled

	objects, walks, answers *semaphore.Weighted
	warn                    func(message string)
}

func newStored(ctx context.Context, st store.Store, dir string, warn func(string)) (*stored, error) {
	s := &stored{
		store: st, dir: dir, warn: warn,
		objects: semaphore.NewWeighted(mostObjects), walks: semaphore.NewWeighted(mostWalks), answers: semaphore.NewWeighted(answerBytes),
	}
	if local := store.TraitsOf(st).Folder; local != "" {
		s.folder = &folder{filepath.Join(local, filepath.FromSlash(dir)), warn}
		s.store = store.FS(*s.folder)
		s.dir = ""
	}
	// What would fail every client is better said at once.
	root, err := hierarchy.Load(ctx, s.store, s.dir)
	if err == nil && root.Array == nil {
		_, err = s.consolidate(ctx, s.dir, root)
	}
	return s, err
}

func (s *stored) open(ctx context.Context, key string, first store.Range) (*content, error) {
	key = keypath.Join(s.dir, key)
	if dir, name := path.Split(key); name == metadata.NodeV3 || name == metadata.ConsolidatedV2 {
		if c, err := s.openConsolidated(ctx, strings.TrimSuffix(dir, "/"), name); c != nil || err != nil {
			return c, err
		}
	}
	if s.folder != nil {
		c, err := s.folder.content(key)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return c, err
		}
		// The store tells an absent file from one behind a broken link.
	}
	if err := s.objects.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	object, err := s.store.Open(ctx, key, first)
	if err != nil {
		s.objects.Release(1)
		return nil, err
	}
	c := &content{size: object.Size()}
	c.body = io.NewSectionReader(&objectReader{ctx: ctx, object: object, first: first}, 0, c.size)
	c.close = func() {
		_ = object.Close() // it was only read
		s.objects.Release(1)
	}
	if version := object.Version(); version != "" {
		c.etag = etagOf([]byte(version))
	}
	return c, nil
}

// openConsolidated returns nil unless name is the document of a group in dir that holds its consolidated metadata.
func (s *stored) openConsolidated(ctx context.Context, dir, name string) (*content, error) {
	group, err := hierarchy.Load(ctx, s.store, dir)
	if _, isAbsent := errors.AsType[*hierarchy.NotFoundError](err); isAbsent || hierarchy.IsMalformed(err) {
		return nil, nil // the client judges what is stored
	}
	if err != nil {
		return nil, err
	}
	if group.Array != nil || name != metadata.ConsolidatedName(group.Format) {
		return nil, nil
	}
	if err := s.walks.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.walks.Release(1)
	data, err := s.consolidate(ctx, dir, group)
	if data == nil {
		return nil, err
	}
	release, err := s.makeRoom(ctx, len(data))
	if err != nil {
		return nil, err
	}
	return inMemory(data, release), nil
}

// makeRoom waits until an answer of some size fits among the others. One that is too large has all the room to itself.
func (s *stored) makeRoom(ctx context.Context, bytes int) (release func(), err error) {
	weight := int64(min(bytes, answerBytes))
	return func() { s.answers.Release(weight) }, s.answers.Acquire(ctx, weight)
}

// consolidate returns nil if the members cannot be listed, so that only what is stored can tell them.
func (s *stored) consolidate(ctx context.Context, dir string, group *metadata.Node) ([]byte, error) {
	members, err := hierarchy.Walk(ctx, s.store, dir, group.Format, true)
	if objects.CannotList(err) {
		if has, err := hierarchy.IsConsolidated(ctx, s.store, dir, group); has || err != nil {
			return nil, err
		}
		s.warn(hierarchy.DescribePath(dir) + " cannot be listed and has no consolidated metadata, so clients must know its members' names")
		return nil, nil
	}
	if err != nil {
		return nil, notAbsent(err)
	}
	doc, err := metadata.Consolidate(group.Format, group.Docs, s.reachable(dir, members))
	if err != nil {
		return nil, err
	}
	return metadata.EncodeDoc(metadata.ConsolidatedName(group.Format), doc)
}

// reachable leaves out the members of the group in dir that are not served, and notes those whose names need escapes.
func (s *stored) reachable(dir string, members []metadata.Member) []metadata.Member {
	members = slices.DeleteFunc(members, func(m metadata.Member) bool {
		name := keypath.Relative(s.dir, keypath.Join(dir, m.Path))
		isLeftOut := slices.ContainsFunc(strings.Split(m.Path, "/"), isHidden)
		if isLeftOut {
			s.warn(name + " is left out: its name is hidden")
		}
		return isLeftOut
	})
	s.garbled.note(keypath.Relative(s.dir, dir), members, s.warn)
	return members
}

// notAbsent is for a failure to make an object that exists.
func notAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%v", err) //nolint:errorlint // it must not become a 404
	}
	return err
}

func (s *stored) isGarbled(key string) bool { return s.garbled.has(key) }
