package job

// Tolerance says how far values may differ.
type Tolerance struct{}
