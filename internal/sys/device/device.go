// Package device is what moving data asks of device memory. It lets packages nd
// and zarr use a GPU without importing its driver.
// It imports nothing of the project.
package device

import "iter"

// Memory is the further methods of an nd.Memory on a device. Offsets have been
// checked. Each method returns once its work is complete.
type Memory interface {
	// Address returns which device the memory is on, and where.
	Address() (device int, address uint64)
	// Copy does a copy in which this memory is at one end, and the other is on the host or the same device.
	Copy(Rows) error
	// Set gives n bytes one value.
	Set(offset, n int, value byte) error
	// Stage returns n bytes of pinned host memory, whose contents are arbitrary.
	Stage(n int) (b []byte, giveBack func(), err error)
}

// End is one side of a copy: Device, or Host if that is nil.
type End struct {
	Host   []byte
	Device Memory
	// Pitch is the distance between rows, no less than their width.
	Pitch int
}

// Rows is a copy of blocks of Height rows of Width bytes, between ends that do not overlap.
type Rows struct {
	Dst, Src      End
	Width, Height int
	// Blocks yields where each block begins in Dst and in Src.
	Blocks iter.Seq2[int, int]
}
