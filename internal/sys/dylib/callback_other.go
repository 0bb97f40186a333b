//go:build !(linux || darwin) || !(amd64 || arm64)

package dylib

// Callback returns a null pointer, since no library loads here.
func Callback(any) uintptr { return 0 }
