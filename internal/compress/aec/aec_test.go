package aec_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/compress/aec"
)

// The tests of package codec compare many more streams with libaec's.
type stream struct {
	aec.Params
	Samples, Stream []byte
}

func streamsOfLibaec(t testing.TB) (streams []stream) {
	text, err := os.ReadFile("testdata/streams.json")
	if err = errors.Join(err, json.Unmarshal(text, &streams)); err != nil || len(streams) == 0 {
		t.Fatal(err)
	}
	return streams
}

func TestStreamsOfLibaec(t *testing.T) {
	for _, s := range streamsOfLibaec(t) {
		got := make([]byte, len(s.Samples))
		if err := s.Decode(got, s.Stream); err != nil || !bytes.Equal(got, s.Samples) {
			t.Errorf("%+v decodes differently: %v", s.Params, err)
		}
		// A count of zero blocks at the end may take a few bits more than libaec's open end.
		if ours, err := s.Encode(nil, s.Samples); err != nil || len(ours) > len(s.Stream)+1 {
			t.Errorf("%+v gives %d bytes, and libaec %d: %v", s.Params, len(ours), len(s.Stream), err)
		}
		for n := range len(s.Stream) - 1 {
			if err := s.Decode(got, s.Stream[:n]); err == nil {
				t.Errorf("%+v: the first %d of %d bytes decode", s.Params, n, len(s.Stream))
			}
		}
		if err := s.Decode(got[:len(got)/s.SampleSize()/2*s.SampleSize()], s.Stream); err == nil {
			t.Errorf("%+v decodes to half of its samples", s.Params)
		}
	}
}

func paramsOf(bits, block, interval, flags uint8) aec.Params {
	has := func(bit int) bool { return flags>>bit&1 != 0 }
	return aec.Params{
		Bits: 1 + int(bits%32), Block: 2 + 2*int(block%32), Interval: 1 + int(interval),
		Signed: has(0), ThreeBytes: has(1), BigEndian: has(2), Predict: has(3), Restricted: has(4) && bits%32 < 4, PadIntervals: has(5),
	}
}

// samplesFor returns stretches that call for every coding option, some at the ends of the range.
func samplesFor(random *rand.Rand, p aec.Params, count int) (data []byte) {
	top := float64(uint64(1)<<p.Bits - 1)
	var center, spread float64
	for i := range count {
		if i == 0 || random.IntN(90) == 0 {
			center = []float64{0, 0, top, random.Float64() * top}[random.IntN(4)]
			spread = []float64{0, 0, 0.3, math.Pow(top, random.Float64()), top}[random.IntN(5)]
		}
		sample := uint32(min(max(math.Round(center+spread*random.NormFloat64()), 0), top))
		if p.Signed && p.Predict {
			sample -= 1 << (p.Bits - 1)
		}
		stored := binary.LittleEndian.AppendUint32(nil, sample)[:p.SampleSize()]
		if p.BigEndian {
			slices.Reverse(stored)
		}
		data = append(data, stored...)
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		n := random.Uint32()
		p := paramsOf(uint8(n), uint8(n>>8), uint8(n>>16)>>random.IntN(8), uint8(n>>24))
		data := samplesFor(random, p, random.IntN(1500))
		tight, tightErr := p.Encode(nil, data)
		loose, looseErr := p.EncodeLoosely(nil, data)
		if err := errors.Join(tightErr, looseErr); err != nil || 8*len(loose) <= len(data) && len(data) > 0 {
			t.Fatalf("%+v: %d bytes give %d loosely: %v", p, len(data), len(loose), err)
		}
		blockSize := p.Block * p.SampleSize()
		padded := (len(data) + blockSize - 1) / blockSize * blockSize
		for _, encoded := range [][]byte{tight, loose} {
			got := make([]byte, padded)
			if err := p.Decode(got[:len(data)], encoded); err != nil || !bytes.HasPrefix(got, data) {
				t.Fatalf("%+v: %d bytes decode differently: %v", p, len(data), err)
			}
			clear(got)
			if n, err := p.DecodeAll(got, encoded); err != nil || n != padded || !bytes.HasPrefix(got, data) {
				t.Fatalf("%+v: %d bytes decode to %d: %v", p, len(data), n, err)
			}
			if _, err := p.DecodeAll(got[:max(padded-1, 0)], encoded); padded > 0 && !errors.Is(err, io.ErrShortBuffer) {
				t.Fatalf("%+v into too few bytes: %v", p, err)
			}
		}
	}
}

func TestSzipRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		bits := []int{8, 16, 24, 32, 64}[random.IntN(5)]
		s, err := aec.NewSzip(random.IntN(2)*32, 2+2*random.IntN(16), bits, 1+random.IntN(300))
		if err != nil {
			t.Fatal(err)
		}
		data := samplesFor(random, aec.Params{Bits: min(bits, 32)}, 2*random.IntN(700))
		encoded, encodeErr := s.Encode(nil, data)
		got, err := s.DecodeExactly(make([]byte, len(data)), encoded)
		if err = errors.Join(encodeErr, err); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%+v: %d bytes decode differently: %v", s, len(data), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range streamsOfLibaec(f) {
		f.Add(uint8(s.Bits-1), uint8(s.Block/2-1), uint8(s.Interval-1), uint8(8), s.Stream)
	}
	f.Fuzz(func(t *testing.T, bits, block, interval, flags uint8, data []byte) {
		p, dst := paramsOf(bits, block, interval, flags), make([]byte, 3000)
		if s, err := aec.NewSzip(int(flags), p.Block, p.Bits, p.Interval); err == nil {
			_, _ = s.DecodeExactly(dst[flags:], data)
		}
		n, err := p.DecodeAll(dst, data)
		if err != nil {
			return
		}
		// What has been decoded fits its bits, and so is encoded without loss.
		encoded, err := p.Encode(nil, dst[:n])
		again := make([]byte, n)
		if err != nil || p.Decode(again, encoded) != nil || !bytes.Equal(again, dst[:n]) {
			t.Errorf("%+v does not keep what it has decoded: %v", p, err)
		}
	})
}

func BenchmarkSzip(b *testing.B) {
	s, _ := aec.NewSzip(32, 16, 16, 1024)
	data := samplesFor(rand.New(rand.NewPCG(5, 6)), aec.Params{Bits: 12}, 1<<19)
	encoded, _ := s.Encode(nil, data)
	for name, run := range map[string]func() ([]byte, error){
		"encode": func() ([]byte, error) { return s.Encode(encoded, data) },
		"decode": func() ([]byte, error) { return s.Decode(data, encoded) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
