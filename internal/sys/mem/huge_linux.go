package mem

import (
	"os"
	"syscall"
	"unsafe"
)

const hugeThreshold = 4 << 20

func adviseHuge(b []byte) {
	if len(b) < hugeThreshold {
		return
	}
	// The address is used only to find the first page boundary inside b.
	skip := int(-uintptr(unsafe.Pointer(&b[0])) & uintptr(os.Getpagesize()-1))
	_ = syscall.Madvise(b[skip:], syscall.MADV_HUGEPAGE) // advice: a refusal costs only speed
}
