package cuda

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gozarr/zarr/internal/sys/device"
	"github.com/gozarr/zarr/nd"
)

var _ device.Memory = (*memory)(nil)

func (m *memory) Address() (int, uint64) { return m.device.ordinal, m.address }

func (m *memory) Set(offset, n int, value byte) error {
	if err := m.life.enter(); err != nil {
		return err
	}
	defer m.life.leave()
	cu := m.device.cu
	return m.device.complete(func() error {
		return cu.check("cuMemsetD8", cu.memsetD8(m.address+devicePtr(offset), value, uintptr(n)))
	})
}

func (m *memory) Copy(rows device.Rows) error {
	for _, end := range []device.End{rows.Dst, rows.Src} {
		if end.Device == nil {
			continue
		}
		other, ok := end.Device.(*memory)
		if !ok {
			return nd.ErrDeviceMemory
		}
		if err := other.life.enter(); err != nil {
			return err
		}
		defer other.life.leave()
	}
	d := m.device
	calls, height := 1, rows.Height
	if max(rows.Dst.Pitch, rows.Src.Pitch) > d.maxPitch {
		calls, height = rows.Height, 1
	}
	return d.complete(func() error {
		block := &copy2D{width: uintptr(rows.Width), height: uintptr(height)}
		for dst, src := range rows.Blocks {
			for row := range calls {
				block.dst, block.src = endAt(rows.Dst, dst+row*rows.Dst.Pitch), endAt(rows.Src, src+row*rows.Src.Pitch)
				if err := d.cu.copy(block); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func endAt(end device.End, offset int) copyEnd {
	if end.Device == nil {
		// The rows from here on lie inside the slice, and the driver is done with them when it is synchronized.
		return copyEnd{memoryType: memoryHost, host: unsafe.Pointer(&end.Host[offset]), pitch: uintptr(end.Pitch)}
	}
	_, address := end.Device.Address()
	return copyEnd{memoryType: memoryDevice, device: address + devicePtr(offset), pitch: uintptr(end.Pitch)}
}

func (d *driver) copy(c *copy2D) error {
	switch {
	case c.height > 1:
		// Plain cuMemcpy2D may refuse pitches that cuMemAllocPitch did not choose.
		return d.check("cuMemcpy2DUnaligned", d.memcpy2DUnaligned(c))
	case c.src.memoryType == memoryHost:
		return d.check("cuMemcpyHtoD", d.memcpyHtoD(c.dst.device, c.src.host, c.width))
	case c.dst.memoryType == memoryHost:
		return d.check("cuMemcpyDtoH", d.memcpyDtoH(c.dst.host, c.src.device, c.width))
	}
	return d.check("cuMemcpyDtoD", d.memcpyDtoD(c.dst.device, c.src.device, c.width))
}

// Pinning is slow and freeing may stall the device, so staging memory is kept for reuse.
const (
	minStaging  = 64 << 10
	idleStaging = 128 << 20
)

func (m *memory) Stage(n int) ([]byte, func(), error) {
	d := m.device
	if err := d.life.enter(); err != nil {
		return nil, nil, err
	}
	size := max(n, minStaging)
	if size <= idleStaging {
		size = 1 << bits.Len(uint(size-1))
	}
	a := d.takeIdle(size)
	if a == nil {
		var err error
		if a, err = d.AllocPinned(size); err != nil {
			d.life.leave()
			return nil, nil, err
		}
	}
	return a.memory.host[:n:n], func() {
		defer d.life.leave()
		for _, surplus := range d.putIdle(a) {
			_ = surplus.Close() // a failed device fails its next copy too
		}
	}, nil
}

func (d *Device) takeIdle(size int) *Allocation {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, a := range slices.Backward(d.staging) {
		if a.memory.size == size {
			d.staging = slices.Delete(d.staging, i, i+1)
			return a
		}
	}
	return nil
}

// putIdle keeps a, and returns the oldest allocations that there is no more room for.
func (d *Device) putIdle(a *Allocation) (surplus []*Allocation) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.staging = append(d.staging, a)
	total := 0
	for i, idle := range slices.Backward(d.staging) {
		total += idle.memory.size
		if total > idleStaging {
			surplus, d.staging = d.staging[:i+1], d.staging[i+1:]
			break
		}
	}
	return surplus
}
