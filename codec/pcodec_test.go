package codec_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestPythonAndGoSwapPcodecAndBlosc2(t *testing.T) { swapWithPython(t, "codecs", "peer_pcodec") }

// These are the numbers from 1 to 6, by numcodecs.
var (
	pcodecInt32s, _   = hex.DecodeString("70636f2103008201040103050000001000080000001c0088c60200")
	pcodecFloat32s, _ = hex.DecodeString("70636f2103008201040105050000001000000000fccd000000000000000100000300000800001200002800")
)

func TestPcodecIsReadUnderEachName(t *testing.T) {
	for _, s := range []setup{
		describe(2, `pcodec {"level":8,"int_mult_spec":"enabled"}`, "<f4", 2, 3),
		describe(3, "numcodecs.pcodec", "float32", 6),
		describe(3, "pcodec", "complex64", 3),
		describe(3, `https://codec.zarrs.dev/array_to_bytes/pcodec {"max_page_n":9}`, "float32", 6),
		describe(3, "imagecodecs_pcodec", "float32", 6),
		describe(2, `imagecodecs_pcodec {"shape":[6],"dtype":"<f4"}`, "u1", 24),
	} {
		b := s.bind(t)
		if got, err := b.decode(pcodecFloat32s); err != nil || !bytes.Equal(got, numbers[float32](1, 2, 3, 4, 5, 6)) {
			t.Errorf("%v: %v, %v", s, got, err)
		}
		if err := b.checkEncode(); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%v may be written: %v", s, err)
		}
	}
}

func TestPcodecRefusesAnotherTypeOrCount(t *testing.T) {
	for format := 2; format <= 3; format++ {
		for dtype, counts := range map[string][]int{"<i4": {5, 7}, "<u4": {6}, "<f4": {6}, "<i2": {6, 12}, "<i8": {3}} {
			for _, count := range counts {
				if _, err := describe(format, "numcodecs.pcodec", dtype, count).bind(t).decode(pcodecInt32s); err == nil {
					t.Errorf("v%d: 6 int32 decode as %d of %s", format, count, dtype)
				}
			}
		}
	}
	for _, dtype := range []string{">f4", "bool", "string", "S4"} {
		if _, err := describe(2, "pcodec", dtype, 6).tryBind(nil); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%s: %v", dtype, err)
		}
	}
}

// In Python, bitround hands floats on as integers.
func TestPcodecAfterBitRound(t *testing.T) {
	v2 := `{"zarr_format":2,"shape":[6],"chunks":[6],"dtype":"<f4","order":"C","fill_value":0,
		"filters":[{"id":"bitround","keepbits":23}],"compressor":{"id":"pcodec"}}`
	v3 := `{"zarr_format":3,"node_type":"array","shape":[6],"data_type":"float32","fill_value":0,
		"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[6]}},"chunk_key_encoding":{"name":"v2"},
		"codecs":[{"name":"numcodecs.bitround","configuration":{"keepbits":23}},{"name":"numcodecs.pcodec"}]}`
	for name, document := range map[string]string{".zarray": v2, "zarr.json": v3} {
		folder := t.TempDir()
		writeFile(t, []byte(document), folder, name)
		writeFile(t, pcodecInt32s, folder, "0")
		array, err := zarr.Open(t.Context(), store.Local(folder), "")
		if err != nil {
			t.Fatal(err)
		}
		got, err := zarr.Read[float32](t.Context(), array, nd.Select())
		if err != nil || !bytes.Equal(numbers(got.Data...), numbers[int32](1, 2, 3, 4, 5, 6)) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}
