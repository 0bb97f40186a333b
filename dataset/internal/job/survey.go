package job

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/store"
)

// These decide how tasks are numbered and how a source is known, so they belong to the version of the records.
const (
	// A listing is given up after mostListed objects.
	mostListed = 1 << 20
	// In a grid of up to leastSparse cells, each is simply tried.
	leastSparse = 4096
	sampleBytes = 4 << 10
)

// Survey is what a look at the stored objects of a job's source shows.
type Survey struct {
	// Source is the array, on a store in which a listed chunk cannot vanish or change unnoticed.
	Source *handle.Node
	// Digest covers the objects' sizes and a sample of their bytes.
	Digest string
	// Stored is nil if the objects cannot be listed, or are too many.
	Stored *blocks.Inventory
	// Sample is a part of the array that is stored, if any is known to be.
	Sample blocks.Box
}

// Sparse returns the stored objects if they are few enough to be visited alone, and otherwise nil.
func (s *Survey) Sparse() *blocks.Inventory {
	cells := blocks.CellsOf(s.Source).Len()
	if s.Stored == nil || cells <= leastSparse || len(s.Stored.Cells) >= cells/2 {
		return nil
	}
	return s.Stored
}

// TakeSurvey lists an array, and samples three of its objects.
func TakeSurvey(ctx context.Context, n *handle.Node) (*Survey, error) {
	s := &Survey{Source: n, Sample: blocks.Box{Shape: n.Array.Shape}}
	cells := blocks.CellsOf(n)
	if cells.Len() == 0 {
		return s, nil
	}
	sampled := []int{0, cells.Len() / 2, cells.Len() - 1}
	var sizes uint64
	stored, err := blocks.TakeInventory(ctx, n, mostListed)
	switch {
	case objects.CannotList(err) || errors.Is(err, errs.ErrLimit):
	case err != nil:
		return nil, err
	default:
		s.Stored = stored
		for cell, size := range stored.Sizes {
			hash := sha256.Sum256(fmt.Appendf(nil, "%d %d", cell, size))
			sizes += binary.LittleEndian.Uint64(hash[:])
		}
		if count := len(stored.Cells); count > 0 {
			sampled = []int{stored.Cells[0], stored.Cells[count/2], stored.Cells[count-1]}
		}
	}
	s.Sample = cells.Box(sampled[0])
	hash := sha256.New()
	fmt.Fprintln(hash, sizes)
	// Some services list an object under another version than they serve it with.
	byVersion := s.ListsVersions()
	agrees := byVersion && len(stored.Cells) == 0
	for _, cell := range slices.Compact(sampled) {
		coords, _ := cells.Chunks(cell)
		key := n.Pipeline.Key(coords)
		head, version, err := readHead(ctx, n.Store, key)
		if err != nil {
			return nil, &errs.ChunkError{Key: key, Err: err}
		}
		fmt.Fprintf(hash, "%x\n", head)
		if byVersion && version != "" {
			place, listed := slices.BinarySearch(stored.Cells, cell)
			agrees = agrees || !listed || stored.Versions[place] == blocks.HashVersion(version)
		}
	}
	s.Digest = hex.EncodeToString(hash.Sum(nil))
	if s.Stored != nil {
		if s.Source, err = stored.Guarded(ctx, agrees); err != nil {
			return nil, err
		}
	}
	if byVersion {
		return s, nil
	}
	s.Source, err = s.Source.Through(witness{objects.Wrapper{Store: s.Source.Store}})
	return s, err
}

// readHead returns the start of an object and its version, or nothing if it is absent.
func readHead(ctx context.Context, st store.Store, key string) ([]byte, store.Version, error) {
	object, err := st.Open(ctx, key, store.Range{Length: sampleBytes})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	defer object.Close()
	head := make([]byte, min(object.Size(), sampleBytes))
	return head, object.Version(), object.ReadAt(ctx, head, 0)
}
