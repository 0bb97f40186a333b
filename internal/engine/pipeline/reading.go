package pipeline

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// findings are what a read learns of the objects that its values come from.
type findings struct {
	// absent is nil until an object is found absent. The flag is set once the array is known to be there still.
	absent atomic.Pointer[atomic.Bool]
	// versions is nil unless the read may visit an object more than once.
	versions *versions
	// version is that of the last object. It is noted only in a read of a single one.
	version *store.Version
}

// found notes where values come from. An absent object has the empty version.
func (f *findings) found(key string, present bool, version store.Version) {
	if !present {
		f.noteAbsent()
	}
	if f.version != nil {
		*f.version = version
	}
	f.versions.note(key, version)
}

func (f *findings) noteAbsent() (confirmed *atomic.Bool) {
	if f.absent.Load() == nil {
		f.absent.CompareAndSwap(nil, new(atomic.Bool))
	}
	return f.absent.Load()
}

// versions notices when values come from two versions of one object. A nil one notes nothing.
type versions struct {
	mu    sync.Mutex
	byKey map[string]store.Version
	mixed atomic.Bool
}

func (v *versions) note(key string, version store.Version) {
	if v == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if earlier, ok := v.byKey[key]; ok && earlier != version {
		v.mixed.Store(true)
	}
	if v.byKey == nil {
		v.byKey = map[string]store.Version{}
	}
	v.byKey[key] = version
}

// confirm makes sure, after a read that ended with err, that absent objects are not those of an array that is gone,
// and that the values are not those of a file that was rewritten.
func (p *Pipeline) confirm(ctx context.Context, region nd.Region, f *findings, err error) error {
	// Each chunk in a cache was checked on its way in.
	if p.Cache == nil {
		err = p.checkFile(ctx, err)
	}
	confirmed := f.absent.Load()
	if confirmed == nil || err != nil && !errors.Is(err, errs.ErrAbsent) {
		return err
	}
	if p.Watch != nil {
		if err := p.Watch.Holds(ctx, region); err != nil {
			return err
		}
	}
	confirmed.Store(true)
	return err
}

// ReadFunc fills dst, which is in host memory, with a region of an array.
type ReadFunc = func(ctx context.Context, region nd.Region, dst nd.View) error

// ReadInPieces lets pieces read a region by several calls of read, with the
// guarantees of one [Pipeline.Read]. It calls pieces again if an object was replaced between two of them.
func (p *Pipeline) ReadInPieces(ctx context.Context, region nd.Region, pieces func(read ReadFunc) error) error {
	var f *findings
	cache := p.Cache
	err := objects.Retry(ctx, func() error {
		f = &findings{versions: new(versions)}
		err := pieces(func(ctx context.Context, piece nd.Region, dst nd.View) error {
			c, err := p.begin(ctx, piece, dst, nil)
			if err != nil {
				return err
			}
			defer c.end()
			c.findings = f
			if cache != nil {
				return c.conversion.outcome(c.readThroughCache())
			}
			return c.conversion.outcome(c.readObjects())
		})
		if err == nil && f.versions.mixed.Load() {
			if cache != nil {
				p.uncache(f.versions)
			}
			cache = nil
			return store.ErrConflict
		}
		return err
	})
	return p.confirm(ctx, region, f, err)
}
