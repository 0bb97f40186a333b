package zipstore

import (
	"archive/zip"
	"encoding/binary"
	"io"
	"math"
	"slices"
)

const (
	zip64Field   = 1
	zip64Version = 45
)

// createRaw is [zip.Writer.CreateRaw], but also states the sizes of an entry of
// 4 GiB or more in its local header, where archive/zip only cuts them short.
func createRaw(archive *zip.Writer, header *zip.FileHeader) (io.Writer, error) {
	header.Extra = withoutZip64(header.Extra) // it may hold the old offset
	if max(header.CompressedSize64, header.UncompressedSize64) < math.MaxUint32 || header.Flags&flagDescriptor != 0 {
		return archive.CreateRaw(header)
	}
	le, kept := binary.LittleEndian, *header
	field := le.AppendUint16(le.AppendUint16(nil, zip64Field), 16)
	field = le.AppendUint64(le.AppendUint64(field, header.UncompressedSize64), header.CompressedSize64)
	header.Extra, header.ReaderVersion = slices.Concat(field, kept.Extra), max(header.ReaderVersion, zip64Version)
	// The field has both sizes, so both must point to it.
	header.CompressedSize64, header.UncompressedSize64 = max(kept.CompressedSize64, math.MaxUint32), max(kept.UncompressedSize64, math.MaxUint32)
	out, err := archive.CreateRaw(header)
	// The archive keeps header for the directory, where it adds a field of its own.
	header.Extra, header.CompressedSize64, header.UncompressedSize64 = kept.Extra, kept.CompressedSize64, kept.UncompressedSize64
	return out, err
}

// withoutZip64 returns a copy of the other extra fields.
func withoutZip64(extra []byte) (others []byte) {
	for id, field := range extraFields(extra) {
		if id != zip64Field {
			others = append(others, field...)
		}
	}
	return others
}
