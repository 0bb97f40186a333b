// Package syncbatch lets a call that stores many objects sync each folder once, before the call
// returns, instead of once for each object. The batch reaches the store in the call's context.
//
// Of the project it imports only package sched.
package syncbatch

import (
	"context"
	"sync"

	"github.com/gozarr/zarr/internal/sys/sched"
)

// maxPending bounds the folders that a batch remembers.
const maxPending = 1024

// Batch holds the syncs that one store owes to one call. It is safe for concurrent use.
type Batch struct {
	store any

	mu       sync.Mutex
	pending  map[string]func() error // by folder
	finished bool
}

type contextKey struct{}

// Begin returns a context in which store may postpone syncs. No write that is
// made in it is durable until Finish has returned nil.
func Begin(ctx context.Context, store any) (context.Context, *Batch) {
	b := &Batch{store: store, pending: map[string]func() error{}}
	return context.WithValue(ctx, contextKey{}, b), b
}

// Of returns the batch that ctx has for store, which must be a pointer, or nil. A store
// that is wrapped gets none, since its wrapper may rely on each write being durable.
func Of(ctx context.Context, store any) *Batch {
	b, _ := ctx.Value(contextKey{}).(*Batch)
	if b == nil || b.store != store {
		return nil
	}
	return b
}

// Add is called after a change to folder. Either it keeps syncFolder, to call it once, or it
// calls discard, because it already has a sync of that folder which has yet to start.
//
// A batch that is full or finished syncs some folder at once, and Add returns the error of that.
func (b *Batch) Add(folder string, syncFolder func() error, discard func()) error {
	b.mu.Lock()
	if b.pending[folder] != nil {
		b.mu.Unlock()
		discard()
		return nil
	}
	due := syncFolder
	if !b.finished {
		due = b.evict()
		b.pending[folder] = syncFolder
	}
	b.mu.Unlock()
	if due == nil {
		return nil
	}
	return due()
}

// evict removes and returns any one sync if the batch is full.
func (b *Batch) evict() func() error {
	if len(b.pending) < maxPending {
		return nil
	}
	for folder, syncFolder := range b.pending {
		delete(b.pending, folder)
		return syncFolder
	}
	return nil
}

// Finish runs all pending syncs, inFlight at a time, and returns the error of one that failed.
// Neither a failure nor the end of ctx stops it, so what a failed call has stored is durable too.
func (b *Batch) Finish(ctx context.Context, inFlight int) error {
	b.mu.Lock()
	syncs := make([]func() error, 0, len(b.pending))
	for _, syncFolder := range b.pending {
		syncs = append(syncs, syncFolder)
	}
	b.pending = nil
	b.finished = true
	b.mu.Unlock()

	var failure error
	var once sync.Once
	_ = sched.Each(context.WithoutCancel(ctx), inFlight, len(syncs), func(i int) error { // no task fails
		if err := syncs[i](); err != nil {
			once.Do(func() { failure = err })
		}
		return nil
	})
	return failure
}
