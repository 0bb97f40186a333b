package zstd

import (
	klauspost "github.com/klauspost/compress/zstd"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// thoroughEncoders are pooled by effort and by whether they write a checksum.
// One shared encoder would limit how many calls run at once.
var thoroughEncoders [2][2]mem.Pool[klauspost.Encoder]

func encodeThoroughly(dst, src []byte, o Options) []byte {
	effort, pools := klauspost.SpeedBestCompression, &thoroughEncoders[0]
	if o.Level >= firstOptimalLevel {
		effort, pools = klauspost.SpeedUltraCompression, &thoroughEncoders[1]
	}
	pool := &pools[0]
	if o.Checksum {
		pool = &pools[1]
	}
	e := pool.Get()
	if e == nil {
		// Only a bad option makes this fail.
		e, _ = klauspost.NewWriter(nil, klauspost.WithEncoderLevel(effort), klauspost.WithEncoderCRC(o.Checksum),
			klauspost.WithEncoderConcurrency(1), klauspost.WithWindowSize(segmentSize))
	}
	defer pool.Put(e)
	return e.EncodeAll(src, dst)
}
