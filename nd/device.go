package nd

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/device"
)

// A device copies only evenly spaced rows, and each call has a cost. Layouts that
// it would move in small bits are rearranged on the host, in pinned memory.
const (
	stagingSize = 4 << 20
	// minRow and minBlock are the least row and call worth sending over the bus unstaged.
	minRow   = 1 << 10
	minBlock = 64 << 10
	// fewBlocks calls within a device cost less than a trip to the host.
	fewBlocks = 16
)

// copyDevice copies between views of one shape and type, at least one of them in device memory.
func copyDevice(dst, src View) error {
	to, err := dst.end()
	if err != nil {
		return err
	}
	from, err := src.end()
	if err != nil {
		return err
	}
	if to.Device != nil {
		dst, src = inMemoryOrder(dst, src)
	} else {
		src, dst = inMemoryOrder(src, dst)
	}
	if value, ok := src.repeatedByte(from.Host); ok && dst.Contiguous() && dst.dtype == src.dtype {
		return to.Device.Set(dst.buf.off+dst.offset, dst.Len()*dst.dtype.Size(), value)
	}
	rows, blocks := planRows(dst, src, strided.Spans(dst.dtype, src.dtype)[0])
	direct := rows.Width >= minRow && rows.Width*rows.Height >= minBlock || blocks == 1 && rows.Height == 1
	if to.Device != nil && from.Device != nil {
		toDevice, toAddress := to.Device.Address()
		fromDevice, fromAddress := from.Device.Address()
		if toDevice == fromDevice && dst.meets(toAddress, src, fromAddress) {
			if src, err = src.Clone(); err != nil {
				return err
			}
			return Copy(dst, src)
		}
		direct = toDevice == fromDevice && (blocks <= fewBlocks || rows.Width*rows.Height >= minRow)
	}
	if direct {
		return copyRows(dst, src)
	}
	return copyStaged(dst, src, cmp.Or(to.Device, from.Device))
}

// end returns the storage of v. Offsets in a device's count from the start of its allocation.
func (v View) end() (device.End, error) {
	if memory, ok := v.buf.memory.(device.Memory); ok && v.buf.Space() == Device {
		return device.End{Device: memory}, nil
	}
	b, err := v.buf.Bytes()
	return device.End{Host: b}, err
}

// start returns where the element with index zero lies in the storage that end gives.
func (v View) start() int {
	if v.buf.Space() == Device {
		return v.buf.off + v.offset
	}
	return v.offset
}

// meets reports whether two views may overlap, given the addresses of their allocations.
func (v View) meets(address uint64, other View, otherAddress uint64) bool {
	lo, hi := v.reach()
	otherLo, otherHi := other.reach()
	address, otherAddress = address+uint64(v.buf.off), otherAddress+uint64(other.buf.off)
	return address+uint64(lo) < otherAddress+uint64(otherHi) && otherAddress+uint64(otherLo) < address+uint64(hi)
}

// repeatedByte reports whether a view of the given host storage is one byte over and over.
func (v View) repeatedByte(storage []byte) (byte, bool) {
	if lo, hi := v.reach(); storage != nil && hi-lo == v.dtype.Size() && v.dtype == v.dtype.Packed() {
		return storage[lo], bytes.Count(storage[lo:hi], storage[lo:lo+1]) == hi-lo
	}
	return 0, false
}

// inMemoryOrder reorders and flips the axes of both views alike, so that C order
// runs forwards through the memory of lead. Axes of one element are dropped.
func inMemoryOrder(lead, other View) (View, View) {
	var axes []strided.Axis
	for i, n := range lead.shape {
		a := strided.Axis{Count: n, Dst: lead.strides[i], Src: other.strides[i]}
		if a.Dst < 0 {
			lead.offset, other.offset = lead.offset+(n-1)*a.Dst, other.offset+(n-1)*a.Src
			a.Dst, a.Src = -a.Dst, -a.Src
		}
		if n > 1 {
			axes = append(axes, a)
		}
	}
	slices.SortStableFunc(axes, func(a, b strided.Axis) int { return cmp.Compare(b.Dst, a.Dst) })
	lead.shape, lead.strides, other.strides = nil, nil, nil
	for _, a := range axes {
		lead.shape = append(lead.shape, a.Count)
		lead.strides, other.strides = append(lead.strides, a.Dst), append(other.strides, a.Src)
	}
	other.shape = lead.shape
	return lead, other
}

// planRows returns the copy of one span of every element, without its storage, and its number of blocks.
func planRows(dst, src View, span strided.Span) (device.Rows, int) {
	rows := device.Rows{Width: span.Len, Height: 1}
	var loops []strided.Axis // from the inside out
	for i, n := range slices.Backward(dst.shape) {
		a := strided.Axis{Count: n, Dst: dst.strides[i], Src: src.strides[i]}
		switch last := len(loops) - 1; {
		case n == 1:
		case a.Dst == rows.Width && a.Src == rows.Width:
			rows.Width *= n
		case last >= 0 && a.Dst == loops[last].Dst*loops[last].Count && a.Src == loops[last].Src*loops[last].Count:
			loops[last].Count *= n
		default:
			loops = append(loops, a)
		}
	}
	tallest := -1
	for i, a := range loops {
		if a.Count > rows.Height && min(a.Dst, a.Src) >= rows.Width {
			tallest = i
			rows.Height = a.Count
			rows.Dst.Pitch, rows.Src.Pitch = a.Dst, a.Src
		}
	}
	if tallest >= 0 {
		loops = slices.Delete(loops, tallest, tallest+1)
	}
	blocks := dst.Len() / (rows.Width / span.Len * rows.Height)
	rows.Blocks = func(yield func(dst, src int) bool) {
		for block := range blocks {
			d, s := dst.start()+span.Dst, src.start()+span.Src
			for _, a := range loops {
				d += block % a.Count * a.Dst
				s += block % a.Count * a.Src
				block /= a.Count
			}
			if !yield(d, s) {
				return
			}
		}
	}
	return rows, blocks
}

// copyRows has the device do the whole copy, however many calls that takes.
func copyRows(dst, src View) error {
	to, dstErr := dst.end()
	from, srcErr := src.end()
	if err := cmp.Or(dstErr, srcErr); err != nil {
		return err
	}
	for _, span := range strided.Spans(dst.dtype, src.dtype) {
		rows, _ := planRows(dst, src, span)
		to.Pitch, from.Pitch = rows.Dst.Pitch, rows.Src.Pitch
		rows.Dst, rows.Src = to, from
		if err := cmp.Or(to.Device, from.Device).Copy(rows); err != nil {
			return err
		}
	}
	return nil
}

// copyStaged copies piece by piece through pinned memory. The views are in the
// memory order of the target if that is on a device, and else of the source.
func copyStaged(dst, src View, memory device.Memory) error {
	t := dst.dtype.Packed()
	limit := min(max(stagingSize/t.Size(), 1), dst.Len())
	staging, release, err := memory.Stage(limit * t.Size())
	if err != nil {
		return err
	}
	defer release()
	return inPieces(dst, src, limit, func(dst, src View) error {
		fetch, deliver := Copy, copyRows
		if dst.buf.Space() != Device {
			fetch, deliver = copyRows, Copy
			src = src.withoutRepeats()
		}
		staged, err := HostBuffer(staging).View(t, src.shape...)
		if err == nil {
			err = fetch(staged, src)
		}
		if err == nil {
			staged, err = staged.Broadcast(dst.shape...)
		}
		if err != nil {
			return err
		}
		return deliver(dst, staged)
	})
}

// withoutRepeats undoes a broadcast, but keeps the rank.
func (v View) withoutRepeats() View {
	v.shape = slices.Clone(v.shape)
	for i, stride := range v.strides {
		if stride == 0 {
			v.shape[i] = 1
		}
	}
	return v
}

// inPieces visits matching parts of two views that have at most limit elements.
func inPieces(a, b View, limit int, visit func(a, b View) error) error {
	if a.Len() <= limit {
		return visit(a, b)
	}
	axis := slices.IndexFunc(a.shape, func(n int) bool { return n > 1 })
	extent := a.shape[axis]
	step := max(limit/(a.Len()/extent), 1)
	a.shape = slices.Clone(a.shape)
	b.shape = a.shape
	for done := 0; done < extent; done += step {
		a.shape[axis] = min(step, extent-done)
		if err := inPieces(a, b, limit, visit); err != nil {
			return err
		}
		a.offset, b.offset = a.offset+step*a.strides[axis], b.offset+step*b.strides[axis]
	}
	return nil
}
