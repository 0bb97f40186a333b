package zfp

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/testing/testenv"
)

// sample is a line that testdata/streams.py prints.
type sample struct {
	Field
	Mode                  string
	Level                 []float64
	Header                Header
	Written, Stream, Read []byte
}

func (s sample) mode() Mode {
	switch level := s.Level; s.Mode {
	case "rate":
		return FixedRate(level[0], s.Type, len(s.Shape))
	case "precision":
		return FixedPrecision(int(level[0]))
	case "accuracy":
		return FixedAccuracy(level[0])
	case "expert":
		return Mode{MinBits: int(level[0]), MaxBits: int(level[1]), MaxPrec: int(level[2]), MinExp: int(int32(uint32(level[3])))}
	}
	return Reversible()
}

func readSamples(t testing.TB, r io.Reader) (samples []sample) {
	for decoder := json.NewDecoder(r); decoder.More(); {
		var s sample
		if err := decoder.Decode(&s); err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
	if len(samples) == 0 {
		t.Fatal("no samples")
	}
	return samples
}

func storedSamples(t testing.TB) []sample {
	file, err := os.Open("testdata/streams.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	r, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	return readSamples(t, r)
}

// decode refuses a field of more than a megabyte.
func decode(stream []byte, f Field, m Mode, h Header) ([]byte, error) {
	f, m, skip, err := h.Read(stream, f, m)
	if err != nil {
		return nil, err
	}
	size, err := f.Size()
	if err != nil || size > 1<<20 {
		return nil, errors.New("too large")
	}
	values := bytes.Repeat([]byte{0xa5}, size)
	return values, Decode(values, stream, skip, f, m)
}

func numbersOf(t Type, values []byte) (numbers []float64) {
	for value := range slices.Chunk(values, t.Size()) {
		var word [1]uint64
		copy(mem.Bytes(word[:]), value)
		x := word[0]
		numbers = append(numbers, []float64{float64(int32(x)), float64(int64(x)), float64(math.Float32frombits(uint32(x))), math.Float64frombits(x)}[t])
	}
	return numbers
}

// isRuined reports whether values have come back beyond the tolerance, or not finite.
func isRuined(t Type, m Mode, written, read []byte) bool {
	if t == Int64 && m.hasTolerance {
		a, b := make([]int64, len(read)/8), make([]int64, len(read)/8)
		copy(mem.Bytes(a), written)
		copy(mem.Bytes(b), read)
		return !slices.EqualFunc(a, b, func(x, y int64) bool { return math.Abs(float64(x-y)) <= m.tolerance })
	}
	return !bytes.Equal(written, read) && !slices.EqualFunc(numbersOf(t, written), numbersOf(t, read), func(want, got float64) bool {
		return got-got == 0 && (!m.hasTolerance || math.Abs(got-want) <= m.tolerance)
	})
}

func checkSamples(t *testing.T, samples []sample) {
	for i, s := range samples {
		m := s.mode()
		got, err := decode(s.Stream, s.Field, m, s.Header)
		if err != nil || !bytes.Equal(got, s.Read) {
			t.Errorf("%d, %v in %+v: decodes differently: %v", i, s.Field, m, err)
		}
		room := bytes.Repeat([]byte{0xff}, Bound(s.Field, m))
		for _, dst := range [][]byte{nil, room} {
			stream, err := Encode(dst, s.Written, s.Field, m, s.Header)
			switch {
			case isRuined(s.Type, m, s.Written, s.Read):
				if !errors.Is(err, ErrValue) {
					t.Errorf("%d, %v in %+v: values that come back ruined give %v", i, s.Field, m, err)
				}
			case err != nil || !bytes.Equal(stream, s.Stream):
				t.Errorf("%d, %v in %+v: encodes differently: %v", i, s.Field, m, err)
			case dst != nil && &stream[0] != &dst[0]:
				t.Errorf("%d, %v in %+v: the bound is too small", i, s.Field, m)
			}
		}
	}
}

func TestStoredStreamsOfLibzfp(t *testing.T) { checkSamples(t, storedSamples(t)) }

func TestFreshStreamsOfLibzfp(t *testing.T) {
	lines := testenv.RunPython(t, "codecs", "testdata/streams.py", "2400", "500")
	checkSamples(t, readSamples(t, bytes.NewReader(lines)))
}

func TestCutOrExtendedStreamsAreRefused(t *testing.T) {
	for i, s := range storedSamples(t) {
		for _, n := range []int{0, 3, len(s.Stream) / 2, len(s.Stream) - wordSize} {
			if _, err := decode(s.Stream[:n], s.Field, s.mode(), s.Header); err == nil && n <= len(s.Stream)-wordSize {
				t.Errorf("%d: the first %d of %d bytes decode", i, n, len(s.Stream))
			}
		}
		for extra, isPadding := range map[string]bool{"\x01": false, string(make([]byte, 8)): true, string(make([]byte, 9)): false} {
			if _, err := decode(append(s.Stream, extra...), s.Field, s.mode(), s.Header); (err == nil) != isPadding {
				t.Errorf("%d: %q after the end gives %v", i, extra, err)
			}
		}
	}
}

func TestLossyModesRefuseWhatTheyWouldRuin(t *testing.T) {
	nan, inf := float32(math.NaN()), math.Inf(-1)
	cutReversible := Mode{MinBits: 1, MaxBits: 40, MaxPrec: 64, MinExp: -1075}
	for _, c := range []struct {
		t       Type
		values  []byte
		mode    Mode
		mention string
	}{
		{Float32, mem.Bytes([]float32{1, 2, nan, 4}), FixedAccuracy(0.1), "NaN"},
		{Float32, mem.Bytes([]float32{0, 0, nan, 0}), FixedRate(16, Float32, 1), "NaN"},
		{Float32, mem.Bytes([]float32{1, 2, nan, 4}), cutReversible, "NaN"},
		{Float64, mem.Bytes([]float64{1, inf, 3, 4}), FixedPrecision(30), "-Inf"},
		{Float32, mem.Bytes([]float32{math.MaxFloat32, math.MaxFloat32, math.MaxFloat32, math.MaxFloat32}), FixedPrecision(8), "+Inf"},
		{Float32, mem.Bytes([]float32{1e20, 273.15, 274, 275}), FixedAccuracy(0.01), "tolerance of 0.01"},
		{Float64, mem.Bytes([]float64{1, 1e-30, 0, 0}), FixedAccuracy(0), "tolerance of 0"},
		{Int32, mem.Bytes([]int32{1, 0, 0, 0}), FixedAccuracy(0.5), "tolerance"},
		{Int32, mem.Bytes([]int32{1 << 30, 0, 0, 0}), FixedPrecision(32), "1073741824"},
		{Int64, mem.Bytes([]int64{0, 0, 0, math.MinInt64}), FixedRate(32, Int64, 1), "2^62"},
	} {
		f := Field{c.t, []int{4}}
		if _, err := Encode(nil, c.values, f, c.mode, NoHeader); !errors.Is(err, ErrValue) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%v in %+v: %v", numbersOf(c.t, c.values), c.mode, err)
		}
		if got := roundTrip(t, c.values, f, Reversible()); !bytes.Equal(got, c.values) {
			t.Errorf("%v is not reversible", numbersOf(c.t, c.values))
		}
	}
}

func roundTrip(t *testing.T, values []byte, f Field, m Mode) []byte {
	t.Helper()
	stream, err := Encode(nil, values, f, m, FullHeader)
	if err != nil {
		t.Fatal(err)
	}
	got, err := decode(stream, Field{}, Mode{}, FullHeader)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// The encoder checks only some blocks, so this tries those on both sides of that line.
func TestToleranceIsKeptOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kept, refused := 0, 0
	for i := range 40_000 {
		f := Field{Float32 + Type(i&1), slices.Repeat([]int{4}, []int{1, 1, 1, 1, 2, 2, 3, 4}[i>>1&7])}
		exponent := []int{0, -100, -120, 120}[random.IntN(4)]
		m := FixedAccuracy(math.Ldexp(1, exponent+4-random.IntN(8*f.Type.Size())))
		var values []byte
		for range 1 << (2 * len(f.Shape)) {
			x := math.Ldexp(2*random.Float64()-1, exponent)
			if f.Type == Float32 {
				values = append(values, mem.Bytes([]float32{float32(x)})...)
			} else {
				values = append(values, mem.Bytes([]float64{x})...)
			}
		}
		stream, err := Encode(nil, values, f, m, NoHeader)
		if errors.Is(err, ErrValue) {
			refused++
			continue
		}
		kept++
		if got, err := decode(stream, f, m, NoHeader); err != nil || isRuined(f.Type, m, values, got) {
			t.Fatalf("%v in %+v comes back as %v: %v", numbersOf(f.Type, values), m, numbersOf(f.Type, got), err)
		}
	}
	if refused == 0 || kept < 4*refused {
		t.Errorf("%d kept and %d refused", kept, refused)
	}
}

func TestBlocksThatLibzfpMiswrites(t *testing.T) {
	tiny := mem.Bytes([]float32{0x1p-110, 0x2p-110, 0, -0x3p-110})
	if got := roundTrip(t, tiny, Field{Float32, []int{4}}, FixedPrecision(30)); !bytes.Equal(got, tiny) {
		t.Errorf("tiny floats come back as %v", numbersOf(Float32, got))
	}
	padded := Reversible()
	padded.MinBits = 50
	zerosFirst := mem.Bytes([]float32{0, 0, 0, 0, 1, 2, 3, 4})
	if got := roundTrip(t, zerosFirst, Field{Float32, []int{8}}, padded); !bytes.Equal(got, zerosFirst) {
		t.Errorf("a padded block of zeros comes back as %v", numbersOf(Float32, got))
	}
}

func TestParametersAreChecked(t *testing.T) {
	line := Field{Float32, []int{4}}
	for _, c := range []struct {
		f Field
		m Mode
	}{
		{Field{Float32, nil}, Reversible()},
		{Field{Float32, []int{1, 1, 1, 1, 1}}, Reversible()},
		{Field{Float32, []int{4, 0}}, Reversible()},
		{Field{Float32, []int{1, 1, 1, 4097}}, Reversible()},
		{Field{Int32, []int{4}}, FixedRate(0, Int32, 1)},
		{line, FixedRate(1e9, Float32, 1)},
		{line, Mode{MinBits: 1, MaxBits: 8, MaxPrec: 64}},
		{line, Mode{MinBits: 99, MaxBits: 98, MaxPrec: 64}},
		{line, Mode{MinBits: 1, MaxBits: 99, MaxPrec: 65}},
	} {
		if CheckEncode(c.f, c.m, FullHeader) == nil {
			t.Errorf("%v in %+v is accepted", c.f, c.m)
		}
	}
}

func TestReadRoomCoversTheLongestBlock(t *testing.T) {
	if room := blockRoom(Field{Float64, make([]int, MaxRank)}, Mode{}); room != maxReadRoom {
		t.Errorf("a block may touch %d bytes, not %d", room, maxReadRoom)
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range storedSamples(f) {
		if s.Header == FullHeader {
			f.Add(s.Stream)
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		values, err := decode(stream, Field{}, Mode{}, FullHeader)
		if err != nil {
			return
		}
		field, m, _, _ := FullHeader.Read(stream, Field{}, Mode{})
		if got := roundTrip(t, values, field, Reversible()); !bytes.Equal(got, values) {
			t.Error("the values are not reversible")
		}
		if again, err := Encode(nil, values, field, m, FullHeader); err == nil {
			if _, err := decode(again, Field{}, Mode{}, FullHeader); err != nil {
				t.Errorf("%v in %+v does not decode what it encodes: %v", field, m, err)
			}
		}
	})
}
