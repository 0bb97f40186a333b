package codec_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// sample is a use of a codec that loses nothing of sampleChunk.
type sample struct {
	setup
	// endless is true if bytes after the end go unnoticed.
	endless bool
}

// samples are what the tests of every codec run on. Each file of tests adds its own in init.
var samples []sample

// addSamples takes specs like `delta {"dtype":"<i4"}`. That of an endless sample ends in " ...".
func addSamples(format int, dtype string, shape []int, specs ...string) {
	for _, spec := range specs {
		spec, endless := strings.CutSuffix(spec, " ...")
		samples = append(samples, sample{describe(format, spec, dtype, shape...), endless})
	}
}

func init() {
	add := func(format int, dtype string, specs ...string) { addSamples(format, dtype, []int{9, 11, 3}, specs...) }
	add(2, "<i2", "zstd", "gzip", "zlib", "lz4", "blosc", "bz2", `lzma {"preset":0}`, `lzma {"format":2}`,
		`lzma {"format":3,"filters":[{"id":3,"dist":2},{"id":33}]}`,
		"crc32c", "crc32", "adler32", "fletcher32", "jenkins_lookup3", "base64", `shuffle {"elementsize":2}`,
		`delta {"dtype":"<i2","astype":"|i1"}`, `astype {"decode_dtype":"<i2","encode_dtype":">f4"}`,
		`fixedscaleoffset {"dtype":"<i2","astype":"<i4","offset":3,"scale":2}`,
		"imagecodecs_blosc", "imagecodecs_brotli", "imagecodecs_bz2", "imagecodecs_deflate", "imagecodecs_lz4",
		`imagecodecs_lz4 {"header":true}`, "imagecodecs_lz4f", "imagecodecs_lzf", "imagecodecs_lzma", "imagecodecs_lzw ...",
		"imagecodecs_packbits", "imagecodecs_snappy", "imagecodecs_zlib", "imagecodecs_zlibng", "imagecodecs_zstd",
		`imagecodecs_bitshuffle {"itemsize":2}`, `imagecodecs_delta {"shape":[9,11,3],"dtype":">i2","axis":1}`)
	add(3, "int16", "numcodecs.zlib", `packbits {"last_bit":6,"padding_encoding":"last_byte"}`, `reshape {"shape":[[0,1],-1]}`,
		`scale_offset {"scale":-3,"offset":7}`, `cast_value {"data_type":"float16"}`, `bitround {"keepbits":8}`,
		"imagecodecs_bitorder", "imagecodecs_xor", "imagecodecs_floatpred", "imagecodecs_byteshuffle")
	add(3, "float32", `numcodecs.bitround {"keepbits":8}`, `numcodecs.quantize {"digits":1}`, `numcodecs.delta {"dtype":"f4"}`)
	add(3, "uint8", "imagecodecs_png", "imagecodecs_qoi", "imagecodecs_webp ...")
	add(2, "bool", "numcodecs.packbits")
	add(3, "bool", "numcodecs.packbits", "packbits")
	add(2, "string", "vlen-utf8", "json2", "msgpack2", `categorize {"dtype":"|O","labels":["é","éé","ééé"]}`)
	add(2, "bytes", "vlen-bytes", `vlen-array {"dtype":">u2"}`)
}

// sampleChunk holds numbers below 60, with runs, or short text.
func sampleChunk(t testing.TB, b *bound) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	if b.in.DType.Size() == 0 {
		words := make([]string, b.count)
		for i := range words {
			words[i] = strings.Repeat("é", random.IntN(4))
		}
		return items(words...)
	}
	var chunk []byte
	for i, n := 0, 0; i < b.count; i++ {
		if i%60 < 20 {
			n = random.IntN(60)
		}
		var value any = n
		if b.in.DType == nd.Bool {
			value = n%2 == 1
		}
		element, err := nd.NewFill(b.in.DType, value)
		if err != nil {
			t.Fatal(err)
		}
		chunk = append(chunk, element.Bits()...)
	}
	return chunk
}

func mustEncode(t testing.TB, b *bound, chunk []byte) []byte {
	t.Helper()
	encoded, err := b.encode(chunk)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func eachSample(t *testing.T, test func(t *testing.T, s sample, b *bound, chunk, encoded []byte)) {
	for _, s := range samples {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			b := s.bind(t)
			chunk := sampleChunk(t, b)
			test(t, s, b, chunk, mustEncode(t, b, chunk))
		})
	}
}

func TestSamplesCoverEveryCodec(t *testing.T) {
	for _, name := range registry.Names() {
		isWritten := registry.Lookup(name, 3).Writing != registry.NotWritten
		if isWritten && name != "imagecodecs_jpeg" && !strings.HasPrefix(name, "example.") &&
			!slices.ContainsFunc(samples, func(s sample) bool { return s.Name == name || s.Name == "numcodecs."+name }) {
			t.Errorf("%s has no sample", name)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	eachSample(t, func(t *testing.T, _ sample, b *bound, chunk, encoded []byte) {
		if got, err := b.decode(encoded); err != nil || !bytes.Equal(got, chunk) {
			t.Errorf("decodes differently: %v", err)
		}
		if c, ok := b.codec.(codec.SizeReader); ok {
			if n, ok := c.DecodedSize(encoded); !ok || n != len(chunk) {
				t.Errorf("DecodedSize = %d, %v; want %d", n, ok, len(chunk))
			}
		}
		if c, ok := b.codec.(codec.RangeDecoder); ok {
			part := make([]byte, 101)
			if err := c.DecodeRange(part, 33, bytes.NewReader(encoded), len(encoded), len(chunk)); err != nil || !bytes.Equal(part, chunk[33:134]) {
				t.Errorf("a range decodes differently: %v", err)
			}
		}
	})
}

// The engine finds the size of a chunk of strings by trying ever larger buffers.
func TestSmallAndLargeTargets(t *testing.T) {
	eachSample(t, func(t *testing.T, _ sample, b *bound, chunk, encoded []byte) {
		c, ok := b.codec.(codec.BytesToBytes)
		if !ok {
			return
		}
		for _, size := range []int{0, len(chunk) - 1, len(chunk) + 1000} {
			got, err := c.Decode(make([]byte, size), encoded)
			if short := size < len(chunk) && errors.Is(err, io.ErrShortBuffer); !short && (err != nil || !bytes.Equal(got, chunk)) {
				t.Errorf("into %d bytes: %d bytes, %v", size, len(got), err)
			}
		}
	})
}

func TestCutOrExtendedChunksAreRefused(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample, b *bound, chunk, encoded []byte) {
		for n := 0; n < len(encoded); n += 1 + min(n, len(encoded)-n)/16 {
			// A format may end in bytes that nothing needs.
			if got, err := b.decode(encoded[:n]); err == nil && !bytes.Equal(got, chunk) {
				t.Fatalf("the first %d of %d bytes decode to other values", n, len(encoded))
			}
		}
		if _, err := b.decode(slices.Concat(encoded, encoded)); err == nil && !s.endless {
			t.Error("two chunks in a row decode")
		}
	})
}

func TestFlippedBitsFailChecksums(t *testing.T) {
	for _, spec := range []string{"crc32c", "crc32", "adler32", "fletcher32", "jenkins_lookup3", "zstd", "gzip", "lzma", "bz2"} {
		b := describe(2, spec, "<i2", 40).bind(t)
		chunk := sampleChunk(t, b)
		encoded := mustEncode(t, b, chunk)
		for i := range encoded {
			encoded[i] ^= 1 << (i % 8)
			if got, err := b.decode(encoded); err == nil && !bytes.Equal(got, chunk) {
				t.Errorf("%s: a flip in byte %d goes unnoticed", spec, i)
			}
			encoded[i] ^= 1 << (i % 8)
		}
	}
}

func TestHeadersThatClaimGigabytesAllocateLittle(t *testing.T) {
	const huge = "\xf0\xff\xff\x7f"
	for _, c := range []struct{ spec, dtype, chunk string }{
		{"lz4", "u1", huge + "\x10a"},
		{"vlen-utf8", "string", huge},
		{"vlen-bytes", "bytes", "\x04\x00\x00\x00" + huge},
		{"msgpack2", "string", "\xdd\x7f\xff\xff\xff\xa0"},
		{"json2", "string", `["a","|O",[2000000000]]`},
		{"lzma", "u1", "\x5d" + huge + huge + "\x00\x00\x00\x00" + strings.Repeat("\x00", 30)},
		{"imagecodecs_snappy", "u1", "\xff\xff\xff\xff\x07\x00a"},
		{"imagecodecs_qoi", "u1", "qoif\x00\x00\x7f\xff\x00\x00\x7f\xff\x04\x00"},
		{"imagecodecs_webp", "u1", "RIFF\x12\x00\x00\x00WEBPVP8L\x06\x00\x00\x00\x2f\xff\xff\xff\x0f\x00"},
	} {
		b := describe(2, c.spec, c.dtype, 4).bind(t)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := b.decode([]byte(c.chunk))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 1<<20 {
			t.Errorf("%s allocated %d bytes and gave %v", c.spec, allocated, err)
		}
	}
}

func TestBindRefuses(t *testing.T) {
	for _, c := range []struct{ spec, dtype, mention string }{
		{"pickle", "string", "pickle"},
		{"numcodecs.zfpy", "c8", "zfpy"},
		{"imagecodecs_jpegxr", "u1", "jpegxr"},
		{"vlen-utf8", "f4", "float32"},
		{`crc32c {"location":"middle"}`, "u1", "location"},
		{`shuffle {"elementsize":"many"}`, "u1", "elementsize"},
		{`delta {"dtype":"<i4"}`, "f4", "dtype"},
		{`delta {"dtype":"nonsense"}`, "f4", "nonsense"},
		{`fixedscaleoffset {"dtype":"f4","scale":2}`, "f4", "offset"},
		{`astype {"encode_dtype":"M8[s]"}`, "M8[ms]", "datetime64"},
		{`lzma {"format":3,"filters":[{"id":4},{"id":33}]}`, "u1", "filters"},
		{`json2 {"encoding":"utf-16"}`, "string", "encoding"},
		{`scale_offset {"scale":0}`, "i2", "scale"},
		{`scale_offset {"scale":0.5}`, "i2", "scale"},
		{`scale_offset {"gain":2}`, "i2", "gain"},
		{`cast_value {"data_type":"float32","out_of_range":"wrap"}`, "f8", "out_of_range"},
		{`cast_value {"data_type":"bool"}`, "f8", "data_type"},
		{`cast_value {"data_type":"uint8","scalar_map":{"encode":[["NaN",256]]}}`, "f8", "scalar_map"},
		{`packbits {"first_bit":3,"last_bit":2}`, "u1", "last_bit"},
		{`imagecodecs_lzw {"dialect":"old"}`, "u1", "dialect"},
		{`imagecodecs_delta {"dist":2}`, "u1", "dist"},
		{`imagecodecs_jpeg {"bitspersample":12}`, "u1", "bitspersample"},
	} {
		_, err := describe(3, c.spec, c.dtype, 4, 4).tryBind(nil)
		if !errors.Is(err, codec.ErrUnsupported) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%s: got %v", c.spec, err)
		}
	}
}

func TestBadEncoderSettingsStopOnlyWriting(t *testing.T) {
	for _, spec := range []string{
		`zstd {"level":"high"}`, `gzip {"level":99}`, `blosc {"cname":"rar"}`, `blosc {"shuffle":7}`, `lz4 {"acceleration":[]}`,
		`bz2 {"level":0}`, `zlib {"effort":1}`, `lzma {"preset":12}`, `lzma {"check":3}`,
		`imagecodecs_lzma {"check":"md5"}`, `imagecodecs_png {"strategy":"rle"}`, `imagecodecs_webp {"lossless":false}`,
	} {
		s := describe(2, spec, "u1", 4, 5, 3)
		b := s.bind(t)
		chunk := sampleChunk(t, b)
		if got, err := b.decode(mustEncode(t, describe(2, s.Name, s.DType, s.Shape...).bind(t), chunk)); err != nil || !bytes.Equal(got, chunk) {
			t.Errorf("%s: decoding: %v", spec, err)
		}
		_, err := b.codec.(codec.BytesToBytes).Encode(nil, chunk)
		for key := range s.Config {
			if !errors.Is(err, codec.ErrUnsupported) || !errors.Is(b.checkEncode(), err) || !strings.Contains(err.Error(), key) {
				t.Errorf("%s: encoding gives %v, and its check %v", spec, err, b.checkEncode())
			}
		}
	}
}

func TestConfigIsLenient(t *testing.T) {
	for _, five := range []any{5, uint8(5), 5.0, json.Number("5"), json.Number("5.0"), json.Number("0.5e1"), "5", nil} {
		config := codec.Config{"n": five, "list": []any{five}}
		fallback := 0
		if five == nil {
			fallback, config["list"] = 5, nil
		}
		n, intErr := config.Int("n", fallback)
		x, floatErr := config.Float("n", float64(fallback))
		list, listErr := config.Ints("list", []int{fallback})
		if err := errors.Join(intErr, floatErr, listErr); err != nil || n != 5 || x != 5 || !slices.Equal(list, []int{5}) {
			t.Errorf("%#v reads as %v, %v and %v: %v", five, n, x, list, err)
		}
	}
	for _, bad := range []any{5.5, "five", true, json.Number("1e30"), uint64(1 << 63), []int{5}} {
		if _, err := (codec.Config{"key": bad}).Int("key", 0); err == nil || !strings.Contains(err.Error(), `"key"`) {
			t.Errorf("%#v as an integer: %v", bad, err)
		}
	}
	for value, want := range map[any]bool{true: true, "false": false, json.Number("1"): true, 0: false} {
		if got, err := (codec.Config{"b": value}).Bool("b", !want); err != nil || got != want {
			t.Errorf("%#v reads as %v, %v", value, got, err)
		}
	}
	if _, err := (codec.Config{"s": 5}).String("s", ""); err == nil {
		t.Error("5 reads as a string")
	}
}

func TestSettingsChooseTheFrame(t *testing.T) {
	const zstdChecksum, bloscByte, bloscBit = 0x04, 0x01, 0x04
	for _, c := range []struct {
		format      int
		spec, dtype string
		at          int
		mask, want  byte
	}{
		{2, "zstd", "u1", 4, zstdChecksum, zstdChecksum},
		{2, `zstd {"checksum":false}`, "u1", 4, zstdChecksum, 0},
		{3, "zstd", "u1", 4, zstdChecksum, 0},
		{2, `blosc {"shuffle":-1}`, "u1", 2, bloscByte | bloscBit, bloscBit},
		{2, `blosc {"shuffle":-1}`, "u2", 2, bloscByte | bloscBit, bloscByte},
		{3, `blosc {"shuffle":"noshuffle"}`, "u2", 2, bloscByte | bloscBit, 0},
		{3, `blosc {"shuffle":"2"}`, "u2", 2, bloscByte | bloscBit, bloscBit},
		{3, "blosc", "f8", 3, 0xff, 8},
		{3, `blosc {"typesize":2}`, "f8", 3, 0xff, 2},
	} {
		b := describe(c.format, c.spec, c.dtype, 1000).bind(t)
		if got := mustEncode(t, b, sampleChunk(t, b))[c.at] & c.mask; got != c.want {
			t.Errorf("%v: the header has %#x", c, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	var codecs []*bound
	for i, s := range append(slices.Clone(samples), sample{setup: describe(2, "imagecodecs_jpeg", "u1", 9, 11, 3)}) {
		b := s.bind(f)
		codecs = append(codecs, b)
		f.Add(uint8(i), mustEncode(f, b, sampleChunk(f, b)))
	}
	// The harness panics if a codec writes where it must not.
	f.Fuzz(func(_ *testing.T, which uint8, encoded []byte) { _, _ = codecs[int(which)%len(codecs)].decode(encoded) })
}

func FuzzSettings(f *testing.F) {
	for _, s := range samples {
		config, _ := json.Marshal(s.Config)
		f.Add(s.Format == 2, s.Name, config, s.DType)
	}
	f.Fuzz(func(t *testing.T, v2 bool, name string, config []byte, dtype string) {
		s := setup{Format: 3, Name: name, DType: dtype, Shape: []int{9, 11, 3}}
		if v2 {
			s.Format = 2
		}
		if len(dtype) > 8 || unmarshal(config, &s.Config) != nil {
			return
		}
		if element, _, _ := number.ParseDType(dtype); element.Size() > 64 {
			return
		}
		b, err := s.tryBind(nil)
		if err != nil {
			return
		}
		chunk := make([]byte, b.in.Size)
		if b.in.DType.Size() == 0 {
			if _, takesItems := b.codec.(codec.ArrayToBytes); !takesItems {
				return
			}
			chunk = items(make([]string, b.count)...)
		}
		if encoded, err := b.encode(chunk); err == nil {
			if _, err := b.decode(encoded); err != nil && !errors.Is(err, nd.ErrType) {
				t.Errorf("%v does not decode what it encodes: %v", s, err)
			}
		}
	})
}
