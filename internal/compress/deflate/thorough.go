package deflate

import (
	"github.com/klauspost/compress/flate"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// firstThoroughLevel leaves the work to klauspost's encoder, which compares many
// more candidates. That is several times slower, and pays on labels and text.
const firstThoroughLevel = 8

// thoroughEncoder is a compressor and the buffer that it appends to.
type thoroughEncoder struct {
	compressor *flate.Writer
	out        []byte
}

func (e *thoroughEncoder) Write(p []byte) (int, error) {
	e.out = append(e.out, p...)
	return len(p), nil
}

var thoroughEncoders [maxLevel + 1]mem.Pool[thoroughEncoder]

// appendThoroughly appends src as a bare stream.
func appendThoroughly(dst, src []byte, level int) []byte {
	e := thoroughEncoders[level].Get()
	if e == nil {
		e = new(thoroughEncoder)
		e.compressor, _ = flate.NewWriter(nil, level) // only a bad level makes this fail
	}
	e.out = dst
	e.compressor.Reset(e)
	// Only the underlying writer can make these fail, and it never does.
	_, _ = e.compressor.Write(src)
	_ = e.compressor.Close()
	dst, e.out = e.out, nil
	thoroughEncoders[level].Put(e)
	return dst
}
