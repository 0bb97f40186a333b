package codec_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/gozarr/zarr/codec"
)

// Package hdf5store tests these codecs against the chunks that HDF5 writes.
var hdf5Specs = []string{
	"hdf5_lz4",
	`hdf5_bitshuffle {"elementsize":2}`,
	`hdf5_bitshuffle {"elementsize":2,"blocksize":64,"compressor":"lz4"}`,
	`hdf5_bitshuffle {"elementsize":2,"compressor":"zstd"}`,
}

func hdf5Sample(t testing.TB, spec string) (c codec.BytesToBytes, chunk, encoded []byte) {
	b := describe(2, spec, "<i2", 9, 11, 3).bind(t)
	if err := b.checkEncode(); !errors.Is(err, codec.ErrUnsupported) {
		t.Errorf("%s may be written: %v", spec, err)
	}
	c, chunk = b.codec.(codec.BytesToBytes), sampleChunk(t, b)
	encoded, err := c.Encode(nil, chunk)
	if err != nil {
		t.Fatal(err)
	}
	return c, chunk, encoded
}

func TestHDF5FiltersNeedWholeChunks(t *testing.T) {
	for _, spec := range hdf5Specs {
		c, chunk, encoded := hdf5Sample(t, spec)
		if got, err := c.Decode(make([]byte, len(chunk)+9), encoded); err != nil || !bytes.Equal(got, chunk) {
			t.Errorf("%s decodes differently: %v", spec, err)
		}
		if _, err := c.Decode(make([]byte, len(chunk)-1), encoded); !errors.Is(err, io.ErrShortBuffer) {
			t.Errorf("%s into too few bytes: %v", spec, err)
		}
		for n := range encoded {
			if got, err := c.Decode(make([]byte, len(chunk)), encoded[:n]); err == nil && len(got) == len(chunk) {
				t.Fatalf("%s: the first %d of %d bytes decode to a whole chunk", spec, n, len(encoded))
			}
		}
	}
}

func FuzzHDF5Filters(f *testing.F) {
	var codecs []codec.BytesToBytes
	for _, spec := range hdf5Specs {
		c, _, encoded := hdf5Sample(f, spec)
		codecs = append(codecs, c)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, c := range codecs {
			if got, err := c.Decode(make([]byte, 1000, 2000), data); err == nil && len(got) > 1000 {
				t.Errorf("%d bytes are decoded into 1000", len(got))
			}
		}
	})
}
