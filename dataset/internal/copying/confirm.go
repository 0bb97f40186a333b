package copying

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/nodetree"
)

// confirm succeeds if a target that has no record has the metadata, the values and the side files that this copy would give it.
func (j *Job) confirm(ctx context.Context) error {
	other := fmt.Errorf("the target is not an unfinished copy, nor a finished one of this source in this layout: %w", fs.ErrExist)
	stored, err := nodetree.Load(ctx, j.dst, j.root)
	if err != nil {
		return err
	}
	same := slices.EqualFunc(stored, j.tree, func(a nodetree.Member, b metadata.Member) bool {
		return a.Rel == b.Path && jsondoc.Equal(a.Docs[a.Name()], b.Docs[b.Name()]) && jsondoc.Equal(a.Attrs, b.Attrs)
	})
	if !same {
		return other
	}
	targets := stored.Arrays()
	var transfers []*blocks.Transfer
	for _, a := range j.arrays {
		if a.source.Unreadable != nil {
			same, err := j.SameStored(ctx, a.source, targets[a.Rel])
			if err != nil || !same {
				return cmp.Or(err, other)
			}
			continue
		}
		differ := func(blocks.Box, int, []byte, []byte) error { return other }
		var t *blocks.Transfer
		if a.isCut() {
			t = blocks.New(a.values(a.source), a.conversion.step(), blocks.Comparing(blocks.Whole(targets[a.Rel]), differ))
		} else {
			t = job.Compare(ctx, a.source, targets[a.Rel], differ)
		}
		t.Name = a.Rel
		transfers = append(transfers, t)
	}
	if err := blocks.Run(ctx, j.Streaming(j.sources[0].Store, j.dst), transfers...); err != nil {
		return err
	}
	err = j.EachFile(ctx, len(j.sideFiles), func(i int) error {
		rel := j.inSource(j.sideFiles[i])
		same, _, err := job.CompareFiles(ctx, j.sources[0].Node, stored[0].Node, rel)
		if err == nil && !same {
			err = other
		}
		return errs.In(rel, err)
	})
	if err != nil {
		return err
	}
	return j.nameOtherFiles(ctx)
}
