package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/shmstore"
)

// The built-in backends, under pipefunc's ids.
const (
	Files        = "zarr_file_array"
	Memory       = "zarr_memory"
	SharedMemory = "zarr_shared_memory"
	// FileArray is pipefunc's default, and not Zarr: a folder with a pickle for each
	// cell that is done. A file that a killed pipefunc left cut short counts as
	// missing. One that cannot be read, such as Parquet, is done and never overwritten.
	FileArray = "file_array"
)

// Storage says where [OpenOrCreateIn] keeps a sweep.
type Storage struct {
	// Backend is the id of a [Backend]. The default is [Files].
	Backend string
	// Folder holds the sweep, or for a volatile backend its persisted copy, if any.
	Folder string
	// Name is what processes attach to for [SharedMemory]. The first of them
	// creates the memory, which stays until [shmstore.Remove].
	Name string
	// NoSync writes the folder as [store.NoSync] does. It also lets the files of
	// the mask, which are all alike, be hard links to each other.
	NoSync bool
}

func (s Storage) folder() store.Writer {
	root, err := filepath.Abs(s.Folder)
	if err != nil || !s.NoSync {
		return store.Local(s.Folder) // which reports a bad folder when it is used
	}
	return unsyncedFolder{store.Local(root, store.NoSync()), root}
}

// Backend is a kind of place for a sweep.
type Backend struct {
	// Open returns the store. If that is an [io.Closer], [Array.Close] closes it.
	Open func(ctx context.Context, where Storage) (store.Writer, error)
	// Volatile is true if the store is not the folder, so that [Array.Persist]
	// and [Array.Load] copy between the two.
	Volatile bool
}

var backends = struct {
	sync.RWMutex
	byID map[string]Backend
}{byID: map[string]Backend{
	Files:        {Open: openFiles},
	FileArray:    {Open: openFiles},
	Memory:       {Open: openMemory, Volatile: true},
	SharedMemory: {Open: openSharedMemory, Volatile: true},
}}

// Register makes a backend known to [OpenOrCreateIn], in place of any other with that id.
func Register(id string, b Backend) {
	backends.Lock()
	defer backends.Unlock()
	backends.byID[id] = b
}

func backendOf(id string) (Backend, error) {
	if id == "" {
		id = Files
	}
	backends.RLock()
	defer backends.RUnlock()
	b := backends.byID[id]
	if b.Open == nil {
		return b, fmt.Errorf("%w: unknown backend %q; the known ones are %q", ErrSpec, id, slices.Sorted(maps.Keys(backends.byID)))
	}
	return b, nil
}

func openFiles(_ context.Context, where Storage) (store.Writer, error) {
	if where.Folder == "" {
		return nil, fmt.Errorf("%w: backend %s needs a Folder", ErrSpec, cmp.Or(where.Backend, Files))
	}
	return where.folder(), nil
}

func openMemory(context.Context, Storage) (store.Writer, error) { return store.Memory(), nil }

func openSharedMemory(_ context.Context, where Storage) (store.Writer, error) {
	if where.Name == "" {
		return nil, fmt.Errorf("%w: backend %s needs a Name", ErrSpec, SharedMemory)
	}
	st, err := shmstore.Create(where.Name)
	if errors.Is(err, fs.ErrExist) {
		st, err = shmstore.Attach(where.Name)
	}
	if err != nil {
		return nil, err
	}
	return st, nil
}

// OpenOrCreateIn is [OpenOrCreate] in the store of a backend. A volatile one
// starts with the cells that its folder has. A folder that holds a sweep keeps its layout.
func OpenOrCreateIn[T any](ctx context.Context, where Storage, spec Spec) (*Array[T], error) {
	backend, err := backendOf(where.Backend)
	if err != nil {
		return nil, err
	}
	var saved *savedCopy
	if backend.Volatile && where.Folder != "" {
		folder, err := OpenOrCreate[T](ctx, where.folder(), "", spec)
		if err != nil {
			return nil, err
		}
		if folder.elements.whole != nil {
			return nil, fmt.Errorf("%w: the folder has one pickle for each block, which backend %s cannot load; use %s", ErrMismatch, where.Backend, Files)
		}
		saved, spec = &savedCopy{table: folder.table, copied: map[int]uint64{}}, folder.spec
	}
	st, err := backend.Open(ctx, where)
	if err != nil {
		return nil, err
	}
	owned, _ := st.(io.Closer)
	a, err := openOrCreate[T](ctx, st, "", spec, where.Backend)
	if err == nil && saved != nil {
		err = saved.copy(ctx, a.table, saved.table, keepDone)
	}
	if err != nil {
		if owned != nil {
			err = errors.Join(err, owned.Close())
		}
		return nil, err
	}
	a.saved, a.owned = saved, owned
	return a, nil
}
