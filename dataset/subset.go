package dataset

import (
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/nd"
)

// Select makes [Copy], [Append] or [Stats] take only some positions. In a group each index must name its axis,
// and applies to every array that has it. An axis that [nd.At] drops leaves its coordinate as a scalar.
//
// With this, [Where], [Vars] and [Drop], a request that does not suit the source, or that picks nothing, fails with [nd.ErrSelection].
//
// # The target of a copy
//
// Chunks and shards keep their shapes, cut down to the new lengths. An array that is cut
// is encoded anew, and a lossy codec gives way to zstd. Metadata is made true of the subset:
//
//   - Consolidated metadata, the attribute coordinates, and NCZarr's dimensions and members are corrected.
//     NCZarr cannot drop an axis; pick a range of one element.
//   - GeoTransform and the transform and shape of "proj:" and "spatial:" move to the window.
//     A transform is removed, with a warning, if the pixels are not evenly spaced or cross the seam.
//   - OME-Zarr's levels, scale, translation and channels are corrected. Dropping an axis is refused, and
//     so is cutting one along which the kept levels or labels differ in length; keep one level with [Vars].
//   - VCF Zarr's region index is made anew. The variants must keep their order.
//   - Cutting an axis whose positions a ragged array, a compressed axis, a mesh or a geometry counts is refused.
//   - Longitudes that get new labels lose their valid range, with a warning.
//   - actual_range, STATISTICS_*, time_coverage_*, geospatial_*, bounding boxes, a TIFF's control points and channel
//     names, references to variables that are left out, and files that are no nodes are kept, with a warning.
//
// Only the chunks that the subset needs are opened. An array of over 4,096 chunks is not listed if the subset needs
// at most a sixteenth of them, and at most 65,536. Files in its folder that are no chunks are then not copied.
func Select(sel nd.Selection) Option {
	return Option{"Select", func(s *job.Settings) { s.Subset.Select = sel }}
}

// Where makes a job take only the positions whose coordinates meet some conditions, joined by commas:
//
//	lat=35..60                 the values between the two, both included; either may be left out
//	lon=-10..30                longitudes from west to east, in either convention, labelled as asked
//	time=2020-01..2020-06      dates of the axis's calendar; a partial date is its whole span
//	lat=52.4                   the nearest value, dropping the axis
//	time=2020-03-01T06:00:00   that one date, dropping the axis
//	station=Halifax            that one label, dropping the axis
//
// It may be given more than once, but each axis is picked only once, here or by [Select].
//
// A condition names an axis that has a coordinate, or any variable along one axis, such as the names of stations. For an
// array alone, these are looked for in the groups above it. In a hierarchy, each group's axis is matched against its own coordinate.
// The coordinate is held whole, outside [MaxMemory], and may have 2^26 values and 512 MiB.
//
// The stored order stays. Numbers are compared with unpacked values in the stored type, so 50.1 includes the float32 that prints
// as 50.1. Missing values match nothing. Of two values as near, the larger is picked. It is an error to ask for a value more
// than one step beyond the ends, or for one that several positions have. Dates are in UTC, and one without seconds keeps the axis.
// A label may hold commas, and needs none of its padding. A..M is a range of labels in the order of Unicode.
//
// Longitudes are those in degrees east, and their bounds are labelled with them. 170..-170 crosses the date line,
// and is labelled 170 to 190. A nearest longitude keeps its stored label, and a range with one end is plain numbers.
func Where(conditions string) Option {
	return Option{"Where", func(s *job.Settings) { s.Subset.Where = append(s.Subset.Where, conditions) }}
}

// Vars makes a job on a group take only the nodes at some paths below it, with the
// coordinates, bounds, climatologies, grid mappings and formula terms that they refer to.
// The path of a group stands for all below it. Without paths it has no effect.
func Vars(paths ...string) Option {
	return Option{"Vars", func(s *job.Settings) { s.Subset.Vars = append(s.Subset.Vars, paths...) }}
}

// Drop makes a job on a group leave out the nodes at some paths below it, even those that [Vars] would bring.
func Drop(paths ...string) Option {
	return Option{"Drop", func(s *job.Settings) { s.Subset.Drop = append(s.Subset.Drop, paths...) }}
}
