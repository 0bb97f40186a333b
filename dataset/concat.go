package dataset

import (
	"context"
	"errors"
	"io"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/joining"
	"github.com/gozarr/zarr/store"
)

// Source is one of the datasets that [Concat] joins.
type Source struct {
	// Name is what messages call it.
	Name string
	// Open returns the store of the group or the array, its path there, and what frees them, which may be nil.
	// An error from closing it fails the job.
	// Only a few sources are open at a time, so it may be called again. It runs beside that of other sources.
	Open func(ctx context.Context) (st store.Store, path string, closer io.Closer, err error)
}

// Concat checks some datasets, and returns their join along an axis as a
// read-only node, for [Copy], [Append] or reading. Close the closer when done with it.
// dim is the name of the axis, or its number as for [Append].
//
// It takes [MaxMemory], [Warn], [Progress], which counts the sources that have been checked, and [Virtual], which a virtual job needs of its join.
//
// It also takes [Vars] and [Drop]. What they leave out is not checked, and a name to drop need be in only one source.
// The axis's coordinate stays in any case, since it orders the sources.
//
// # Order and checks
//
// The sources are put in the order of the axis's coordinate, which ascends unless it descends within a source. If it is text or
// absent, they keep the order given. Coordinates beside or above a source's node order it and are compared, but are not in the join.
//
// It fails with [ErrMismatch], naming the source, unless all have the same groups, arrays and axes, the arrays without
// that axis are equal, no value of a coordinate is missing or repeated, no two sources overlap, and units, calendars
// and attributes agree as for [Append]. A read fails if its source has changed since.
//
// # Values
//
// The join has the type and the encoding of the first source in its order, unless another differs. No value is rounded.
//
//   - Times that the first encoding cannot hold become int64 from its epoch, in the
//     longest unit that holds them and is no longer than its own. Bounds change with their coordinate.
//   - Where packings or missing values differ, the join holds unpacked values, with NaN for what
//     is missing. They are float32 if no source is packed and all fit that, and otherwise float64.
//   - Where only the type or the length of text differs, it is widened if need be.
//   - The first valid range stays if it changes no value's validity. Otherwise, and when packed
//     values are unpacked, the join has none, and a value outside its own source's range is refused.
//   - Flags get the first source's value for each meaning.
//
// Of the attributes that differ, history, title, long_name and the like are the first source's. Others,
// such as actual_range, are left out, and so are side files. Warn is told of all these.
//
// # Chunks
//
// The join has the Zarr format of the first source, and consolidated metadata. An array has its sources' chunks if all store it alike
// and each begins on a chunk boundary. A copy gives it the default codecs, as for a file of another format, unless [Layout] keeps theirs.
// The other arrays and the axis's coordinate get the default chunks. Each chunk of a source is then decoded once, or at
// most twice if the first source is Zarr v2, unless the sources' chunks differ so much that a common one would exceed 16 MiB.
// A join does not list its chunks, so a copy asks for each, even in a sparse array.
//
// # Memory
//
// The axis's coordinates and their bounds are held in memory, and may take 1 GiB. Up to 128 idle sources stay
// open, and fewer under a low limit on open files. What they hold is not counted in [MaxMemory].
func Concat(ctx context.Context, sources []Source, dim string, opts ...Option) (zarr.Node, io.Closer, error) {
	s, err := settingsOf("Concat", opts, "MaxMemory", "Progress", "Warn", "Virtual", "Vars", "Drop")
	if err != nil {
		return nil, nil, err
	}
	inputs := make([]joining.Source, len(sources))
	for i, source := range sources {
		inputs[i] = joining.Source(source)
	}
	joined, err := joining.Join(ctx, inputs, dim, s)
	if err != nil {
		return nil, nil, err
	}
	node, err := zarr.OpenNode(ctx, joined, "")
	if err != nil {
		return nil, nil, errors.Join(err, joined.Close())
	}
	return node, joined, nil
}
