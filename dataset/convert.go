package dataset

import (
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/nd"
)

// Decode makes a copy store what the numbers of its data variables stand for. Packed values become
// float64, and integers that have a missing value become the smallest float that holds them. What is missing
// becomes NaN. A value outside a valid range is kept, and the range is restated unpacked.
//
// This, [DType] and [KeepBits] leave coordinates, bounds, grid mappings, dates, durations and all that
// is no real number as they are stored. What is missing stays missing, no other value becomes so, and
// the attributes are made true of the target. The source's filters are dropped, and its compressor stays.
func Decode() Option {
	return Option{"Decode", func(s *job.Settings) { s.Conversion.Decode = true }}
}

// DType makes a copy store its data variables in a type of integers, or of floats of 16 bits or more.
// Without [Decode] it converts the stored numbers, and their packing stays.
//
// A float is rounded to the nearest that a float type holds. Any other value must fit exactly, unless [KeepBits]
// asks for rounding; if one does not, the copy fails with [nd.ErrType], and [Overwrite] leaves the old target as it was.
// A missing value that the type lacks becomes NaN, the least signed integer or the largest unsigned one.
func DType(t nd.DType) Option {
	return Option{"DType", func(s *job.Settings) { s.Conversion.DType = t }}
}

// KeepBits makes a copy round the floats of its data variables to some bits of mantissa, from 0 to 52, so that
// they compress better. It rounds to the nearest with ties to even, as numcodecs' BitRound does, but never
// to infinity. It leaves NaNs, missing values, the fill value and flags as they are, and so too a value that
// would become missing or cross the edge of a valid range. Readers of the target need no filter.
func KeepBits(bits int) Option {
	return Option{"KeepBits", func(s *job.Settings) { s.Conversion.Round, s.Conversion.KeepBits = true, bits }}
}
