//go:build !unix && !windows

package mem

func granted(int) bool { return true }
