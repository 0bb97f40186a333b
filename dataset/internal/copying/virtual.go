package copying

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/virtual"
)

const (
	// leastRangeBytes is the size below which the pieces of a flat array take less room than their references.
	leastRangeBytes = 64
	// mostTried is the most chunks that are each looked up, though few of them may be stored.
	mostTried = 1 << 20
)

// IsVirtual reports whether the array gets references in place of chunks.
func (a *Array) IsVirtual() bool { return a.referral != nil }

// StoredBytes returns about the size of the values that a virtual array stores.
func (a *Array) StoredBytes() int64 {
	return int64(blocks.Product(append([]int{a.referral.Stored, a.Target.Array.DType.Size()}, a.Target.ChunkShape()...)))
}

// planReferences gives the layout of their files to the arrays that can be referenced, and names the others.
func (j *Job) planReferences(ctx context.Context, arrays map[string]*Array) error {
	if !j.Virtual.Wanted {
		return nil
	}
	roles := j.meaning.Roles()
	for _, m := range j.tree {
		a := arrays[m.Path]
		if a == nil {
			continue
		}
		ranges, err := virtual.MapOf(ctx, a.source.Store, a.source.Path)
		if err != nil {
			return errs.In(a.Rel, err)
		}
		if _, isShifted := a.part.Shifts[a.Rel]; isShifted || job.IsBetterStored(a.Target, roles[a.Rel]) {
			continue
		}
		obstacle, err := j.refer(ctx, a, ranges.Cut(a.part.Cuts[a.Rel]))
		switch {
		case err != nil:
			return errs.In(a.Rel, err)
		case obstacle != "":
			j.meaning.Notef(a.Rel, "%s", job.StoredBecause(obstacle))
		case a.IsVirtual():
			for _, warning := range a.referral.Warnings(a.Target) {
				j.meaning.Notef(a.Rel, "%s", warning)
			}
		}
	}
	return nil
}

// refer makes an array virtual, or says what keeps it from that.
func (j *Job) refer(ctx context.Context, a *Array, ranges *virtual.Map) (obstacle string, err error) {
	if ranges.Obstacle != "" {
		return ranges.Obstacle, nil
	}
	spec := a.Target.Spec()
	spec.Chunks, spec.Shards, spec.Edges, spec.Codecs = ranges.UsefulChunks(spec.DType.Size()), nil, nil, ranges.Codecs
	if ranges.Flat && blocks.Product(spec.Chunks)*spec.DType.Size() < leastRangeBytes && !slices.Equal(spec.Chunks, spec.Shape) {
		return "its values lie in pieces of a few bytes", nil
	}
	target, err := a.retargeted(spec)
	if err != nil {
		return "", err
	}
	unwritable := target.CheckEncode()
	if unwritable != nil && !slices.ContainsFunc(spec.Codecs, onlyPythonWrites) {
		return fmt.Sprintf("zarr-python could not read its chunks (%.160s)", metadata.WithoutDocument(unwritable).Error()), nil
	}
	r := blocks.Referral{Map: ranges, Region: blocks.Box{Start: make([]int, len(spec.Shape)), Shape: spec.Shape}}
	r.StoresAbsent = !job.ReadAlike(a.source.Array.Fill, target.Array.Fill, spec.DType)
	if blocks.CellsOf(target).Len() > mostTried && !ranges.Flat && !r.StoresAbsent {
		if r.Occupied, err = a.occupied(ctx); err != nil {
			return "", err
		}
	}
	counted := job.Count(r, target)
	switch {
	case counted.Stored > counted.Referenced && a.isCut():
		return "the selection cuts through its chunks", nil
	case counted.Stored > counted.Referenced:
		return "most of its chunks are no plain ranges, or do not line up from file to file", nil
	case counted.Stored > 0 && (unwritable != nil || slices.ContainsFunc(spec.Codecs, metadata.IsLossy)):
		return "some of its chunks are no plain ranges, and its codecs cannot store those exactly", nil
	}
	a.Target, a.referral, a.AsStored = target, counted, false
	return "", nil
}

// onlyPythonWrites reports whether gozarr has no encoder for a codec that zarr-python can have.
func onlyPythonWrites(spec codec.Spec) bool {
	return strings.HasPrefix(spec.Name, "imagecodecs_") && registry.Lookup(spec.Name, 3).Writing == registry.NotWritten
}

// retargeted returns the array's target in another layout, which need not have encoders.
func (a *Array) retargeted(spec metadata.Spec) (*handle.Node, error) {
	built, err := spec.Node("")
	if err == nil {
		built, err = convention.RestoreDetails(a.Target.Node, built)
	}
	if err != nil {
		return nil, err
	}
	return handle.Unpublished(a.tallies, a.Target.Path, built, handle.Defaults())
}

// occupied returns the boxes of the copied values that the source stores, or nil unless they are few.
func (a *Array) occupied(ctx context.Context) (iter.Seq[blocks.Box], error) {
	survey, err := job.TakeSurvey(ctx, a.source)
	if err != nil || survey.Sparse() == nil {
		return nil, err
	}
	if cuts := a.part.Cuts[a.Rel]; cuts != nil {
		return blocks.NewSubset(a.source, cuts).Occupied(survey.Sparse()), nil
	}
	return survey.Sparse().Boxes(), nil
}

// makeVirtualTransfer is makeTransfer for a virtual array.
func (a *Array) makeVirtualTransfer() {
	a.survey = a.referral.Survey(a.source)
	a.Transfer = a.referral.Transfer(a.Target, a.values(a.source))
	a.Name = a.Rel
}

// reportReferences tells the caller what is referenced of each array.
func (j *Job) reportReferences() {
	if !j.Virtual.Wanted || j.Virtual.Report == nil {
		return
	}
	for _, a := range j.arrays {
		references := job.References{Stored: blocks.CellsOf(a.Target).Len()}
		if a.IsVirtual() {
			references = a.referral.References
		}
		references.Path = a.Rel
		j.Virtual.Report(references)
	}
}
