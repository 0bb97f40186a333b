package blosc

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomLZMatch returns a length and a distance on all scales, and often at the edges of their codes.
func randomLZMatch(rng *rand.Rand) (length, distance int) {
	length = 3 + rng.IntN(2<<rng.IntN(11))
	distance = 1 + rng.IntN(2<<rng.IntN(16))
	if rng.IntN(4) == 0 {
		length = lzLongMatch + 255*rng.IntN(3) + rng.IntN(3) - 1
	}
	if rng.IntN(8) == 0 {
		distance = lzFar + rng.IntN(3) - 1
	}
	return length, distance
}

// randomLZ returns a stream, and the n or more bytes that it stands for.
func randomLZ(rng *rand.Rand, n int) (stream, data []byte) {
	addLiterals := func(count int) {
		for range count {
			data = append(data, byte(rng.Uint32()))
		}
		stream = appendLZLiterals(stream, data[len(data)-count:])
	}
	addLiterals(1 + rng.IntN(40))
	for len(data) < n {
		length, distance := randomLZMatch(rng)
		distance = min(distance, len(data))
		stream = appendLZMatch(stream, length, distance)
		for range length {
			data = append(data, data[len(data)-distance])
		}
		addLiterals(rng.IntN(1 << rng.IntN(7)))
	}
	addLiterals(1)
	stream[0] |= byte(rng.IntN(8) << 5)
	return slices.Clip(stream), data
}

// checkLZ holds the unchecked loop equal to the checked one, and returns their result.
func checkLZ(t *testing.T, stream []byte, room int) ([]byte, error) {
	t.Helper()
	got, intact := guarded(room)
	want := make([]byte, room)
	n, err := decodeBloscLZ(got, stream)
	wantN, wantErr := decodeLZFrom(want, stream, 0, 0)
	if !intact() || !errors.Is(err, wantErr) || !bytes.Equal(got[:n], want[:wantN]) {
		t.Fatalf("got %d bytes and %v, want %d and %v; guards intact: %t", n, err, wantN, wantErr, intact())
	}
	return got[:n], err
}

func TestBloscLZDecodesAlikeWithoutChecks(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 400 {
		stream, data := randomLZ(rng, rng.IntN(64<<rng.IntN(12)))
		if got, err := checkLZ(t, stream, len(data)); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("case %d: wrong bytes, or %v", i, err)
		}
		_, _ = checkLZ(t, stream, rng.IntN(len(data)))
		_, _ = checkLZ(t, stream[:rng.IntN(len(stream))], len(data))
		for range 4 {
			at := rng.IntN(len(stream))
			copy(stream[at:], bytes.Repeat([]byte{byte(rng.IntN(3) * 255 / 2)}, 1<<rng.IntN(8)))
			_, _ = checkLZ(t, stream, len(data))
		}
	}
}

func TestBloscLZWritesShortInstructionsAlike(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	src := []byte("0123456789abcdef")
	for range 20_000 {
		literals := rng.IntN(len(src) + 1)
		length, distance := randomLZMatch(rng)
		length = min(length, lzLongMatch+254)
		got := appendLZShort(make([]byte, 0, 32), src, literals, length, distance)
		if want := appendLZMatch(appendLZLiterals(nil, src[:literals]), length, distance); !bytes.Equal(got, want) {
			t.Fatalf("%d literals, length %d, distance %d: got %x, want %x", literals, length, distance, got, want)
		}
	}
}
