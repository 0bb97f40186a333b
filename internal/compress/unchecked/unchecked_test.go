package unchecked

import (
	"bytes"
	"testing"
)

func TestWordsAreLittleEndian(t *testing.T) {
	b := make([]byte, 13)
	c := At(b, 2)
	c.Store8(-1, 1)
	c.Store16(0, 0x0302)
	c.Store64(2, 0x0B0A090807060504)
	if !bytes.Equal(b, []byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0}) || c.Load64(-1) != 0x0807060504030201 {
		t.Errorf("wrote %x and read %x", b, c.Load64(-1))
	}
}

func TestMatchesKeepToTheirMargins(t *testing.T) {
	const start, untouched = 48, 0xEE
	for offset := 1; offset <= start; offset++ {
		for length := 1; length <= 100; length++ {
			want := make([]byte, start+length)
			for i := range want {
				want[i] = byte(i + 1)
				if i >= start {
					want[i] = want[i-offset]
				}
			}
			got := bytes.Repeat([]byte{untouched}, len(want)+64)
			copy(got, want[:start])

			match, end, margin := At(got, start), At(got, len(want)), 32
			if offset < 16 {
				match.Fill(end, match.Pattern(offset))
				margin = 15
			} else {
				match.Copy(end, match.Add(-offset))
			}
			beyond := got[len(want)+margin:]
			if !bytes.HasPrefix(got, want) || bytes.Count(beyond, []byte{untouched}) != len(beyond) {
				t.Fatalf("offset %d, length %d: got %x", offset, length, got)
			}
		}
	}
}
