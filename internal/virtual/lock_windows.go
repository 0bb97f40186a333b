package virtual

// isLocked is false, since Windows itself refuses to read a locked file.
func isLocked(string) bool { return false }
