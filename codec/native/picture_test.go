package native

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
)

// pictureCodec is a bound codec, with the size of its chunks.
type pictureCodec struct {
	codec.ArrayToBytes
	size int
}

func bindPictureCodec(t testing.TB, name string, config codec.Config, dtype nd.DType, shape ...int) pictureCodec {
	t.Helper()
	name = "imagecodecs_" + name
	if err := registry.Lookup(name, 3).Load(); err != nil {
		testenv.Missing(t, err.Error())
	}
	bound, err := codec.Bind(codec.Spec{Name: name, Config: config}, codec.Input{Format: 3, Shape: shape, DType: dtype})
	if err != nil {
		t.Fatal(err)
	}
	size, _ := mem.Product(dtype.Size(), shape...)
	return pictureCodec{bound.(codec.ArrayToBytes), size}
}

func (c pictureCodec) encode(chunk []byte) ([]byte, error) {
	return c.EncodeElements(nil, nd.Elements{Bytes: chunk})
}

func (c pictureCodec) decode(image []byte) ([]byte, error) {
	chunk := make([]byte, c.size)
	return chunk, c.DecodeElements(nd.Elements{Bytes: chunk}, image)
}

// roundTrip returns the image of a chunk, which must decode to it.
func (c pictureCodec) roundTrip(t testing.TB, chunk []byte) []byte {
	t.Helper()
	image, err := c.encode(chunk)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := c.decode(image); err != nil || !bytes.Equal(got, chunk) {
		t.Fatalf("it decodes to other values: %v", err)
	}
	return image
}

func (c pictureCodec) noise() []byte {
	chunk := make([]byte, c.size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(chunk)
	return chunk
}

// pictureSample is a file that testdata/jpeg/make.py made.
type pictureSample struct {
	pictureCodec
	name          string
	dtype         nd.DType
	image, values []byte
}

func pictureSamples(t testing.TB) (samples []pictureSample) {
	paths, _ := filepath.Glob("testdata/jpeg/*.j??")
	for _, path := range paths {
		stem := strings.TrimSuffix(path, filepath.Ext(path))
		fields := strings.Split(filepath.Base(stem), "_")
		var shape []int
		for extent := range strings.SplitSeq(fields[2], "x") {
			n, _ := strconv.Atoi(extent)
			shape = append(shape, n)
		}
		dtype, _, typeErr := number.ParseDType(fields[1])
		image, imageErr := os.ReadFile(path)
		values, err := os.ReadFile(stem + ".raw")
		if err := errors.Join(typeErr, imageErr, err); err != nil {
			t.Fatal(err)
		}
		name := "jpeg2k"
		if filepath.Ext(path) == ".jxl" {
			name = "jpegxl"
		}
		samples = append(samples, pictureSample{bindPictureCodec(t, name, nil, dtype, shape...), filepath.Base(path), dtype, image, values})
	}
	if len(samples) == 0 {
		t.Fatal("no samples")
	}
	return samples
}

// agrees allows lossy JPEG XL the little by which versions of libjxl differ.
func (s pictureSample) agrees(got []byte) bool {
	switch {
	case !strings.HasPrefix(s.name, "lossy"):
		return bytes.Equal(got, s.values)
	case s.dtype == nd.Float32:
		return samplesAreNear[float32](got, s.values, 1e-3)
	case s.dtype == nd.Uint16:
		return samplesAreNear[uint16](got, s.values, 2)
	}
	return samplesAreNear[uint8](got, s.values, 1)
}

func samplesAreNear[T uint8 | uint16 | float32](a, b []byte, tolerance float64) bool {
	x := make([]T, len(a)/int(unsafe.Sizeof(T(0))))
	y := make([]T, len(x))
	copy(mem.Bytes(x), a)
	copy(mem.Bytes(y), b)
	for i := range x {
		if near := math.Abs(float64(x[i])-float64(y[i])) <= tolerance; !near {
			return false
		}
	}
	return true
}

func TestPicturesOfOtherWriters(t *testing.T) {
	for _, s := range pictureSamples(t) {
		if got, err := s.decode(s.image); err != nil || !s.agrees(got) {
			t.Errorf("%s decodes differently: %v", s.name, err)
		}
	}
}

func TestPicturesThatAreCut(t *testing.T) {
	for _, s := range pictureSamples(t) {
		for n := 0; n < len(s.image); n += 1 + min(n, len(s.image)-n)/32 {
			if _, err := s.decode(s.image[:n]); err == nil {
				t.Errorf("the first %d of %d bytes of %s decode", n, len(s.image), s.name)
			}
		}
	}
}

func TestPicturesOfAnotherShapeOrType(t *testing.T) {
	for _, name := range []string{"jpeg2k", "jpegxl"} {
		c := bindPictureCodec(t, name, nil, nd.Uint16, 6, 10, 3)
		image := c.roundTrip(t, c.noise())
		for _, other := range []struct {
			dtype nd.DType
			shape []int
			fits  bool
		}{
			{nd.Uint16, []int{1, 6, 10, 1, 3}, true},
			{nd.Uint16, []int{2, 3, 10, 3}, true},
			{nd.Uint16, []int{180}, true},
			{nd.Uint16, []int{10, 6, 3}, false},
			{nd.Uint16, []int{6, 10}, false},
			{nd.Uint16, []int{6, 10, 4}, false},
			{nd.Uint16, []int{2, 6, 10, 3}, false},
			{nd.Uint8, []int{6, 10, 3}, false},
			{nd.Uint8, []int{6, 10, 6}, false},
			{map[string]nd.DType{"jpeg2k": nd.Int16, "jpegxl": nd.Float16}[name], []int{6, 10, 3}, false},
		} {
			got, err := bindPictureCodec(t, name, nil, other.dtype, other.shape...).decode(image)
			if other.fits && !bytes.Equal(got, c.noise()) || other.fits != (err == nil) {
				t.Errorf("%s as %v: %v", name, other, err)
			}
		}
	}
}

func TestPicturesRefuseValuesThatWouldChange(t *testing.T) {
	lossy := codec.Config{"distance": 1}
	for _, c := range []struct {
		name   string
		config codec.Config
		dtype  nd.DType
		chunk  []byte
	}{
		{"jpeg2k", codec.Config{"bitspersample": 12}, nd.Uint16, mem.Bytes([]uint16{0, 4096})},
		{"jpeg2k", codec.Config{"bitspersample": 4}, nd.Int8, mem.Bytes([]int8{0, 8})},
		{"jpeg2k", codec.Config{"bitspersample": 4}, nd.Int8, mem.Bytes([]int8{0, -9})},
		{"jpeg2k", nil, nd.Uint32, mem.Bytes([]uint32{0, math.MaxUint32})},
		{"jpeg2k", nil, nd.Uint32, mem.Bytes([]uint32{0, 1<<26 - 1})},
		{"jpeg2k", nil, nd.Int32, mem.Bytes([]int32{0, math.MaxInt32})},
		{"jpegxl", codec.Config{"bitspersample": 12}, nd.Uint16, mem.Bytes([]uint16{0, 4096})},
		{"jpegxl", codec.Config{"bitspersample": 1}, nd.Uint8, []byte{0, 2}},
		{"jpegxl", lossy, nd.Float32, mem.Bytes([]float32{0, -1})},
		{"jpegxl", lossy, nd.Float32, mem.Bytes([]float32{0, 1e30})},
		{"jpegxl", lossy, nd.Float16, mem.Bytes([]uint16{0, 0x7e00})},
	} {
		if _, err := bindPictureCodec(t, c.name, c.config, c.dtype, 1, 2).encode(c.chunk); !errors.Is(err, nd.ErrType) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

// The libraries lose some of these chunks, and which ones depends on their version.
func TestPicturesAreExactOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		name, dtype := "jpegxl", []nd.DType{nd.Uint8, nd.Uint16, nd.Float16, nd.Float32}[random.IntN(4)]
		if random.IntN(2) == 0 {
			name, dtype = "jpeg2k", []nd.DType{nd.Uint8, nd.Int16, nd.Uint32, nd.Int32}[random.IntN(4)]
		}
		shape := []int{1 + random.IntN(40), 1 + random.IntN(40), 1 + random.IntN(4)}
		c := bindPictureCodec(t, name, codec.Config{"planar": false}, dtype, shape...)
		chunk := c.noise()
		if dtype.Size() == 4 {
			mask := byte(1<<random.IntN(9) - 1)
			for i := 3; i < len(chunk); i += 4 {
				chunk[i] &= mask
			}
		}
		image, err := c.encode(chunk)
		if errors.Is(err, nd.ErrType) && (dtype.Size() == 4 || dtype == nd.Float16) {
			continue
		}
		if got, decodeErr := c.decode(image); err != nil || decodeErr != nil || !bytes.Equal(got, chunk) {
			t.Errorf("%s of %v%v: %v, %v", name, dtype, shape, err, decodeErr)
		}
	}
}

func TestPicturesRefuseSettings(t *testing.T) {
	for _, c := range []struct {
		name, key string
		value     any
		dtype     nd.DType
	}{
		{"jpeg2k", "tile", []int{8, 8}, nd.Uint8},
		{"jpeg2k", "codecformat", "JPX", nd.Uint8},
		{"jpeg2k", "level", 50, nd.Int32},
		{"jpegxl", "bitspersample", 8, nd.Uint16},
		{"jpegxl", "photometric", "RGB", nd.Uint8},
		{"jpegxl", "index", 1, nd.Uint8},
		{"htj2k", "reversible", true, nd.Uint8},
	} {
		bound := bindPictureCodec(t, c.name, codec.Config{c.key: c.value}, c.dtype, 9, 9)
		if err := bound.ArrayToBytes.(codec.EncodeChecker).CheckEncode(); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestPicturesAreLossyUnderTheseSettings(t *testing.T) {
	for _, c := range []struct {
		name   string
		config codec.Config
		want   bool
	}{
		{"jpeg2k", nil, false}, {"jpeg2k", codec.Config{"level": 0}, false},
		{"jpeg2k", codec.Config{"level": 40, "reversible": true}, true}, {"jpeg2k", codec.Config{"reversible": false}, true},
		{"jpegxl", nil, false}, {"jpegxl", codec.Config{"level": 50, "lossless": true}, false},
		{"jpegxl", codec.Config{"level": 50}, true}, {"jpegxl", codec.Config{"lossless": false}, true},
	} {
		if got := registry.Lookup("imagecodecs_"+c.name, 3).Lossy(c.config); got != c.want {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

// Each round would leak the memory of a picture, if a call leaked an image, a codec or a stream.
func TestPicturesLeakNothing(t *testing.T) {
	for name, config := range map[string]codec.Config{"jpeg2k": nil, "jpegxl": {"effort": 1}} {
		c := bindPictureCodec(t, name, config, nd.Uint8, 128, 128)
		chunk := make([]byte, c.size)
		image := c.roundTrip(t, chunk)
		round := func() {
			ours, err := c.encode(chunk)
			_, cutErr := c.decode(image[:len(image)-1])
			if got, decodeErr := c.decode(ours); err != nil || decodeErr != nil || cutErr == nil || !bytes.Equal(got, chunk) {
				t.Errorf("%s: %v, %v, %v", name, err, decodeErr, cutErr)
			}
		}
		if grown := growthOver(t, 100, 600, round); grown > 16<<20 {
			t.Errorf("%s: the process grew by %d bytes", name, grown)
		}
	}
	opjCalls.Range(func(id, _ any) bool {
		t.Errorf("call %v was never closed", id)
		return false
	})
}

func TestNewestPictureLibraries(t *testing.T) {
	testenv.RerunWithLibraries(t, "formats", "^Test(Pictures|JPEG2K|JPEGXL)")
}

func FuzzPictures(f *testing.F) {
	samples := pictureSamples(f)
	for i, s := range samples {
		f.Add(uint8(i), s.image)
	}
	f.Fuzz(func(_ *testing.T, which uint8, image []byte) { _, _ = samples[int(which)%len(samples)].decode(image) })
}
