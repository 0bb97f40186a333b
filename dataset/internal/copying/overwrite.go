package copying

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// beginReplacing makes the last checks of an overwrite, and stores a record of the
// folders that hold old chunks, since the metadata that tells will be the first to go.
// old is the record of an unfinished copy that is replaced, or nil.
func (j *Job) beginReplacing(ctx context.Context, old *record) error {
	if err := hierarchy.RefuseLink(ctx, j.dst, j.root); err != nil {
		return err
	}
	j.record.clearAlso("", &record{Arrays: j.record.Arrays})
	if old != nil {
		j.record.clearAlso("", old)
	}
	if old != nil && old.ID != "" && !strings.ContainsAny(old.ID, `/\`) {
		j.record.ID = old.ID // so that its temporary objects are found
	}
	nodes, err := j.findOldNodes(ctx)
	if err != nil {
		return err
	}
	if err := j.checkApart(ctx, nodes); err != nil {
		return err
	}
	if err := j.checkSourceLinks(ctx); err != nil {
		return err
	}
	// An unfinished copy has nothing to lose, and one that is shared is too large for one process to read.
	if old == nil && j.Parts <= 1 && j.Stage == "" {
		if err := j.verifySource(ctx); err != nil {
			return fmt.Errorf("the target is left as it was: %w", err)
		}
	}
	slices.Sort(j.record.Clear)
	slices.Sort(j.record.ClearPrefixed)
	j.record.Clear = slices.Compact(j.record.Clear)
	j.record.State = stateClearing
	return j.saveRecord(ctx, store.Condition{})
}

// findOldNodes returns the folders of the target's nodes, the root among them. It
// enters those that hold chunks in the record, and those of unfinished copies below the root.
func (j *Job) findOldNodes(ctx context.Context) ([]string, error) {
	keys, _, err := hierarchy.ListOwn(ctx, j.dst, j.root)
	if err != nil {
		return nil, err
	}
	folders := map[string]hierarchy.Chunks{"": hierarchy.NoChunks}
	for _, key := range keys {
		rel := keypath.Relative(j.root, key)
		if dir, isRecord := strings.CutSuffix(rel, "/"+workFolder+"/"+recordName); isRecord {
			if err := j.clearUnfinished(ctx, dir, key); err != nil {
				return nil, err
			}
		}
		dir, name := path.Split(rel)
		if name != metadata.NodeV3 && name != metadata.ArrayV2 && name != metadata.GroupV2 {
			continue
		}
		beside, err := hierarchy.ChunksBeside(ctx, j.dst, key)
		if err != nil {
			return nil, err
		}
		dir = strings.TrimSuffix(dir, "/")
		folders[dir] = max(folders[dir], beside)
	}
	for dir, chunks := range folders {
		switch chunks {
		case hierarchy.AnyChunks:
			j.record.Clear = append(j.record.Clear, dir)
		case hierarchy.PrefixedChunks:
			j.record.ClearPrefixed = append(j.record.ClearPrefixed, dir)
		}
	}
	return slices.Collect(maps.Keys(folders)), nil
}

// clearUnfinished enters the arrays of a copy to the folder dir, whose record has the given key.
func (j *Job) clearUnfinished(ctx context.Context, dir, key string) error {
	var inner record
	_, err := job.LoadRecord(ctx, j.dst, key, &inner)
	// A record that cannot be understood only leaves its chunks behind.
	if err != nil && !errors.Is(err, errs.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	j.record.clearAlso(dir, &inner)
	return nil
}

// verifySource decodes every chunk of the source. What an overwrite removes may
// be the only sound copy of a chunk that is damaged there.
func (j *Job) verifySource(ctx context.Context) error {
	var transfers []*blocks.Transfer
	for _, a := range j.arrays {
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
	return j.sources.CheckStillThere(ctx)
}

// clear removes the old metadata and only then the old chunks, so that nobody
// reads what is left as an array with gaps.
func (j *Job) clear(ctx context.Context) error {
	if j.Parts > 0 && j.Stage != job.StagePrepare {
		return fmt.Errorf("stage %q is %w; run it again first", job.StagePrepare, job.ErrUnfinished)
	}
	defer pipeline.ChangedAll()
	for _, name := range []string{metadata.ConsolidatedV2, metadata.NodeV3, metadata.GroupV2, metadata.ArrayV2} {
		if err := j.dst.Delete(ctx, keypath.Join(j.root, name), store.Condition{}); err != nil {
			return err
		}
	}
	keys, doomed, err := hierarchy.ListOwn(ctx, j.dst, j.root)
	if err != nil {
		return err
	}
	var chunks []string
	for _, key := range keys {
		if rel := keypath.Relative(j.root, key); describesOldValues(rel) {
			doomed = append(doomed, key)
		} else if j.record.clears(rel) {
			chunks = append(chunks, key)
		}
	}
	if err := objects.DeleteAll(ctx, j.dst, doomed); err != nil {
		return err
	}
	if err := errors.Join(hierarchy.Refresh(ctx, j.dst, 2, j.root), hierarchy.Refresh(ctx, j.dst, 3, j.root)); err != nil {
		return err
	}
	if err := objects.DeleteAll(ctx, j.dst, chunks); err != nil {
		return err
	}
	if err := j.removeWork(ctx, j.record.ID); err != nil {
		return err
	}
	j.record.Clear, j.record.ClearPrefixed = nil, nil
	j.record.State = stateCopying
	return j.saveRecord(ctx, store.Condition{})
}

// describesOldValues reports whether a key below the target is metadata, or the record of another job.
func describesOldValues(rel string) bool {
	name := path.Base(rel)
	return metadata.IsDocument(name) || name == hierarchy.AppendRecordName || strings.Contains(rel, "/"+workFolder+"/")
}

// clears reports whether a key below the target is an old chunk that the record dooms.
func (r *record) clears(rel string) bool {
	return slices.ContainsFunc(keypath.Ancestors(rel), func(dir string) bool {
		_, whole := slices.BinarySearch(r.Clear, dir)
		_, prefixed := slices.BinarySearch(r.ClearPrefixed, dir)
		name := keypath.Relative(dir, rel)
		return whole && hierarchy.AnyChunks.Match(name) || prefixed && hierarchy.PrefixedChunks.Match(name)
	})
}
