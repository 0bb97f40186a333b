//go:build !cgo

package quota

// stackBytes is what a thread maps.
const stackBytes = 64 << 10
