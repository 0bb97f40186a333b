package deflate

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
)

func inflate(dst, src []byte) (n int, rest []byte, err error) {
	in := bytes.NewReader(src)
	r := flate.NewReader(in)
	for err == nil {
		var k int
		if n < len(dst) {
			k, err = r.Read(dst[n:])
		} else if k, err = r.Read(make([]byte, 1)); k > 0 {
			return 0, nil, io.ErrShortBuffer
		}
		n += k
	}
	if err != io.EOF {
		return 0, nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return n, src[len(src)-in.Len():], nil
}
