package blosc

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var usual = Options{Compressor: "lz4", Level: 5, Shuffle: Byte, TypeSize: 4}

func TestRoundTrip(t *testing.T) {
	for _, c := range append(testCases(), testCase{Options: usual}) {
		dst, intact := guarded(Bound(len(c.data)))
		chunk, err := Encode(dst, c.data, c.Options)
		if err != nil || !intact() || &chunk[0] != &dst[0] || len(chunk) > len(c.data)+headerSize {
			t.Fatalf("%v: Encode = %d bytes, %v; guards intact: %t", c, len(chunk), err, intact())
		}
		checkChunk(t, c, chunk)
	}
}

// The first blocks use up the room that lets the later ones be shuffled in place.
func TestCompressesAfterIncompressibleBlocks(t *testing.T) {
	all := samples()
	data := slices.Concat(all[len(all)-1].data, all[0].data[:512<<10])
	chunk := mustEncode(t, data, usual)
	if len(chunk) > len(data)-100<<10 {
		t.Errorf("%d bytes became %d", len(data), len(chunk))
	}
	checkChunk(t, testCase{data: data}, chunk)
}

// With several threads, c-blosc writes blocks in the order in which they finish.
func TestBlocksInAnyOrder(t *testing.T) {
	data := samples()[0].data[:300_000]
	chunk := mustEncode(t, data, Options{"lz4", 1, Byte, 4, 0})
	h, _ := parseHeader(chunk, len(chunk))
	reversed, end := bytes.Clone(chunk[:h.tableEnd()]), len(chunk)
	for i := h.blocks() - 1; i >= 0; i-- {
		start := word(chunk[headerSize+i*wordSize:])
		putWord(reversed[headerSize+i*wordSize:], len(reversed))
		reversed, end = append(reversed, chunk[start:end]...), start
	}
	checkChunk(t, testCase{data: data}, reversed)
}

func TestBadOptions(t *testing.T) {
	for cause, o := range map[string]Options{
		`compressor "lzma"`: {Compressor: "lzma"},
		"level 10":          {Compressor: "lz4", Level: 10},
		"level -1":          {Compressor: "lz4", Level: -1},
		"shuffle 3":         {Compressor: "lz4", Shuffle: 3},
		"block size -1":     {Compressor: "lz4", BlockSize: -1},
	} {
		if _, err := Encode(nil, nil, o); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

func TestDamagedChunks(t *testing.T) {
	data := samples()[0].data[:8000]
	good := mustEncode(t, data, usual)
	setByte := func(at int, v byte) []byte { b := bytes.Clone(good); b[at] = v; return b }
	setWord := func(at, v int) []byte { b := bytes.Clone(good); putWord(b[at:], v); return b }
	for name, chunk := range map[string][]byte{
		"empty":               nil,
		"cut":                 good[:len(good)-1],
		"extended":            append(bytes.Clone(good), 0),
		"version":             setByte(0, 5),
		"compressor version":  setByte(1, 2),
		"reserved flag":       setByte(2, good[2]|flagReserved),
		"stored flag":         setByte(2, good[2]|flagStored),
		"compressor":          setByte(2, good[2]|7<<formatShift),
		"no type size":        setByte(3, 0),
		"uneven split":        setByte(3, 3),
		"negative size":       setWord(4, -1),
		"huge size":           setWord(4, 1<<30),
		"no block size":       setWord(8, 0),
		"tiny blocks":         setWord(8, 1),
		"start in the header": setWord(16, 4),
		"start past the end":  setWord(16, len(good)-2),
		"negative stream":     setWord(20, -5),
		"long stream":         setWord(20, len(good)),
		"short stream":        setWord(20, 100),
	} {
		dst := make([]byte, len(data))
		if _, err := Decode(dst, chunk); !errors.Is(err, ErrCorrupt) || errors.Is(err, io.ErrShortBuffer) {
			t.Errorf("%s: Decode: %v", name, err)
		}
		if err := DecodeRange(dst[:9], 5, bytes.NewReader(chunk), len(chunk), len(data)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: DecodeRange: %v", name, err)
		}
	}
	if _, ok := DecodedSize(setWord(4, 1<<30)); ok {
		t.Error("DecodedSize believes a size that the chunk cannot hold")
	}
	if _, err := Decode(make([]byte, len(data)-1, len(data)), good); !errors.Is(err, io.ErrShortBuffer) {
		t.Errorf("Decode into too little: %v", err)
	}
}

// A meter counts the bytes read, and fails once its calls are used up.
type meter struct {
	chunk       []byte
	read, calls int
}

var errRead = errors.New("read failed")

func (m *meter) ReadAt(p []byte, off int64) (int, error) {
	if m.calls--; m.calls < 0 {
		return 0, errRead
	}
	m.read += len(p)
	return copy(p, m.chunk[off:]), nil
}

func TestDecodeRangeReadsLittleAndReportsFailures(t *testing.T) {
	data := samples()[0].data
	chunk := mustEncode(t, data, usual)
	dst := make([]byte, 1000)
	for calls := 0; ; calls++ {
		m := &meter{chunk: chunk, calls: calls}
		err := DecodeRange(dst, 600_000, m, len(chunk), len(data))
		if err == nil {
			if m.read > len(chunk)/20 || calls > 9 || !bytes.Equal(dst, data[600_000:601_000]) {
				t.Errorf("read %d of %d bytes in %d calls, or the wrong ones", m.read, len(chunk), calls)
			}
			break
		}
		if !errors.Is(err, errRead) || errors.Is(err, ErrCorrupt) {
			t.Fatalf("failing after %d calls: %v", calls, err)
		}
	}
	if err := DecodeRange(dst, 600_000, bytes.NewReader(chunk[:5000]), len(chunk), len(data)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("from a reader that ends early: %v", err)
	}
	if err := DecodeRange(dst, 0, bytes.NewReader(chunk), len(chunk), len(data)+4); !errors.Is(err, ErrCorrupt) {
		t.Errorf("with another decoded size: %v", err)
	}
	for _, off := range []int{-1, len(data) - len(dst) + 1} {
		if err := DecodeRange(dst, off, bytes.NewReader(chunk), len(chunk), len(data)); err == nil {
			t.Errorf("offset %d is accepted", off)
		}
	}
}

func TestDecodeRangeReadsSmallBlocksTogether(t *testing.T) {
	data := samples()[0].data
	chunk := mustEncode(t, data, Options{"lz4", 5, Byte, 4, 200}) // too small to split, and so not enlarged
	dst := make([]byte, len(data)-2)
	err := DecodeRange(dst, 1, &meter{chunk: chunk, calls: 20}, len(chunk), len(data))
	if err != nil || !bytes.Equal(dst, data[1:len(data)-1]) {
		t.Errorf("wrong bytes, or %v", err)
	}
}

func TestNoAllocation(t *testing.T) {
	data := samples()[0].data[:20_000]
	for _, name := range []string{"blosclz", "lz4", "snappy"} {
		for shuffle := range Bit + 1 {
			o := Options{name, 5, shuffle, 4, 0}
			chunk, dst := mustEncode(t, data, o), make([]byte, len(data))
			reader := bytes.NewReader(chunk)
			// The race detector makes pools drop items at random, so the best run counts.
			fewest := 1.0
			for i := 0; i < 200 && fewest > 0; i++ {
				fewest = testing.AllocsPerRun(1, func() {
					_, encodeErr := Encode(chunk, data, o)
					_, decodeErr := Decode(dst, chunk)
					if err := errors.Join(encodeErr, decodeErr, DecodeRange(dst[:99], 7, reader, len(chunk), len(data))); err != nil {
						t.Fatal(err)
					}
				})
			}
			if fewest > 0 {
				t.Errorf("%+v: %v allocations", o, fewest)
			}
		}
	}
}

// checkAnyBytes holds that decoding stays in bounds, and that a range agrees with the whole if that decodes.
func checkAnyBytes(t *testing.T, chunk []byte, off, n int) {
	size, _ := DecodedSize(chunk)
	if size > 1<<20 {
		return
	}
	off %= size + 1
	whole, wholeIntact := guarded(size)
	part, partIntact := guarded(min(n, size-off))
	_, wholeErr := Decode(whole, chunk)
	partErr := DecodeRange(part, off, bytes.NewReader(chunk), len(chunk), size)
	if !wholeIntact() || !partIntact() {
		t.Fatal("wrote outside dst")
	}
	if wholeErr == nil && (partErr != nil || !bytes.Equal(part, whole[off:][:len(part)])) {
		t.Fatalf("the range differs from the whole: %v", partErr)
	}
	if wholeErr != nil && !errors.Is(wholeErr, ErrCorrupt) {
		t.Fatalf("the error does not blame the input: %v", wholeErr)
	}
}

func seedChunks(t testing.TB) (chunks [][]byte) {
	for _, name := range compressorNames {
		for shuffle := range Bit + 1 {
			chunks = append(chunks, mustEncode(t, samples()[1].data[:1501], Options{name, 5, shuffle, 2, 0}),
				mustEncode(t, samples()[5].data[:1501], Options{name, 5, shuffle, 17, 500}))
		}
	}
	return chunks
}

func TestMutatedChunks(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 7))
	for _, chunk := range seedChunks(t) {
		for i := range 200 {
			mutated := bytes.Clone(chunk)
			mutated[rng.IntN(min(len(chunk), 28<<(i%8)))] ^= byte(1 + rng.IntN(255))
			checkAnyBytes(t, mutated, rng.IntN(1500), rng.IntN(500))
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, chunk := range seedChunks(f) {
		f.Add(chunk, uint16(700), uint16(301))
	}
	f.Fuzz(func(t *testing.T, chunk []byte, off, n uint16) {
		if chunk = bytes.Clone(chunk); len(chunk) >= headerSize {
			putWord(chunk[12:], len(chunk)) // or else few inputs would pass the header
		}
		checkAnyBytes(t, chunk, int(off), int(n))
	})
}
