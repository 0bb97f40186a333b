package codec_test

import (
	"bytes"
	_ "embed"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
)

func init() {
	add := func(format int, dtype string, specs ...string) {
		for _, spec := range specs {
			addSamples(format, dtype, []int{9, 11, 3}, "imagecodecs_"+spec)
		}
	}
	add(2, "<i2", "isal", `isal {"raw":true}`, "zopfli", `lz4h5 {"blocksize":100} ...`, "pglz", `checksum {"kind":"h5crc"}`,
		`zstd1 {"itemsize":2}`, `chunked {"chunksize":101,"itemsize":2,"hilo":true}`, `chunked {"codec":"lz4"}`)
	add(3, "uint16", `packints {"bitspersample":11,"runlen":3}`, "rcomp", "plio", "apng", `apng {"photometric":"gray"}`, "zstd1")
	add(3, "uint8", "spng", "bmp ...", "gif", "rcomp")
	add(3, "float32", "bfloat16", `float24 {"byteorder":">"}`, `quantize {"mode":"bitround","nsd":8}`)
}

func TestPythonAndGoReadEachOthersImagecodecs(t *testing.T) {
	swapWithPython(t, "codecs", "peer_imagecodecs")
}

func TestEachOfImagecodecsIsReadOrHasAReason(t *testing.T) {
	t.Parallel()
	const list = `import imagecodecs.numcodecs as m
print(*{c.codec_id for c in vars(m).values() if isinstance(c, type) and c.__module__ == m.__name__})`
	ids := strings.Fields(string(testenv.RunPython(t, "codecs", "-c", list)))
	if !slices.Contains(ids, "imagecodecs_png") {
		t.Fatalf("the ids are %q", ids)
	}
	for _, id := range ids {
		if !registry.Has(id) && registry.WhyAbsent(id) == "" {
			t.Errorf("%s is not registered, and has no reason to be absent", id)
		}
	}
}

// storedStream is a chunk that is not ours, with the values that imagecodecs reads from it.
type storedStream struct {
	setup
	Stream, Values []byte
}

func storedStreams(t testing.TB) (streams []storedStream) {
	t.Helper()
	if err := unmarshal(imagecodecsStreams, &streams); err != nil || len(streams) == 0 {
		t.Fatalf("%d streams: %v", len(streams), err)
	}
	return streams
}

//go:embed testdata/imagecodecs_streams.json
var imagecodecsStreams []byte

func TestStoredStreamsOfImagecodecs(t *testing.T) {
	for _, s := range storedStreams(t) {
		b := s.bind(t)
		if got, err := b.decode(s.Stream); err != nil || !bytes.Equal(got, s.Values) {
			t.Errorf("%v decodes differently: %v", s.setup, err)
		}
		for n := range s.Stream {
			if got, err := b.decode(s.Stream[:n]); err == nil && !bytes.Equal(got, s.Values) {
				t.Errorf("%v: the first %d of %d bytes decode to other values", s.setup, n, len(s.Stream))
			}
		}
		longer := s.setup
		longer.Shape = append([]int{2}, s.Shape...)
		if b, err := longer.tryBind(nil); err == nil {
			if _, err := b.decode(s.Stream); err == nil {
				t.Errorf("%v decodes to a chunk of twice the size", s.setup)
			}
		}
	}
}

// The harness panics if a codec writes where it must not.
func TestDamagedStreamsOfImagecodecsDoNoHarm(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, s := range storedStreams(t) {
		b := s.bind(t)
		for range 500 {
			damaged := bytes.Clone(s.Stream)
			for range 1 + random.IntN(3) {
				damaged[random.IntN(len(damaged))] = []byte{0, 1, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(5)]
			}
			if got, err := b.decode(damaged); err == nil && len(got) != len(s.Values) {
				t.Fatalf("%v: % x decodes to %d bytes", s.setup, damaged, len(got))
			}
		}
	}
}

func FuzzImagecodecsStreams(f *testing.F) {
	var codecs []*bound
	for i, s := range storedStreams(f) {
		codecs = append(codecs, s.bind(f))
		f.Add(uint8(i), s.Stream)
	}
	// The harness panics if a codec writes where it must not.
	f.Fuzz(func(_ *testing.T, which uint8, stream []byte) { _, _ = codecs[int(which)%len(codecs)].decode(stream) })
}

func TestImagecodecsRefuseValuesThatDoNotFit(t *testing.T) {
	for _, c := range []struct {
		spec, dtype string
		chunk       []byte
	}{
		{`packints {"bitspersample":12}`, "uint16", numbers[uint16](1, 4096)},
		{`packints {"bitspersample":12}`, "int16", numbers[int16](1, -1)},
		{"plio", "int32", numbers[int32](1, -1)},
		{"plio", "int32", numbers[int32](1, 1<<24)},
		{"plio", "int64", numbers[int64](1, 1<<32)},
		{"float24", "float32", numbers[float32](1, -2e19)},
		{"bfloat16", "float32", numbers[float32](1, math.MaxFloat32)},
	} {
		if _, err := describe(3, "imagecodecs_"+c.spec, c.dtype, 2).bind(t).encode(c.chunk); !errors.Is(err, nd.ErrType) {
			t.Errorf("%s of % x: %v", c.spec, c.chunk, err)
		}
	}
}

func TestFloat24RoundsAcrossExponents(t *testing.T) {
	b := describe(3, "imagecodecs_float24", "float32", 5).bind(t)
	got, err := b.decode(mustEncode(t, b, numbers[float32](2-0x1p-23, 0x1p-62-0x1p-80, 0x1.8p-79, 0x1p-79, 0x1p-83)))
	if want := numbers[float32](2, 0x1p-62, 0x1p-78, 0, 0); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got % x, %v; want % x", got, err, want)
	}
}

func TestRiceKeepsAnyStep(t *testing.T) {
	values := make([]int32, 3000)
	values[7], values[1500] = math.MinInt32, 1<<30
	b := describe(3, `imagecodecs_rcomp {"nblock":1000}`, "int32", len(values)).bind(t)
	if got, err := b.decode(mustEncode(t, b, numbers(values...))); err != nil || !bytes.Equal(got, numbers(values...)) {
		t.Errorf("decodes differently: %v", err)
	}
}

func TestImagecodecsRefuseSettings(t *testing.T) {
	for _, c := range []struct {
		format               int
		spec, dtype, mention string
		fill                 any
	}{
		{2, "rcomp", "<i2", "shape", nil},
		{2, `rcomp {"shape":[3,3],"dtype":"<i4"}`, "<i2", "dtype", nil},
		{2, `rcomp {"shape":[4,3],"dtype":"<i2"}`, "<i2", "shape", nil},
		{2, `plio {"shape":[9]}`, "<i2", "dtype", nil},
		{2, "zstd1", "<i2", "itemsize", nil},
		{2, "ccittfax4", "u1", "width", nil},
		{2, "bfloat16", ">f4", "little-endian", nil},
		{3, `ccittfax3 {"t4options":1}`, "u1", "t4options", nil},
		{3, "dicomrle", "u1", "dtype", nil},
		{3, `packints {"bitspersample":4}`, "u1", "runlen", nil},
		{3, `packints {"bitspersample":4,"runlen":2}`, "u1", "runlen", nil},
		{3, `packints {"bitspersample":4}`, "u2", "smallest type", nil},
		{3, "bfloat16", "f4", "fill value", -9999},
		{3, "quantize", "i4", "float32", nil},
		{3, `checksum {"kind":"md5"}`, "u1", "kind", nil},
		{3, "avif", "u1", "libavif", nil},
	} {
		b, err := describe(c.format, "imagecodecs_"+c.spec, c.dtype, 3, 3).tryBind(c.fill)
		if err == nil {
			err = b.checkEncode()
		}
		if !errors.Is(err, codec.ErrUnsupported) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%s: got %v", c.spec, err)
		}
	}
}

func TestQuantizeKeepsSpecialValues(t *testing.T) {
	const fill = -9999.9
	infinity := float32(math.Inf(1))
	special := numbers(fill, fill, infinity, infinity, float32(math.NaN()), float32(math.Copysign(0, -1)), 0, math.MaxFloat32)
	plain := numbers[float32](math.Pi, math.E, 1e9, -77.7, 1, 2, 3, 4)
	for _, mode := range []string{"bitgroom", "granularbr", "bitround", "scale"} {
		for digits, chunk := range map[string][]byte{"2": special, "30": plain} {
			b, err := describe(3, `imagecodecs_quantize {"mode":"`+mode+`","nsd":`+digits+"}", "f4", 8).tryBind(fill)
			if err != nil {
				t.Fatal(err)
			}
			if got := mustEncode(t, b, chunk); !bytes.Equal(got, chunk) {
				t.Errorf("%s with %s digits makes % x of % x", mode, digits, got, chunk)
			}
		}
	}
}

func TestShuffledZstd1NeedsItsItemSize(t *testing.T) {
	b := describe(3, "imagecodecs_zstd1", "<i2", 50).bind(t)
	stream := mustEncode(t, b, sampleChunk(t, b))
	if _, err := describe(2, `imagecodecs_zstd1 {"itemsize":1}`, "<i2", 50).bind(t).decode(stream); err == nil {
		t.Error("shuffled bytes decode as they are")
	}
}
