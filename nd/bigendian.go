//go:build mips || mips64 || ppc64 || s390x

package nd

// Elements are aliased as little-endian bytes, so the build stops here
// rather than giving wrong values.
var _ = bigEndianMachinesAreNotSupported
