package grid

import (
	"slices"
	"testing"
)

func TestKeysAreThoseOfTheSpecification(t *testing.T) {
	for want, c := range map[string]struct {
		keys   Keys
		coords []int
	}{
		"c/1/23/45": {Keys{Prefixed: true, Separator: '/'}, []int{1, 23, 45}},
		"c.1.23.45": {Keys{Prefixed: true, Separator: '.'}, []int{1, 23, 45}},
		"1.23.45":   {Keys{Separator: '.'}, []int{1, 23, 45}},
		"1/23/45":   {Keys{Separator: '/'}, []int{1, 23, 45}},
		"c":         {Keys{Prefixed: true, Separator: '/'}, nil},
		"0":         {Keys{Separator: '.'}, nil},
	} {
		if got := c.keys.Key("a", c.coords); got != "a/"+want {
			t.Errorf("got %q, want a/%s", got, want)
		}
		if coords, ok := c.keys.Parse(want, len(c.coords)); !ok || !slices.Equal(coords, c.coords) || !IsChunkKey(want) {
			t.Errorf("%q parses as %v, %v", want, coords, ok)
		}
	}
	for _, name := range []string{"", "01", "-1", "+1", "1.", "c/", "1/2.3", "c/1.tmp", "zarr.json", "99999999999999999999"} {
		if IsChunkKey(name) {
			t.Errorf("%q is taken for a chunk", name)
		}
	}
}
