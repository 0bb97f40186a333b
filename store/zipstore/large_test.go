package zipstore

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"testing"
)

// endless is a source whose bytes do not matter.
type endless struct{}

func (endless) Size() int64                                 { return 1 << 40 }
func (endless) ReadAt(context.Context, []byte, int64) error { return nil }

// headersOnly leaves out the blocks of a large entry.
type headersOnly struct{ kept bytes.Buffer }

func (h *headersOnly) Write(p []byte) (int, error) {
	if len(p) < copyBlock/2 {
		h.kept.Write(p)
	}
	return len(p), nil
}

// A reader that streams an archive has only the local header to go by.
func TestLargeEntryStatesItsSizeInBothHeaders(t *testing.T) {
	const size = 5 << 30
	const unknownMethod = 98 // is copied without a look at the CRC
	e := &entry{FileHeader: &zip.FileHeader{Name: "k", Method: unknownMethod, CompressedSize64: size, UncompressedSize64: size}, source: endless{}}
	e.data.Store(1)
	var w Writer
	w.dir.entries = map[string]*entry{"k": e}
	var out headersOnly
	if err := w.writeArchive(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	le, written := binary.LittleEndian, out.kept.Bytes()
	sizes := le.AppendUint64(le.AppendUint64(nil, size), size)
	local := written[localHeaderSize+len("k"):][:le.Uint16(written[28:])]
	if version := le.Uint16(written[4:]); version != 45 || !bytes.Equal(local, append([]byte{1, 0, 16, 0}, sizes...)) {
		t.Errorf("the local header needs version %d, and has the extra field %x", version, local)
	}
	if n := bytes.Count(written[bytes.Index(written, []byte("PK\x01\x02")):], sizes); n != 1 {
		t.Errorf("the directory has the sizes %d times", n)
	}
}
