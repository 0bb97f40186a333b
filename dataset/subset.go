package dataset

import (
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/nd"
)

// Select makes [Copy], [Append] or [Stats] take only some positions. In a group each index must name its axis,
// and applies to every array that has it. An axis that [nd.At] drops leaves its coordinate as a scalar.
//
// With this, [Where], [Vars] and [Drop], a request that does not suit the source, or that picks nothing, fails with [nd.ErrSelection].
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
// It may be given more than once.
func Where(conditions string) Option {
	return Option{"Where", func(s *job.Settings) { s.Subset.Where = append(s.Subset.Where, conditions) }}
}

// Vars makes a job on a group take only the nodes at some paths below it, with the
// coordinates, bounds and grid mappings that they refer to. Without paths it has no effect.
func Vars(paths ...string) Option {
	return Option{"Vars", func(s *job.Settings) { s.Subset.Vars = append(s.Subset.Vars, paths...) }}
}

// Drop makes a job on a group leave out the nodes at some paths below it, even those that [Vars] would bring.
func Drop(paths ...string) Option {
	return Option{"Drop", func(s *job.Settings) { s.Subset.Drop = append(s.Subset.Drop, paths...) }}
}
