//go:build !race

// The race detector makes pools drop what they are given.

package codec_test

import (
	"encoding/binary"
	"math"
	"runtime"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

// liveAfter returns by how much the heap has grown when call returns, with the pools empty before it.
func liveAfter(call func()) int {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&before)
	call()
	runtime.ReadMemStats(&after)
	return int(after.HeapAlloc) - int(before.HeapAlloc)
}

func TestWorkingMemoryCoversAFirstCall(t *testing.T) {
	// A pool keeps an encoder for each processor, so a call that moved to another would make two.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, size := range []int{1 << 14, 1 << 20} {
		var src []byte
		for i := range size / 4 {
			src = binary.LittleEndian.AppendUint32(src, uint32(1000*math.Sin(float64(i)/50)))
		}
		for _, spec := range []codec.Spec{
			codec.Zstd(3), codec.Zstd(9), codec.Zstd(10), codec.Zstd(19), codec.Gzip(1), codec.Gzip(9), {Name: "lz4"},
			codec.Blosc("lz4", 5, "shuffle"), codec.Blosc("lz4hc", 5, "bitshuffle"), codec.Blosc("zlib", 5, "shuffle"),
			codec.Blosc("zstd", 5, "shuffle"), codec.Blosc("zstd", 6, "shuffle"), codec.Blosc("zstd", 9, "shuffle"),
			{Name: "bz2"}, {Name: "bz2", Config: codec.Config{"level": 9}},
			{Name: "lzma"}, {Name: "lzma", Config: codec.Config{"preset": 0}},
		} {
			bound, err := codec.Bind(spec, codec.Input{Format: 3, Shape: []int{size / 4}, DType: nd.Int32, Encoded: true, Size: size})
			if err != nil {
				t.Fatal(err)
			}
			c := bound.(codec.BytesToBytes)
			most, _ := c.EncodedBound(size)
			encoded := make([]byte, most)
			decoded := make([]byte, size)
			check := func(encoding bool, call func()) {
				used := liveAfter(call)
				if err != nil {
					t.Fatal(err)
				}
				stated := registry.Memory(spec.Name, bound, size, encoding)
				t.Logf("%v, %d bytes, encoding %v: %d KiB of %d", spec, size, encoding, used>>10, stated>>10)
				const noise = 64 << 10
				if used > stated+noise {
					t.Errorf("%v, %d bytes, encoding %v: uses %d bytes and states %d", spec, size, encoding, used, stated)
				}
			}
			check(true, func() { encoded, err = c.Encode(encoded, src) })
			check(false, func() { _, err = c.Decode(decoded, encoded) })
		}
	}
}
