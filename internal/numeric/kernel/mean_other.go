//go:build !amd64 || purego

package kernel

// hasMeanAssembly is false, so the functions below are never called.
const hasMeanAssembly = false

func meanBytes(*byte, *[4]*byte, int, uint64) {}
func meanWords(*byte, *[4]*byte, int, uint64) {}
func meanFloats(*byte, *[4]*byte, int)        {}
