//go:build linux || darwin || freebsd || netbsd

package quota

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

func softLimit(resource int) uint64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return math.MaxUint64
	}
	return uint64(limit.Cur) //nolint:unconvert // it is signed on FreeBSD
}

func openFiles() uint64 { return softLimit(syscall.RLIMIT_NOFILE) }

// mappable returns the bytes that the process may map.
func mappable() uint64 {
	addresses := softLimit(syscall.RLIMIT_AS)
	if addresses < unlimited {
		addresses -= min(addresses, addressesTaken())
		addresses /= 2 // the heap and each thread reserve more than they use
	}
	return min(addresses, softLimit(syscall.RLIMIT_DATA), unlimited)
}

// addressesTaken returns the size of the address space, of which the runtime reserves about a gigabyte as it starts.
func addressesTaken() uint64 {
	const usual = 1 << 30
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return usual
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return usual
	}
	return pages * uint64(os.Getpagesize())
}
