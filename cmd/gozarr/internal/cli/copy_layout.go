package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/store"
)

func (l *layoutFlags) isGiven() bool {
	return l.chunks.Given() || l.shards.Given() || l.compressor != nil || l.format != 0
}

// arraysOf describes the arrays at and below a node, by their paths below it.
func arraysOf(ctx context.Context, node zarr.Node) (map[string]zarr.Spec, error) {
	group, ok := node.(*zarr.Group)
	if !ok {
		return map[string]zarr.Spec{"": node.(*zarr.Array).Spec()}, nil
	}
	members, err := group.Walk(ctx)
	specs := map[string]zarr.Spec{}
	for _, m := range members {
		if m.Array != nil {
			specs[m.Path] = *m.Array
		}
	}
	return specs, err
}

// forCopy returns what the flags do to each array of a source.
func (l *layoutFlags) forCopy(ctx context.Context, source zarr.Node) (func(string, *zarr.Spec) error, error) {
	sharded := len(l.shards.Values) > 0
	if sharded && l.format == 2 {
		return nil, usagef("--shards: Zarr v2 has no shards")
	}
	if l.chunks.Given() || sharded {
		arrays, err := arraysOf(ctx, source)
		if err != nil {
			return nil, err
		}
		specs := slices.Collect(maps.Values(arrays))
		if err := errors.Join(layout.CheckUsed("--chunks", l.chunks, specs), layout.CheckUsed("--shards", l.shards, specs)); err != nil {
			return nil, &usageError{err}
		}
	}
	return func(_ string, spec *zarr.Spec) (err error) {
		if sharded && spec.Format == 2 {
			return advise(usagef("--shards: Zarr v2 has no shards"), "Add --zarr-format 3.")
		}
		if store.TraitsOf(source.Store()).FixedLayout {
			spec.Codecs = l.compressor
			*spec, err = layout.Complete(*spec, l.chunks, l.shards)
		} else {
			err = layout.Change(spec, l.chunks, l.shards, l.compressor)
		}
		if err != nil {
			return &usageError{err}
		}
		return nil
	}, nil
}
