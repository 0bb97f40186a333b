// Package dataset runs jobs on whole arrays and hierarchies: it copies, rechunks, converts,
// appends, moves, verifies, compares and sums them up, and makes pyramids, all in bounded memory.
//
// It holds the API. The jobs that change a target are in its internal packages,
// and every job moves values through the one block engine.
package dataset

import (
	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/handle"
)

var (
	// ErrUnfinished reports a job that was begun and has not ended: one that is in
	// the way of a new job, or the stages before the one that was asked for.
	ErrUnfinished = job.ErrUnfinished
	// ErrMismatch reports two things that do not belong together: a resumed copy
	// and another source or plan, or two datasets that cannot be joined.
	ErrMismatch = job.ErrMismatch
	// ErrOverlap reports a target and a source of which one lies in the other.
	ErrOverlap = job.ErrOverlap
)

// BudgetError reports a [MaxMemory] in which a job cannot work. Its field Least is
// the smallest number of bytes that would do. It wraps [zarr.ErrLimit].
type BudgetError = blocks.BudgetError

// handleOf returns the handle that an array shares with package zarr.
func handleOf(a *zarr.Array) *handle.Node { return (*handle.Ref)(a).Current() }
