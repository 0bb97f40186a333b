package dataset

import "github.com/gozarr/zarr/dataset/internal/job"

// Tolerance makes [Diff] compare decoded values, and take a and b for equal if |a - b| <= absolute + relative*|b|.
// Both numbers must be finite, and may be zero but not negative.
//
// A missing value equals only another, and an infinity only itself. Dates must be the
// same instants, in whatever units; durations are converted. Types, fill values and the attributes
// that only describe an encoding are then no difference. Arrays that cannot be decoded are still compared exactly.
func Tolerance(absolute, relative float64) Option {
	return Option{"Tolerance", func(s *job.Settings) {
		s.Tolerance = job.Tolerance{Given: true, Absolute: absolute, Relative: relative}
	}}
}
