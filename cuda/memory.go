package cuda

import (
	"errors"
	"fmt"
	"io/fs"
	"unsafe"

	"github.com/gozarr/zarr/nd"
)

// Allocation is device or pinned memory. It lasts until it or its device is closed.
type Allocation struct{ memory *memory }

// Buffer aliases the whole allocation.
func (a *Allocation) Buffer() nd.Buffer { return nd.BufferOf(a.memory) }

// Close frees the memory, unless it was wrapped. Its buffers and views then fail
// with [nd.ErrReleased]. Go slices of pinned memory cannot be revoked, so do not
// close it while one is in use. Later calls do nothing.
func (a *Allocation) Close() error { return a.memory.close() }

// Alloc allocates size zero bytes of device memory.
func (d *Device) Alloc(size int) (*Allocation, error) {
	return d.allocation(nd.Device, size, func(m *memory) error {
		if err := d.cu.check("cuMemAlloc", d.cu.memAlloc(&m.address, uintptr(size))); err != nil {
			return err
		}
		m.free = func() error { return d.cu.check("cuMemFree", d.cu.memFree(m.address)) }
		return m.Set(0, size, 0)
	})
}

// AllocPinned allocates size zero bytes of page-locked host memory, which
// devices copy to and from fastest.
func (d *Device) AllocPinned(size int) (*Allocation, error) {
	return d.allocation(nd.Host, size, func(m *memory) error {
		var at unsafe.Pointer
		if err := d.cu.check("cuMemHostAlloc", d.cu.memHostAlloc(&at, uintptr(size), hostAllocPortable)); err != nil {
			return err
		}
		// The driver has given size bytes at this address, until cuMemFreeHost.
		m.host = unsafe.Slice((*byte)(at), size)
		m.free = func() error { return d.cu.check("cuMemFreeHost", d.cu.memFreeHost(at)) }
		clear(m.host)
		return nil
	})
}

// Wrap aliases size bytes of this device's memory that another library owns,
// and must keep until the result is closed. A range that is not inside one
// allocation on this device gives [fs.ErrInvalid].
func (d *Device) Wrap(pointer uintptr, size int) (*Allocation, error) {
	return d.allocation(nd.Device, size, func(m *memory) error {
		m.address = devicePtr(pointer)
		// The driver writes 32 or 64 bits, and the machine is little-endian.
		var memoryType, ordinal, start, length uint64
		for attribute, value := range map[int32]*uint64{
			pointerMemoryType: &memoryType, pointerDeviceOrdinal: &ordinal, pointerRangeStart: &start, pointerRangeSize: &length,
		} {
			if err := d.cu.check("cuPointerGetAttribute", d.cu.pointerAttribute(value, attribute, m.address)); err != nil {
				return fmt.Errorf("%w: CUDA does not know the pointer %#x: %w", fs.ErrInvalid, pointer, err)
			}
		}
		if memoryType != memoryDevice || ordinal != uint64(d.ordinal) {
			return fmt.Errorf("%w: %#x is not in the memory of GPU %d", fs.ErrInvalid, pointer, d.ordinal)
		}
		if left := start + length - m.address; uint64(size) > left {
			return fmt.Errorf("%w: %#x is followed by %d allocated bytes, not %d", fs.ErrInvalid, pointer, left, size)
		}
		return nil
	})
}

// allocation runs obtain in the device's context, unless size is 0, which the driver refuses.
func (d *Device) allocation(space nd.Space, size int, obtain func(*memory) error) (*Allocation, error) {
	if size < 0 {
		return nil, fmt.Errorf("%w: %d bytes of CUDA memory", fs.ErrInvalid, size)
	}
	if err := d.life.enter(); err != nil {
		return nil, err
	}
	defer d.life.leave()
	m := &memory{device: d, space: space, size: size}
	if size > 0 {
		if err := d.inContext(func() error { return obtain(m) }); err != nil {
			return nil, errors.Join(err, m.close())
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.allocations[m] = struct{}{}
	return &Allocation{m}, nil
}

// memory is an [nd.Memory], and on a device also a device.Memory.
type memory struct {
	device  *Device
	space   nd.Space
	size    int
	address devicePtr
	host    []byte
	free    func() error // nil if there is nothing to free
	life    lifetime
}

func (m *memory) Space() nd.Space { return m.space }

func (m *memory) Len() int { return m.size }

func (m *memory) Bytes() ([]byte, error) {
	if err := m.life.enter(); err != nil {
		return nil, err
	}
	defer m.life.leave()
	if m.space == nd.Device {
		return nil, nd.ErrDeviceMemory
	}
	return m.host, nil
}

func (m *memory) close() error {
	return m.life.end(func() (err error) {
		d := m.device
		if m.free != nil {
			err = d.inContext(m.free)
		}
		// Only now may a closing device stop waiting for m.
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.allocations, m)
		return err
	})
}
