// Package nd describes N-dimensional data in memory: buffers, element types,
// strided views and selections.
//
// A view aliases its memory or fails. Data moves only through [Copy].
// Elements are in the machine's byte order, which must be little-endian.
//
// It imports no other public package of the project.
package nd

import (
	"errors"
	"fmt"
)

var (
	// ErrType reports an element type or a value that does not suit an operation.
	ErrType = errors.New("wrong element type")
	// ErrShape reports a shape that is invalid or does not match.
	ErrShape = errors.New("wrong shape")
	// ErrSelection reports a selection that is malformed or does not suit an array.
	ErrSelection = errors.New("bad selection")
	// ErrNotContiguous reports a view that cannot be aliased in the layout asked for.
	ErrNotContiguous = errors.New("the view is not contiguous; use nd.Copy")
	// ErrDeviceMemory reports host access to device memory.
	ErrDeviceMemory = errors.New("the host cannot address device memory; use nd.Copy")
	// ErrReadOnly reports a write to read-only memory.
	ErrReadOnly = errors.New("the memory is read-only")
)

// IndexError reports an index outside its axis. It wraps [ErrSelection].
type IndexError struct {
	Axis, Index, Extent int
}

// Error names the axis, the index and the extent.
func (e *IndexError) Error() string {
	return fmt.Sprintf("index %d is out of range for axis %d, which has length %d", e.Index, e.Axis, e.Extent)
}

// Unwrap returns [ErrSelection].
func (e *IndexError) Unwrap() error { return ErrSelection }
