package wire

import (
	"bufio"
	"fmt"
	"iter"
	"unsafe"

	"github.com/gozarr/zarr/nd"
)

// positions yields where in its Go slice each element of a view of strings or bytes lies, in C order.
func positions(v nd.View) iter.Seq[int] {
	return func(yield func(int) bool) {
		shape, strides := v.Shape(), v.Strides()
		index := make([]int, v.Rank())
		at := v.Offset()
		for range v.Len() {
			if !yield(at) {
				return
			}
			for axis := len(shape) - 1; axis >= 0; axis-- {
				at += strides[axis]
				if index[axis]++; index[axis] < shape[axis] {
					break
				}
				at, index[axis] = at-shape[axis]*strides[axis], 0
			}
		}
	}
}

// items yields the bytes of each element, which must not be changed.
func items(v nd.View) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		storage, _ := v.Elements() // fails only for memory outside Go's heap
		for at := range positions(v) {
			var item []byte
			if storage.Strings != nil {
				// The slice covers exactly the string, and is only read.
				item = unsafe.Slice(unsafe.StringData(storage.Strings[at]), len(storage.Strings[at]))
			} else {
				item = storage.Blobs[at]
			}
			if !yield(item) {
				return
			}
		}
	}
}

func variableLength(v nd.View) (length int) {
	for item := range items(v) {
		length += WordSize + len(item)
	}
	return length
}

type writerFunc func([]byte) error

func (w writerFunc) Write(b []byte) (int, error) { return len(b), w(b) }

func writeVariable(v nd.View, write writerFunc) error {
	w := bufio.NewWriterSize(write, min(64<<10, 64*(v.Len()+1)))
	var word [WordSize]byte
	// A bufio.Writer keeps its first error for Flush.
	for item := range items(v) {
		_, _ = w.Write(le.AppendUint64(word[:0], uint64(len(item))))
	}
	for item := range items(v) {
		_, _ = w.Write(item)
	}
	return w.Flush()
}

// readVariable sets the elements of target, which share one allocation, or leaves them as they were.
func readVariable(target nd.View, length int, read func([]byte) error) error {
	lengths := make([]byte, WordSize*target.Len())
	data := make([]byte, length-len(lengths))
	if err := read(lengths); err != nil {
		return err
	}
	left := uint64(len(data))
	for i := 0; i < len(lengths); i += WordSize {
		n := le.Uint64(lengths[i:])
		if n > left || i == len(lengths)-WordSize && n != left {
			return fmt.Errorf("%w: the lengths of its elements do not add up to %d", ErrProtocol, len(data))
		}
		left -= n
	}
	if err := read(data); err != nil {
		return err
	}
	storage, err := target.Elements()
	if err != nil {
		return err
	}
	for at := range positions(target) {
		n := le.Uint64(lengths)
		if storage.Strings != nil {
			// Nothing writes to data again.
			storage.Strings[at] = unsafe.String(unsafe.SliceData(data), n)
		} else {
			storage.Blobs[at] = data[:n:n]
		}
		lengths, data = lengths[WordSize:], data[n:]
	}
	return nil
}
