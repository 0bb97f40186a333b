package pipeline

// A cache must learn of each change that this process makes to an array, through whichever store value.
// Two store values may be one place, by a link, a wrapper or a server. So each array that has cached
// chunks has a place in a registry, and a writer tells every place that it cannot tell from its own.

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// address is a folder of a store.
type address struct {
	// store is the innermost of any wrappers, or nil if its values cannot be compared.
	store store.Store
	dir   string
	// folder is its path in the file system, if it is known to have one.
	folder string
}

func addressOf(st store.Store, dir string) address {
	a := address{store: objects.Unwrap(st), dir: dir}
	// Another store may state a folder only because it embeds a LocalStore.
	if local, ok := a.store.(*store.LocalStore); ok && local.Traits().Folder != "" {
		a.folder = filepath.Join(local.Traits().Folder, filepath.FromSlash(dir))
	}
	if !reflect.ValueOf(a.store).Comparable() {
		a.store = nil
	}
	return a
}

// stat returns the file system's folder, or nil.
func (a address) stat() os.FileInfo {
	if a.folder == "" {
		return nil
	}
	info, _ := os.Stat(a.folder) // without it, more is dropped than need be
	return info
}

// bucket is a store whose service has one name for an object, whatever the store's root.
type bucket interface{ ObjectName(key string) string }

// names returns the names of two folders among those of one store or service, if they have such.
func (a address) names(b address) (first, second string, ok bool) {
	if a.store != nil && a.store == b.store && !store.TraitsOf(a.store).Links {
		return a.dir, b.dir, true
	}
	x, isBucket := a.store.(bucket)
	y, isBucketToo := b.store.(bucket)
	if !isBucket || !isBucketToo {
		return "", "", false
	}
	return x.ObjectName(a.dir), y.ObjectName(b.dir), true
}

// isApartFrom reports whether one store is in memory, and the other is another that cannot lead there.
func (a address) isApartFrom(b address) bool {
	_, inMemory := a.store.(*store.MemoryStore)
	_, inMemoryToo := b.store.(*store.MemoryStore)
	return inMemory && inMemoryToo && a.store != b.store || inMemory && b.folder != "" || inMemoryToo && a.folder != ""
}

// placeKey is what the arrays that share a place have in common.
type placeKey struct {
	address
	dtype nd.DType
	rank  int
}

const placeCounterBits = 9

// place counts the changes that this process has made to the objects of one array.
type place struct {
	placeKey
	// chunks is the shape of the stored objects, or nil if they have several.
	chunks []int
	// info is the folder that chunks were last read from, or nil.
	info atomic.Pointer[os.FileInfo]
	// epoch counts the changes to all objects. Objects that share a counter merely cost each other a read.
	epoch    atomic.Uint64
	counters [1 << placeCounterBits]atomic.Uint64
}

// places has the places that are in use. count spares writers the lock in a process that has no cache.
var places struct {
	sync.RWMutex
	byKey map[placeKey][]weak.Pointer[place]
	count atomic.Int64
}

// chunkShape returns the shape of the stored objects, or nil if they have several.
func (p *Pipeline) chunkShape() []int {
	if !p.regular {
		return nil
	}
	return p.Grid.Largest()
}

// register returns the place of an array.
func register(p *Pipeline) *place {
	key, chunks := placeKey{addressOf(p.store, p.dir), p.DType, len(p.Shape)}, p.chunkShape()
	if key.folder != "" {
		key.address = address{folder: key.folder} // whichever store value leads there
	}
	places.Lock()
	defer places.Unlock()
	for _, known := range places.byKey[key] {
		if at := known.Value(); at != nil && slices.Equal(at.chunks, chunks) {
			return at
		}
	}
	at := &place{placeKey: key, chunks: chunks}
	if places.byKey == nil {
		places.byKey = map[placeKey][]weak.Pointer[place]{}
	}
	places.byKey[key] = append(places.byKey[key], weak.Make(at))
	places.count.Add(1)
	runtime.AddCleanup(at, unregister, key)
	return at
}

func unregister(key placeKey) {
	places.Lock()
	defer places.Unlock()
	places.byKey[key] = slices.DeleteFunc(places.byKey[key], func(known weak.Pointer[place]) bool { return known.Value() == nil })
	if len(places.byKey[key]) == 0 {
		delete(places.byKey, key)
	}
	places.count.Add(-1)
}

func eachPlace(visit func(*place)) {
	places.RLock()
	defer places.RUnlock()
	for _, list := range places.byKey {
		for _, known := range list {
			if at := known.Value(); at != nil {
				visit(at)
			}
		}
	}
}

func (at *place) counter(coords []int) *atomic.Uint64 {
	hash := uint64(0)
	for _, n := range coords {
		hash = (hash + uint64(n) + 1) * 0x9e3779b97f4a7c15
	}
	return &at.counters[hash>>(64-placeCounterBits)]
}

// generation grows with each change to an object that has the given counter.
func (at *place) generation(counter *atomic.Uint64) uint64 { return at.epoch.Load() + counter.Load() }

// folderInfo returns the folder that the place's chunks come from, or nil.
func (at *place) folderInfo() os.FileInfo {
	if info := at.info.Load(); info != nil {
		return *info
	}
	return nil
}

// locate must come before a chunk is read. If the path now leads to another folder, it drops what came from the old one.
func (at *place) locate() {
	now, before := at.stat(), at.folderInfo()
	if now == nil && before == nil || os.SameFile(now, before) {
		return
	}
	at.info.Store(&now)
	if before != nil {
		at.epoch.Add(1)
	}
}

// changed must follow every attempt to change an object. A reader notes the
// generation before it reads, so what it read before the change is then stale.
func (p *Pipeline) changed(coords []int, key string) {
	if p.traits.VersionsRecur && p.chain != nil && p.chain.isPlainShard() {
		indexCache.Delete(p.indexKey(key))
	}
	if places.count.Load() == 0 {
		return
	}
	written, chunks := addressOf(p.store, p.dir), p.chunkShape()
	info := sync.OnceValue(written.stat)
	eachPlace(func(at *place) {
		alike := at.dtype == p.DType && at.rank == len(coords) && (at.chunks == nil || chunks == nil || slices.Equal(at.chunks, chunks))
		if alike && at.mayBe(written, info) {
			at.counter(coords).Add(1)
		}
	})
}

// mayBe reports false only if the place is known not to be at an address, whose folder info gives.
func (at *place) mayBe(a address, info func() os.FileInfo) bool {
	if own := at.folderInfo(); own != nil && info() != nil {
		return at.folder == a.folder || os.SameFile(own, info())
	}
	if own, other, ok := at.names(a); ok {
		return own == other
	}
	return !at.isApartFrom(a)
}

// ChangedBelow makes the cached chunks stale of every array that may lie in or below
// the folder dir of a store. It also closes the shards that are kept open.
func ChangedBelow(st store.Store, dir string) {
	closePinned(func(string) bool { return true })
	changed := addressOf(st, dir)
	info := changed.stat()
	eachPlace(func(at *place) {
		if at.mayLieBelow(changed, info) {
			at.epoch.Add(1)
		}
	})
}

func (at *place) mayLieBelow(a address, info os.FileInfo) bool {
	if own := at.folderInfo(); own != nil && a.folder != "" {
		resolved, err := filepath.EvalSymlinks(at.folder)
		return err != nil || !os.SameFile(own, at.stat()) || isInside(at.folder, info) || isInside(resolved, info)
	}
	if own, other, ok := at.names(a); ok {
		return keypath.IsWithin(own, other)
	}
	return !at.isApartFrom(a)
}

// isInside reports whether a path passes through a folder, which may be nil.
func isInside(path string, folder os.FileInfo) bool {
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}
