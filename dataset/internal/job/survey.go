package job

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// These decide how tasks are numbered and how a source is known, so they belong to the version of the records.
const (
	// A listing is given up after mostListed objects.
	mostListed = 1 << 20
	// In a grid of up to leastSparse cells, each is simply tried.
	leastSparse = 4096
	sampleBytes = 4 << 10
	// A subset of up to mostUnlisted cells may be read without a listing, if its array has unlistedShare times as many.
	mostUnlisted  = 1 << 16
	unlistedShare = 16
)

// Survey is what a look at the stored objects of a job's source shows.
type Survey struct {
	// Source is the array, on a store in which a listed chunk cannot vanish or change unnoticed.
	Source *handle.Node
	// Digest covers the objects' sizes and a sample of their bytes.
	Digest string
	// Stored is nil if the objects cannot be listed, or are too many.
	Stored *blocks.Inventory
	// Unlisted is true if no listing was tried, since it would cost more than reading what the job needs.
	Unlisted bool
	// Sample is a part of the array that is stored, if any is known to be.
	Sample blocks.Box

	// touching yields the cells that a box of the job's values needs.
	touching func(blocks.Box) iter.Seq[int]
}

// Sparse returns the stored objects if they are few enough to be visited alone, and otherwise nil.
func (s *Survey) Sparse() *blocks.Inventory {
	cells := blocks.CellsOf(s.Source).Len()
	if s.Stored == nil || cells <= leastSparse || len(s.Stored.Cells) >= cells/2 {
		return nil
	}
	return s.Stored
}

// Translate makes the survey's methods take the boxes of some other arrangement of the array, given where those lie in it.
func (s *Survey) Translate(inArray func(blocks.Box) blocks.Box) {
	touching := s.touching
	s.touching = func(box blocks.Box) iter.Seq[int] { return touching(inArray(box)) }
}

// Unsurveyed returns the survey of an array that has not been looked at. It asks for each version that it needs.
func Unsurveyed(n *handle.Node) *Survey {
	return &Survey{Source: n, Sample: blocks.Box{Shape: n.Array.Shape}, touching: blocks.CellsOf(n).Touching}
}

// TakeSurvey lists an array, and samples three of its objects.
func TakeSurvey(ctx context.Context, n *handle.Node) (*Survey, error) {
	cells := blocks.CellsOf(n)
	s := Unsurveyed(n)
	if cells.Len() == 0 {
		return s, nil
	}
	if err := s.list(ctx); err != nil {
		return nil, err
	}
	sampled := []int{0, cells.Len() / 2, cells.Len() - 1}
	if s.Stored != nil && len(s.Stored.Cells) > 0 {
		stored := s.Stored.Cells
		sampled = []int{stored[0], stored[len(stored)/2], stored[len(stored)-1]}
	}
	s.Sample = cells.Box(sampled[0])
	return s, s.sample(ctx, sampled)
}

// SurveyPart is TakeSurvey for some positions on each axis of an array. It opens only objects that
// hold some of them. The boxes that its methods take are those of a [blocks.Subset], and it has no Sample.
func SurveyPart(ctx context.Context, n *handle.Node, cuts []nd.Axis) (*Survey, error) {
	part := blocks.NewSubset(n, cuts)
	s := &Survey{Source: n, touching: part.Cells}
	if slices.Contains(part.Whole().Shape, 0) {
		return s, nil
	}
	s.Unlisted = !isWorthListing(n, part.Geometry())
	if !s.Unlisted {
		if err := s.list(ctx); err != nil {
			return nil, err
		}
	}
	// An object that is absent would not show whether the listing has the versions that are served.
	var sampled []int
	tried := 0
	for cell := range part.Cells(part.Whole()) {
		sampled = []int{cell}
		tried++
		if s.Stored == nil || tried == mostListed {
			break
		}
		if _, isStored := s.Stored.Sizes[cell]; isStored {
			break
		}
	}
	return s, s.sample(ctx, sampled)
}

// isWorthListing reports whether a listing of an array costs little beside reading a part of it.
func isWorthListing(n *handle.Node, part blocks.Geometry) bool {
	needed, all := blocks.Product(part.Objects.Counts(part.Shape)), blocks.CellsOf(n).Len()
	// Listing a file of another format reads all of its index, in many small pieces.
	_, isForeign := store.As[virtual.Foreign](n.Store)
	return all <= leastSparse && !isForeign || needed > min(mostUnlisted, all/unlistedShare)
}

// list sets Stored, unless the objects cannot be listed or are too many.
func (s *Survey) list(ctx context.Context) error {
	stored, err := blocks.TakeInventory(ctx, s.Source, mostListed)
	if objects.CannotList(err) || errors.Is(err, errs.ErrLimit) {
		return nil
	}
	s.Stored = stored
	return err
}

// sample sets Digest from the listing and some cells, and puts Source on its guarded store.
func (s *Survey) sample(ctx context.Context, sampled []int) (err error) {
	n, stored := s.Source, s.Stored
	cells := blocks.CellsOf(n)
	var sizes uint64
	if stored != nil {
		for cell, size := range stored.Sizes {
			hash := sha256.Sum256(fmt.Appendf(nil, "%d %d", cell, size))
			sizes += binary.LittleEndian.Uint64(hash[:])
		}
	}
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
			return &errs.ChunkError{Key: key, Err: err}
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
			return err
		}
	}
	if byVersion {
		return nil
	}
	s.Source, err = s.Source.Through(witness{objects.Wrapper{Store: s.Source.Store}})
	return err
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
