//go:build unix

package virtual

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// isLocked is false where it cannot tell, as on a file system without locks.
func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}
