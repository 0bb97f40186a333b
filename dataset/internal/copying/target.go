package copying

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// start is what a copy does about what it finds at its target.
type start int

const (
	startNew start = iota
	// startJoining takes up, or shares in, the recorded copy.
	startJoining
	startReplacing
	// startConfirming compares a node that has no record with the source.
	startConfirming
)

// inspect looks at the target, and returns its record if it has one.
func (j *Job) inspect(ctx context.Context) (start, *record, error) {
	// Whatever a copy stores is covered by its record or else by its metadata, so
	// looking in this order cannot mistake the chunks of another part for strays.
	stray, err := j.findStray(ctx)
	if err != nil {
		return 0, nil, err
	}
	old := new(record)
	found, err := hierarchy.LoadRecord(ctx, j.dst, j.recordKey(), old)
	if err == nil && found && j.Resume {
		err = j.continues(old)
	}
	switch {
	case found && j.Resume && err == nil:
		return startJoining, old, nil
	case found && j.Overwrite:
		return startReplacing, old, nil
	case err != nil:
		return 0, nil, err
	case found:
		return 0, nil, fmt.Errorf("the target holds an %w copy: %w", job.ErrUnfinished, fs.ErrExist)
	}
	exists, err := hierarchy.Exists(ctx, j.dst, j.root)
	switch {
	case err != nil:
		return 0, nil, err
	case exists && j.Overwrite:
		return startReplacing, nil, nil
	case exists && j.Resume:
		return startConfirming, nil, nil
	case exists:
		return 0, nil, fmt.Errorf("the target is a Zarr array or group: %w", fs.ErrExist)
	case stray != "":
		return 0, nil, fmt.Errorf("the target's folder is not empty, and is no Zarr node that could be overwritten; it holds %q: %w", stray, fs.ErrExist)
	case j.Stage == job.StageFinish:
		return 0, nil, fmt.Errorf("the stages before %q are %w: no copy has begun here", j.Stage, job.ErrUnfinished)
	}
	return startNew, nil, nil
}

// findStray returns a key in the target's folder that is not a hidden file of others, if there is one.
func (j *Job) findStray(ctx context.Context) (string, error) {
	for entry, err := range objects.List(ctx, j.dst, j.root, true) {
		if entry.Link != "" {
			return entry.Link, nil
		}
		if err != nil {
			return "", err
		}
		if name := keypath.Relative(j.root, entry.Key); !strings.HasPrefix(name, ".") || metadata.IsDocument(name) {
			return entry.Key, nil
		}
	}
	return "", nil
}

// begin records a new copy or joins a recorded one, and clears what it replaces.
// It reports whether the target is a node that has no record instead.
func (j *Job) begin(ctx context.Context) (finished bool, err error) {
	// Of several parts that begin at once, one stores the record, and the others look again.
	err = objects.Retry(ctx, func() error {
		finished, err = j.tryToBegin(ctx)
		return err
	})
	if err != nil || finished || j.record.State != hierarchy.StateClearing {
		return finished, err
	}
	return false, j.clear(ctx)
}

func (j *Job) tryToBegin(ctx context.Context) (finished bool, err error) {
	how, old, err := j.inspect(ctx)
	switch {
	case err != nil:
		return false, err
	case how == startConfirming:
		return true, nil
	case how == startJoining:
		return false, j.adopt(*old)
	}
	if err := j.adopt(j.record); err != nil {
		return false, err
	}
	j.record.ID = rand.Text()
	if how == startReplacing {
		return false, j.beginReplacing(ctx, old)
	}
	if err := j.dropOrphanJournals(ctx); err != nil {
		return false, err
	}
	if err := j.saveRecord(ctx, store.Condition{IfAbsent: true}); err != nil {
		return false, err
	}
	// Other parts may have done the whole copy since the target was inspected.
	finished, err = hierarchy.Exists(ctx, j.dst, j.root)
	if !finished {
		return false, err
	}
	return true, j.dst.Delete(ctx, j.recordKey(), store.Condition{})
}
