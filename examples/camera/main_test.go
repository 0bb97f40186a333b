package main

import (
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestEveryFrameIsKept(t *testing.T) {
	const frames = 150
	folder := t.TempDir()
	if _, err := record(t.Context(), folder, frames); err != nil {
		t.Fatal(err)
	}
	movie, err := zarr.Open(t.Context(), store.Local(folder), "")
	if err != nil {
		t.Fatal(err)
	}
	pixel, err := zarr.Read[uint16](t.Context(), movie, nd.Select(nd.All(), nd.At(200), nd.At(30)))
	if err != nil || len(pixel.Data) != frames {
		t.Fatalf("read %d frames, %v", len(pixel.Data), err)
	}
	for n, got := range pixel.Data {
		if int(got) != n+230 {
			t.Fatalf("frame %d has %d", n, got)
		}
	}
}
