//go:build (linux || darwin) && (amd64 || arm64)

package dylib

import "github.com/ebitengine/purego"

// Callback returns a C function pointer that calls fn. A process can make only
// about two thousand and none is ever freed, so make each once, after [Library.Bind] succeeds.
func Callback(fn any) uintptr { return purego.NewCallback(fn) }
