package codec_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

var nan, inf = math.Float64frombits(0x7ff8 << 48), math.Inf(1)

// vector is a chunk and its encoding, worked out from the specifications. A
// nil encoding means that the values must be refused.
type vector struct {
	spec, dtype    string
	chunk, encoded []byte
	// decoded is nil if it is the chunk.
	decoded []byte
}

func checkVectors(t *testing.T, format int, vectors []vector) {
	t.Helper()
	for _, v := range vectors {
		s := describe(format, v.spec, v.dtype, 1)
		if dtype, _ := nd.ParseDType(v.dtype); dtype.Size() > 0 {
			s.Shape[0] = len(v.chunk) / dtype.Size()
		}
		b := s.bind(t)
		got, err := b.encode(v.chunk)
		if v.encoded == nil {
			if !errors.Is(err, nd.ErrType) {
				t.Errorf("%v: % x encodes to % x, %v", s, v.chunk, got, err)
			}
			continue
		}
		if err != nil || !bytes.Equal(got, v.encoded) {
			t.Errorf("%v: encodes to % x, %v; want % x", s, got, err, v.encoded)
		}
		if v.decoded == nil {
			v.decoded = v.chunk
		}
		if got, err := b.decode(v.encoded); err != nil || !bytes.Equal(got, v.decoded) {
			t.Errorf("%v: decodes to % x, %v; want % x", s, got, err, v.decoded)
		}
	}
}

func TestFiltersRefuseValuesThatTheyWouldRuin(t *testing.T) {
	const packing = `fixedscaleoffset {"dtype":"<f8","astype":"|u1","offset":1000,"scale":10}`
	checkVectors(t, 2, []vector{
		{`delta {"dtype":"<i4","astype":"|i1"}`, "i4", numbers[int32](100, 227, 99), numbers[int8](100, 127, -128), nil},
		{`delta {"dtype":"<i4","astype":"|i1"}`, "i4", numbers[int32](100, 228), nil, nil},
		{`delta {"dtype":"<i4","astype":"|i1"}`, "i4", numbers[int32](128), nil, nil},
		{`delta {"dtype":"<u2","astype":"|i1"}`, "u2", numbers[uint16](5, 3), numbers[int8](5, -2), nil},
		{`delta {"dtype":"<u2","astype":"|u1"}`, "u2", numbers[uint16](5, 3), nil, nil},
		{`delta {"dtype":"<f8"}`, "f8", numbers(1, nan), numbers(1, nan), nil},
		{`delta {"dtype":"<f8"}`, "f8", numbers(1, nan, 2), nil, nil},
		{`delta {"dtype":"<f4"}`, "f4", numbers[float32](-3e38, 3e38), nil, nil},
		{`astype {"decode_dtype":"<i8","encode_dtype":"|u1"}`, "i8", numbers[int64](-1), nil, nil},
		{`astype {"decode_dtype":"<u8","encode_dtype":"<i8"}`, "u8", numbers[uint64](1 << 63), nil, nil},
		{`astype {"decode_dtype":"<f8","encode_dtype":"<f4"}`, "f8", numbers(1e39), nil, nil},
		{`astype {"decode_dtype":"<f8","encode_dtype":"<i8"}`, "f8", numbers(0x1p63), nil, nil},
		{packing, "f8", numbers(1000, 1025.5), []byte{0, 255}, nil},
		{packing, "f8", numbers(1025.6), nil, nil},
		{packing, "f8", numbers(nan), nil, nil},
		{`quantize {"dtype":"<f4","digits":3}`, "f4", numbers[float32](3e38), numbers[float32](3e38), nil},
		{`bitround {"keepbits":0}`, "f8", numbers(nan, -inf, math.MaxFloat64), numbers(nan, -inf, 0x1p1023), numbers(nan, -inf, 0x1p1023)},
		{"packbits", "u1", []byte{2}, nil, nil},
		{`categorize {"dtype":"|O","labels":["a"]}`, "string", items("b"), nil, nil},
		{`categorize {"dtype":"<U1","labels":["a"]}`, "U1", numbers('b'), nil, nil},
		{"vlen-utf8", "string", items("\xff"), nil, nil},
		{"vlen-utf8", "string", items(string(make([]byte, 200)) + "\xff"), nil, nil},
		{"json2", "string", items("\xff"), nil, nil},
		{`vlen-array {"dtype":"<i4"}`, "bytes", items("abc"), nil, nil},
	})
}

func TestCastValue(t *testing.T) {
	to := func(dtype, rest string) string { return `cast_value {"data_type":"` + dtype + `"` + rest + "}" }
	const clamp, wrap = `,"out_of_range":"clamp"`, `,"out_of_range":"wrap"`
	halves := numbers(-2.5, -1.5, -0.25, 0.5, 1.5, 2.75)
	var vectors []vector
	for mode, want := range map[string][]int8{
		"nearest-even": {-2, -2, 0, 0, 2, 3}, "towards-zero": {-2, -1, 0, 0, 1, 2}, "nearest-away": {-3, -2, 0, 1, 2, 3},
		"towards-positive": {-2, -1, 0, 1, 2, 3}, "towards-negative": {-3, -2, -1, 0, 1, 2},
	} {
		var back []float64
		for _, n := range want {
			back = append(back, float64(n))
		}
		vectors = append(vectors, vector{to("int8", `,"rounding":"`+mode+`"`), "f8", halves, numbers(want...), numbers(back...)})
	}
	checkVectors(t, 3, append(vectors, []vector{
		{to("int8", ""), "f8", numbers(127.5), nil, nil},
		{to("int8", clamp), "f8", numbers(128, -1e300), numbers[int8](127, -128), numbers(127., -128)},
		{to("int8", clamp), "f8", numbers(inf), nil, nil},
		{to("int8", wrap), "f8", numbers(128, -129, 1e300), numbers[int8](-128, 127, 0), numbers(-128., 127, 0)},
		{to("int16", wrap), "i4", numbers[int32](32768, 32769, -32769), numbers[int16](-32768, -32767, 32767), numbers[int32](-32768, -32767, 32767)},
		{to("uint64", clamp), "i8", numbers[int64](-1, 7), numbers[uint64](0, 7), numbers[int64](0, 7)},
		{to("int4", clamp), "i1", numbers[int8](-1, -100, 100), []byte{0x0f, 0x08, 0x07}, numbers[int8](-1, -8, 7)},
		{to("float32", clamp), "f8", numbers(-1e39, nan), numbers(float32(-inf), float32(nan)), numbers(-inf, nan)},
		{to("float4_e2m1fn", clamp), "f8", numbers(-100, 2.5), []byte{0x0f, 0x04}, numbers(-6., 2)},
		{to("float4_e2m1fn", clamp), "f8", numbers(nan), nil, nil},
		{to("float16", `,"rounding":"towards-positive"`), "f8", numbers(1e-30, 2048.5), numbers[uint16](1, 0x6801), numbers(0x1p-24, 2050)},
		{to("float32", ""), "i8", numbers[int64](1<<60 + 1<<36 + 1), numbers[float32](1<<60 + 1<<37), numbers[int64](1<<60 + 1<<37)},
		{to("float64", `,"rounding":"towards-negative"`), "i8", numbers[int64](-1<<53 - 1), numbers[float64](-1<<53 - 2), numbers[int64](-1<<53 - 2)},
		{to("uint8", `,"scalar_map":{"encode":[["NaN",255],["+Infinity",254],["NaN",9]],"decode":[[255,"0x7ff8000000000000"],[254,"Infinity"]]}`),
			"f8", numbers(nan, 3, inf), []byte{255, 3, 254}, nil},
	}...))
}

func TestScaleOffsetOfIntegersIsExact(t *testing.T) {
	checkVectors(t, 3, []vector{
		{`scale_offset {"scale":2}`, "u8", numbers[uint64](1<<63 - 1), numbers[uint64](1<<64 - 2), nil},
		{`scale_offset {"scale":2}`, "u8", numbers[uint64](1 << 63), nil, nil},
		{`scale_offset {"scale":-1}`, "i8", numbers[int64](math.MinInt64), nil, nil},
		{`scale_offset {"offset":-1}`, "i8", numbers[int64](math.MaxInt64), nil, nil},
		{`scale_offset {"offset":1,"scale":2}`, "i1", numbers[int8](64, -63), numbers[int8](126, -128), nil},
		{`scale_offset {"offset":1,"scale":2}`, "i1", numbers[int8](65), nil, nil},
		{`scale_offset {"scale":1e30}`, "f4", numbers[float32](1e30), nil, nil},
	})
	if _, err := describe(3, `scale_offset {"scale":2}`, "i1", 1).bind(t).decode([]byte{3}); !errors.Is(err, nd.ErrType) {
		t.Errorf("3 divided by 2: %v", err)
	}
}

func TestFillIsEncodedLikeAnElement(t *testing.T) {
	b, err := describe(3, `scale_offset {"offset":-10,"scale":4}`, "f4", 1).tryBind(2.5)
	if err != nil {
		t.Fatal(err)
	}
	if _, _, fill := b.codec.(codec.ArrayToArray).Output(); fill.Value() != float32(50) {
		t.Errorf("the fill becomes %v", fill)
	}
	cast := describe(3, `cast_value {"data_type":"uint8","out_of_range":"clamp"}`, "f8", 1)
	if _, err := cast.tryBind(nan); !errors.Is(err, nd.ErrType) {
		t.Errorf("a NaN fill: %v", err)
	}
	if b, err := cast.tryBind(-9999); err != nil || !errors.Is(b.checkEncode(), nd.ErrType) {
		t.Errorf("a fill that is clamped must be readable but not writable: %v", err)
	}
}

func TestPackBitsAndBitRound(t *testing.T) {
	rounded, signed := []byte{0, 1, 10, 12, 96, 128, 192, 192, 224, 224}, numbers[int8](-1, -12, 112, -128)
	checkVectors(t, 3, []vector{
		{`packbits {"padding_encoding":"first_byte"}`, "bool", []byte{1, 0, 1}, []byte{5, 0b101}, nil},
		{"packbits", "int4", []byte{0x0f, 2, 8}, []byte{0x2f, 0x08}, nil},
		{`packbits {"first_bit":2,"last_bit":11}`, "i2", numbers[int16](-1, 1017), []byte{0xff, 0xfb, 0x03}, numbers[int16](-4, 1016)},
		{`packbits {"last_bit":11}`, "i2", numbers[int16](2048), nil, nil},
		{`packbits {"first_bit":16}`, "c8", numbers[complex64](1 - 2i), []byte{0x80, 0x3f, 0x00, 0xc0}, nil},
		{"packbits", "i8", numbers[int64](-2, 5), numbers[int64](-2, 5), nil},
		{`bitround {"keepbits":3}`, "u1", []byte{0, 1, 10, 11, 100, 123, 200, 208, 209, 255}, rounded, rounded},
		{`bitround {"keepbits":3}`, "i1", numbers[int8](-1, -11, 127, -128), signed, signed},
		{`bitround {"keepbits":1}`, "c8", numbers[complex64](1.3 + 7i), numbers[complex64](1.5 + 8i), numbers[complex64](1.5 + 8i)},
	})
}

func TestPackBitsOfEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for width := 1; width <= 64; width++ {
		values := make([]uint64, 301)
		packed := make([]byte, (len(values)*width+7)/8)
		for i := range len(values) * width {
			bit := random.Uint64N(2)
			values[i/width] |= bit << (i % width)
			packed[i/8] |= byte(bit) << (i % 8)
		}
		checkVectors(t, 3, []vector{{fmt.Sprintf(`packbits {"last_bit":%d}`, width-1), "u8", numbers(values...), packed, nil}})
	}
}

func TestReshape(t *testing.T) {
	for shape, want := range map[string][]int{
		"[[0,1],[2]]": {6, 4}, "[-1,2]": {12, 2}, "[[],[0],-1]": {1, 2, 12}, "[[0],3,2,2]": {2, 3, 2, 2},
		"[[1],[0],4]": nil, "[-1,-1]": nil, "[5,-1]": nil, "[3,[0],4]": nil, "[[0,2],3]": nil, "[[3],-1]": nil, "[0,-1]": nil, `"flat"`: nil,
	} {
		var got []int
		if b, err := describe(3, `reshape {"shape":`+shape+"}", "u1", 2, 3, 4).tryBind(nil); err == nil {
			got, _, _ = b.codec.(codec.ArrayToArray).Output()
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", shape, got, want)
		}
	}
}

func TestObjectsOtherThanStrings(t *testing.T) {
	for _, c := range []struct {
		name, chunk string
		readable    bool
	}{
		{"json2", `["a",0,null,"|O",[3]]`, true},
		{"json2", `["a",1,"","|O",[3]]`, false},
		{"json2", `["a",["b"],{},"|O",[3]]`, false},
		{"msgpack2", "\x95\xa1a\x00\xc0\xa2|O\x91\x03", true},
		{"msgpack2", "\x95\xa1a\xc3\xa0\xa2|O\x91\x03", false},
	} {
		got, err := describe(2, c.name, "string", 3).bind(t).decode([]byte(c.chunk))
		if c.readable && !bytes.Equal(got, items("a", "", "")) || !c.readable && !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%q decodes to %q, %v", c.chunk, got, err)
		}
	}
}

func TestBlobsAreSeparate(t *testing.T) {
	src, blobs := items("ab", "cd"), make([][]byte, 2)
	if err := describe(3, "vlen-bytes", "bytes", 2).bind(t).codec.(codec.ArrayToBytes).DecodeElements(nd.Elements{Blobs: blobs}, src); err != nil {
		t.Fatal(err)
	}
	clear(src)
	if longer := append(blobs[0], "123456"...); string(longer) != "ab123456" || string(blobs[1]) != "cd" {
		t.Errorf("got %q and %q", longer, blobs[1])
	}
}

func TestFiltersStoreNothingThatTheyCannotDecode(t *testing.T) {
	checkVectors(t, 3, []vector{
		{`astype {"decode_dtype":"<i4","encode_dtype":"<f4"}`, "i4", numbers[int32](math.MaxInt32), nil, nil},
		{`fixedscaleoffset {"dtype":"|u1","offset":0,"scale":0.1}`, "u1", []byte{255}, nil, nil},
		{`fixedscaleoffset {"dtype":"|u1","offset":0,"scale":0.1}`, "u1", []byte{254}, []byte{25}, []byte{250}},
		{`cast_value {"data_type":"float32"}`, "i4", numbers[int32](math.MaxInt32), nil, nil},
		{`cast_value {"data_type":"float16","out_of_range":"clamp"}`, "i4", numbers[int32](70000), nil, nil},
		{`scale_offset {"offset":48}`, "f2", numbers[uint16](0x7bff), nil, nil},
	})
}
