package zipstore

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/gozarr/zarr/store"
)

// A stream reads little at first, since often only a header is wanted.
const (
	firstStreamBytes = 16 << 10
	mostStreamBytes  = 4 << 20
)

// Compressed reports whether reading any part of the entry with ReadAt expands all of it in memory.
func (o *object) Compressed() bool { return o.Method != zip.Store }

// Stream calls use with a reader of the entry from its start. For deflate and bzip2 that
// takes little memory. The read that reaches the end fails unless the CRC is right.
func (o *object) Stream(ctx context.Context, use func(io.Reader) error) error {
	err := decompress(o.FileHeader, &storedReader{ctx: ctx, object: o}, func(r io.Reader) error {
		return use(&checkedReader{r: r, left: o.Size(), want: o.CRC32})
	})
	if errors.Is(err, store.ErrConflict) {
		err = errArchiveChanged
	}
	if err != nil {
		return fmt.Errorf("read zip entry %s: %w", o.key, err)
	}
	return nil
}

// storedReader reads an entry's bytes as the archive has them, in pieces that grow.
type storedReader struct {
	ctx            context.Context
	object         *object
	off            int64
	buffer, unread []byte
}

func (r *storedReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		n := min(max(4*r.off, firstStreamBytes), mostStreamBytes, int64(r.object.CompressedSize64)-r.off)
		if n == 0 {
			return 0, io.EOF
		}
		if int64(len(r.buffer)) < n {
			r.buffer = make([]byte, n)
		}
		if err := r.object.readStored(r.ctx, r.buffer[:n], r.off, r.object.remote); err != nil {
			return 0, err
		}
		r.unread = r.buffer[:n]
		r.off += n
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// checkedReader reads a stated number of bytes that have a stated CRC.
type checkedReader struct {
	r         io.Reader
	left      int64
	sum, want uint32
}

func (c *checkedReader) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, io.EOF
	}
	n, err := c.r.Read(p[:min(int64(len(p)), c.left)])
	c.sum = crc32.Update(c.sum, crc32.IEEETable, p[:n])
	c.left -= int64(n)
	switch {
	case c.left == 0 && c.sum != c.want:
		return 0, zip.ErrChecksum // io.ReadFull would drop an error that came with the last bytes
	case c.left > 0 && errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}
