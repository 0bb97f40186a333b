package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func (v *verifier) verifyArray(ctx context.Context, a *handle.Node) (VerifiedArray, error) {
	result := VerifiedArray{Path: keypath.Relative(v.root, a.Path)}
	stored, err := blocks.TakeInventory(ctx, a, 0)
	if errors.Is(err, zarr.ErrCannotList) {
		stored, err = blocks.Probe(ctx, a)
	}
	if err != nil {
		return result, err
	}
	result.Objects = len(stored.Cells)
	slices.SortFunc(stored.Others, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	for _, other := range stored.Others {
		if !metadata.IsDocument(keypath.Relative(a.Path, other.Key)) {
			v.found(ProblemStray, other.Key, nil)
		}
	}
	if err := v.reportAbsent(ctx, a, stored.Cells); err != nil {
		return result, err
	}
	if a.Unreadable != nil {
		v.found(ProblemUnreadable, keypath.Join(a.Path, a.Name()), a.Unreadable)
		return result, nil
	}
	failures := map[string]*zarr.ChunkError{}
	if !v.StoredOnly {
		result.Digest, err = v.digest(ctx, a)
		first, inChunk := errors.AsType[*zarr.ChunkError](err)
		if !inChunk || ctx.Err() != nil {
			return result, err
		}
		failures[first.Key] = first
	}
	// A read stops at its first failure, so a pass over the objects finds the rest.
	return result, v.checkObjects(ctx, a, stored, failures)
}

func (v *verifier) reportAbsent(ctx context.Context, a *handle.Node, stored []int) error {
	cells := blocks.CellsOf(a)
	if absent := cells.Len() - len(stored); v.StoredOnly && absent > 0 {
		v.counts[ProblemAbsent] += int64(absent)
		return nil
	}
	for cell := range cells.Len() {
		if len(stored) > 0 && stored[0] == cell {
			stored = stored[1:]
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		coords, _ := cells.Chunks(cell)
		v.found(ProblemAbsent, a.Pipeline.Key(coords), nil)
	}
	return nil
}

func (v *verifier) digest(ctx context.Context, a *handle.Node) (string, error) {
	sum := sha256.New()
	err := blocks.Stream(ctx, blocks.Whole(a), v.optionsFor(a), func(values nd.View) error { return blocks.WriteCanonical(sum, values) })
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// checkObjects decodes each stored object on its own. It reports those that fail, and the failures that are known.
func (v *verifier) checkObjects(ctx context.Context, a *handle.Node, stored *blocks.Inventory, failures map[string]*zarr.ChunkError) error {
	var mu sync.Mutex
	check := blocks.CheckObjects(a, stored, func(failure *zarr.ChunkError) error {
		mu.Lock()
		defer mu.Unlock()
		failures[failure.Key] = failure
		return nil
	})
	if err := blocks.Run(ctx, v.optionsFor(a), check); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(failures)) {
		problem := ProblemUnreadable
		if errors.Is(failures[key], zarr.ErrDamaged) {
			problem = ProblemDamaged
		}
		v.found(problem, key, failures[key].Err)
	}
	return nil
}

// optionsFor makes the progress through one array part of that through all.
func (v *verifier) optionsFor(a *handle.Node) blocks.Options {
	o := v.Streaming(v.st)
	o.Progress = func(done, total int64) { v.reach(a, float64(done)/float64(max(total, 1))) }
	return o
}

// reach reports that a share of the current array is done.
func (v *verifier) reach(a *handle.Node, share float64) {
	const most = 1 << 62
	if v.Progress != nil {
		v.Progress(int64(min(v.doneBytes+share*progressBytes(a), most)), int64(min(v.totalBytes, most)))
	}
}

func progressBytes(a *handle.Node) float64 {
	return float64(blocks.Product(a.Array.Shape)) * float64(max(a.Array.DType.Size(), 1))
}
