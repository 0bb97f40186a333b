// Package copying copies and rechunks hierarchies, so that a copy can be resumed and shared among parts.
//
// job.go plans a copy, target.go begins it, and run.go does it. record.go and
// journal.go are what an unfinished copy keeps in its target. recheck.go and source.go
// decide how much of the journal can still be believed. subset.go is for a copy of only a part,
// virtual.go for one that records references, and pyramid.go and levels.go are for one whose images get new levels.
//
// The package imports package job, the block engine and what lies below them.
package copying

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/store"
)

// Job is a copy that has been checked and planned.
type Job struct {
	job.Settings
	owner *hierarchy.Owner
	// dst and Temp can be changed only while the job owns its target. unguarded is dst without that check.
	dst, unguarded store.Writer
	root           string
	// inherited is the format of the group above the target when the job was planned, or 0.
	inherited int
	// verbatim plans the target as the first release did: in the source's own spellings, and
	// by xarray's convention alone. A record holds only a hash of the target's metadata, which may be of that form.
	verbatim bool

	sources nodetree.Tree
	picked  picking
	// meaning answers for the conventions that the source follows, and gathers the warnings.
	meaning *convention.Dataset
	// sideFiles are the source's files that are no documents or chunks, in order of their keys in its store.
	sideFiles []store.Entry
	// tree is the target's metadata, each group before its members.
	tree   []metadata.Member
	arrays []*Array
	// images is nil unless the copy is a pyramid.
	images []*image
	record record
}

// New plans a copy of the node at srcPath in src to path in dst. It changes nothing.
func New(ctx context.Context, dst store.Store, path string, src store.Store, srcPath string, s job.Settings) (*Job, error) {
	j := &Job{Settings: s}
	var err error
	if j.root, err = hierarchy.CleanPath(path); err != nil {
		return nil, err
	}
	oneStore := reflect.TypeOf(dst).Comparable() && dst == src
	if oneStore && (keypath.IsWithin(j.root, srcPath) || keypath.IsWithin(srcPath, j.root)) {
		return nil, job.ErrOverlap
	}
	if err := cmp.Or(j.checkSettings(), j.CheckVirtual(dst, src)); err != nil {
		return nil, err
	}
	writer, err := objects.Writer(dst)
	if err != nil {
		return nil, err
	}
	j.owner = hierarchy.NewOwner(writer, j.root)
	j.dst, j.unguarded = j.owner.Store, writer
	if j.Temp != nil {
		j.Temp = j.owner.Guard(j.Temp)
	}
	missing, inherited, err := hierarchy.MissingParents(ctx, dst, j.root)
	if err != nil {
		return nil, err
	}
	j.inherited = inherited
	if hierarchy.IsTransaction(dst) {
		if j.Format == 2 {
			return nil, hierarchy.ErrOnlyV3
		}
		j.Format = 3
	}
	if j.Pyramid.Wanted {
		j.Format = cmp.Or(j.Format, inherited, 3)
	}
	unplanned := *j
	err = nodetree.LoadSource(ctx, src, srcPath, func(sources nodetree.Tree) error {
		*j = unplanned
		j.sources = sources
		j.Format = cmp.Or(j.Format, inherited, sources[0].Format)
		if err := hierarchy.CheckNames(j.Format, append(missing, j.root)); err != nil {
			return err
		}
		return j.plan(ctx)
	})
	if err != nil {
		return nil, err
	}
	return j.orVerbatim(ctx), nil
}

func (j *Job) checkSettings() error {
	joins := j.Stage != job.StagePrepare && (j.Parts > 0 || j.Stage != "")
	j.Resume = j.Resume || joins
	switch {
	case j.Format != 0 && j.Format != 2 && j.Format != 3:
		return fmt.Errorf("%w: there is no Zarr v%d", fs.ErrInvalid, j.Format)
	case j.Part < 0 || j.Parts < 0 || j.Part >= max(j.Parts, 1):
		return fmt.Errorf("%w: there is no part %d of %d, counting from 0", fs.ErrInvalid, j.Part, j.Parts)
	case !slices.Contains([]string{"", job.StagePrepare, job.StageSpread, job.StageWrite, job.StageFinish}, j.Stage):
		return fmt.Errorf("%w: there is no stage %q", fs.ErrInvalid, j.Stage)
	case j.Overwrite && joins:
		return fmt.Errorf("%w: a part that overwrites could erase the work of the others; overwrite in stage %q", fs.ErrInvalid, job.StagePrepare)
	}
	return nil
}

// orVerbatim returns the verbatim form of the job if that is what the target's unfinished copy
// is, and otherwise j. It warns of what the one that it returns cannot keep.
func (j *Job) orVerbatim(ctx context.Context) *Job {
	var old record
	found := false
	if j.Resume && !j.Pyramid.Wanted && j.Subset.IsZero() && !hierarchy.IsTransaction(j.dst) {
		found, _ = hierarchy.LoadRecord(ctx, j.dst, j.recordKey(), &old) // beginning the job reports any failure
	}
	if found && old.Target != j.record.Target {
		other := &Job{Settings: j.Settings, owner: j.owner, inherited: j.inherited, dst: j.dst, root: j.root, sources: j.sources, verbatim: true}
		if other.plan(ctx) == nil && old.Target == other.record.Target {
			j = other
		}
	}
	j.warn()
	return j
}

func (j *Job) transfers() []*blocks.Transfer {
	transfers := make([]*blocks.Transfer, len(j.arrays))
	for i, a := range j.arrays {
		transfers[i] = a.Transfer
	}
	return transfers
}

func (j *Job) makeRecord() (err error) {
	source := []any{j.SourceName}
	for _, a := range j.arrays {
		source = append(source, a.survey.Digest)
	}
	j.record = record{Version: hierarchy.RecordVersion, State: hierarchy.StateCopying}
	if !j.Subset.IsZero() {
		if j.record.Subset, err = job.FingerprintPart(j.picked.Part); err != nil {
			return err
		}
		source = append(source, j.record.Subset) // so that a release without subsets refuses the record too
	}
	if j.record.Source, err = job.Fingerprint(j.sources.Metadata(), source...); err != nil {
		return err
	}
	if j.record.Target, err = job.Fingerprint(j.tree, j.imageFacts()...); err != nil {
		return err
	}
	maxMoves := float64(blocks.SpreadMoves)
	if j.Pyramid.Wanted {
		maxMoves = pyramidMoves
	}
	if j.record.Memory, err = j.budget(); err != nil {
		return err
	}
	if j.Stage == "" && j.Parts > 1 {
		maxMoves += float64(j.Parts - 1) // each part would read the source for itself
	}
	for _, a := range j.arrays {
		plan := a.Solve(j.record.Memory, j.Parts, maxMoves)
		j.record.Arrays = append(j.record.Arrays, recordedArray{Path: a.Rel, Plan: plan})
	}
	return nil
}

func (j *Job) budget() (int, error) {
	if j.Pyramid.Wanted && j.Memory == 0 {
		return pyramidBudget(j.transfers())
	}
	return blocks.Budget(j.Memory, j.transfers()...)
}

// Preview makes every check that Run begins with, and returns the budget and the arrays as they would be cut.
func (j *Job) Preview(ctx context.Context) (memory int, arrays []*Array, err error) {
	if err := hierarchy.CheckFinished(ctx, j.dst, keypath.Ancestors(j.root)...); err != nil {
		return 0, nil, err
	}
	how, recorded, err := j.inspect(ctx)
	if err != nil {
		return 0, nil, err
	}
	if how == startReplacing {
		if _, _, err := j.planReplacing(ctx); err != nil {
			return 0, nil, err
		}
	}
	if how != startJoining {
		recorded = &j.record
	}
	return recorded.Memory, j.arrays, j.adopt(*recorded)
}
