package zipstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/store"
)

// OME-Zarr's RFC-9 asks of a .ozx file that it be ZIP64 whatever its size, and that its comment name the version.

func isOZX(key string) bool { return strings.EqualFold(path.Ext(key), ".ozx") }

// ozxComment returns the comment for the hierarchy that the archive now holds. One that is no JSON object stays.
func (w *Writer) ozxComment(ctx context.Context) (string, error) {
	data, err := w.rootDocument(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return w.dir.comment, nil
	}
	if err != nil {
		return "", err
	}
	root, _ := metadata.DecodeDoc(metadata.NodeV3, data) // what does not parse has no version
	attrs, _ := root["attributes"].(metadata.Doc)
	comment, _ := metadata.DecodeDoc("", []byte(w.dir.comment))
	if !ome.IsNested(attrs) || comment == nil && w.dir.comment != "" {
		return w.dir.comment, nil
	}
	if comment == nil {
		comment = metadata.Doc{}
	}
	objectAt(comment, "ome")["version"] = ome.Version(attrs)
	objectAt(comment, "ome", "zipFile", "centralDirectory")["jsonFirst"] = true
	text, err := jsondoc.Format(comment, "")
	return strings.TrimSpace(string(text)), err
}

func (w *Writer) rootDocument(ctx context.Context) ([]byte, error) {
	object, err := w.Open(ctx, metadata.NodeV3, store.Range{}) // an entry holds nothing that needs closing
	if err != nil {
		return nil, err
	}
	if object.Size() > metadata.MaxDocumentBytes {
		return nil, fmt.Errorf("the size of %s is %w of %d bytes", metadata.NodeV3, errs.ErrLimit, metadata.MaxDocumentBytes)
	}
	data := make([]byte, object.Size())
	return data, object.ReadAt(ctx, data, 0)
}

// objectAt returns the object that some keys lead to, and makes it if need be.
func objectAt(object metadata.Doc, keys ...string) metadata.Doc {
	for _, key := range keys {
		inner, ok := object[key].(metadata.Doc)
		if !ok {
			inner = metadata.Doc{}
			object[key] = inner
		}
		object = inner
	}
	return object
}

// zip64Ender passes on an archive, and gives it the ZIP64 end records, which archive/zip writes only when it must.
type zip64Ender struct {
	out io.Writer
	// The last hold bytes wait in tail, since they may be the end record with its comment.
	hold   int
	tail   []byte
	passed int64
}

func newZip64Ender(out io.Writer, comment string) *zip64Ender {
	const endBytes = 22
	return &zip64Ender{out: out, hold: endBytes + len(comment)}
}

func (z *zip64Ender) Write(p []byte) (int, error) {
	excess := max(len(z.tail)+len(p)-z.hold, 0)
	fromTail := min(excess, len(z.tail))
	for _, part := range [][]byte{z.tail[:fromTail], p[:excess-fromTail]} {
		if _, err := z.out.Write(part); err != nil {
			return 0, err
		}
	}
	z.passed += int64(excess)
	z.tail = append(append(z.tail[:0], z.tail[fromTail:]...), p[excess-fromTail:]...)
	return len(p), nil
}

// finish writes the end, once the archive is closed.
func (z *zip64Ender) finish() error {
	le := binary.LittleEndian
	count, size, offset := le.Uint16(z.tail[10:]), le.Uint32(z.tail[12:]), le.Uint32(z.tail[16:])
	var records []byte
	// Where they are missing, the end follows right on the directory.
	if z.passed == int64(offset)+int64(size) && max(size, offset) < math.MaxUint32 {
		const restOfRecord, disks = 44, 0
		records = le.AppendUint64([]byte("PK\x06\x06"), restOfRecord)
		records = le.AppendUint16(records, zip64Version)
		records = le.AppendUint16(records, zip64Version)
		for _, field := range []uint64{disks, uint64(count), uint64(count), uint64(size), uint64(offset)} {
			records = le.AppendUint64(records, field)
		}
		records = le.AppendUint32(append(records, "PK\x06\x07"...), disks)
		records = le.AppendUint64(records, uint64(z.passed))
		records = le.AppendUint32(records, 1)
	}
	_, err := z.out.Write(append(records, z.tail...))
	return err
}
