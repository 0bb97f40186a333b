package pipeline

import (
	"context"
	"errors"
	"io/fs"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

// undecided reports whether the array names no separator and no chunk has shown which it uses.
func (p *Pipeline) undecided() bool {
	return p.Keys.Undeclared && len(p.Shape) > 1 && p.separator.Load() == 0
}

func (p *Pipeline) keys() grid.Keys {
	keys := p.Keys
	if found := p.separator.Load(); found != 0 {
		keys.Separator = byte(found)
	}
	return keys
}

// Key returns the key of the object at coords.
func (p *Pipeline) Key(coords []int) string { return p.keys().Key(p.dir, coords) }

// open opens the object at coords, which it expects under *key. It corrects
// *key for an array whose chunks turn out to be nested.
func (p *Pipeline) open(ctx context.Context, coords []int, key *string, first store.Range) (store.Object, error) {
	ctx = p.opening(ctx)
	object, err := p.store.Open(ctx, *key, first)
	switch {
	case !p.Keys.Undeclared || len(coords) < 2:
	case err == nil && *key == p.Keys.Key(p.dir, coords):
		p.separator.CompareAndSwap(0, '.')
	case errors.Is(err, fs.ErrNotExist) && p.separator.Load() != '.':
		nested := grid.Keys{Separator: '/'}.Key(p.dir, coords)
		if nested == *key {
			break
		}
		if object, err = p.store.Open(ctx, nested, first); !errors.Is(err, fs.ErrNotExist) {
			*key = nested
		}
		if err == nil {
			p.separator.CompareAndSwap(0, '/')
		}
	}
	return object, err
}

// StoredKeys returns the way that the array's chunks are named, looking at them if the metadata does not say.
func (p *Pipeline) StoredKeys(ctx context.Context) (grid.Keys, error) {
	lister, ok := p.store.(store.Lister)
	if !ok || !p.undecided() {
		return p.keys(), nil
	}
	found, err := p.listedSeparator(ctx, lister)
	if err == nil {
		p.separator.CompareAndSwap(0, uint32(found))
	}
	return p.keys(), err
}

func (p *Pipeline) listedSeparator(ctx context.Context, lister store.Lister) (byte, error) {
	for entry, err := range lister.List(ctx, p.dir, true) {
		if errors.Is(err, fs.ErrPermission) {
			break
		} else if err != nil {
			return 0, err
		}
		name := keypath.Relative(p.dir, entry.Key)
		if _, ok := p.Keys.Parse(name, len(p.Shape)); ok {
			break
		}
		if _, ok := (grid.Keys{Separator: '/'}).Parse(name, len(p.Shape)); ok {
			return '/', nil
		}
	}
	return '.', nil
}
