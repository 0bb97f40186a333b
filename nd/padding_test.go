package nd_test

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/gozarr/zarr/nd"
)

func TestPaddedStructChecksItsLayout(t *testing.T) {
	fields := func(a, b int) []nd.Field {
		return []nd.Field{{Name: "a", Type: nd.Uint8, Offset: a}, {Name: "b", Type: nd.Int32, Offset: b}}
	}
	want, _ := nd.TypeOf[struct {
		A uint8 `zarr:"a"`
		B int32 `zarr:"b"`
	}]()
	if got, err := nd.PaddedStruct(8, fields(0, 4)...); err != nil || got != want {
		t.Errorf("got %v, %v; want the type of the Go struct", got, err)
	}
	for _, c := range []struct{ size, a, b int }{
		{8, -1, 4}, {8, 0, 5}, {8, 5, 4}, {8, 0, math.MaxInt}, {math.MinInt, 0, 4}, {math.MaxInt, 0, 4},
	} {
		if _, err := nd.PaddedStruct(c.size, fields(c.a, c.b)...); !errors.Is(err, nd.ErrType) {
			t.Errorf("%+v: got %v, want ErrType", c, err)
		}
	}
}

func TestCopySkipsPaddingInSubarrays(t *testing.T) {
	item, _ := nd.PaddedStruct(3, nd.Field{Name: "x", Type: nd.Uint8, Offset: 2}, nd.Field{Name: "y", Type: nd.Uint8})
	padded, _ := nd.PaddedStruct(7, nd.Field{Name: "items", Type: nd.Subarray(item, 2), Offset: 1})
	memory := bytes.Repeat([]byte{9}, 7)
	dst, _ := nd.HostBuffer(memory).View(padded)
	src, _ := nd.HostBuffer([]byte{1, 2, 3, 4}).View(padded.Packed())
	if err := nd.Copy(dst, src); err != nil {
		t.Fatal(err)
	}
	if want := []byte{9, 2, 9, 1, 4, 9, 3}; !bytes.Equal(memory, want) {
		t.Errorf("got %v, want %v", memory, want)
	}
}
