package cli

import (
	"context"
	"errors"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/layout"
	"github.com/gozarr/zarr/store"
)

// forCopy returns what the flags do to each array of a source.
func (l *layoutFlags) forCopy(ctx context.Context, from copySource) (func(string, *zarr.Spec) error, error) {
	var specs []zarr.Spec
	if a, ok := from.node.(*zarr.Array); ok {
		specs = append(specs, a.Spec())
	} else if l.chunks.Given() || len(l.shards.Values) > 0 {
		members, err := from.node.(*zarr.Group).Walk(ctx)
		if err != nil {
			return nil, err
		}
		for _, m := range members {
			if m.Array != nil {
				specs = append(specs, *m.Array)
			}
		}
	}
	if len(l.shards.Values) > 0 && l.format == 2 {
		return nil, usagef("--shards: Zarr v2 has no shards")
	}
	if err := errors.Join(layout.CheckUsed("--chunks", l.chunks, specs), layout.CheckUsed("--shards", l.shards, specs)); err != nil {
		return nil, &usageError{err}
	}
	return func(_ string, spec *zarr.Spec) error {
		if from.at == nil {
			// The chunks of a .npy file are only a way to read it.
			fresh, err := layout.Complete(ctx, zarr.Spec{Shape: spec.Shape, DType: spec.DType, Format: spec.Format, Codecs: l.compressor}, l.chunks, l.shards)
			if err != nil {
				return &usageError{err}
			}
			trial, err := zarr.Create(ctx, store.Memory(), "", fresh)
			if err == nil {
				*spec = trial.Spec()
			}
			return err
		}
		if len(l.shards.Values) > 0 && spec.Format == 2 {
			return advise(usagef("--shards: Zarr v2 has no shards"), "Add --zarr-format 3.")
		}
		if err := layout.Change(spec, l.chunks, l.shards, l.compressor); err != nil {
			return &usageError{err}
		}
		return nil
	}, nil
}
