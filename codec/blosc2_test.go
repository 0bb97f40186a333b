package codec_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/zarr/codec"
)

func init() {
	addSamples(2, "<i2", []int{9, 11, 3}, "imagecodecs_blosc2",
		`imagecodecs_blosc2 {"compressor":"lz4","shuffle":"delta","blocksize":128}`, `imagecodecs_blosc2 {"shuffle":2}`)
}

// b2ndInt16s is the numbers from 0 to 5 in the shape (2, 3), by imagecodecs.
var b2ndInt16s, _ = hex.DecodeString("" +
	"9ea862326672616d6500d2000000a5cf000000000000011ca412001503d3000000000000000cd3000000000000002cd200000002d20000000cd2" +
	"0000000cd10000d10001c2d8060000000000010500000000000000000093cd0011de0001a462326e64d20000006bdc0001c60000003597000292" +
	"d30000000000000002d3000000000000000392d200000002d20000000392d200000002d20000000300db000000033c6932050107020c0000000c" +
	"0000002c000000000000000001050000000000000000000000010002000300040005000501070808000000080000002800000000000000000100" +
	"0000000000000000000000000000000000940193cd0006de0000dc0000ce00000023d80000000000000000000000000000000000")

func TestFramesOfBlosc2(t *testing.T) {
	for _, s := range []setup{
		describe(3, "imagecodecs_b2nd", "int16", 2, 3),
		describe(2, "imagecodecs_b2nd", "<i2", 1, 2, 3),
		describe(2, "hdf5_blosc2", "<i2", 6),
		describe(2, "blosc2", "<i2", 6),
	} {
		if got, err := s.bind(t).decode(b2ndInt16s); err != nil || !bytes.Equal(got, numbers[int16](0, 1, 2, 3, 4, 5)) {
			t.Errorf("%v: %v, %v", s, got, err)
		}
	}
	for _, s := range []setup{
		describe(3, "imagecodecs_b2nd", "int16", 3, 2),
		describe(3, "imagecodecs_b2nd", "uint16", 2, 3),
		describe(2, "imagecodecs_b2nd", ">i2", 2, 3),
	} {
		if _, err := s.bind(t).decode(b2ndInt16s); err == nil || !strings.Contains(err.Error(), `"<i2" of shape [2 3]`) {
			t.Errorf("%v: %v", s, err)
		}
	}
}

func TestPlainBlosc2ReadsChunks(t *testing.T) {
	writer := describe(2, "imagecodecs_blosc2", "<i2", 500).bind(t)
	chunk := sampleChunk(t, writer)
	reader := describe(2, `blosc2 {"cname":"zstd","clevel":5}`, "<i2", 500).bind(t)
	if got, err := reader.decode(mustEncode(t, writer, chunk)); err != nil || !bytes.Equal(got, chunk) {
		t.Errorf("decodes differently: %v", err)
	}
}

func TestBlosc2RefusesToWriteWhatPythonCannot(t *testing.T) {
	for _, s := range []setup{
		describe(2, `blosc2 {"cname":"zstd"}`, "u1", 4),
		describe(2, "hdf5_blosc2", "u1", 4),
		describe(2, `imagecodecs_blosc2 {"shuffle":"trunc_prec"}`, "f4", 4),
		describe(2, `imagecodecs_blosc2 {"compressor":"snappy"}`, "u1", 4),
	} {
		if err := s.bind(t).checkEncode(); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%v: %v", s, err)
		}
	}
}
