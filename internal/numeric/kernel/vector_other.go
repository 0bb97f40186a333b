//go:build (!amd64 && !arm64) || purego

package kernel

// useAssembly is false, so the functions below are never called.
var useAssembly = false

func split2(*byte, *[8]*byte, int)                   {}
func split4(*byte, *[8]*byte, int)                   {}
func split8(*byte, *[8]*byte, int)                   {}
func splitBits(*byte, *[8]*byte, int)                {}
func join2(*byte, *[8]*byte, int)                    {}
func join4(*byte, *[8]*byte, int)                    {}
func join8(*byte, *[8]*byte, int)                    {}
func joinBits(*byte, *[8]*byte, int)                 {}
func transpose1(*byte, int, *byte, int, int)         {}
func transpose2(*byte, int, *byte, int, int)         {}
func transpose4(*byte, int, *byte, int, int)         {}
func transpose8(*byte, int, *byte, int, int)         {}
func permute(*byte, *byte, int, *[16]byte)           {}
func copyRows(*byte, int, *byte, int, int, int, int) {}
func streamRows(*byte, int, *byte, int, int, int)    {}
