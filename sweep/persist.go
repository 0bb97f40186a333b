package sweep

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"
)

// Persist copies the cells that are done from a volatile backend to its folder,
// and deletes nothing. A cell that has not changed since this array last copied
// it, either way, is left out, so what another writer has put in its place stays.
// For any other array Persist is [Array.Flush].
func (a *Array[T]) Persist(ctx context.Context) error {
	if a.saved == nil {
		return a.flush(ctx)
	}
	stale := a.saved.stale.Swap(false)
	err := a.saved.copy(ctx, a.saved.table, a.table, replaceDone)
	if err != nil && stale {
		a.saved.stale.Store(true)
	}
	return err
}

// Load copies the cells that are done from the folder to a volatile backend,
// where they replace any others. For any other array it is [Array.Flush].
func (a *Array[T]) Load(ctx context.Context) error {
	if a.saved == nil {
		return a.flush(ctx)
	}
	return a.saved.copy(ctx, a.table, a.saved.table, replaceDone)
}

// persistMissing is Persist for only the cells that the folder lacks.
func (a *Array[T]) persistMissing(ctx context.Context) error {
	if a.saved == nil {
		return a.flush(ctx)
	}
	return a.saved.copy(ctx, a.saved.table, a.table, keepDone)
}

// savedCopy is the folder of an array in volatile memory.
type savedCopy struct {
	table *table
	// stale is true if the array has had a dump since it last persisted.
	stale atomic.Bool

	// mu is held for a whole copy, so that an older value cannot overtake a newer one.
	mu sync.Mutex
	// copied has the hash of each cell as it was last copied.
	copied map[int]uint64
}

const keepDone, replaceDone = false, true

// copy goes cell by cell and not key by key, so that it merges with what others
// have put in the same packed file, and suits any pair of layouts.
func (s *savedCopy) copy(ctx context.Context, dst, src *table, replace bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	absent, err := src.missing(ctx)
	if err != nil {
		return err
	}
	lacking, err := dst.missing(ctx)
	if err != nil {
		return err
	}
	var cells []int
	for cell := range absent {
		if !absent[cell] && (replace || lacking[cell]) {
			cells = append(cells, cell)
		}
	}
	for count := 1; len(cells) > 0; {
		part := cells[:min(count, len(cells))]
		blobs, err := src.read(ctx, part)
		if err != nil {
			return err
		}
		var changed []int
		var values [][]byte
		var hashes []uint64
		for i, cell := range part {
			value := src.cellBlobs(blobs, i)
			if hash := hashOf(value); dst != s.table || lacking[cell] || s.copied[cell] != hash {
				changed = append(changed, cell)
				values = append(values, value...)
				hashes = append(hashes, hash)
			}
		}
		if err := dst.write(ctx, changed, values); err != nil {
			return err
		}
		for i, cell := range changed {
			s.copied[cell] = hashes[i]
		}
		cells, count = cells[len(part):], src.nextCount(count, len(part), blobs)
	}
	return nil
}

var hashSeed = maphash.MakeSeed()

func hashOf(blobs [][]byte) uint64 {
	var h maphash.Hash
	h.SetSeed(hashSeed)
	for _, blob := range blobs {
		maphash.WriteComparable(&h, len(blob))
		h.Write(blob)
	}
	return h.Sum64()
}
