//go:build unix

package mem

import "syscall"

const canMap = true

func mapBytes(n int) ([]byte, error) {
	return syscall.Mmap(-1, 0, n, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
}

func unmapBytes(b []byte) { _ = syscall.Munmap(b) } // fails only for memory that is no mapping
