//go:build cgo

package quota

// stackBytes is what a thread maps. With cgo the C library makes it, with the usual limit on a stack.
const stackBytes = 8 << 20
