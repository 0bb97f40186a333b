// Package isobox reads the boxes that wrap JPEG 2000 and JPEG XL codestreams. It imports nothing of the project.
package isobox

import (
	"encoding/binary"
	"fmt"
	"io"
)

// Next returns the type and contents of the first box of src, and what follows it.
func Next(src []byte) (kind string, contents, rest []byte, err error) {
	if len(src) < 8 {
		return "", nil, nil, fmt.Errorf("the header of a box: %w", io.ErrUnexpectedEOF)
	}
	kind = string(src[4:8])
	size, header := uint64(binary.BigEndian.Uint32(src)), uint64(8)
	switch {
	case size == 0:
		size = uint64(len(src))
	case size == 1 && len(src) >= 16:
		size, header = binary.BigEndian.Uint64(src[8:]), 16
	}
	if size < header || size > uint64(len(src)) {
		return "", nil, nil, fmt.Errorf("the box %q states %d bytes, and %d are left", kind, size, len(src))
	}
	return kind, src[header:size], src[size:], nil
}
