// Package icechunk parses the files of an Icechunk repository, in versions 1 and 2 of its
// specification, and encodes them in version 2. The parsers' results share memory with their bytes.
//
// The types hold every field of the schemas, so that a file can be encoded again. Where a file
// has a field or a union member that is newer than those, its Unknown says so: it can be read, but
// encoding it again would lose something.
package icechunk

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/errs"
)

// LatestVersion is the newest version of the specification that is understood.
const LatestVersion = 2

// The header is the magic bytes, the writer's name, and a byte each for version, type and compression.
const (
	magic       = "ICE🧊CHUNK"
	writerBytes = 24
	headerBytes = len(magic) + writerBytes + 3

	uncompressed   = 0
	zstdCompressed = 1
)

// MaxFileBytes is the most that FlatBuffers can address.
const MaxFileBytes = 1<<31 - 1

// FileType is what a header says that its file holds.
type FileType uint8

// The types of file that have a header.
const (
	SnapshotFile       FileType = 1
	ManifestFile       FileType = 2
	TransactionLogFile FileType = 4
	RepoFile           FileType = 6
)

// File is a metadata file without its header and compression.
type File struct {
	// Version is that of the specification. A repository that was migrated has files of both.
	Version int
	Body    []byte
	// ownTimes is true if the header has ownTimesWriter.
	ownTimes bool
}

// Unpack checks the header of a file of some type, and decompresses the rest to at most limit bytes.
func Unpack(data []byte, want FileType, limit int) (File, error) {
	if len(data) < headerBytes || string(data[:len(magic)]) != magic {
		return File{}, damaged("it lacks the header of an Icechunk file")
	}
	fields, body := data[len(magic)+writerBytes:], data[headerBytes:]
	version, fileType, compression := int(fields[0]), FileType(fields[1]), fields[2]
	if version > LatestVersion {
		writer := bytes.TrimRight(data[len(magic):][:writerBytes], " \x00")
		return File{}, fmt.Errorf("%w: %q wrote it in version %d of the Icechunk specification, and only 1 and 2 are understood",
			errors.ErrUnsupported, writer, version)
	}
	if version == 0 || fileType != want {
		return File{}, damaged("its header has version %d and file type %d, where type %d is expected", version, fileType, want)
	}
	var err error
	switch compression {
	case uncompressed:
	case zstdCompressed:
		body, err = decompress(body, min(limit, MaxFileBytes))
	default:
		err = fmt.Errorf("%w: compression algorithm %d", errors.ErrUnsupported, compression)
	}
	ownTimes := string(bytes.TrimRight(data[len(magic):][:writerBytes], " ")) == ownTimesWriter
	return File{Version: version, Body: body, ownTimes: ownTimes}, err
}

func decompress(compressed []byte, limit int) ([]byte, error) {
	bound, ok := zstd.MaxDecodedSize(compressed)
	if !ok {
		return nil, damaged("its compressed contents are cut short or malformed")
	}
	body := make([]byte, min(bound, limit))
	n, err := zstd.Decode(body, compressed)
	switch {
	case errors.Is(err, io.ErrShortBuffer) && bound > limit:
		return nil, fmt.Errorf("its contents are %w of %d bytes", errs.ErrLimit, limit)
	case err != nil:
		return nil, damaged("%w", err)
	case n < len(body)-len(body)/8:
		return bytes.Clone(body[:n]), nil // the result may be held for long
	}
	return body[:n], nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errs.ErrDamaged, fmt.Errorf(format, args...))
}
