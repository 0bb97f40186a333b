package dataset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/store"
)

// An unfinished copy keeps a folder in its target, which holds the record, a
// journal for each part, and the temporary objects. The record comes before
// anything else is changed, and goes last.
const (
	workFolder    = ".gozarr-copy"
	recordName    = "record.json"
	recordVersion = 1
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
	// ClearPrefixed lists those in which only [meta.PrefixedChunks] are.
	ClearPrefixed []string `json:"clear_prefixed,omitempty"`
}

type recordedArray struct {
	Path string `json:"path"`
	rechunk.Plan
}

// clearAlso adds the folders in which another copy, to the folder dir, may have left chunks.
func (r *record) clearAlso(dir string, other *record) {
	for _, a := range other.Arrays {
		r.Clear = append(r.Clear, objects.Join(dir, a.Path))
	}
	for _, folder := range other.Clear {
		r.Clear = append(r.Clear, objects.Join(dir, folder))
	}
	for _, folder := range other.ClearPrefixed {
		r.ClearPrefixed = append(r.ClearPrefixed, objects.Join(dir, folder))
	}
}

func (j *copyJob) workKey(name string) string {
	return objects.Join(objects.Join(j.root, workFolder), name)
}

// loadJSON reads a file of ours, whose field "version" must be recordVersion.
func loadJSON(ctx context.Context, st store.Store, key string, value any) (found bool, err error) {
	data, err := objects.Read(ctx, st, key, meta.MaxDocumentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("%s: %w", key, err)
	}
	var head struct{ Version int }
	if err = json.Unmarshal(data, &head); err == nil && head.Version != recordVersion {
		return true, fmt.Errorf("%s has version %d, and this program knows only %d: %w", key, head.Version, recordVersion, errors.ErrUnsupported)
	}
	if err = errors.Join(err, json.Unmarshal(data, value)); err != nil {
		return true, fmt.Errorf("%s is %w: %w", key, zarr.ErrDamaged, err)
	}
	return true, nil
}

func saveJSON(ctx context.Context, st store.Writer, key string, value any, cond store.Condition) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = st.Put(ctx, key, append(data, '\n'), cond)
	}
	return inNode(key, err)
}

func (j *copyJob) saveRecord(ctx context.Context, cond store.Condition) error {
	return saveJSON(ctx, j.dst, j.workKey(recordName), j.record, cond)
}

// continues returns why the job cannot take up a recorded copy, if it cannot.
func (j *copyJob) continues(old *record) error {
	switch {
	case old.Source != j.record.Source:
		return fmt.Errorf("%w: the unfinished copy has another source, or its source has changed", ErrMismatch)
	case old.Target != j.record.Target:
		return fmt.Errorf("%w: the unfinished copy has another layout", ErrMismatch)
	case j.memory != 0 && old.Memory != j.memory:
		return fmt.Errorf("%w: the unfinished copy was planned for a memory budget of %d bytes", ErrMismatch, old.Memory)
	}
	return nil
}

// adopt makes a record the job's own.
func (j *copyJob) adopt(r record) error {
	damaged := fmt.Errorf("%s is %w: its plan does not suit the source", j.workKey(recordName), zarr.ErrDamaged)
	if len(r.Arrays) != len(j.arrays) || r.Memory < 1 || !slices.Contains([]string{stateClearing, stateCopying, statePublished}, r.State) {
		return damaged
	}
	for i, a := range j.arrays {
		plan := r.Arrays[i].Plan
		suits := func(per []int) bool {
			return len(per) == len(a.shape) && !slices.ContainsFunc(per, func(n int) bool { return n < 1 })
		}
		if !suits(plan.Write) || plan.Spread != nil && (a.raw != nil || !suits(plan.Spread)) {
			return damaged
		}
		if a.adopt(plan, a.survey.present); a.blockBytes() > r.Memory {
			return damaged
		}
	}
	j.record = r
	return nil
}
