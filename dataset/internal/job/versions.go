package job

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Tally returns what one object adds to a tally, given its size or a hash of its
// version. A tally is a sum, so that it does not depend on the order of its terms.
func Tally(cell int, value uint64) uint64 {
	var words [16]byte
	binary.LittleEndian.PutUint64(words[:], uint64(cell))
	binary.LittleEndian.PutUint64(words[8:], value)
	return xxhash.Sum64(words[:])
}

// Versions stands for the versions of some of a source's objects.
type Versions struct {
	Tally uint64 `json:"tally"`
	// Unknown says that the store gave one of them no version.
	Unknown bool `json:"unknown,omitempty"`
}

// Plus returns the versions of both.
func (v Versions) Plus(other Versions) Versions {
	return Versions{Tally: v.Tally + other.Tally, Unknown: v.Unknown || other.Unknown}
}

// ListsVersions reports whether the survey knows every object's version, so that VersionsIn costs no request.
func (s *Survey) ListsVersions() bool { return s.Stored != nil && s.Stored.Versions != nil }

// Witness calls read, and returns the versions that it has read of the objects in a box.
func (s *Survey) Witness(ctx context.Context, box blocks.Box, read func(context.Context) error) (Versions, error) {
	if !s.ListsVersions() {
		ctx = context.WithValue(ctx, sightingsKey{}, new(sync.Map))
	}
	if err := read(ctx); err != nil {
		return Versions{}, err
	}
	return s.VersionsIn(ctx, slices.Values([]blocks.Box{box}))
}

// VersionsIn returns the sum of what Witness would now give for each of some boxes.
func (s *Survey) VersionsIn(ctx context.Context, boxes iter.Seq[blocks.Box]) (sum Versions, err error) {
	const batch = 4096
	cells := blocks.CellsOf(s.Source)
	var unlisted []int
	ask := func() error {
		var mu sync.Mutex
		defer func() { unlisted = unlisted[:0] }()
		return sched.Each(ctx, store.TraitsOf(s.Source.Store).Reads, len(unlisted), func(i int) error {
			version, err := s.versionOf(ctx, cells, unlisted[i])
			mu.Lock()
			defer mu.Unlock()
			sum = sum.Plus(version)
			return err
		})
	}
	for box := range boxes {
		for cell := range s.touching(box) {
			if !s.ListsVersions() {
				unlisted = append(unlisted, cell)
			} else if place, stored := slices.BinarySearch(s.Stored.Cells, cell); stored {
				sum.Tally += Tally(cell, s.Stored.Versions[place])
			}
			if len(unlisted) < batch {
				continue
			}
			if err := ask(); err != nil {
				return sum, err
			}
		}
	}
	err = ask()
	return sum, err
}

// ChangedAmong lists the source again, and returns those of some boxes that need an object which has changed since the survey.
func (s *Survey) ChangedAmong(ctx context.Context, boxes iter.Seq[blocks.Box]) (found []blocks.Box, err error) {
	if !s.ListsVersions() {
		return nil, nil
	}
	changed, err := s.Stored.Changed(ctx)
	if len(changed) == 0 {
		return nil, err
	}
	for box := range boxes {
		for cell := range s.touching(box) {
			if changed[cell] {
				found = append(found, box)
				break
			}
		}
	}
	return found, nil
}

// versionOf asks for an object, unless a witness has seen it. One that is absent adds nothing.
func (s *Survey) versionOf(ctx context.Context, cells *blocks.Blocks, cell int) (Versions, error) {
	coords, _ := cells.Chunks(cell)
	var seen any
	if sightings, ok := ctx.Value(sightingsKey{}).(*sync.Map); ok {
		seen, _ = sightings.Load(s.Source.Pipeline.Key(coords))
	}
	found, ok := seen.(sighting)
	if !ok {
		object, key, err := s.Source.Pipeline.OpenStored(ctx, coords, store.Range{Length: 1})
		if found, ok = sightingOf(object, err); !ok {
			return Versions{}, errs.InChunk(key, err)
		}
		if found.stored {
			object.Close()
		}
	}
	if !found.stored {
		return Versions{}, nil
	}
	return Versions{Tally: Tally(cell, blocks.HashVersion(found.version)), Unknown: found.version == ""}, nil
}

// sightingsKey is where the context of a task holds a sighting for each key that it has opened.
type sightingsKey struct{}

// Unwitnessed returns a context whose reads no [Survey.Witness] sees. A store
// that reads other stores needs it, since their keys may be the same as its own.
func Unwitnessed(ctx context.Context) context.Context {
	return context.WithValue(ctx, sightingsKey{}, nil)
}

type sighting struct {
	stored  bool
	version store.Version
}

// sightingOf returns what the outcome of Open says of an object, if it says anything.
func sightingOf(object store.Object, err error) (_ sighting, ok bool) {
	if err != nil {
		return sighting{}, errors.Is(err, fs.ErrNotExist)
	}
	return sighting{stored: true, version: object.Version()}, true
}

// witness is the store of a source whose versions are known only as they are read.
type witness struct{ objects.Wrapper }

func (w witness) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	object, err := w.Store.Open(ctx, key, first)
	sightings, wanted := ctx.Value(sightingsKey{}).(*sync.Map)
	if seen, ok := sightingOf(object, err); ok && wanted {
		sightings.LoadOrStore(key, seen)
	}
	return object, err
}
