package hdf5_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/gozarr/zarr/internal/format/hdf5"
)

// Package hdf5store tests these filters against the chunks that HDF5 writes.
var packings = []struct {
	decode        func(dst, src []byte, values []int) ([]byte, error)
	values        []int
	stored, plain string
}{
	// Two big-endian numbers, with 12 bits from bit 4.
	{hdf5.DecodeNBit, []int{8, 0, 2, 1, 2, 1, 12, 4}, "\xab\xcd\xef\x00", "\xab\xc0\xde\xf0"},
	// A compound of a gap, a byte, and an array of two numbers with 4 bits.
	{hdf5.DecodeNBit, []int{17, 0, 1, 3, 4, 2, 1, 4, 1, 2, 2, 2, 1, 1, 0, 4, 0}, "x\x12\x00", "\x00x\x01\x02"},
	// Three int16 in 4 bits above 256, with the fill value 7.
	{
		hdf5.DecodeScaleOffset, []int{2, 0, 3, 0, 2, 1, 0, 1, 7, 0},
		"\x04\x00\x00\x00\x08\x00\x01" + string(make([]byte, 14)) + "\x2f\x00", "\x02\x01\x07\x00\x00\x01",
	},
}

func TestPackedChunksMustBeWhole(t *testing.T) {
	for _, p := range packings {
		dst := bytes.Repeat([]byte{0xff}, len(p.plain))
		if got, err := p.decode(dst, []byte(p.stored), p.values); err != nil || string(got) != p.plain {
			t.Errorf("%v gives %q, %v", p.values, got, err)
		}
		if _, err := p.decode(dst[1:], []byte(p.stored), p.values); !errors.Is(err, io.ErrShortBuffer) {
			t.Errorf("%v into too few bytes: %v", p.values, err)
		}
		for _, stored := range []string{p.stored[:len(p.stored)-2], p.stored + "\x00"} {
			if _, err := p.decode(dst, []byte(stored), p.values); err == nil {
				t.Errorf("%v decodes %q", p.values, stored)
			}
		}
	}
}

func FuzzPackedChunks(f *testing.F) {
	for _, p := range packings {
		var settings []byte
		for _, value := range p.values {
			settings = append(settings, byte(value))
		}
		f.Add(settings, []byte(p.stored))
	}
	f.Fuzz(func(_ *testing.T, settings, stored []byte) {
		values := make([]int, len(settings))
		for i, b := range settings {
			values[i] = int(int8(b))
			if b > 100 && b < 128 {
				values[i] = 1<<(b-96) - 1
			}
		}
		// They must only end, without a panic.
		_, _ = hdf5.DecodeNBit(make([]byte, 500), stored, values)
		_, _ = hdf5.DecodeScaleOffset(make([]byte, 500), stored, values)
	})
}
