package copying

import (
	"context"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/nodetree"
)

// Pick returns the part of a tree that a copy with these settings would take, which is zero if that is all of it.
// The nodes describe the part as if it were stored so, and must not be read.
func Pick(ctx context.Context, sources nodetree.Tree, s job.Settings) (part convention.Part, nodes nodetree.Tree, warnings []string, err error) {
	p, err := pick(ctx, sources, convention.New(sources.Metadata()), s)
	if err != nil {
		return part, nil, nil, err
	}
	return p.Part, p.nodes, p.meaning.Warnings(), nil
}
