package dataset

import (
	"context"
	"math"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/variables"
)

// Statistics sum up the decoded values of one variable. Those of times are in the variable's own units.
type Statistics struct {
	// Count is how many values there are, beside those that are Missing. Infinities are values, and NaN is missing.
	Count, Missing int64
	// OutOfRange is how many are missing only for lying outside the valid range. xarray keeps those.
	OutOfRange int64
	// These are NaN if Count is 0. Std divides by Count. Each is rounded only
	// once, so it is the same whatever the chunks, the memory or the processors.
	Min, Max, Mean, Std float64
}

// Stats returns the statistics of each data variable at or below a node, by its path from there. An array alone has the path "".
//
// Values are decoded as the CF conventions say: unpacked, and missing if they are
// marked so or lie outside the valid range. Variables that hold neither real numbers nor times are
// left out with a warning. If no other is left, it fails with [github.com/gozarr/zarr/nd.ErrType].
//
// It takes [Select], [Where], [Vars], [Drop], [MaxMemory], [Progress] and [Warn]. Vars may name a coordinate too.
func Stats(ctx context.Context, node zarr.Node, opts ...Option) (map[string]Statistics, error) {
	s, err := settingsOf("Stats", opts, "Select", "Where", "Vars", "Drop", "MaxMemory", "Progress", "Warn")
	if err != nil {
		return nil, err
	}
	root, err := handle.Open(ctx, node.Store(), node.Path(), handle.Defaults())
	if err != nil {
		return nil, err
	}
	whole, err := variables.OpenFor(ctx, root, s.Subset)
	if err != nil {
		return nil, err
	}
	part, err := whole.Pick(ctx, s.Subset)
	if err != nil {
		return nil, err
	}
	for _, warning := range part.Warnings {
		s.Warn(warning)
	}
	found, err := variables.Stats(ctx, part.Asked(s.Subset.Vars), s.Streaming(node.Store()), s.Warn)
	if err != nil {
		return nil, err
	}
	all := map[string]Statistics{}
	for _, f := range found {
		one := Statistics{Count: f.Count, Missing: f.Missing, OutOfRange: f.OutOfRange, Min: math.NaN(), Max: math.NaN(), Mean: f.Mean(), Std: f.Std()}
		if f.Count > 0 {
			one.Min, _ = f.Min.Float64()
			one.Max, _ = f.Max.Float64()
		}
		all[f.Variable.Path] = one
	}
	return all, nil
}
