package job

// Pyramid says how the levels of an image are made.
type Pyramid struct{}
