//go:build !linux || !(amd64 || arm64)

package ucp

// The library does not load on this system, so nothing reaches these.

func call(uintptr, []uintptr) uintptr { return 0 }

func newCallback(any) uintptr { return 0 }
