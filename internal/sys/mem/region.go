package mem

import "fmt"

// Region is a large buffer that its owner frees.
//
// Where the system allows, it lies outside the Go heap. The collector lets garbage
// grow to the size of the live heap, so a budget that is held there would be taken twice.
type Region struct {
	// Bytes is aligned for every element type. It must not be used after Free.
	Bytes  []byte
	mapped bool
}

// leastMapped is the size below which a mapping costs more than it saves.
const leastMapped = 4 << 20

// NewRegion returns n zero bytes.
func NewRegion(n int) (*Region, error) {
	if n < leastMapped || !canMap {
		return &Region{Bytes: Aligned(n)}, nil
	}
	b, err := mapBytes(n)
	if err != nil {
		return nil, fmt.Errorf("allocate %d bytes: %w", n, err)
	}
	adviseMapping(b)
	return &Region{Bytes: b, mapped: true}, nil
}

// Free gives the memory back.
func (r *Region) Free() {
	if r.mapped {
		unmapBytes(r.Bytes)
	}
	*r = Region{}
}
