package job

// Pyramid says how the levels of an image are made.
type Pyramid struct {
	// Wanted makes a copy a pyramid.
	Wanted bool
	// Axes and Scale are nil, or have an entry for each axis of the source.
	Axes  []string
	Scale []float64
	// Unit, Method and Levels are zero unless they were given.
	Unit, Method string
	Levels       int
}
