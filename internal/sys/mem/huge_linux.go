package mem

import (
	"syscall"
	"unsafe"
)

const (
	hugePage = 2 << 20
	// hugeThreshold is the size whose small pages take about as long to fault in as one huge page.
	hugeThreshold = 512 << 10
)

// adviseHeap asks for huge pages under b, which lies in the Go heap. Only a whole huge page
// can be one, so it includes b's neighbours in the first and the last. They keep their contents.
func adviseHeap(b []byte) {
	if len(b) < hugeThreshold {
		return
	}
	// The addresses are only passed to the kernel, and the heap does not move.
	address := uintptr(unsafe.Pointer(&b[0]))
	start := address &^ (hugePage - 1)
	end := (address + uintptr(len(b)) + hugePage - 1) &^ (hugePage - 1)
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_HUGEPAGE) // advice: a refusal costs only speed
}

// adviseMapping asks for huge pages under a whole mapping.
func adviseMapping(b []byte) { _ = syscall.Madvise(b, syscall.MADV_HUGEPAGE) }
