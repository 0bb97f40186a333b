package zipstore

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/store"
)

const (
	localHeaderSize = 30
	// usualExtra is more than archivers put in a local header's extra field.
	usualExtra = 128
	// joinedLimit is the longest read that is joined to the read of its header,
	// at the cost of a copy.
	joinedLimit = 16 << 20

	// The most unread bytes that are fetched only to check a CRC: see checkRest.
	localRestBytes  = 64 << 20
	remoteRestBytes = 4 << 20
	localRestShare  = 0.25

	flagEncrypted = 1 << 0
)

// byteSource is an archive, or the spool of a Writer.
type byteSource interface {
	Size() int64
	ReadAt(ctx context.Context, p []byte, off int64) error
}

// entry is one file of an archive. Its value never changes.
type entry struct {
	*zip.FileHeader
	name   string // as cleanName gives it
	source byteSource
	header int64        // where the local header is; a spooled entry has a negative serial number
	data   atomic.Int64 // one more than where the data is, once that is known
	pieces pieceSum
}

func (e *entry) isLink() bool { return e.Mode()&fs.ModeSymlink != 0 }

// version includes the CRC, so that it also changes when another archive with the
// same layout takes the place of this one.
func (e *entry) version() store.Version {
	return store.Version(strconv.FormatInt(e.header, 10) + "-" + strconv.FormatUint(uint64(e.CRC32), 16))
}

// checkBounds refuses sizes and offsets that the archive cannot hold.
func (e *entry) checkBounds() error {
	size := uint64(e.source.Size())
	if e.CompressedSize64 > size || (e.data.Load() == 0 && uint64(e.header) > size) {
		return fmt.Errorf("%w: the entry lies outside the archive", zip.ErrFormat)
	}
	return nil
}

// checkReadable refuses an entry before its size is believed.
func (e *entry) checkReadable() error {
	if e.Flags&flagEncrypted != 0 {
		return fmt.Errorf("the entry is encrypted: %w", errors.ErrUnsupported)
	}
	expansion, known := maxExpansion[e.Method]
	if !known {
		return fmt.Errorf("%w: method %d", zip.ErrAlgorithm, e.Method)
	}
	if e.UncompressedSize64/expansion > e.CompressedSize64 || int64(e.UncompressedSize64) < 0 {
		return fmt.Errorf("%w: %d stored bytes cannot hold %d", zip.ErrFormat, e.CompressedSize64, e.UncompressedSize64)
	}
	return e.checkBounds()
}

// readStored fills p from the entry's bytes as the archive has them. With join,
// a first read at the start also fetches the header, which saves a round trip.
func (e *entry) readStored(ctx context.Context, p []byte, off int64, join bool) error {
	if e.data.Load() == 0 {
		n := int64(localHeaderSize)
		join = join && off == 0 && len(p) <= joinedLimit
		if join {
			n += int64(len(e.Name) + usualExtra + len(p))
		}
		head := make([]byte, min(n, e.source.Size()-e.header))
		if err := e.source.ReadAt(ctx, head, e.header); err != nil {
			return err
		}
		if len(head) < localHeaderSize || string(head[:4]) != "PK\x03\x04" {
			return fmt.Errorf("%w: the entry has no header", zip.ErrFormat)
		}
		start := localHeaderSize + int(binary.LittleEndian.Uint16(head[26:])) + int(binary.LittleEndian.Uint16(head[28:]))
		e.data.Store(e.header + int64(start) + 1)
		if join && start+len(p) <= len(head) {
			copy(p, head[start:])
			return nil
		}
	}
	return e.source.ReadAt(ctx, p, e.data.Load()-1+off)
}

// object is an opened entry.
type object struct {
	*entry
	in     *contents
	key    string
	remote bool
	// fromStart is true if the caller meant to begin at the first byte, and not at a shard's index.
	fromStart bool

	mu       sync.Mutex
	expanded []byte // a compressed entry, once part of it has been read
}

func (o *object) Size() int64            { return int64(o.UncompressedSize64) }
func (o *object) Version() store.Version { return o.version() }
func (o *object) Close() error           { return nil }

func (o *object) ReadAt(ctx context.Context, p []byte, off int64) error {
	err := ctx.Err()
	switch {
	case err != nil:
	case off < 0 || off > o.Size() || int64(len(p)) > o.Size()-off:
		err = io.ErrUnexpectedEOF
	case int64(len(p)) == o.Size():
		err = o.readWhole(ctx, p)
	case o.Method == zip.Store:
		err = o.readPiece(ctx, p, off)
	default:
		err = o.readPart(ctx, p, off)
	}
	if errors.Is(err, store.ErrConflict) {
		err = errArchiveChanged // opening the entry again would not help
	}
	if err != nil {
		return fmt.Errorf("read zip entry %s: %w", o.key, err)
	}
	return nil
}

var errArchiveChanged = errors.New("the archive was replaced while it was open")

func (o *object) readWhole(ctx context.Context, p []byte) error {
	if o.Method == zip.Store {
		if err := o.readStored(ctx, p, 0, o.remote); err != nil {
			return err
		}
		return o.checkSum(p)
	}
	return o.expand(ctx, func(r io.Reader) ([]byte, error) {
		_, err := io.ReadFull(r, p)
		return p, err
	})
}

// readPiece reads part of a stored entry. The read that completes the entry checks its CRC.
func (o *object) readPiece(ctx context.Context, p []byte, off int64) error {
	if err := o.readStored(ctx, p, off, o.remote); err != nil {
		return err
	}
	if err := o.pieces.add(o.FileHeader, p, off); err != nil {
		return err
	}
	return o.checkRest(ctx, o.fromStart && off == 0)
}

// checkRest reads what is unread of a stored entry and checks the CRC, if that is
// cheap. Nobody asks for the padding of an uncompressed chunk at an array's edge,
// so otherwise its entry would never be checked. Such a chunk is read from its
// first byte, or is a small share of a shard.
func (o *object) checkRest(ctx context.Context, atStart bool) error {
	allowance, share := int64(localRestBytes), localRestShare
	if o.remote {
		allowance, share = remoteRestBytes, 0
	}
	if !atStart {
		allowance = 0
	}
	rest := o.pieces.takeRest(o.Size(), allowance, share)
	if rest == nil {
		return nil
	}
	buffer := make([]byte, min(sectionSize, o.Size()))
	for _, section := range rest {
		p := buffer[:section.end-section.start]
		if err := o.readStored(ctx, p, section.start, false); err != nil {
			o.pieces.giveBackRest()
			return err
		}
		if err := o.pieces.add(o.FileHeader, p, section.start); err != nil {
			return err
		}
	}
	return nil
}

func (o *object) readPart(ctx context.Context, p []byte, off int64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.expanded == nil {
		var whole []byte
		err := o.expand(ctx, func(r io.Reader) (_ []byte, err error) {
			whole, err = io.ReadAll(io.LimitReader(r, o.Size())) // grows with the data, not with the claim
			return whole, err
		})
		if err != nil {
			return err
		}
		o.expanded = whole
	}
	copy(p, o.expanded[off:])
	return nil
}

// expand decompresses the entry through collect, and checks what that gives.
func (o *object) expand(ctx context.Context, collect func(io.Reader) ([]byte, error)) error {
	stored := make([]byte, o.CompressedSize64)
	if err := o.readStored(ctx, stored, 0, o.remote); err != nil {
		return err
	}
	var whole []byte
	err := decompress(o.FileHeader, bytes.NewReader(stored), func(r io.Reader) (err error) {
		whole, err = collect(r)
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: %w", zip.ErrFormat, err)
	}
	return o.checkSum(whole)
}

func (o *object) checkSum(whole []byte) error {
	if int64(len(whole)) != o.Size() || crc32.ChecksumIEEE(whole) != o.CRC32 {
		return zip.ErrChecksum
	}
	return nil
}
