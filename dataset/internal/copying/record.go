package copying

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// record fixes what a copy does, so that every part and every later run numbers the tasks alike.
// It lies in the work folder of the target, with a journal for each part and the temporary objects.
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
	// Subset is a fingerprint of the part that is copied, unless that is the whole source.
	Subset string `json:"subset,omitempty"`
	// Removal is what an overwrite has yet to remove.
	hierarchy.Removal
}

type recordedArray struct {
	Path string `json:"path"`
	blocks.Plan
}

func (j *Job) workKey(name string) string {
	return keypath.Join(keypath.Join(j.root, hierarchy.WorkFolder), name)
}

func (j *Job) recordKey() string { return keypath.Join(j.root, hierarchy.CopyRecordName) }

func (j *Job) saveRecord(ctx context.Context, cond store.Condition) error {
	return hierarchy.SaveRecord(ctx, j.dst, j.recordKey(), j.record, cond)
}

// continues returns why the job cannot take up a recorded copy, if it cannot.
func (j *Job) continues(old *record) error {
	switch {
	case old.Source == "":
		return fmt.Errorf("%w: what is unfinished in the target is a removal", job.ErrMismatch)
	case old.Subset != j.record.Subset:
		return fmt.Errorf("%w: the unfinished copy takes another part of its source", job.ErrMismatch)
	case old.Source != j.record.Source:
		return fmt.Errorf("%w: the unfinished copy has another source, or its source has changed", job.ErrMismatch)
	case old.Target != j.record.Target:
		return fmt.Errorf("%w: the unfinished copy has another layout, or another conversion of the values", job.ErrMismatch)
	case j.Memory != 0 && old.Memory != j.Memory:
		return fmt.Errorf("%w: the unfinished copy was planned for a memory budget of %d bytes", job.ErrMismatch, old.Memory)
	}
	return nil
}

// adopt makes a record the job's own.
func (j *Job) adopt(r record) error {
	damaged := fmt.Errorf("%s is %w: its plan does not suit the source", j.recordKey(), errs.ErrDamaged)
	if len(r.Arrays) != len(j.arrays) || r.Memory < 1 || !slices.Contains([]string{hierarchy.StateClearing, hierarchy.StateCopying, hierarchy.StatePublished}, r.State) {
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
