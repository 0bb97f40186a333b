package copying

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// opening is what a copy does about what it finds at its target.
type opening int

const (
	openNew opening = iota
	openJoined
	openReplacing
	openFinished
)

// inspect looks at the target, and returns its record if it has one.
func (j *Job) inspect(ctx context.Context) (opening, *record, error) {
	// Whatever a copy stores is covered by its record or else by its metadata, so
	// looking in this order cannot mistake the chunks of another part for strays.
	stray, err := j.findStray(ctx)
	if err != nil {
		return 0, nil, err
	}
	old := new(record)
	found, err := job.LoadRecord(ctx, j.dst, j.workKey(recordName), old)
	if err == nil && found && j.Resume {
		if err = j.continues(old); err == nil {
			return openJoined, old, nil
		}
	}
	switch {
	case found && j.Overwrite:
		return openReplacing, old, nil
	case err != nil:
		return 0, nil, err
	case found:
		return 0, nil, fmt.Errorf("the target holds an %w copy: %w", job.ErrUnfinished, fs.ErrExist)
	}
	switch exists, err := hierarchy.Exists(ctx, j.dst, j.root); {
	case err != nil:
		return 0, nil, err
	case exists && j.Overwrite:
		return openReplacing, nil, nil
	case exists && j.Resume:
		return openFinished, nil, nil
	case exists:
		return 0, nil, fmt.Errorf("the target is a Zarr array or group: %w", fs.ErrExist)
	case stray != "":
		return 0, nil, fmt.Errorf("the target's folder is not empty, and is no Zarr node that could be overwritten; it holds %q: %w", stray, fs.ErrExist)
	case j.Stage == job.StageFinish:
		return 0, nil, fmt.Errorf("the stages before %q are %w: no copy has begun here", j.Stage, job.ErrUnfinished)
	}
	return openNew, nil, nil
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
	err = objects.Retry(ctx, func() error {
		how, old, err := j.inspect(ctx)
		if finished = how == openFinished; err != nil || finished {
			return err
		}
		if how == openJoined {
			return j.adopt(*old)
		}
		if err := j.adopt(j.record); err != nil {
			return err
		}
		j.record.ID = rand.Text()
		if how == openReplacing {
			return j.beginReplacing(ctx, old)
		}
		if err := j.dropOrphanJournals(ctx); err != nil {
			return err
		}
		if err := j.saveRecord(ctx, store.Condition{IfAbsent: true}); err != nil {
			return err
		}
		// Other parts may have done the whole copy since the look.
		if finished, err = hierarchy.Exists(ctx, j.dst, j.root); finished {
			return j.dst.Delete(ctx, j.workKey(recordName), store.Condition{})
		}
		return err
	})
	if err == nil && !finished && j.record.State == stateClearing {
		err = j.clear(ctx)
	}
	return finished, err
}

// beginReplacing records which folders hold chunks, since their metadata will be the first to go.
func (j *Job) beginReplacing(ctx context.Context, old *record) error {
	folders := map[string]hierarchy.Chunks{}
	j.record.clearAlso("", &record{Arrays: j.record.Arrays})
	if old != nil {
		j.record.clearAlso("", old)
		if old.ID != "" && !strings.ContainsAny(old.ID, `/\`) {
			j.record.ID = old.ID // so that its temporary objects are found
		}
	}
	if err := hierarchy.RefuseLink(ctx, j.dst, j.root); err != nil {
		return err
	}
	keys, _, err := hierarchy.ListOwn(ctx, j.dst, j.root)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if dir, nested := strings.CutSuffix(keypath.Relative(j.root, key), "/"+workFolder+"/"+recordName); nested {
			var inner record
			// One that cannot be read only leaves its chunks behind.
			if _, err := job.LoadRecord(ctx, j.dst, key, &inner); err != nil && !errors.Is(err, errs.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
			j.record.clearAlso(dir, &inner)
		} else if dir, name := path.Split(keypath.Relative(j.root, key)); name == metadata.NodeV3 || name == metadata.ArrayV2 || name == metadata.GroupV2 {
			beside, err := hierarchy.ChunksBeside(ctx, j.dst, key)
			if err != nil {
				return err
			}
			dir = strings.TrimSuffix(dir, "/")
			folders[dir] = max(folders[dir], beside)
		}
	}
	suspects := []string{""}
	for dir, chunks := range folders {
		switch chunks {
		case hierarchy.NoChunks:
		case hierarchy.AnyChunks:
			j.record.Clear = append(j.record.Clear, dir)
		case hierarchy.PrefixedChunks:
			j.record.ClearPrefixed = append(j.record.ClearPrefixed, dir)
		}
		if dir != "" {
			suspects = append(suspects, dir)
		}
	}
	if err := j.checkApart(ctx, suspects); err != nil {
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
	j.record.Clear, j.record.State = slices.Compact(j.record.Clear), stateClearing
	return j.saveRecord(ctx, store.Condition{})
}

// checkApart fails if one of these folders of the target is a folder of the source.
// Two stores may be one place, and links may join two hierarchies, so it
// leaves marks on one side and looks for them on the other.
func (j *Job) checkApart(ctx context.Context, dirs []string) (err error) {
	const name = workFolder + "/probe"
	mark, marked := rand.Text(), make([]string, len(dirs))
	defer func() {
		ctx := context.WithoutCancel(ctx)
		marked = slices.DeleteFunc(marked, func(key string) bool { return key == "" })
		err = errors.Join(err, sched.Each(ctx, store.TraitsOf(j.dst).Writes, len(marked), func(i int) error {
			return j.dst.Delete(ctx, marked[i], store.Condition{})
		}))
	}()
	err = sched.Each(ctx, store.TraitsOf(j.dst).Writes, len(dirs), func(i int) error {
		marked[i] = keypath.Join(keypath.Join(j.root, dirs[i]), name)
		return j.dst.Put(ctx, marked[i], []byte(mark), store.Condition{})
	})
	if err != nil {
		return err
	}
	return sched.Each(ctx, store.TraitsOf(j.sources[0].Store).Reads, len(j.sources), func(i int) error {
		// A source that refuses the request is not the place that was just written.
		if seen, _ := objects.Read(ctx, j.sources[0].Store, keypath.Join(j.sources[i].Path, name), len(mark)); string(seen) == mark {
			return errs.In(j.sources[i].Path, job.ErrOverlap)
		}
		return nil
	})
}

// clear removes the old metadata and only then the old chunks, so that nobody
// reads what is left as an array with gaps.
func (j *Job) clear(ctx context.Context) error {
	if j.Parts > 0 && j.Stage != job.StagePrepare {
		return fmt.Errorf("stage %q is %w; run it again first", job.StagePrepare, job.ErrUnfinished)
	}
	defer pipeline.ChangedAll()
	// What other jobs have recorded here would be false of the new values.
	describes := func(key string) bool {
		name := path.Base(key)
		return metadata.IsDocument(name) || name == hierarchy.AppendRecordName || strings.Contains(keypath.Relative(j.root, key), "/"+workFolder+"/")
	}
	for _, name := range []string{metadata.ConsolidatedV2, metadata.NodeV3, metadata.GroupV2, metadata.ArrayV2} {
		if err := j.dst.Delete(ctx, keypath.Join(j.root, name), store.Condition{}); err != nil {
			return err
		}
	}
	if err := job.DeleteKeys(ctx, j.dst, j.root, describes); err != nil {
		return err
	}
	_, links, err := hierarchy.ListOwn(ctx, j.dst, j.root)
	if err != nil {
		return err
	}
	if err := objects.DeleteAll(ctx, j.dst, links); err != nil {
		return err
	}
	if err := errors.Join(hierarchy.Refresh(ctx, j.dst, 2, j.root), hierarchy.Refresh(ctx, j.dst, 3, j.root)); err != nil {
		return err
	}
	err = job.DeleteKeys(ctx, j.dst, j.root, func(key string) bool {
		name := keypath.Relative(j.root, key)
		return slices.ContainsFunc(keypath.Ancestors(name), func(dir string) bool {
			_, whole := slices.BinarySearch(j.record.Clear, dir)
			_, prefixed := slices.BinarySearch(j.record.ClearPrefixed, dir)
			within := keypath.Relative(dir, name)
			return whole && hierarchy.AnyChunks.Match(within) || prefixed && hierarchy.PrefixedChunks.Match(within)
		})
	})
	if err != nil {
		return err
	}
	if err := j.removeWork(ctx, j.record.ID); err != nil {
		return err
	}
	j.record.Clear, j.record.ClearPrefixed, j.record.State = nil, nil, stateCopying
	return j.saveRecord(ctx, store.Condition{})
}

// publish stores the target's metadata, and the groups that it lacks above it.
func (j *Job) publish(ctx context.Context) error {
	missing, _, err := hierarchy.MissingParents(ctx, j.dst, j.root)
	if err != nil {
		return err
	}
	if err := hierarchy.CreateParents(ctx, j.dst, j.Format, missing); err != nil {
		return err
	}
	return job.Publish(ctx, j.dst, j.root, j.tree, func(dir string) error {
		if j.Format == 3 {
			return nil
		}
		// Python makes a v3 group wherever it opens nothing for writing, and that would hide a v2 node.
		return j.dst.Delete(ctx, keypath.Join(dir, metadata.NodeV3), store.Condition{})
	})
}
