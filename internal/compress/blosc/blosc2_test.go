package blosc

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
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/testing/testenv"
)

// A case2 is a chunk or a frame, as testdata/peer2.py prints it.
type case2 struct {
	name           string
	stored, digest []byte
}

func parseCases2(t testing.TB, data []byte) (cases []case2) {
	next := func() []byte {
		part := data[wordSize:][:word(data):word(data)]
		data = data[wordSize+len(part):]
		return part
	}
	for len(data) > 0 {
		cases = append(cases, case2{string(next()), next(), next()})
	}
	if len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	return cases
}

func storedCases2(t testing.TB) []case2 {
	data, err := os.ReadFile("testdata/c-blosc2.cases")
	if err != nil {
		t.Fatal(err)
	}
	return parseCases2(t, data)
}

func storedCase2(t *testing.T, name string) []byte {
	for _, c := range storedCases2(t) {
		if strings.Contains(c.name, name) {
			return c.stored
		}
	}
	t.Fatalf("no case is named %q", name)
	return nil
}

func decodeAny(dst, src []byte) (int, error) {
	if !IsFrame(src) {
		return Decode2(dst, src)
	}
	f, err := ParseFrame(src)
	if err != nil {
		return 0, err
	}
	return f.Size, f.Decode(dst)
}

// check decodes a case whole, and a chunk also in ranges and in parallel.
func (c case2) check(t *testing.T) {
	scratch := mem.Borrow(1 << 21)
	defer scratch.Release()
	room := scratch.B
	n, err := decodeAny(room, c.stored)
	if err != nil {
		t.Errorf("%s: %v", c.name, err)
		return
	}
	want, intact := guarded(n)
	_, err = decodeAny(want, c.stored)
	if digest := sha256.Sum256(want); err != nil || !bytes.Equal(digest[:], c.digest) || !intact() {
		t.Errorf("%s decodes differently: %v", c.name, err)
		return
	}
	if _, err := decodeAny(room[:max(n-1, 0)], c.stored); n > 0 && !errors.Is(err, io.ErrShortBuffer) {
		t.Errorf("%s: into too few bytes: %v", c.name, err)
	}
	if IsFrame(c.stored) {
		return
	}
	if err := DecodeParallel2(pairsSwapped, room[:n], bytes.NewReader(c.stored), len(c.stored)); err != nil || !bytes.Equal(room[:n], want) {
		t.Errorf("%s decodes differently in parallel: %v", c.name, err)
	}
	rng := rand.New(rand.NewPCG(uint64(n), 5))
	for i := range 8 {
		got, intact := guarded(rng.IntN(n>>(2*i) + 1))
		off := n - len(got) - i%2*rng.IntN(n-len(got)+1)
		err := DecodeRange2(got, off, bytes.NewReader(c.stored), len(c.stored), n)
		if err != nil || !bytes.Equal(got, want[off:][:len(got)]) || !intact() {
			t.Errorf("%s: %d bytes at %d decode differently: %v", c.name, len(got), off, err)
		}
	}
}

func TestStoredChunksAndFramesOfCBlosc2(t *testing.T) {
	for _, c := range storedCases2(t) {
		c.check(t)
	}
}

func TestManyChunksAndFramesOfCBlosc2(t *testing.T) {
	t.Parallel()
	for _, c := range parseCases2(t, testenv.RunPython(t, "codecs", "testdata/peer2.py", "write", "20")) {
		c.check(t)
	}
}

// ourCases2 encodes the cases of Blosc 1 as Blosc2.
func ourCases2(t *testing.T) (cases []case2) {
	for i, c := range append(testCases(), testCase{Options: usual}) {
		if c.Compressor == "snappy" {
			continue
		}
		o := Options2{c.Options, c.Shuffle == None && i%2 == 0, Split(i / 3 % 3)}
		dst, intact := guarded(Bound2(len(c.data)))
		chunk, err := Encode2(nil, dst, c.data, o)
		if err != nil || !intact() || &chunk[0] != &dst[0] || len(chunk) > len(c.data)+extendedSize {
			t.Fatalf("%v: %d bytes, %v; guards intact: %t", c, len(chunk), err, intact())
		}
		if shared, err := Encode2(pairsSwapped, nil, c.data, o); err != nil || !bytes.Equal(shared, chunk) {
			t.Errorf("%v encodes differently in parallel: %v", c, err)
		}
		digest := sha256.Sum256(c.data)
		cases = append(cases, case2{fmt.Sprint(c, o), bytes.Clone(chunk), digest[:]})
	}
	return cases
}

func TestWeAndCBlosc2ReadOurChunks(t *testing.T) {
	t.Parallel()
	var all []byte
	for _, c := range ourCases2(t) {
		c.check(t)
		for _, part := range [][]byte{[]byte(c.name), c.stored, c.digest} {
			all = append(binary.LittleEndian.AppendUint32(all, uint32(len(part))), part...)
		}
	}
	file := filepath.Join(t.TempDir(), "cases")
	if err := os.WriteFile(file, all, 0o666); err != nil {
		t.Fatal(err)
	}
	if faults := testenv.RunPython(t, "codecs", "testdata/peer2.py", "read", file); len(faults) > 0 {
		t.Errorf("c-blosc2 misreads:\n%s", faults)
	}
}

func TestBlosc2ReadsBlosc1ButNotTheReverse(t *testing.T) {
	data := samples()[0].data[:10_000]
	digest := sha256.Sum256(data)
	case2{"Blosc 1", mustEncode(t, data, usual), digest[:]}.check(t)
	if _, err := Decode(make([]byte, 1<<20), storedCase2(t, "chunk")); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsLackingIsNamed(t *testing.T) {
	for mention, change := range map[string]func(b []byte){
		"grok":            func(b []byte) { b[2], b[atCompressor] = b[2]&31|byte(formatPlugin)<<formatShift, 37 },
		"ndcell":          func(b []byte) { b[atFilters+3] = 32 },
		"filter plugin 9": func(b []byte) { b[atFilters] = 9 },
		"variable length": func(b []byte) { b[atMoreFlags] = 1 },
		"flags":           func(b []byte) { b[atFlags] = flagLazy },
	} {
		chunk := storedCase2(t, "SHUFFLE")
		change(chunk)
		if _, err := Decode2(make([]byte, 1<<20), chunk); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: got %v", mention, err)
		}
	}
}

func TestArraysOfMostlyPaddingAreRefused(t *testing.T) {
	for name, shapes := range map[string][3][2]uint32{
		"one huge block":    {{5, 7}, {1 << 15, 1 << 15}, {1 << 15, 1 << 15}},
		"many large blocks": {{4000, 1}, {1000, 1 << 20}, {1, 1 << 20}},
	} {
		frame := storedCase2(t, "frame of zeros")
		layer, _ := arrayLayer(frame)
		for i, at := range []int{9, 18, 24, 29, 35, 40} {
			binary.BigEndian.PutUint32(layer[at:], shapes[i/2][i%2])
		}
		if _, err := decodeAny(make([]byte, 1<<20), frame); !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), " far ") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// checkAnyBytes2 holds a result to be the same whatever its memory held before.
func checkAnyBytes2(t *testing.T, stored []byte) {
	got, intact := guarded(1 << 16)
	n, err := decodeAny(got, stored)
	if !intact() {
		t.Fatal("wrote outside its target")
	}
	if err != nil {
		return
	}
	again := make([]byte, n)
	if IsFrame(stored) {
		_, err = decodeAny(again, stored)
	} else {
		err = DecodeRange2(again, 0, bytes.NewReader(stored), len(stored), n)
	}
	if err != nil || !bytes.Equal(again, got[:n]) {
		t.Fatalf("%x decodes differently the second time: %v", stored, err)
	}
}

func TestDamagedChunksAndFrames2(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	room := make([]byte, 1<<16)
	for _, c := range storedCases2(t) {
		for i := range 200 {
			stored := bytes.Clone(c.stored)
			stored[rng.IntN(min(len(stored), 32<<(i%8)))] ^= 1 << rng.IntN(8)
			checkAnyBytes2(t, stored)
			if _, err := decodeAny(room, c.stored[:i*len(c.stored)/200]); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%s, cut: %v", c.name, err)
			}
		}
	}
}

func FuzzDecode2(f *testing.F) {
	for _, c := range storedCases2(f) {
		f.Add(c.stored)
	}
	f.Fuzz(checkAnyBytes2)
}
