package job

// Conversion says how a copy changes the values of data variables.
type Conversion struct{}
