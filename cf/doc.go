// Package cf reads datasets that follow the Climate and Forecast conventions, as xarray writes
// them to Zarr and as NetCDF files hold them: by date and place, and with their values decoded.
//
// [Open] opens a group as a [Dataset], and [OpenVariable] one array. [Variable.Select] narrows a
// [Variable] by the labels of its coordinates, and reads nothing else. [Variable.Read] and its
// siblings then fetch only the chunks that the part needs.
//
// # Values
//
// Stored numbers are multiplied by scale_factor, and add_offset is added. _Unsigned gives integers
// their sign. A value is missing, and reads as NaN, if it is the _FillValue or a missing_value, or lies
// outside valid_range, valid_min or valid_max. As in xarray, the fill value of a Zarr v2 array with
// named axes is its _FillValue. Coordinates and their bounds have no valid range, and a v2 fill value
// of 0 hides none of their labels. Floats beside packed integers give the valid range unpacked.
// NetCDF's default fill values count as numbers, as in xarray.
//
// # Dates
//
// The calendars are standard, proleptic_gregorian, julian, noleap, all_leap, 360_day and tai, with their
// aliases. Bounds take their units and calendar from their coordinate. These are refused as dates, and
// still read as numbers: the calendars none and utc, one that month_lengths defines, years before 1
// in standard and julian, and units without a fixed length. Months have one only in 360_day.
//
// # Services
//
// A Dataset and a Variable never change, and are safe for concurrent use. They show the metadata as it was
// when it was opened, so open a dataset again to see what has been appended. Each coordinate is read and
// decoded once, when it is first needed. Pass [zarr.Cached] to keep the chunks of the data too.
// [Equal], [Nearest] and [Between] take users' labels as values, so that none can be read as another condition.
package cf
