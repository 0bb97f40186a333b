package objectstore

import "testing"

func FuzzContentRange(f *testing.F) {
	for _, header := range []string{"bytes 0-9/10", "bytes 5-4/10", "bytes 0-10/10", "bytes 0--1/0", "bytes */10", "bytes 0-9/*", "0-9223372036854775807/-1"} {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if at, err := parseContentRange(header); err == nil && (at.start < 0 || at.end < at.start || at.size < at.end) {
			t.Errorf("%q gave %+v", header, at)
		}
	})
}
