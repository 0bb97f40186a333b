package pco

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

// A sample is a stream by the reference, as testdata/peer.py prints it.
type sample struct {
	name           string
	stream, digest []byte
	numberType     Type
	size           int
}

func parseSamples(t testing.TB, data []byte) (samples []sample) {
	next := func() []byte {
		part := data[4:][:binary.LittleEndian.Uint32(data)]
		data = data[4+len(part):]
		return slices.Clip(part)
	}
	for len(data) > 0 {
		s := sample{name: string(next()), stream: next(), digest: next()}
		var typeName string
		if _, err := fmt.Sscan(s.name, &typeName, &s.size); err != nil {
			t.Fatal(err)
		}
		s.numberType = types[slices.IndexFunc(types[:], func(t Type) bool { return t.String() == typeName })]
		s.size *= s.numberType.Size
		samples = append(samples, s)
	}
	if len(samples) == 0 {
		t.Fatal("there are no samples")
	}
	return samples
}

// storedSamples were written by a release of each version of the format, which their files are named after.
func storedSamples(t testing.TB) []sample {
	files, _ := filepath.Glob("testdata/*.streams")
	var all []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, data...)
	}
	return parseSamples(t, all)
}

// eachPath runs a test without the assembly, and with it if there is any.
func eachPath(test func()) {
	if useAssembly {
		useAssembly = false
		test()
		useAssembly = true
	}
	test()
}

func checkSamples(t *testing.T, samples []sample) {
	eachPath(func() {
		for _, s := range samples {
			dst := bytes.Repeat([]byte{0xa5}, s.size+9)
			n, numberType, err := Decode(dst, s.stream)
			digest := sha256.Sum256(dst[:n])
			if err != nil || numberType != s.numberType || !bytes.Equal(digest[:], s.digest) {
				t.Errorf("%s, assembly %v: %d bytes of %v that are not the numbers: %v", s.name, useAssembly, n, numberType, err)
			}
			if bytes.Count(dst[s.size:], []byte{0xa5}) != 9 {
				t.Errorf("%s: wrote past the numbers", s.name)
			}
			if _, _, err := Decode(dst[:s.size-1], s.stream); !errors.Is(err, io.ErrShortBuffer) {
				t.Errorf("%s: into too few bytes: %v", s.name, err)
			}
		}
	})
}

func TestEveryVersionOfTheFormat(t *testing.T) { checkSamples(t, storedSamples(t)) }

func TestStreamsOfTheReference(t *testing.T) {
	checkSamples(t, parseSamples(t, testenv.RunPython(t, "codecs", "testdata/peer.py", "1")))
}

func TestSamplesHaveEveryModeWithEveryDelta(t *testing.T) {
	var seen [dict + 1][conv1 + 1]bool
	for _, s := range storedSamples(t) {
		var d decoder
		d.reset(s.stream[len(magic):])
		if _, _, err := d.decodeStream(make([]byte, s.size)); err != nil {
			t.Fatal(err)
		}
		seen[d.mode][d.delta.kind] = true
	}
	if strings.Contains(fmt.Sprint(seen), "false") {
		t.Errorf("seen, by mode and delta: %v", seen)
	}
}

func TestCutOrExtendedStreamsAreRefused(t *testing.T) {
	for _, s := range storedSamples(t) {
		dst := make([]byte, s.size)
		for n := 0; n < len(s.stream); n += 1 + min(n, len(s.stream)-n)/8 {
			if _, _, err := Decode(dst, s.stream[:n]); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%s: the first %d of %d bytes: %v", s.name, n, len(s.stream), err)
			}
		}
		if _, _, err := Decode(dst, append(s.stream, 0)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s with one more byte: %v", s.name, err)
		}
	}
}

// checkPathsAgree also shows that nothing of an earlier stream gets into the result, since the second call follows another.
func checkPathsAgree(t *testing.T, stream, other []byte) {
	var results []string
	dst := make([]byte, 1<<15)
	eachPath(func() {
		n, _, err := Decode(dst, stream)
		results = append(results, fmt.Sprint(err)+string(dst[:n]))
		_, _, _ = Decode(dst, other)
	})
	if results[0] != results[len(results)-1] {
		t.Fatalf("the assembly and its twin differ on %x", stream)
	}
}

func TestDamagedStreamsDecodeAlikeOnEveryPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	samples := storedSamples(t)
	for _, s := range samples {
		for i := range 40 {
			stream := bytes.Clone(s.stream)
			stream[random.IntN(min(len(stream), 16<<(i%8)))] ^= 1 << random.IntN(8)
			checkPathsAgree(t, stream, samples[random.IntN(len(samples))].stream)
		}
	}
}

// packed returns a stream of version 4.1, given pairs of a value and its bits. No bits stand for the rest of a byte.
func packed(fields ...int) []byte {
	stream, pos := []byte(magic+"\x03\x00\x00\x04\x01"), 0
	for field := range slices.Chunk(fields, 2) {
		if field[1] == 0 {
			pos = 0
		}
		for i := range field[1] {
			if pos%8 == 0 {
				stream = append(stream, 0)
			}
			stream[len(stream)-1] |= byte(field[0]>>i&1) << (pos % 8)
			pos++
		}
	}
	return stream
}

func TestBadMetadataIsNamed(t *testing.T) {
	twoBytes := []int{10, 8, 1, 24}
	oneBin := func(lower, bits, offsetBits int) []int { return []int{0, 4, 1, 15, lower, bits, 0, offsetBits} }
	largeTable := slices.Concat(twoBytes, []int{0, 4, 0, 4, 14, 4, 2, 15, 0, 14, 0, 12, 1<<14 - 2, 14, 0, 12, 0, 0, 0, 56, 0, 32})
	for mention, stream := range map[string][]byte{
		"begin":                []byte("qco!"),
		"standalone version 4": []byte(magic + "\x04\x00\x00\x04\x01\x00"),
		"format version 5":     []byte(magic + "\x03\x00\x00\x05\x00\x00"),
		"GCD":                  []byte(magic + "\x00\x01\x00\x00\x00\x01\x00"),
		"differ in type":       []byte(magic + "\x03\x01\x00\x04\x01\x02\x00"),
		"number type 12":       packed(12, 8),
		"mode 5":               packed(append(twoBytes, 5, 4)...),
		"does not suit uint8":  packed(append(twoBytes, 3, 4, 1, 8)...),
		"ends early":           packed(append(twoBytes, 4, 4, 1<<25-1, 25)...),
		"delta encoding 4":     packed(append(twoBytes, 0, 4, 4, 4)...),
		"window of 2^32":       packed(append(twoBytes, 0, 4, 2, 4, 31, 5, 0, 5)...),
		"overflow":             packed(append(twoBytes, 0, 4, 3, 4, 0, 5+64+5+32)...),
		"no bins":              packed(append(twoBytes, 0, 8, 0, 19, 0, 0, 0, 8)...),
		"weights":              packed(append(twoBytes, 0, 8, 2, 4, 2, 15, 0, 28)...),
		"have 9 bits":          packed(append(twoBytes, 0, 8, 0, 4, 1, 15, 0, 8, 9, 4)...),
		"outside the dict":     packed(slices.Concat(twoBytes, []int{4, 4, 1, 25, 0, 0, 7, 8, 0, 4}, oneBin(1, 32, 6))...),
		"outside its window":   packed(slices.Concat(twoBytes, []int{0, 4, 2, 4, 0, 10}, oneBin(3, 32, 6), oneBin(0, 8, 4), []int{0, 0, 0, 16})...),
		"tables":               packed(slices.Repeat(largeTable, 100)...),
	} {
		if _, _, err := Decode(make([]byte, 1000), stream); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: got %v", mention, err)
		}
	}
}

// The reference never applies a delta encoding to the secondary latent, but the format allows it.
func TestSecondaryLatentWithDelta(t *testing.T) {
	bins := []int{0, 4, 1, 15, 128 + 2, 8, 0, 4, 0, 4, 1, 15, 128 + 1, 8, 0, 4}
	for name, delta := range map[string][]int{
		"consecutive": {1, 4, 1, 3, 1, 1},
		"lookback":    {2, 4, 0, 9, 1, 1, 0, 4, 1, 15, 1, 32, 0, 6},
	} {
		stream := packed(slices.Concat([]int{10, 8, 3, 24, 1, 4, 10, 8}, delta, bins, []int{0, 0, 1, 8, 5, 8, 0, 8})...)
		dst := make([]byte, 4)
		if _, _, err := Decode(dst, stream); err != nil || !bytes.Equal(dst, []byte{15, 36, 57, 78}) {
			t.Errorf("%s: %v, %v", name, dst, err)
		}
	}
}

// The reference begins a page with one latent, but the format allows more than a batch.
func TestLookbackWithALongState(t *testing.T) {
	for _, count := range []int{3, 511, 513, 769, 3000} {
		fields := []int{10, 8, count - 1, 24, 0, 4, 2, 4, 8, 5, 9, 4, 0, 1, 0, 4, 1, 15, 512, 32, 0, 6, 0, 4, 1, 15, 128 + 1, 8, 0, 4, 0, 0}
		var want []byte
		for i := range max(count, 512) {
			want = append(want, byte(i%512/3+i/512))
			if i < 512 {
				fields = append(fields, i/3, 8)
			}
		}
		dst := make([]byte, count)
		if _, _, err := Decode(dst, packed(append(fields, 0, 8)...)); err != nil || !bytes.Equal(dst, want[:count]) {
			t.Errorf("%d numbers differ: %v", count, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	samples := storedSamples(f)
	for _, s := range samples {
		f.Add(s.stream)
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		checkPathsAgree(t, stream, samples[len(stream)%len(samples)].stream)
	})
}

func BenchmarkDecode(b *testing.B) {
	samples := storedSamples(b)
	dst, total := make([]byte, 1<<20), 0
	for _, s := range samples {
		total += s.size
	}
	b.SetBytes(int64(total))
	for b.Loop() {
		for _, s := range samples {
			if _, _, err := Decode(dst, s.stream); err != nil {
				b.Fatal(err)
			}
		}
	}
}
