//go:build !purego

package kernel

const hasMeanAssembly = true

// The mean functions set n bytes, a positive multiple of 32. The bits of flip are inverted in every
// eight bytes before and after, which turns meanBytes from unsigned to signed, and meanWords the other way.

//go:noescape
func meanBytes(dst *byte, rows *[4]*byte, n int, flip uint64)

//go:noescape
func meanWords(dst *byte, rows *[4]*byte, n int, flip uint64)

//go:noescape
func meanFloats(dst *byte, rows *[4]*byte, n int)
