//go:build unix && !linux && !darwin

package store

// isLocal cannot tell on these systems, so it gives the answer that is always safe.
func (systemFiles) isLocal(filePath) (bool, error) { return false, nil }
