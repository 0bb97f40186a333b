package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// A batch of arrays shares one run of the block engine. Its bounds keep the listings
// that are held small, and let the findings of a long job appear as it goes.
const (
	batchArrays = 256
	batchBytes  = 1 << 30
	// listedAtOnce bounds the arrays that are listed side by side, each of which may keep many requests in flight.
	listedAtOnce = 8
)

// arrayCheck is one array on its way through a batch.
type arrayCheck struct {
	*handle.Node
	stored *blocks.Inventory
	// sum is nil unless the values are digested.
	sum hash.Hash

	mu       sync.Mutex
	failures map[string]*zarr.ChunkError
}

func (v *verifier) verifyArrays(ctx context.Context) (verified []VerifiedArray, err error) {
	for _, a := range v.arrays {
		v.totalBytes += progressBytes(a)
	}
	var batch []*arrayCheck
	bytes := 0.0
	for i, a := range v.arrays {
		batch = append(batch, &arrayCheck{Node: a, failures: map[string]*zarr.ChunkError{}})
		bytes += progressBytes(a)
		if len(batch) < batchArrays && bytes < batchBytes && i+1 < len(v.arrays) {
			continue
		}
		if err := v.decode(ctx, batch, bytes); err != nil {
			return nil, err
		}
		for _, c := range batch {
			if err := v.reportArray(ctx, c); err != nil {
				return nil, err
			}
			verified = append(verified, VerifiedArray{keypath.Relative(v.root, c.Path), len(c.stored.Cells), c.digest()})
		}
		v.doneBytes += bytes
		v.reach(0)
		batch, bytes = nil, 0
	}
	return verified, nil
}

// decode lists and reads some arrays, which have so many bytes of values.
func (v *verifier) decode(ctx context.Context, batch []*arrayCheck, bytes float64) error {
	var group sched.Group
	group.Start(ctx, sched.Limits{Waiting: store.TraitsOf(v.st).Reads, Total: listedAtOnce})
	err := group.For(len(batch), func(i int) (err error) {
		batch[i].stored, err = job.FindStored(ctx, batch[i].Node)
		return err
	})
	group.Stop()
	if err != nil {
		return err
	}
	o := v.Streaming(v.st)
	o.Progress = func(done, total int64) { v.reach(bytes * float64(done) / float64(max(total, 1))) }
	var digests, checks []*blocks.Transfer
	for _, c := range batch {
		if c.Unreadable == nil && !v.StoredOnly {
			digests = append(digests, c.digesting())
		}
	}
	if digests != nil {
		if err := blocks.Run(ctx, o, digests...); err != nil {
			return err
		}
		o.Progress = nil
	}
	// A digest stops at its first failure, so a pass over the objects finds the rest.
	for _, c := range batch {
		if c.Unreadable == nil && (v.StoredOnly || c.hasFailed()) {
			checks = append(checks, blocks.CheckObjects(c.Node, c.stored, c.fail))
		}
	}
	return blocks.Run(ctx, o, checks...)
}

func (c *arrayCheck) fail(failure *zarr.ChunkError) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures[failure.Key] = failure
	return nil
}

func (c *arrayCheck) hasFailed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.failures) > 0
}

// digesting returns the transfer that hashes the array's values.
func (c *arrayCheck) digesting() *blocks.Transfer {
	c.sum = sha256.New()
	return blocks.New(untilFailure{blocks.Whole(c.Node), c}, nil, blocks.Visitor{
		Like: blocks.Geometry{Shape: c.Array.Shape, DType: c.Array.DType, Ordered: true},
		Visit: func(_ context.Context, _ blocks.Box, values nd.View, _ int) error {
			if c.hasFailed() {
				return nil
			}
			return blocks.WriteCanonical(c.sum, values)
		},
	})
}

func (c *arrayCheck) digest() string {
	if c.sum == nil || c.hasFailed() {
		return ""
	}
	return hex.EncodeToString(c.sum.Sum(nil))
}

// untilFailure is a source that notes the first chunk that fails, and then reads nothing, so that the other arrays go on.
type untilFailure struct {
	blocks.Source
	check *arrayCheck
}

func (s untilFailure) Read(ctx context.Context, box blocks.Box, dst nd.View, scratch int) error {
	if s.check.hasFailed() {
		return nil
	}
	err := s.Source.Read(ctx, box, dst, scratch)
	if failure, ok := errors.AsType[*zarr.ChunkError](err); ok && ctx.Err() == nil {
		return s.check.fail(failure)
	}
	return err
}

func (v *verifier) reportArray(ctx context.Context, c *arrayCheck) error {
	// Where the place of the chunks is not known, none can be called stray or absent.
	if !c.Array.Unplaced {
		slices.SortFunc(c.stored.Others, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
		for _, other := range c.stored.Others {
			name := keypath.Relative(c.Path, other.Key)
			if !metadata.IsDocument(name) && !hierarchy.IsJobFile(name) {
				v.found(ProblemStray, other.Key, nil)
			} else if err := v.checkJobFile(ctx, c.Path, name); err != nil {
				return err
			}
		}
		if err := v.reportAbsent(ctx, c.Node, c.stored.Cells); err != nil {
			return err
		}
	}
	if c.Unreadable != nil {
		v.found(ProblemUnreadable, keypath.Join(c.Path, c.Name()), c.Unreadable)
	}
	for _, key := range slices.Sorted(maps.Keys(c.failures)) {
		problem := ProblemUnreadable
		if errors.Is(c.failures[key], zarr.ErrDamaged) {
			problem = ProblemDamaged
		}
		v.found(problem, key, c.failures[key].Err)
	}
	return nil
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

// reach reports that so many bytes of the current batch are done.
func (v *verifier) reach(bytes float64) {
	const most = 1 << 62
	if v.Progress != nil {
		v.Progress(int64(min(v.doneBytes+bytes, most)), int64(min(v.totalBytes, most)))
	}
}

func progressBytes(a *handle.Node) float64 {
	return float64(blocks.Product(a.Array.Shape)) * float64(max(a.Array.DType.Size(), 1))
}
