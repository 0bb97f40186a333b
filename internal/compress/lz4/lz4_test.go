package lz4

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	pierrec "github.com/pierrec/lz4/v4"
)

// patchwork returns n bytes in stretches that are random, noise over a few values, or repeats at any distance.
func patchwork(rng *rand.Rand, n int) []byte {
	b := []byte{0}
	for scale := 1 << rng.IntN(17); len(b) < n; {
		kind, values, distance := rng.IntN(4), 2+rng.IntN(4), 1+rng.IntN(min(len(b), 2<<rng.IntN(17)))
		for range 1 + rng.IntN(scale) {
			switch kind {
			case 0:
				b = append(b, byte(rng.Uint32()))
			case 1:
				b = append(b, byte(rng.IntN(values)))
			default:
				b = append(b, b[len(b)-distance])
			}
		}
	}
	return b[:n:n]
}

// guarded runs f on n bytes that have spare capacity, and fails if it writes outside them.
func guarded(t testing.TB, n int, f func(dst []byte) int) []byte {
	t.Helper()
	const guard = 80
	all := bytes.Repeat([]byte{0xa5}, n+2*guard)
	size := f(all[guard : guard+n])
	if !bytes.Equal(all[:guard], all[guard+n:]) || bytes.Count(all[:guard], []byte{0xa5}) != guard {
		t.Fatal("wrote outside dst")
	}
	return all[guard : guard+size]
}

func withoutAssembly(f func()) {
	defer func(old bool) { useAssembly = old }(useAssembly)
	useAssembly = false
	f()
}

// checkDecode holds Decode equal to the plain Go loop, and returns its result.
func checkDecode(t testing.TB, block []byte, room int) (got []byte, err error) {
	t.Helper()
	got = guarded(t, room, func(dst []byte) (n int) { n, err = Decode(dst, block); return n })
	want := make([]byte, room)
	n, wantErr := decodeFrom(want, block, 0, 0)
	withoutAssembly(func() {
		var twinErr error
		twin := guarded(t, room, func(dst []byte) (n int) { n, twinErr = Decode(dst, block); return n })
		if !errors.Is(twinErr, wantErr) || !bytes.Equal(twin, want[:n]) {
			t.Fatalf("the twin gives %d bytes and %v, the Go loop %d and %v, or the bytes differ", len(twin), twinErr, n, wantErr)
		}
	})
	if !errors.Is(err, wantErr) || !bytes.Equal(got, want[:n]) {
		t.Fatalf("Decode gives %d bytes and %v, the Go loop %d and %v, or the bytes differ", len(got), err, n, wantErr)
	}
	return got, err
}

func checkEncode(t testing.TB, data []byte, acceleration int) []byte {
	t.Helper()
	encode := func(room int) []byte {
		return guarded(t, room, func(dst []byte) int { return Encode(dst, data, acceleration) })
	}
	block := encode(Bound(len(data)))
	withoutAssembly(func() {
		if !bytes.Equal(block, encode(Bound(len(data)))) {
			t.Fatal("the assembly and the Go code write different blocks")
		}
	})
	if !bytes.Equal(block, encode(len(block))) || len(encode(len(block)-1))+len(encode(len(block)/2)) != 0 {
		t.Fatal("Encode misjudges what fits")
	}
	got := make([]byte, len(data))
	if n, err := pierrec.UncompressBlock(block, got); len(data) > 0 && (err != nil || !bytes.Equal(got[:n], data)) {
		t.Fatalf("the library reads %d of %d bytes, or others: %v", n, len(data), err)
	}
	return block
}

func TestEncodeAndDecode(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 360 {
		data := patchwork(rng, []int{i / 3, rng.IntN(5000), rng.IntN(200_000)}[i%3])
		block := checkEncode(t, data, rng.IntN(10))
		if i%10 == 0 {
			block = guarded(t, Bound(len(data)), func(dst []byte) int { return EncodeHigh(dst, data, 3) })
		}
		if got, err := checkDecode(t, block, len(data)+rng.IntN(2)*100); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("case %d: wrong bytes, or %v", i, err)
		}
		if len(data) > 0 {
			room := rng.IntN(len(data))
			if got, err := checkDecode(t, block, room); !errors.Is(err, io.ErrShortBuffer) || !bytes.Equal(got, data[:room]) {
				t.Fatalf("case %d: wrong start, or %v", i, err)
			}
		}
		for range 3 {
			block[rng.IntN(len(block))] = byte(rng.IntN(3) * 255 / 2)
			_, _ = checkDecode(t, block, len(data))
		}
	}
}

func TestCorruptBlocks(t *testing.T) {
	tail := "\xf0\x50" + string(make([]byte, 95))
	for name, block := range map[string]string{
		"empty":            "",
		"missing literals": "\x30ab",
		"unended length":   "\xf0\xff",
		"half a distance":  "\x10a\x01",
		"distance 0":       "\x10a\x00\x00" + tail,
		"before the start": "\x10a\x02\x00" + tail,
	} {
		if _, err := Decode(make([]byte, 1000), []byte(block)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzBlocks(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		data := patchwork(rng, 3000)
		f.Add(data, uint16(5))
		f.Add(checkEncode(f, data, 1), uint16(len(data)))
	}
	f.Fuzz(func(t *testing.T, b []byte, n uint16) {
		_, _ = checkDecode(t, b, int(n))
		checkEncode(t, b, int(n%10))
	})
}
