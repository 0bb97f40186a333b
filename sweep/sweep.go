package sweep

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

var (
	// ErrMissing reports a cell that has no value yet.
	ErrMissing = errors.New("the cell is missing")
	// ErrSpec reports a [Spec] that contradicts itself or lacks something.
	ErrSpec = errors.New("bad sweep spec")
	// ErrMismatch reports a stored sweep that differs from the one asked for.
	ErrMismatch = errors.New("the stored sweep is another one")
	// ErrFormat reports stored arrays that are no sweep, a damaged one, or one of a later version.
	ErrFormat = errors.New("unreadable sweep")
	// ErrFailed reports a run in which some cells failed, or a cell in which pipefunc stored an error.
	ErrFailed = errors.New("cells failed")
)

// Array is a sweep whose values have the Go type T, which may be any.
// It is safe for concurrent use, and other processes may use the same sweep.
type Array[T any] struct {
	*table
	elements elements[T]
	// saved is where an array in volatile memory persists, or nil.
	saved *savedCopy
	// owned is the store, if the array opened it and it needs closing.
	owned io.Closer
	// dumping is read-locked by each dump, and guards closed.
	dumping sync.RWMutex
	closed  bool
}

// Spec describes the sweep, with every default filled in.
func (a *Array[T]) Spec() Spec { return a.spec.clone() }

// Size returns the number of cells.
func (a *Array[T]) Size() int { return a.size }

// Rank returns the number of swept axes.
func (a *Array[T]) Rank() int { return len(a.shape) }

// Strides returns how far a step along each swept axis moves the linear index.
func (a *Array[T]) Strides() []int { return slices.Clone(a.strides) }

// Flush commits the cells that a packed array holds back. Every read and
// [Array.Close] do so too.
func (a *Array[T]) Flush(ctx context.Context) error { return a.flush(ctx) }

// Close flushes the array, persists it if it has had a dump since it last did,
// and releases its store if [OpenOrCreateIn] opened it. Later dumps fail with
// [io/fs.ErrClosed].
func (a *Array[T]) Close() error {
	a.dumping.Lock()
	defer a.dumping.Unlock()
	a.closed = true
	store := a.Flush
	if a.saved != nil && a.saved.stale.Load() {
		store = a.Persist
	}
	err := store(context.Background())
	a.shards.clear()
	if a.owned != nil {
		err = errors.Join(err, a.owned.Close())
		a.owned = nil
	}
	return err
}

// Cell is a place in the grid.
type Cell struct {
	// Linear is the cell's number in C order.
	Linear int
	// Index has its position on each swept axis.
	Index []int
}
