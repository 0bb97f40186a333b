package copying

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// beginReplacing makes the last checks of an overwrite, and stores a record of the
// folders that hold old chunks, since the metadata that tells will be the first to go.
// old is the record of an unfinished copy that is replaced, or nil.
func (j *Job) beginReplacing(ctx context.Context, old *record) error {
	removal, nodes, err := j.planReplacing(ctx)
	if err != nil {
		return err
	}
	if old != nil && old.ID != "" && !strings.ContainsAny(old.ID, `/\`) {
		j.record.ID = old.ID // so that its temporary objects are found
	}
	// A repository keeps what is replaced.
	if hierarchy.IsTransaction(j.dst) {
		j.record.State = hierarchy.StateClearing
		return j.saveRecord(ctx, store.Condition{})
	}
	if !slices.Contains(nodes, "") {
		nodes = append(nodes, "")
	}
	if err := j.checkApart(ctx, nodes); err != nil {
		return err
	}
	// An unfinished copy has nothing to lose.
	if old == nil || old.State == hierarchy.StatePublished {
		if isShared(j.Settings) {
			j.Warn("the whole source is decoded here before the old target goes; to spare that, remove the target first")
		}
		if err := j.verifySource(ctx); err != nil {
			return fmt.Errorf("the target is left as it was: %w", err)
		}
	}
	j.record.Removal = removal
	j.record.State = hierarchy.StateClearing
	return j.saveRecord(ctx, store.Condition{})
}

// planReplacing makes the checks of an overwrite that store nothing and read no values.
// It returns what is to be removed, and the folders of the old nodes.
func (j *Job) planReplacing(ctx context.Context) (removal hierarchy.Removal, nodes []string, err error) {
	err = hierarchy.CheckRemovable(ctx, j.dst, j.root)
	// A repository has nothing but nodes in the target's folder.
	if err != nil || hierarchy.IsTransaction(j.dst) {
		return removal, nil, err
	}
	arrays := slices.Collect(maps.Keys(j.picked.nodes.Arrays()))
	removal, nodes, err = hierarchy.PlanRemoval(ctx, j.dst, j.root, arrays, j.roomTest())
	if err != nil {
		return removal, nil, err
	}
	return removal, nodes, j.checkSourceLinks(ctx)
}

// verifySource decodes and converts every chunk of the source that the copy needs. What an overwrite
// removes may be the only sound copy of a chunk that is damaged there.
func (j *Job) verifySource(ctx context.Context) error {
	var transfers []*blocks.Transfer
	for _, a := range j.arrays {
		if a.isDerived() || a.IsVirtual() { // a repository keeps what is overwritten
			continue
		}
		if a.isCut() {
			t, err := a.checkPart(ctx)
			if err != nil {
				return errs.In(a.Rel, err)
			}
			t.Name = a.Rel
			transfers = append(transfers, t)
			continue
		}
		t := blocks.CheckObjects(a.survey.Source, a.survey.Stored, func(failure *errs.ChunkError) error {
			if a.AsStored && errors.Is(failure, codec.ErrUnsupported) {
				return nil
			}
			return failure
		})
		t.Name = a.Rel
		transfers = append(transfers, t)
	}
	if err := blocks.Run(ctx, blocks.Options{Memory: j.record.Memory}, transfers...); err != nil {
		return err
	}
	return j.takenSources().CheckStillThere(ctx)
}

// clear removes what the copy overwrites.
func (j *Job) clear(ctx context.Context) error {
	if j.Parts > 0 && j.Stage != job.StagePrepare {
		return fmt.Errorf("stage %q is %w; run it again first", job.StagePrepare, job.ErrUnfinished)
	}
	defer pipeline.ChangedBelow(j.dst, j.root)
	if err := j.record.Run(ctx, j.dst, j.root); err != nil {
		return err
	}
	if err := j.removeWork(ctx, j.record.ID); err != nil {
		return err
	}
	j.record.Removal = hierarchy.Removal{}
	j.record.State = hierarchy.StateCopying
	return j.saveRecord(ctx, store.Condition{})
}
