package native

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
)

// numberCodec is LERC, JPEG-LS or WavPack for some chunks.
type numberCodec struct {
	name   string
	config codec.Config
	dtype  nd.DType
	shape  []int
	fill   any
}

func (c numberCodec) size() int {
	size, _ := mem.Product(c.dtype.Size(), c.shape...)
	return size
}

// bind returns the codec as it stands in a v2 array.
func (c numberCodec) bind(t testing.TB) codec.BytesToBytes {
	t.Helper()
	if err := registry.Lookup(c.name, 2).Load(); err != nil {
		testenv.Missing(t, err.Error())
	}
	fill, err := nd.NewFill(c.dtype, c.fill)
	if err != nil {
		t.Fatal(err)
	}
	in := codec.Input{Format: 2, Shape: c.shape, DType: c.dtype, Fill: fill, Encoded: true, Size: c.size()}
	bound, err := codec.Bind(codec.Spec{Name: c.name, Config: c.config}, in)
	if err != nil {
		t.Fatal(err)
	}
	return bound.(codec.BytesToBytes)
}

func (c numberCodec) encode(t testing.TB, chunk []byte) []byte {
	t.Helper()
	bound := c.bind(t)
	stream, err := bound.Encode(nil, chunk)
	if most, _ := bound.EncodedBound(len(chunk)); err != nil || len(stream) > most {
		t.Fatalf("%v: %d bytes for a bound of %d: %v", c, len(stream), most, err)
	}
	return stream
}

func (c numberCodec) decode(t testing.TB, stream []byte) ([]byte, error) {
	t.Helper()
	return c.bind(t).Decode(bytes.Repeat([]byte{0xa5}, c.size()), stream)
}

func (c numberCodec) mustDecode(t testing.TB, stream []byte) []byte {
	t.Helper()
	chunk, err := c.decode(t, stream)
	if err != nil {
		t.Fatalf("%v: %v", c, err)
	}
	return chunk
}

// randomWalk returns n numbers that wander from a start.
func randomWalk[T realNumber](n int, start, step float64) []T {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]T, n)
	for i := range values {
		start += step * random.NormFloat64()
		values[i] = T(start)
	}
	return values
}

func TestNumbersKeepEveryBitOfNoise(t *testing.T) {
	channels := codec.Config{"channels": true}
	for _, c := range []numberCodec{
		{"imagecodecs_lerc", nil, nd.Float32, []int{40, 50}, nil},
		{"imagecodecs_lerc", codec.Config{"version": 6, "compression": "zstd"}, nd.Float64, []int{3, 4, 5, 6}, nil},
		{"imagecodecs_lerc", codec.Config{"compression": "deflate"}, nd.Uint32, []int{2, 2, 900}, nil},
		{"imagecodecs_lerc", codec.Config{"compression": "zstd", "planar": true}, nd.Int8, []int{900, 2, 2}, nil},
		{"imagecodecs_jpegls", nil, nd.Uint8, []int{90, 90, 4}, nil},
		{"imagecodecs_jpegls", nil, nd.Uint16, []int{90, 90}, nil},
		{"imagecodecs_wavpack", channels, nd.Float32, []int{140_000, 2}, nil},
		{"imagecodecs_wavpack", channels, nd.Uint8, []int{1, 4096}, nil},
		{"wavpack", nil, nd.Int32, []int{2, 5000}, nil},
		{"wavpack", nil, nd.Int16, nil, nil},
	} {
		chunk := make([]byte, c.size())
		_, _ = rand.NewChaCha8([32]byte{}).Read(chunk)
		if !bytes.Equal(c.mustDecode(t, c.encode(t, chunk)), chunk) {
			t.Errorf("%v changes values", c)
		}
	}
}

func TestNumbersOfAnotherShapeOrTypeAreRefused(t *testing.T) {
	for name, config := range map[string]codec.Config{"imagecodecs_lerc": nil, "imagecodecs_jpegls": nil, "imagecodecs_wavpack": {"channels": true}} {
		c := numberCodec{name, config, nd.Uint16, []int{20, 12}, nil}
		stream := c.encode(t, mem.Bytes(randomWalk[uint16](240, 1000, 3)))
		others := []numberCodec{
			{name, config, nd.Uint16, []int{21, 12}, nil}, {name, config, nd.Uint16, []int{19, 12}, nil},
			{name, config, nd.Uint16, []int{24, 10}, nil}, {name, config, nd.Uint8, []int{20, 12}, nil}, {name, config, nd.Uint8, []int{40, 12}, nil},
		}
		if name != "imagecodecs_jpegls" {
			others = append(others, numberCodec{name, config, nd.Int16, c.shape, nil})
		}
		for _, other := range others {
			if _, err := other.decode(t, stream); err == nil {
				t.Errorf("%v reads a chunk of %v", other, c)
			}
		}
		for n := range stream {
			if _, err := c.decode(t, stream[:n]); err == nil {
				t.Errorf("%s reads %d of %d bytes", name, n, len(stream))
			}
		}
	}
}

func TestNumbersWithChecksumsNoticeEachFlip(t *testing.T) {
	for _, name := range []string{"imagecodecs_lerc", "wavpack"} {
		c := numberCodec{name, nil, nd.Int16, []int{40, 5}, nil}
		chunk := mem.Bytes(randomWalk[int16](200, 0, 9))
		stream := c.encode(t, chunk)
		for i := range 8 * len(stream) {
			stream[i/8] ^= 1 << (i % 8)
			if got, err := c.decode(t, stream); err == nil && !bytes.Equal(got, chunk) {
				t.Errorf("%s: a flip of bit %d changes the values", name, i)
			}
			stream[i/8] ^= 1 << (i % 8)
		}
	}
}

func TestNumbersAreRoundedButTheFillValueIsNot(t *testing.T) {
	const fill = 1000
	for name, config := range map[string]codec.Config{"imagecodecs_lerc": {"level": 5}, "imagecodecs_jpegls": {"level": 5}, "wavpack": {"bps": 2.5}} {
		c := numberCodec{name, config, nd.Uint16, []int{100, 30}, fill}
		if name == "wavpack" {
			c.dtype = nd.Int16
		}
		if !registry.Lookup(name, 2).Lossy(config) || registry.Lookup(name, 2).Lossy(nil) {
			t.Errorf("%s misstates when it is lossy", name)
		}
		far := mem.Bytes(randomWalk[int16](3000, 9*fill, 20))
		if bytes.Equal(c.mustDecode(t, c.encode(t, far)), far) {
			t.Errorf("%s does not round", name)
		}
		near := randomWalk[int16](3000, fill, 6)
		for i := 0; i < len(near); i += 7 {
			near[i] = fill
		}
		for i, got := range viewAs[int16](c.mustDecode(t, c.encode(t, mem.Bytes(near)))) {
			if (got == fill) != (near[i] == fill) {
				t.Fatalf("%s turns %d into %d", name, near[i], got)
			}
		}
	}
}

func TestNumbersKeepNaNAndInfinityUnderRounding(t *testing.T) {
	for name, config := range map[string]codec.Config{"imagecodecs_lerc": {"level": 0.5}, "imagecodecs_wavpack": {"bitrate": 4}} {
		c := numberCodec{name, config, nd.Float32, []int{30, 30}, nil}
		for _, special := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			values := randomWalk[float32](900, 0, 3)
			values[400] = float32(special)
			got := viewAs[float32](c.mustDecode(t, c.encode(t, mem.Bytes(values))))
			if math.Float32bits(got[400]) != math.Float32bits(values[400]) || math.Abs(float64(got[401]-values[401])) > 0.5 {
				t.Errorf("%s turns %v into %v", name, values[400:402], got[400:402])
			}
		}
	}
}

func TestNumbersRefuseToWrite(t *testing.T) {
	image := []int{4, 5, 3}
	for mention, c := range map[string]numberCodec{
		"version":         {"imagecodecs_lerc", codec.Config{"version": 3}, nd.Uint8, image, nil},
		"compression":     {"imagecodecs_lerc", codec.Config{"compression": "lz4"}, nd.Uint8, image, nil},
		"compressionargs": {"imagecodecs_lerc", codec.Config{"compression": "zstd", "compressionargs": map[string]any{"x": 1}}, nd.Uint8, image, nil},
		"4 axes":          {"imagecodecs_lerc", nil, nd.Uint8, []int{2, 2, 2, 2, 2}, nil},
		"only be read":    {"tiff_lerc", nil, nd.Uint8, image, nil},
		"3 or 4 channels": {"imagecodecs_jpegls", nil, nd.Uint8, []int{4, 5, 2}, nil},
		"128":             {"imagecodecs_jpegls", codec.Config{"level": 128}, nd.Uint8, image, nil},
		"unsigned":        {"imagecodecs_wavpack", codec.Config{"bitrate": 4}, nd.Uint16, image, nil},
		"4096":            {"imagecodecs_wavpack", codec.Config{"channels": true}, nd.Int16, []int{2, 4097}, nil},
		"level":           {"wavpack", codec.Config{"level": 5}, nd.Int16, image, nil},
		"shaping_weight":  {"wavpack", codec.Config{"shaping_weight": 2}, nd.Int16, image, nil},
	} {
		if _, err := c.bind(t).Encode(nil, make([]byte, c.size())); !errors.Is(err, codec.ErrUnsupported) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%v: %v", c, err)
		}
	}
	swapped := codec.Input{Format: 2, Shape: image, DType: nd.Int16, Encoded: true, Size: 120, BigEndian: true}
	for mention, in := range map[string]codec.Input{"little-endian": swapped, "v3": {Format: 3, Shape: image, DType: nd.Int16}} {
		bound, err := codec.Bind(codec.Spec{Name: "wavpack", Config: codec.Config{"bps": 3}}, in)
		if err != nil || !strings.Contains(fmt.Sprint(bound.(codec.EncodeChecker).CheckEncode()), mention) {
			t.Errorf("%s is not refused, or not read: %v", mention, err)
		}
	}
}

// growthOver returns the bytes by which the process grows in count concurrent rounds, after some to warm up.
func growthOver(t *testing.T, warmUp, count int, round func()) int {
	residentAfter := func(n int) (pages int) {
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				for range n / 4 {
					round()
				}
			})
		}
		workers.Wait()
		debug.FreeOSMemory()
		text, err := os.ReadFile("/proc/self/statm")
		if _, scanErr := fmt.Sscan(string(text), new(int), &pages); err != nil || scanErr != nil {
			t.Skip("the resident size is unknown here")
		}
		return pages * os.Getpagesize()
	}
	before := residentAfter(warmUp)
	return residentAfter(count) - before
}

// Each round would leak several KiB, if a call leaked its coder.
func TestNumbersLeakNothing(t *testing.T) {
	for _, name := range []string{"imagecodecs_lerc", "imagecodecs_jpegls", "imagecodecs_wavpack"} {
		c := numberCodec{name, nil, nd.Uint16, []int{20, 20}, nil}
		bound, chunk := c.bind(t), mem.Bytes(randomWalk[uint16](400, 9000, 99))
		round := func() {
			stream, err := bound.Encode(nil, chunk)
			if got, decodeErr := bound.Decode(make([]byte, len(chunk)), stream); err != nil || decodeErr != nil || !bytes.Equal(got, chunk) {
				t.Errorf("%s: %v, %v", name, err, decodeErr)
			}
		}
		if grown := growthOver(t, 1000, 4000, round); grown > 4<<20 {
			t.Errorf("%s: the process grew by %d bytes", name, grown)
		}
	}
	wavpackOutputs.Range(func(number, _ any) bool {
		t.Errorf("output %v was never closed", number)
		return false
	})
}

func TestNewestLercAndCharLS(t *testing.T) {
	testenv.RerunWithLibraries(t, "formats", "^Test(Numbers[^L]|Lerc|JPEGLS)")
}

// FuzzNumbers mends the checksum of a LERC blob, so that changes reach the library's decoder.
func FuzzNumbers(f *testing.F) {
	codecs := []numberCodec{
		{"imagecodecs_lerc", nil, nd.Uint8, []int{20, 10, 3}, nil},
		{"imagecodecs_lerc", codec.Config{"level": 0.1}, nd.Float32, []int{20, 30}, nil},
		{"imagecodecs_lerc", codec.Config{"version": 6}, nd.Float32, []int{20, 30}, nil},
		{"imagecodecs_jpegls", nil, nd.Uint8, []int{20, 10, 3}, nil},
		{"imagecodecs_jpegls", codec.Config{"level": 1}, nd.Uint8, []int{20, 30}, nil},
		{"wavpack", codec.Config{"bps": 3}, nd.Float32, []int{120, 5}, nil},
		{"imagecodecs_lerc", codec.Config{"version": 2}, nd.Uint8, []int{20, 30}, nil},
		{"imagecodecs_lerc", codec.Config{"version": 5, "level": 1}, nd.Uint8, []int{20, 10, 3}, nil},
	}
	for i, c := range codecs {
		chunk := randomWalk[uint8](600, 128, 1)
		if c.dtype == nd.Float32 {
			chunk = mem.Bytes(randomWalk[float32](600, 128, 1))
		}
		f.Add(uint8(i), c.encode(f, chunk))
	}
	f.Fuzz(func(t *testing.T, which uint8, stream []byte) {
		const checkedFrom = len(lercMagic) + 8
		if bytes.HasPrefix(stream, []byte(lercMagic)) && len(stream) > checkedFrom {
			stream = bytes.Clone(stream)
			copy(stream[checkedFrom-4:], mem.Bytes([]uint32{lercChecksum(stream[checkedFrom:])}))
		}
		_, _ = codecs[int(which)%len(codecs)].decode(t, stream) // it must not crash or hang
	})
}
