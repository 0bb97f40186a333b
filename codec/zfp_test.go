package codec_test

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const zfpReversible = `zfp {"mode":"reversible"}`

func init() {
	shape := []int{9, 11, 3}
	addSamples(2, "<f4", shape, "zfpy", "imagecodecs_zfp")
	addSamples(3, "int64", shape, "numcodecs.zfpy", `imagecodecs_zfp {"header":false}`)
	addSamples(3, "uint16", shape, zfpReversible)
}

func TestZFPAndPythonReadEachOther(t *testing.T) { swapWithPython(t, "codecs", "peer_zfp") }

// The registered codec differs from zfpy in its header, which has 12 bytes in these modes.
func TestZFPIsZFPYWithoutItsHeader(t *testing.T) {
	for registered, numcodecs := range map[string]string{
		`{"mode":"reversible"}`:                     `{}`,
		`{"mode":"fixed_rate","rate":7.5}`:          `{"mode":2,"rate":7.5}`,
		`{"mode":"fixed_precision","precision":13}`: `{"mode":3,"precision":13}`,
		`{"mode":"fixed_accuracy","tolerance":0.3}`: `{"tolerance":0.3}`,

		`{"mode":"expert","minbits":480,"maxbits":480,"maxprec":64,"minexp":-1074}`: `{"mode":2,"rate":7.5}`,
	} {
		bare, headed := describe(3, "zfp "+registered, "f4", 5, 6, 7).bind(t), describe(3, "zfpy "+numcodecs, "f4", 5, 6, 7).bind(t)
		chunk := sampleChunk(t, bare)
		stream, withHeader := mustEncode(t, bare, chunk), mustEncode(t, headed, chunk)
		if !bytes.Equal(bytes.TrimRight(stream, "\x00"), bytes.TrimRight(withHeader[12:], "\x00")) {
			t.Errorf("%s: the streams differ", registered)
		}
		got, err := bare.decode(stream)
		if want, _ := headed.decode(withHeader); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s decodes differently: %v", registered, err)
		}
	}
}

func TestZFPPromotes(t *testing.T) {
	for _, c := range []struct {
		dtype, wide      string
		chunk, promoted  []byte
		isReadOnly       bool
		beyond, demotion []byte
	}{
		{
			dtype: "int8", wide: "int32", chunk: numbers[int8](-128, 127), promoted: numbers[int32](-128<<23, 127<<23),
			beyond: numbers[int32](-1, math.MaxInt32), demotion: numbers[int8](-1, 127),
		},
		{
			dtype: "uint8", wide: "int32", chunk: []byte{0, 255}, promoted: numbers[int32](-128<<23, 127<<23),
			beyond: numbers[int32](math.MinInt32, 1<<30), demotion: []byte{0, 255},
		},
		{dtype: "int16", wide: "int32", chunk: numbers[int16](-3, 32767), promoted: numbers[int32](-3<<15, 32767<<15)},
		{dtype: "uint16", wide: "int32", chunk: numbers[uint16](1, 65535), promoted: numbers[int32](-32767<<15, 32767<<15)},
		{dtype: "uint4", wide: "int32", chunk: []byte{0, 15}, promoted: numbers[int32](-8<<27, 7<<27)},
		{dtype: "uint32", wide: "int32", chunk: numbers[uint32](0, math.MaxInt32), promoted: numbers[int32](0, math.MaxInt32)},
		{dtype: "uint64", wide: "int64", chunk: numbers[uint64](7, 1<<62), promoted: numbers[int64](7, 1<<62)},
		{dtype: "M8[s]", wide: "int64", chunk: numbers[int64](math.MinInt64, 5), promoted: numbers[int64](math.MinInt64, 5)},
		{dtype: "float16", wide: "float32", chunk: numbers[uint16](0x3e00, 0xfc00), promoted: numbers(1.5, float32(math.Inf(-1))), isReadOnly: true},
	} {
		narrow, wide := describe(3, zfpReversible, c.dtype, 2).bind(t), describe(3, zfpReversible, c.wide, 2).bind(t)
		want := mustEncode(t, wide, c.promoted)
		if got, err := narrow.decode(want); err != nil || !bytes.Equal(got, c.chunk) {
			t.Errorf("%s decodes to %v: %v", c.dtype, got, err)
		}
		if got, err := narrow.encode(c.chunk); errors.Is(err, codec.ErrUnsupported) != c.isReadOnly || !c.isReadOnly && !bytes.Equal(got, want) {
			t.Errorf("%s encodes differently: %v", c.dtype, err)
		}
		if c.beyond == nil {
			continue
		}
		if got, err := narrow.decode(mustEncode(t, wide, c.beyond)); err != nil || !bytes.Equal(got, c.demotion) {
			t.Errorf("%s is clamped to %v: %v", c.dtype, got, err)
		}
	}
}

func TestZFPErrorsDoNotWrapUnsignedIntegers(t *testing.T) {
	const spec = `zfp {"mode":"fixed_precision","precision":24}`
	stream := mustEncode(t, describe(3, spec, "int32", 4).bind(t), numbers[int32](-1024, -1024, -1024, -1024))
	if got, err := describe(3, spec, "uint32", 4).bind(t).decode(stream); err != nil || !bytes.Equal(got, make([]byte, 16)) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestZFPReadsTheRateAsSpecifiedAndAsZarrsWritesIt(t *testing.T) {
	b := describe(3, `zfp {"mode":"fixed_rate","rate":6}`, "f8", 7, 9).bind(t)
	for _, bits := range []string{"96", "384"} {
		expert := describe(3, `zfp {"mode":"expert","maxprec":64,"minexp":-1074,"minbits":`+bits+`,"maxbits":`+bits+`}`, "f8", 7, 9).bind(t)
		stream := mustEncode(t, expert, sampleChunk(t, b))
		got, err := b.decode(stream)
		if want, _ := expert.decode(stream); err != nil || !bytes.Equal(got, want) {
			t.Errorf("blocks of %s bits decode differently: %v", bits, err)
		}
	}
	if err := b.checkEncode(); !errors.Is(err, codec.ErrUnsupported) || !strings.Contains(err.Error(), `"maxbits": 96`) {
		t.Errorf("writing gives %v", err)
	}
}

func TestZFPRefusesStreamsOfOtherChunks(t *testing.T) {
	for _, name := range []string{"zfpy", "imagecodecs_zfp"} {
		b := describe(2, name, "<f4", 4, 1, 6).bind(t)
		for _, c := range []struct {
			dtype  string
			shape  []int
			isSame bool
		}{
			{"<f4", []int{4, 6}, true}, {"<f4", []int{24}, true}, {"<f4", []int{6, 1, 4}, false}, {"<f4", []int{4, 1, 5}, false},
			{"<i4", []int{4, 1, 6}, false}, {"<f8", []int{4, 1, 3}, false}, {"<f4", []int{4000, 6}, false},
		} {
			other := describe(2, name, c.dtype, c.shape...).bind(t)
			if _, err := b.decode(mustEncode(t, other, sampleChunk(t, other))); (err == nil) != c.isSame {
				t.Errorf("%s of %v: %v", name, c, err)
			}
		}
	}
}

func TestZFPAfterBitRoundHoldsTheBitsOfFloats(t *testing.T) {
	want := []float32{1.5, -2, 300, 0}
	for name, format := range map[string]int{"zfpy": 2, "numcodecs.zfpy": 3, "imagecodecs_zfp": 2} {
		spec := zarr.Spec{Format: format, Shape: []int{4}, DType: nd.Float32, Codecs: chainOf(`numcodecs.bitround {"keepbits":8} | ` + name)}
		a, err := zarr.Create(t.Context(), store.Memory(), "", spec)
		if err != nil {
			t.Fatal(err)
		}
		if err := a.WriteChunk(t.Context(), []int{0}, mustEncode(t, describe(2, name, "<i4", 4).bind(t), numbers(want...))); err != nil {
			t.Fatal(err)
		}
		if got, err := zarr.Read[float32](t.Context(), a, nd.Select()); !slices.Equal(got.Data, want) {
			t.Errorf("%s: got %v, %v", name, got.Data, err)
		}
	}
}

func TestOnlyReversibleZFPFollowsDifferences(t *testing.T) {
	for chain, writable := range map[string]bool{
		`delta {"dtype":"<i4"} | zfpy`:                      true,
		`delta {"dtype":"<i4"} | zfpy {"mode":2,"rate":16}`: false,
	} {
		for _, format := range []int{2, 3} {
			_, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Format: format, Shape: []int{4}, DType: nd.Int32, Codecs: chainOf(chain)})
			if writable && err != nil || !writable && !errors.Is(err, codec.ErrUnsupported) {
				t.Errorf("v%d %s: %v", format, chain, err)
			}
		}
	}
}

func TestZFPSettings(t *testing.T) {
	const opening, writing = true, false
	for _, c := range []struct {
		setup
		stops   bool
		mention string
	}{
		{describe(3, "zfp", "f4", 4), opening, "mode"},
		{describe(3, `zfp {"mode":"fixed_rate"}`, "f4", 4), opening, "rate"},
		{describe(3, `zfp {"mode":"reversible","rate":8}`, "f4", 4), opening, "rate"},
		{describe(3, `zfp {"mode":"fixed_accuracy","tolerance":-1}`, "f4", 4), opening, "tolerance"},
		{describe(3, `zfp {"mode":"expert","minbits":9,"maxbits":8,"maxprec":8,"minexp":0}`, "f4", 4), opening, "minbits"},
		{describe(3, zfpReversible, "f4", 2, 2, 2, 2, 2), opening, "axes"},
		{describe(3, zfpReversible, "c8", 4), opening, "complex64"},
		{describe(2, "zfpy", ">f4", 4), opening, "big-endian"},
		{describe(2, "imagecodecs_zfp", "<i2", 4), opening, "int16"},
		{describe(2, `imagecodecs_zfp {"header":false,"shape":[5],"dtype":"<f4"}`, "<f4", 4), opening, "shape"},
		{describe(2, `imagecodecs_zfp {"header":false,"shape":[4],"dtype":"<i4"}`, "<f4", 4), opening, "dtype"},
		{describe(3, `zfp {"mode":"fixed_accuracy","tolerance":1}`, "i4", 4), writing, "floats"},
		{describe(3, `zfp {"mode":"expert","minbits":1,"maxbits":8,"maxprec":8,"minexp":0}`, "f4", 4), writing, "bits"},
		{describe(2, `zfpy {"mode":1}`, "<f4", 4), writing, "mode"},
		{describe(2, "zfpy", "<i2", 4), writing, "int16"},
		{describe(2, "zfpy", "<f4", 2, 2, 2, 2, 2), writing, "axes"},
		{describe(2, "zfpy", "<f4", 1, 1, 70000), writing, "65536"},
		{describe(2, `imagecodecs_zfp {"mode":"rate"}`, "<f4", 4), writing, "level"},
		{describe(2, `imagecodecs_zfp {"header":false}`, "<f4", 4), writing, "shape"},
	} {
		b, err := c.tryBind(nil)
		if c.stops == writing && err == nil {
			err = b.checkEncode()
		} else if c.stops == writing {
			t.Errorf("%v does not open: %v", c.setup, err)
		}
		if !errors.Is(err, codec.ErrUnsupported) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%v: got %v", c.setup, err)
		}
	}
}

func TestZFPStatesWhenItIsLossy(t *testing.T) {
	for spec, want := range map[string]bool{
		"zfpy": false, `numcodecs.zfpy {"mode":2,"rate":-1,"tolerance":3}`: false, `zfpy {"tolerance":0}`: true,
		zfpReversible: false, `zfp {"mode":"fixed_precision","precision":64}`: true,
		"imagecodecs_zfp": false, `imagecodecs_zfp {"mode":"NONE"}`: true, `imagecodecs_zfp {"mode":"p"}`: true,
	} {
		if got := metadata.IsLossy(chainOf(spec)[0]); got != want {
			t.Errorf("%s: got %v", spec, got)
		}
	}
}

func TestZFPWritesFailRatherThanRuinValues(t *testing.T) {
	const lossy = `zfpy {"tolerance":0.01}`
	for _, c := range []struct {
		spec    string
		fill    any
		values  []float32
		mention string // of the error, if there is one
	}{
		{lossy, 0, []float32{1.1, 0, 3.3}, ""},
		{lossy, -9.99, []float32{1.1, 2.2, 3.3, 4.4}, ""},
		{lossy, -8, []float32{-8, -8, -8, -8, 1.1, 2.2, 3.3, 4.4}, ""},
		{"zfpy", -9.99, []float32{1.1, -9.99, 3.3}, ""},
		{lossy, -9.99, []float32{1.1, -9.99, 3.3, 4.4}, "fill value"},
		{lossy, math.NaN(), []float32{1.1, 2.2, 3.3}, "NaN"},
		{lossy, 0, []float32{1.1, 1e20, 3.3}, "tolerance"},
		{`imagecodecs_zfp {"mode":"rate","level":16}`, 0, []float32{1.1, float32(math.Inf(1))}, "Inf"},
	} {
		for _, format := range []int{2, 3} {
			spec := zarr.Spec{Format: format, Shape: []int{len(c.values)}, DType: nd.Float32, Fill: c.fill, Codecs: chainOf(c.spec)}
			spec.Chunks = []int{max(len(c.values), 4)}
			a, err := zarr.Create(t.Context(), store.Memory(), "", spec)
			if err != nil {
				t.Fatal(err)
			}
			err = zarr.Write(t.Context(), a, nd.Select(), c.values)
			got, _ := zarr.Read[float32](t.Context(), a, nd.Select())
			isKept := slices.EqualFunc(got.Data, c.values, func(x, y float32) bool { return math.Abs(float64(x-y)) <= 0.01 })
			if c.mention == "" && !isKept || c.mention != "" && (!errors.Is(err, nd.ErrType) || !strings.Contains(err.Error(), c.mention)) {
				t.Errorf("v%d %v: got %v, %v", format, c, got.Data, err)
			}
		}
	}
	if _, err := describe(3, zfpReversible, "uint32", 1).bind(t).encode(numbers[uint32](1 << 31)); !errors.Is(err, nd.ErrType) {
		t.Errorf("a large uint32 gives %v", err)
	}
}

func TestHDF5ZFPHasTheByteOrderOfItsWriter(t *testing.T) {
	// hdf5plugin stores these for float32 chunks of 5 by 6, at a rate of 10.5.
	little := []uint32{269504785, 91252346, 1073741910, 175112192}
	big := slices.Clone(little)
	for i := 1; i < len(big); i++ {
		big[i] = bits.ReverseBytes32(big[i])
	}
	bare := describe(3, `zfp {"mode":"expert","minbits":168,"maxbits":168,"maxprec":64,"minexp":-1074}`, "f4", 5, 6).bind(t)
	stream := mustEncode(t, bare, sampleChunk(t, bare))
	want, _ := bare.decode(stream)
	for dtype, values := range map[string][]uint32{"<f4": little, ">f4": big} {
		b := setup{2, "hdf5_zfp", codec.Config{"values": values}, dtype, []int{5, 6}}.bind(t)
		if got, err := b.decode(stream); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s decodes differently: %v", dtype, err)
		}
	}
	for _, values := range []any{nil, "words", little[:3], []int{1, 2, 3, 4}} {
		if _, err := (setup{2, "hdf5_zfp", codec.Config{"values": values}, "<f4", []int{5, 6}}).tryBind(nil); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("the values %v give %v", values, err)
		}
	}
}

func TestZFPStoresAScalar(t *testing.T) {
	b := describe(3, zfpReversible, "f8").bind(t)
	if got, err := b.decode(mustEncode(t, b, numbers(2.5))); err != nil || !bytes.Equal(got, numbers(2.5)) {
		t.Errorf("got %v, %v", got, err)
	}
}
