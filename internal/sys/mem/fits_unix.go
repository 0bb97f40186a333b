//go:build unix

package mem

import "syscall"

// granted maps memory as the runtime would, and gives it back untouched.
func granted(bytes int) bool {
	b, err := syscall.Mmap(-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	return err == nil && syscall.Munmap(b) == nil
}
