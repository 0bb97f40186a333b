package native

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

func TestWavPackReadsChunksOfWavPackNumcodecs(t *testing.T) {
	config := codec.Config{
		"level": 1, "bps": 0.0, "dynamic_noise_shaping": true, "shaping_weight": 0.0, "num_encoding_threads": 1, "num_decoding_threads": 8,
	}
	for name, dtype := range map[string]nd.DType{"exact-int8": nd.Int8, "exact-int16": nd.Int16, "lossy-int32": nd.Int32, "lossy-float32": nd.Float32} {
		stream, err := os.ReadFile("testdata/wavpack/" + name + ".wv")
		want, wantErr := os.ReadFile("testdata/wavpack/" + name + ".values")
		if err != nil || wantErr != nil {
			t.Fatal(err, wantErr)
		}
		if got := (numberCodec{"wavpack", config, dtype, []int{200, 5}, nil}).mustDecode(t, stream); !bytes.Equal(got, want) {
			t.Errorf("%s has other values", name)
		}
	}
}

// Each block has a checksum of its own, so only their headers show that one is out of place.
func TestWavPackNoticesLostAndMovedBlocks(t *testing.T) {
	c := numberCodec{"wavpack", nil, nd.Int8, []int{wavpackMaxFrame + 2, 3}, nil}
	var blocks [][]byte
	for rest := c.encode(t, mem.Bytes(randomWalk[int8](c.size(), 0, 0.1))); len(rest) > 0; {
		_, block, err := nextWavPackBlock(rest)
		if err != nil {
			t.Fatal(err)
		}
		blocks = append(blocks, block)
		rest = rest[len(block):]
	}
	if len(blocks) != 4 {
		t.Fatalf("two frames of three channels have %d blocks", len(blocks))
	}
	for _, order := range [][]int{{0, 1}, {2, 3}, {0, 2, 3}, {0, 1, 3}, {2, 3, 0, 1}, {0, 1, 0, 1}, {0, 3, 2, 1}, {1, 0, 2, 3}} {
		var parts [][]byte
		for _, i := range order {
			parts = append(parts, blocks[i])
		}
		if _, err := c.decode(t, slices.Concat(parts...)); err == nil {
			t.Errorf("the blocks %v are read", order)
		}
	}
}
