//go:build amd64 || arm64

package ucp

import "github.com/ebitengine/purego"

// call calls a C function without reflection, which would cost more than most of them do.
func call(function uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

func newCallback(function any) uintptr { return purego.NewCallback(function) }
