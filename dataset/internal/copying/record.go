package copying

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

// An unfinished copy keeps a folder in its target, which holds the record, a
// journal for each part, and the temporary objects. The record comes before
// anything else is changed, and goes last.
const (
	workFolder = ".gozarr-copy"
	recordName = "record.json"
)

// The states of a record, in order.
const (
	// stateClearing means that what the copy overwrites is not yet all gone.
	stateClearing = "clearing"
	stateCopying  = "copying"
	// statePublished means that the target is complete, and the journal no longer is.
	statePublished = "published"
)

// record fixes what a copy does, so that every part and every later run numbers the tasks alike.
type record struct {
	Version int    `json:"version"`
	State   string `json:"state"`
	// ID names the copy's folder in a temporary store of the user's.
	ID string `json:"id"`
	// Source and Target are fingerprints.
	Source string          `json:"source"`
	Target string          `json:"target"`
	Memory int             `json:"memory"`
	Arrays []recordedArray `json:"arrays"`
	// Clear lists the folders whose chunks are still to be removed.
	Clear []string `json:"clear,omitempty"`
	// ClearPrefixed lists those in which only [hierarchy.PrefixedChunks] are.
	ClearPrefixed []string `json:"clear_prefixed,omitempty"`
}

type recordedArray struct {
	Path string `json:"path"`
	blocks.Plan
}

// clearAlso adds the folders in which another copy, to the folder dir, may have left chunks.
func (r *record) clearAlso(dir string, other *record) {
	for _, a := range other.Arrays {
		r.Clear = append(r.Clear, keypath.Join(dir, a.Path))
	}
	for _, folder := range other.Clear {
		r.Clear = append(r.Clear, keypath.Join(dir, folder))
	}
	for _, folder := range other.ClearPrefixed {
		r.ClearPrefixed = append(r.ClearPrefixed, keypath.Join(dir, folder))
	}
}

func (j *Job) workKey(name string) string {
	return keypath.Join(keypath.Join(j.root, workFolder), name)
}

func (j *Job) saveRecord(ctx context.Context, cond store.Condition) error {
	return job.SaveRecord(ctx, j.dst, j.workKey(recordName), j.record, cond)
}

// continues returns why the job cannot take up a recorded copy, if it cannot.
func (j *Job) continues(old *record) error {
	switch {
	case old.Source != j.record.Source:
		return fmt.Errorf("%w: the unfinished copy has another source, or its source has changed", job.ErrMismatch)
	case old.Target != j.record.Target:
		return fmt.Errorf("%w: the unfinished copy has another layout", job.ErrMismatch)
	case j.Memory != 0 && old.Memory != j.Memory:
		return fmt.Errorf("%w: the unfinished copy was planned for a memory budget of %d bytes", job.ErrMismatch, old.Memory)
	}
	return nil
}

// adopt makes a record the job's own.
func (j *Job) adopt(r record) error {
	damaged := fmt.Errorf("%s is %w: its plan does not suit the source", j.workKey(recordName), errs.ErrDamaged)
	if len(r.Arrays) != len(j.arrays) || r.Memory < 1 || !slices.Contains([]string{stateClearing, stateCopying, statePublished}, r.State) {
		return damaged
	}
	for i, a := range j.arrays {
		plan := r.Arrays[i].Plan
		if !a.Suits(plan) {
			return damaged
		}
		a.Adopt(plan)
		if a.BlockBytes() > r.Memory {
			return damaged
		}
	}
	j.record = r
	return nil
}
