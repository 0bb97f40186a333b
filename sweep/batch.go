package sweep

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	batchCells = 1 << 16
	batchBytes = 32 << 20
	batchDelay = time.Second
	// blobOverhead is what holding and locating a value costs besides its bytes.
	blobOverhead = 32
)

// batch holds the cells of a packed table until they are committed together.
type batch struct {
	// commit is held while a batch is written, so that batches land in order.
	commit sync.Mutex

	mu        sync.Mutex
	pending   map[int][][]byte
	bytes     int
	committed time.Time
}

// put stores sorted, distinct cells: at once, or in a packed table by and by.
func (t *table) put(ctx context.Context, cells []int, blobs [][]byte) error {
	if !t.spec.Packed {
		return t.write(ctx, cells, blobs)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	b := &t.batch
	b.mu.Lock()
	for i, cell := range cells {
		b.pending[cell] = t.cellBlobs(blobs, i)
	}
	b.bytes += blobBytes(blobs) + blobOverhead*len(cells)*t.block
	due := len(b.pending) >= batchCells || b.bytes >= batchBytes || time.Since(b.committed) >= batchDelay
	if due {
		b.committed = time.Now() // so that other writers go on gathering meanwhile
	}
	b.mu.Unlock()
	if due {
		return t.flush(ctx)
	}
	return nil
}

// flush commits the pending cells. If that fails they stay pending.
func (t *table) flush(ctx context.Context) error {
	if !t.spec.Packed {
		return nil
	}
	b := &t.batch
	b.commit.Lock()
	defer b.commit.Unlock()

	b.mu.Lock()
	taken, bytes := b.pending, b.bytes
	if len(taken) == 0 {
		b.mu.Unlock()
		return nil
	}
	b.pending, b.bytes = make(map[int][][]byte, len(taken)), 0
	b.mu.Unlock()

	cells := slices.Sorted(maps.Keys(taken))
	blobs := make([][]byte, 0, len(cells)*t.width)
	for _, cell := range cells {
		blobs = append(blobs, taken[cell]...)
	}
	err := t.write(ctx, cells, blobs)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.committed = time.Now()
	if err != nil {
		maps.Copy(taken, b.pending) // later dumps win
		b.pending, b.bytes = taken, b.bytes+bytes
	}
	return err
}

func blobBytes(blobs [][]byte) (n int) {
	for _, blob := range blobs {
		n += len(blob)
	}
	return n
}
