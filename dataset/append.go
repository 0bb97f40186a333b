package dataset

import (
	"context"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/appending"
)

// Append adds the dataset src to the end of dst, along the axis named dim. Both
// are groups, or both arrays. Attributes stay as they are in dst.
//
// It changes nothing, and fails with [ErrMismatch], unless the same arrays have
// that axis on both sides, the others are equal, the axis's coordinate keeps its
// direction without overlap, and every value fits. Values are converted to the
// target's type, missing value, scale, offset and units of time where that is exact.
// It refuses attributes that give them another meaning, and names the others that it does not keep.
//
// Chunks are stored first, the shapes next and consolidated metadata last. An
// append that was stopped is finished by running it again. Until then any other
// fails with [ErrUnfinished], unless [Overwrite] lets it discard the stopped one.
// If another program has resized the target since, the stopped one can only be
// discarded, and the target keeps the shapes that it has. One that still runs is
// never discarded: see [zarr.ErrBusy].
//
// It also takes [DryRun], [MaxMemory], [Progress] and [Warn].
func Append(ctx context.Context, dst, src zarr.Node, dim string, opts ...Option) error {
	s, err := settingsOf("Append", opts, "Overwrite", "DryRun", "MaxMemory", "Progress", "Warn")
	if err != nil {
		return err
	}
	if err := appending.Run(ctx, dst.Store(), dst.Path(), src.Store(), src.Path(), dim, s); err != nil {
		return err
	}
	return dst.Reload(ctx)
}
