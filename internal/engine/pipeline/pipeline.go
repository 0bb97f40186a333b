// Package pipeline moves elements between memory and the stored objects of one array.
//
// A call cuts its selection into one piece per object (read.go, write.go) and
// hands each to the bound codec chain (chain.go). A chain that ends in sharding
// cuts its piece again and calls the chain inside it (shard_read.go,
// shard_write.go). Every other chain handles one chunk (decode.go, encode.go).
// Reads that run at the same time decode a chunk once between them (overlap.go), and so
// do the regions of one call of ReadMany (gather.go).
//
// It imports the codecs, the grid, the metadata model and the interfaces of the
// stores. It reads and writes no metadata.
package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/keylock"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: "+format, append([]any{errs.ErrDamaged}, args...)...)
}

// Settings are the caller's choices.
type Settings struct {
	// Workers bounds the goroutines that compute; 0 means one per processor.
	Workers int
	// Memory is the budget in bytes for the scratch space of one call.
	Memory int
	// MaxChunkBytes bounds a decoded chunk or shard index.
	MaxChunkBytes int
	// Strict fails reads of absent chunks.
	Strict bool
	// KeepFill stores chunks that hold only the fill value.
	KeepFill bool
	Cache    *Cache
	// Stamp stands for the array's stored metadata. Pipelines with one stamp and one
	// place share their cached chunks. One without a stamp shares them with no other.
	Stamp string
	// Convert lets a read give its numbers as another type.
	Convert bool
	// SomeFields lets a write give only some fields of a struct. The others keep what is stored.
	SomeFields bool
	// Watch is nil for an array that has no stored metadata to check.
	Watch Watch
	// GeneralPath turns off every shortcut, so that tests can compare the two.
	GeneralPath bool
}

// Watch reads the array's stored metadata. Its methods fail if the array is gone, or is another.
type Watch interface {
	Shape(context.Context) ([]int, error)
	// Holds also fails if a region no longer lies inside the array.
	Holds(context.Context, nd.Region) error
}

// Pipeline is an array's codecs, bound once, and its place in a store. It is
// safe for concurrent use.
type Pipeline struct {
	metadata.Layout
	Settings
	store  store.Store
	traits store.Traits
	dir    string
	// file is nil unless the store shows a file that may be rewritten in place.
	file rewritable
	// place and scope are set if there is a Cache.
	place *place
	scope unique.Handle[cacheScope]
	// guard is nil unless the pipeline comes from Guarded.
	guard func(context.Context) error
	*shared
}

// shared is the state that outlives a change of shape.
type shared struct {
	// chain is that of the largest chunk; chains has those of a rectilinear grid, by shape.
	chain   *chain
	chains  sync.Map
	regular bool
	// innerGrid places the smallest chunks that can be read on their own.
	innerGrid grid.Grid
	separator atomic.Uint32
	// The locks only save work and requests. The conditions of the store keep writes safe.
	updating keylock.Locks
	indexing keylock.Locks
	indexes  indexOwner
	reads    activeReads
}

var lastID atomic.Uint64

// New binds the codecs of the array in the folder dir.
func New(st store.Store, dir string, layout metadata.Layout, settings Settings) (*Pipeline, error) {
	sched.Processors()
	p := Unbound(st, dir, layout, settings)
	var err error
	if p.chain, err = p.bind(layout.Grid.Largest()); err != nil {
		return nil, err
	}
	p.innerGrid = p.Grid
	if p.regular {
		p.innerGrid = grid.Regular(p.InnerShape())
	} else if err := p.checkShardLengths(); err != nil {
		return nil, err
	}
	if p.Cache != nil && !p.Cache.holdsChunksOf(p) {
		p.Cache = nil
	}
	if p.Cache != nil {
		p.place = register(p)
		p.chooseCacheScope()
	}
	return p, nil
}

// checkShardLengths does for all the shards of a rectilinear grid what binding does for the largest.
func (p *Pipeline) checkShardLengths() error {
	if !p.chain.splits() {
		return nil
	}
	inner := unpermute(p.chain.shard.chunks, p.chain.order)
	for axis := range p.Grid {
		for _, run := range p.Grid[axis].Runs() {
			if run.Size%inner[axis] != 0 {
				return fmt.Errorf("the chunk shape %v does not divide the shard length %d on axis %d", inner, run.Size, axis)
			}
		}
	}
	return nil
}

// Unbound returns a pipeline without codecs, which can only name, list, read and write stored objects.
func Unbound(st store.Store, dir string, layout metadata.Layout, settings Settings) *Pipeline {
	return &Pipeline{
		Layout: layout, Settings: settings, store: st, traits: store.TraitsOf(st), dir: dir, file: rewritableOf(st),
		shared: &shared{regular: layout.Grid.IsRegular()},
	}
}

// WithShape returns the pipeline of the same array at another shape.
func (p *Pipeline) WithShape(shape []int) *Pipeline {
	resized := *p
	resized.Shape = shape
	if p.place != nil {
		resized.Stamp = ""
		resized.chooseCacheScope()
	}
	return &resized
}

// Guarded returns a pipeline that changes a stored object only on the condition
// of its version, and only if guard agrees after that version was read. Thus
// whatever another writer announces before it stores an object, guard sees.
func (p *Pipeline) Guarded(guard func(context.Context) error) *Pipeline {
	guarded := *p
	guarded.guard = guard
	return &guarded
}

// KeepingFill returns a pipeline that also stores the chunks that hold only the fill value.
func (p *Pipeline) KeepingFill() *Pipeline {
	keeping := *p
	keeping.KeepFill = true
	return &keeping
}

func (p *Pipeline) bind(shape []int) (*chain, error) {
	b := binder{assumeLittle: p.AssumeLittle, maxBytes: p.MaxChunkBytes, foldTransposes: !p.GeneralPath}
	return b.bind(p.Codecs, codec.Input{Format: p.Format, Shape: shape, DType: p.DType, Fill: p.Fill}, 0)
}

// chainAt returns the chain of the chunk at coords.
func (p *Pipeline) chainAt(coords []int) (*chain, error) {
	if p.regular {
		return p.chain, nil
	}
	shape := make([]int, len(coords))
	for i := range shape {
		_, shape[i] = p.Grid[i].Bounds(coords[i])
	}
	name := fmt.Sprint(shape)
	if c, ok := p.chains.Load(name); ok {
		return c.(*chain), nil
	}
	c, err := p.bind(shape)
	if err == nil {
		p.chains.Store(name, c)
	}
	return c, err
}

// CheckEncode reports why chunks cannot be written, if they cannot.
func (p *Pipeline) CheckEncode() error { return p.chain.cannotEncode }

// InnerShape returns the extents of the smallest chunks that can be read on their own.
func (p *Pipeline) InnerShape() []int {
	shape, _ := p.chain.innermost()
	return slices.Clone(shape)
}

// StoredOrder returns the array's axes from the slowest in a stored chunk to the fastest.
func (p *Pipeline) StoredOrder() []int {
	_, order := p.chain.innermost()
	return order
}

// limits returns the bounds of a call that may have inFlight requests waiting for the store.
func (p *Pipeline) limits(inFlight int, encoding bool) sched.Limits {
	perWorker := p.chain.scratchBytes()
	if p.traits.Remote && p.chain.shard != nil {
		perWorker += min(p.chain.bytes, wholeFetchBytes)
	}
	codecs := p.CodecMemory(encoding)
	if p.chain.wrappedShardBytes() > 0 {
		// The codecs around a shard run without a turn to compute, so any worker may be in one.
		perWorker += codecs
		codecs = 0
	}
	wanted := cmp.Or(p.Workers, sched.KnownProcessors())
	total, computing := workersWithin(p.Memory, perWorker, codecs, wanted)
	if inFlight == 0 {
		total = computing
	}
	helpers := helpersWithin(p.Memory-total*perWorker-computing*codecs, codecs, wanted-computing)
	switch {
	case inFlight == 0:
		return sched.Limits{Compute: p.Workers, Total: total, Helpers: helpers}
	case computing < wanted:
		return sched.Limits{Compute: computing, Waiting: inFlight, Total: total, Helpers: helpers}
	}
	return sched.Limits{Compute: p.Workers, Waiting: inFlight, Total: total}
}
