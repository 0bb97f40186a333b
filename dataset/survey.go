package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/store"
)

// These decide how tasks are numbered, so they belong to the version of a copy's record.
const (
	// A listing is given up after maxListed objects.
	maxListed = 1 << 20
	// In a grid of up to minSparse cells, each is simply tried.
	minSparse   = 4096
	sampleBytes = 4 << 10
)

// survey is what a look at an array's stored objects shows.
type survey struct {
	// digest covers the objects' sizes and a sample of their bytes.
	digest []byte
	// present lists, in order, the numbers of the stored cells if they are few. Otherwise it is nil.
	present []int
	// listed is present, however many they are. It is nil if they are not known.
	listed []int
	keys   grid.Keys
	// some is a cell that is stored, if any is known to be.
	some int
}

// cells cuts an array into its stored objects.
func (p placed) cells() *rechunk.Blocks {
	return rechunk.Cut(p.Array.Grid, p.Array.Shape, slices.Repeat([]int{1}, len(p.Array.Shape)))
}

// cellNumber returns the place in C order of the cell at coords.
func cellNumber(coords, counts []int) (n int) {
	for i, at := range coords {
		n = n*counts[i] + at
	}
	return n
}

func surveyArray(ctx context.Context, p placed) (s survey, err error) {
	cells, stored, counts := p.cells(), p.stored(), p.Array.Grid.Counts(p.Array.Shape)
	if cells.Len() == 0 {
		return s, nil
	}
	present, sum := []int{}, uint64(0)
	for object, err := range stored.Objects(ctx) {
		if cannotList(err) || len(present) == maxListed {
			present, sum = nil, 0
			break
		} else if err != nil {
			return s, err
		}
		if object.Coords != nil {
			n := cellNumber(object.Coords, counts)
			present = append(present, n)
			// A sum does not depend on the listing's order.
			hash := sha256.Sum256(fmt.Appendf(nil, "%d %d", n, object.Size))
			sum += binary.LittleEndian.Uint64(hash[:])
		}
	}
	slices.Sort(present)
	s.listed = present
	if present != nil {
		if s.keys, err = stored.StoredKeys(ctx); err != nil {
			return s, err
		}
	}
	if present != nil && cells.Len() > minSparse && len(present) < cells.Len()/2 {
		s.present = present
	}
	if len(present) == 0 {
		present = []int{0, cells.Len() / 2, cells.Len() - 1}
	}
	s.some = present[0]
	hash := sha256.New()
	fmt.Fprintln(hash, sum)
	for _, n := range slices.Compact([]int{present[0], present[len(present)/2], present[len(present)-1]}) {
		coords, _ := cells.Chunks(n)
		key := stored.Key(coords)
		head, err := readHead(ctx, p.store, key)
		if err != nil {
			return s, &zarr.ChunkError{Key: key, Err: err}
		}
		fmt.Fprintf(hash, "%x\n", head)
	}
	s.digest = hash.Sum(nil)
	return s, nil
}

// readHead returns the start of an object, or nothing if it is absent.
func readHead(ctx context.Context, st store.Store, key string) ([]byte, error) {
	object, err := st.Open(ctx, key, store.Range{Length: sampleBytes})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer object.Close()
	head := make([]byte, min(object.Size(), sampleBytes))
	return head, object.ReadAt(ctx, head, 0)
}
