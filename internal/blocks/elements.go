package blocks

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// elements gives the packed bytes of each element of a view that is a whole block.
type elements struct {
	all     nd.Elements
	size    int
	scratch []byte
}

// elementsOf returns the elements of v.
func elementsOf(v nd.View) (*elements, error) {
	all, err := v.Elements()
	return &elements{all: all, size: v.DType().Size()}, err
}

// at returns the i-th element in C order. It is valid until the next call.
func (e *elements) at(i int) []byte {
	switch {
	case e.size > 0:
		return e.all.Bytes[i*e.size:][:e.size]
	case e.all.Blobs != nil:
		return e.all.Blobs[i]
	}
	e.scratch = append(e.scratch[:0], e.all.Strings[i]...)
	return e.scratch
}

// equal reports whether the first n elements have the same bits as those of other.
func (e *elements) equal(other *elements, n int) bool {
	switch {
	case e.size > 0:
		return bytes.Equal(e.all.Bytes[:n*e.size], other.all.Bytes[:n*e.size])
	case e.all.Blobs != nil:
		return slices.EqualFunc(e.all.Blobs[:n], other.all.Blobs[:n], bytes.Equal)
	}
	return slices.Equal(e.all.Strings[:n], other.all.Strings[:n])
}

// Each visits the elements of v in order.
func Each(v nd.View, visit func(element []byte) error) error {
	all, err := elementsOf(v)
	for i, n := 0, v.Len(); i < n && err == nil; i++ {
		err = visit(all.at(i))
	}
	return err
}

// WriteCanonical writes a block in the canonical form: packed
// little-endian elements, each after its length as a uint32 if lengths vary.
func WriteCanonical(w io.Writer, v nd.View) error {
	if v.DType().Size() > 0 {
		data, err := v.Bytes()
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	}
	var out []byte
	err := Each(v, func(element []byte) (err error) {
		if uint64(len(element)) > math.MaxUint32 {
			return fmt.Errorf("an element of %d bytes is too long for the raw form", len(element))
		}
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(element))), element...)
		if len(out) >= 1<<20 {
			_, err = w.Write(out)
			out = out[:0]
		}
		return err
	})
	if err == nil {
		_, err = w.Write(out)
	}
	return err
}
