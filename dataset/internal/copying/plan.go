package copying

import (
	"context"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// plan works out the target's metadata and the record of a new copy.
func (j *Job) plan(ctx context.Context) error {
	j.meaning = convention.New(j.sources.Metadata())
	j.meaning.CheckWhole()
	if err := virtual.NameOmissions(ctx, j.sources[0].Store, j.sources[0].Path, true, j.meaning.Notef); err != nil {
		return err
	}
	var err error
	if j.picked, err = pick(ctx, j.sources, j.meaning, j.Settings); err != nil {
		return err
	}
	j.meaning = j.picked.meaning
	planTarget := j.planNodes
	if j.Pyramid.Wanted {
		planTarget = j.planImages
	}
	if err := planTarget(ctx); err != nil {
		return err
	}
	plain := j.plainArrays()
	err = sched.Each(ctx, store.TraitsOf(j.sources[0].Store).Reads, len(plain)+len(j.images), func(i int) error {
		if i < len(plain) {
			return errs.In(plain[i].Rel, j.makeTransfer(ctx, plain[i]))
		}
		im := j.images[i-len(plain)]
		return errs.In(im.dir, im.makeTransfers(ctx))
	})
	if err != nil {
		return err
	}
	if err := j.findSideFiles(ctx); err != nil {
		return err
	}
	if err := j.makeRecord(); err != nil {
		return err
	}
	// A copy that was begun with the same metadata but leaves out absent chunks has other tasks.
	if slices.ContainsFunc(j.arrays, func(a *Array) bool { return a.storesAbsent }) {
		j.record.Target, err = job.Fingerprint(j.tree, append(j.imageFacts(), "absent chunks are stored")...)
	}
	return err
}

// warn passes on what the plan cannot keep.
func (j *Job) warn() {
	if j.verbatim {
		j.Warn("an earlier release began this copy, and it ends as that planned it: without adapting OME-Zarr, NCZarr, GDAL or " +
			"VCF Zarr metadata, and without storing absent chunks under a null fill value; if the source needs that, copy it again")
	}
	for _, warning := range j.meaning.Warnings() {
		j.Warn(warning)
	}
	j.reportReferences()
}

// planNodes makes j.tree and j.arrays.
func (j *Job) planNodes(ctx context.Context) error {
	consolidated := make([]bool, len(j.picked.nodes))
	arrays := map[string]*Array{}
	for i, source := range j.picked.nodes {
		var target *metadata.Node
		var err error
		if source.Array == nil {
			target, err = j.planGroup(source)
		} else {
			arrays[source.Rel], err = j.planArray(ctx, source)
		}
		if err != nil {
			return errs.In(source.Rel, err)
		}
		j.tree = append(j.tree, metadata.Member{Path: source.Rel, Node: target})
		consolidated[i], err = hierarchy.IsConsolidated(ctx, source.Store, source.Path, source.Node.Node)
		if err != nil {
			return err
		}
	}
	if _, isForeign := store.As[virtual.Foreign](j.sources[0].Store); isForeign && j.sources[0].Array == nil {
		consolidated[0] = true // as in a file, one request then shows all
	}
	for at, source := range j.takenSources().Arrays() {
		arrays[at].source = source
		arrays[at].part = j.picked.Part
	}
	if err := j.planReferences(ctx, arrays); err != nil {
		return err
	}
	if err := j.renewIndexes(ctx, arrays); err != nil {
		return err
	}
	for i, m := range j.tree {
		if a := arrays[m.Path]; a != nil {
			j.tree[i].Node = a.Target.Node
			j.arrays = append(j.arrays, a)
			j.noteNodata(a)
		}
	}
	j.noteImageAbove(ctx)
	return j.fitTree(consolidated)
}

// kept returns a node's metadata word for word, but for the spellings that only lenient readers take.
func (j *Job) kept(source nodetree.Member) (*metadata.Node, error) {
	kept := new(*source.Node.Node)
	kept.Docs = maps.Clone(kept.Docs)
	if j.verbatim {
		return kept, nil
	}
	return metadata.Standardize(source.Path, kept)
}

func (j *Job) planGroup(source nodetree.Member) (*metadata.Node, error) {
	if source.Format == j.Format && source.Docs != nil {
		return j.kept(source)
	}
	attrs := source.Attrs
	if !j.verbatim {
		attrs = j.meaning.Convert(source.Rel, source.Node.Node, convention.Target{Format: j.Format}).Attrs
	}
	return metadata.Build(source.Rel, j.Format, nil, attrs)
}
