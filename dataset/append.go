package dataset

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/appending"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/store"
)

// Append adds the dataset src to the end of dst, along the axis named dim. Both are groups, or both arrays.
// dst keeps its chunks, codecs, format and attributes. If no axis has that name, dim may be
// a number such as "0": that axis of an array, or of every array in a group whose axes have no names.
//
// It takes [OnOverlap], [NoGaps], [Round], [Virtual], [OnReferences], [Select], [Where], [Vars], [Drop],
// [Overwrite], [DryRun], [MaxMemory], [Progress] and [Warn]. Warn is told what the append cannot keep.
//
// # Checks
//
// It changes nothing, and fails with [ErrMismatch], unless all of this holds:
//
//   - The same arrays have that axis on both sides, with the same other axes in the same order.
//   - The other arrays of src equal those of dst, and src has the coordinates of the axes that it uses.
//     Coordinates beside or above the appended node are compared too, if both sides have them.
//   - The axis's coordinate keeps its direction without overlap, and no label of text repeats. Time runs
//     forwards, unless dst already runs backwards.
//     Without a coordinate, steps that equal the last ones of dst are added all the same, with a warning.
//   - Every value can be stored exactly, and no attribute gives it another meaning.
//   - dst is not half way through a migration, and no array that grows is a symbolic link into another group.
//
// An array that cannot be decoded cannot grow. One without the axis counts as equal
// if both sides store the same bytes with the same type, chunks, fill value and codecs.
//
// # Values
//
// A value that needs no conversion keeps its bits. Types, _Unsigned, the length of text, scale_factor, add_offset
// and missing values are converted where each value stays the same, but for the rounding of unpacking it. A boolean,
// or an integer whose attribute dtype is "bool", takes 0 and 1. Flags without masks get the target's value for their meaning.
//
// These are refused: other units or another calendar; a value that would become missing, or is in the valid
// range of only one side; flags that would change their meaning; and text beyond ASCII under another _Encoding,
// which is UTF-8 by default. A valid range counts in stored numbers, unless packed integers have a range of floats.
//
// A lossy filter or codec rounds the new values as in any write. That is refused if it would change whether a value is
// missing or valid, its flags, the bits of a NaN that has a meaning, or an old value in the same chunk. Under a codec
// such as JPEG, which rounds anew at each write, dst must end on a chunk boundary, and no step can be replaced.
//
// # Time
//
// The unit and the epoch are converted in the standard, proleptic Gregorian, Julian, 360-, 365- and 366-day calendars.
// Any other calendar, and months and years, need the same units on both sides. A float counts as the instant that xarray and
// cftime decode it to. Bounds and climatologies have their coordinate's units and calendar, unless they state their own.
//
// An epoch must be a date of its calendar. It may end in Z, UTC, GMT, an offset with a sign,
// or 0:00. Another offset without a sign is refused, since readers disagree on it.
//
// # Missing values
//
// They are those of _FillValue and missing_value, and NaN. The fill value is one in a Zarr v2 array with named axes
// and in an array with GDAL's _CRS, but never in VCF Zarr. A missing value that dst has too stays as it is.
//
// A fill value of zero is often just a default, so a zero of src that would change by counting as missing is refused. A missing
// value becomes the target's zero only if dst is packed; otherwise it becomes NaN, or is refused. The attribute missing_value settles the doubt.
//
// VCF Zarr and R tell NaNs apart by their bits. Such a NaN keeps them, and is refused by a target of another type.
// Under a fill value of NaN, zarr-python stores no chunk that holds only NaNs. A source with such absent chunks
// is refused if dst has another fill value, and has such a NaN among the first 4096 values of its last step.
//
// # Attributes
//
// These are refused if they differ, and named if only one side has them:
//
//   - The coordinate reference system: the parameters of a grid mapping, crs_wkt, spatial_ref,
//     GeoTransform, crs, _CRS, and those that begin with "proj:" or "spatial:".
//   - standard_name, computed_standard_name, cell_methods but for its remarks, cell_measures, axis, cf_role, featureType,
//     AREA_OR_POINT, positive, formula_terms, units_metadata, standard_error_multiplier, nodata, enum and categories.
//   - Those that tie an array to a mesh, a ragged or a compressed axis, and VCF Zarr's contigs and filters.
//
// history, comment, long_name, title, source, dates of creation and the like are ignored. Any other of src that dst does not
// share is named, and so are the target's actual_range, STATISTICS_* and time_coverage_end where they may no longer be true.
//
// An array's reference system comes from its own attributes, its grid mapping and its group. Two are the same if they are spelled alike or
// have the same code, such as EPSG:32633. Along an axis such as x, y, lon or lat, the transform of src may begin where dst ends.
//
// # Hierarchies
//
// xarray opens a DataTree only if each group agrees with those above it on the length and the coordinate of their axes.
// An append that would end such an agreement is refused: append to the group above. A group whose axis already differs may grow
// alone, but without a coordinate of its own, not by as much as the one above in the same append. An array may be appended on its
// own, and those that it leaves behind are named. VCF Zarr's region index is renewed; on each contig, new variants must follow the old.
//
// If less than half of an array's chunks are stored, only those are visited. That needs stores that can
// list, and absent chunks that read the same on both sides. Whatever lies beyond the edge of dst is overwritten.
//
// # Stopping
//
// Chunks are stored first, the shapes next and consolidated metadata last. A reader never sees a value
// that is not yet stored; one that ignores consolidated metadata may for a moment see only some arrays grown.
//
// Until the append has ended, dst holds .gozarr-append.json, and running it again finishes it. Any other append there, above
// or below fails with [ErrUnfinished], unless [Overwrite] lets it discard the stopped one. If another program has resized dst since, the
// stopped one can only be discarded, and dst keeps the shapes that it has. One that still runs is never discarded: see [zarr.ErrBusy].
//
// A stopped append is undone only after the new one has passed its own checks.
//
// Replaced steps are first saved in .gozarr-copy/replaced. Discarding restores them, or names those that it cannot. The record
// of such an append, like that of one along an unnamed axis, has version 2, which earlier releases refuse.
func Append(ctx context.Context, dst, src zarr.Node, dim string, opts ...Option) error {
	s, err := appendSettings("Append", opts)
	if err != nil {
		return err
	}
	if err := appending.Run(ctx, dst.Store(), dst.Path(), src.Store(), src.Path(), dim, s); err != nil {
		return err
	}
	return dst.Reload(ctx)
}

// CreateOrAppend is [Append] to the node at a path in a store. If there is none, it checks the axis of src
// and copies src there, in chunks that suit an array which will grow. Nothing opens there until that copy is whole.
// Running it again finishes a copy that was stopped, and [Overwrite] discards one of another source.
//
// It also takes [Format] and [Layout], which bear only on a new target.
func CreateOrAppend(ctx context.Context, dst store.Store, path string, src zarr.Node, dim string, opts ...Option) error {
	s, err := appendSettings("CreateOrAppend", opts, "Format", "Layout")
	if err != nil {
		return err
	}
	return appending.RunOrCreate(ctx, dst, path, src.Store(), src.Path(), dim, s)
}

func appendSettings(jobName string, opts []Option, more ...string) (job.Settings, error) {
	takes := []string{"OnOverlap", "NoGaps", "Round", "Select", "Where", "Vars", "Drop", "Overwrite", "DryRun", "MaxMemory", "Progress", "Warn", "Virtual", "OnReferences"}
	s, err := settingsOf(jobName, opts, append(takes, more...)...)
	if err == nil && !slices.Contains([]Overlap{"", OverlapRefuse, OverlapSkip, OverlapReplace}, Overlap(s.Feed.Overlap)) {
		err = fmt.Errorf("%w: an overlap can be refused, skipped or replaced, not %q", fs.ErrInvalid, s.Feed.Overlap)
	}
	return s, err
}

// Overlap is what an append does with a step that its target already has. A step is known by its coordinate.
type Overlap string

// The ways to treat an overlap. Under each, a step that the target lacks must follow its last one.
const (
	// OverlapRefuse fails with [ErrMismatch]. It is the default.
	OverlapRefuse Overlap = job.OverlapRefuse
	// OverlapSkip leaves the step as it is, without comparing its values.
	OverlapSkip Overlap = job.OverlapSkip
	// OverlapReplace rewrites the step where its values differ. Until the append ends, readers may see old
	// values beside new ones. The old ones are saved in the target, so that discarding a stopped append restores them.
	OverlapReplace Overlap = job.OverlapReplace
)

// OnOverlap says what an append does with the steps that its target already has.
// To skip or replace them, the axis needs a coordinate. An append that is repeated then changes nothing.
func OnOverlap(how Overlap) Option {
	return Option{"OnOverlap", func(s *job.Settings) { s.Feed.Overlap = string(how) }}
}

// NoGaps makes an append refuse a new step that breaks the rhythm of the axis's coordinate: the distance that is most
// common among the target's last 13 values. That is a fixed amount, or some months of the coordinate's calendar.
func NoGaps() Option {
	return Option{"NoGaps", func(s *job.Settings) { s.Feed.NoGaps = true }}
}

// Round lets an append store the nearest value where the target's type or packing has no exact one. [Warn] is told
// the largest error in each array. A value beyond the target's range is still refused. Dates, flags, the axis's
// coordinate and its bounds stay exact, and other coordinates may only go from float64 to float32.
func Round() Option {
	return Option{"Round", func(s *job.Settings) { s.Feed.Round = true }}
}
