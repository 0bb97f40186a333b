// Package hdf5 parses the metadata of HDF5 files, as the HDF5 File Format
// Specification describes it. It says where values lie, and decodes none.
// The Go libraries for HDF5 are not used because they give no chunk offsets.
//
// Nothing is read before it is asked for, and every checksum is checked. Errors
// wrap [errs.ErrDamaged], [errs.ErrLimit] or [errors.ErrUnsupported], unless
// they are the reader's. Addresses are offsets from the start of the file, even
// if it has a user block.
//
// Of the project it imports only the shared errors and helpers for numbers.
package hdf5

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/numeric/lookup3"
)

// Undefined is the address of what has not been allocated.
const Undefined = -1

// Limits, which lie far above what HDF5 writes.
const (
	maxBlockBytes = 1 << 30 // of one structure
	maxRank       = 32      // as in HDF5
	maxTypeDepth  = 32
	maxTreeDepth  = 32
)

const (
	signature    = "\x89HDF\r\n\x1a\n"
	minUserBlock = 512
	checksumSize = 4
)

// Reader gives the bytes of a file.
type Reader interface {
	Size() int64
	// Check fails, saying that the file is cut short, unless it has n bytes from off.
	Check(off, n int64) error
	// Metadata returns n bytes from off, which are not changed. It fails as Check does.
	Metadata(ctx context.Context, off, n int64) ([]byte, error)
}

// File is an HDF5 file. It is safe for concurrent use.
type File struct {
	// Root is the address of the root group.
	Root int64
	// Version is that of the superblock.
	Version int
	// Unclosed is true if a writer has marked the file as open, and does not keep it readable meanwhile (SWMR).
	// Before Version 3, some libraries left that mark on files that they had closed.
	Unclosed bool

	r                      Reader
	base, extension        int64
	offsetSize, lengthSize int
	// verified holds the large blocks whose checksums were right, since each lookup of a chunk passes them again.
	verified sync.Map
	// committed holds the messages that objects share with a named datatype, by its address and their type.
	committed sync.Map
}

// HasSignature reports whether the first bytes of a file hold the start of a superblock.
func HasSignature(head []byte) bool {
	for at := 0; at < len(head); at = max(2*at, minUserBlock) {
		if bytes.HasPrefix(head[at:], []byte(signature)) {
			return true
		}
	}
	return false
}

// Open reads the superblock. It refuses a file that ends before the superblock says it does.
func Open(ctx context.Context, r Reader) (*File, error) {
	for at := int64(0); at <= r.Size()-int64(len(signature)); at = max(2*at, minUserBlock) {
		head, err := r.Metadata(ctx, at, int64(len(signature)))
		if err != nil {
			return nil, err
		}
		if string(head) == signature {
			f := &File{r: r, base: at, extension: Undefined}
			return f, f.readSuperblock(ctx)
		}
	}
	return nil, damaged("it has no HDF5 superblock")
}

func (f *File) readSuperblock(ctx context.Context) error {
	head, err := f.r.Metadata(ctx, f.base, 16)
	if err != nil {
		return err
	}
	version := int(head[8])
	sizes := head[9:]
	if version < 2 {
		sizes = head[13:]
	}
	f.offsetSize, f.lengthSize = int(sizes[0]), int(sizes[1])
	if version > 3 {
		return unsupported("an HDF5 superblock of version %d", version)
	}
	for _, size := range sizes[:2] {
		if size != 2 && size != 4 && size != 8 {
			return unsupported("HDF5 offsets or lengths of %d bytes", size)
		}
	}

	const openForWriting, keptReadable = 1, 4
	var c *cursor
	var flags int
	if version < 2 {
		const flagsAt = 20
		fixed := 24 + 4*version
		c = f.read(ctx, "superblock", f.base, int64(fixed+5*f.offsetSize+f.lengthSize))
		c.skip(flagsAt)
		flags = c.int(1)
		c.skip(fixed - flagsAt - 1)
	} else {
		c = f.readChecked(ctx, "superblock", signature, f.base, int64(12+4*f.offsetSize))
		c.skip(3)
		flags = c.int(1)
	}
	f.Version = version
	f.Unclosed = flags&(openForWriting|keptReadable) == openForWriting
	statedBase := c.count(f.offsetSize)
	extension := c.address()
	end := c.count(f.offsetSize)
	driver := int64(Undefined)
	if version < 2 {
		driver = c.address()
		c.skip(f.lengthSize) // the root's name
	} else {
		f.extension = extension
	}
	f.Root = c.address()
	if c.err != nil {
		return c.err
	}
	if driver != Undefined {
		return unsupported("one part of an HDF5 file that the family or multi driver has split")
	}
	if end < statedBase {
		return damaged("the HDF5 superblock puts the end of the file before its start")
	}
	// A user block may have been added or removed since the superblock was written.
	return f.r.Check(0, end-statedBase+f.base)
}

// read returns a cursor on the n bytes of a structure, which messages call what. A failure is kept in the cursor.
func (f *File) read(ctx context.Context, what string, at, n int64) *cursor {
	c := f.cursor(what, at, nil)
	switch {
	case at == Undefined:
		c.err = damaged("the HDF5 %s has no address", what)
	case n > maxBlockBytes && n <= f.r.Size():
		c.err = overLimit(what)
	default:
		c.data, c.err = f.r.Metadata(ctx, at, n)
	}
	if c.err != nil {
		c.data = nil
	}
	return c
}

// readChecked is read for n bytes that a checksum follows. It checks and skips their signature.
func (f *File) readChecked(ctx context.Context, what, signature string, at, n int64) *cursor {
	const worthRemembering = 512
	c := f.read(ctx, what, at, n+checksumSize)
	block := c.data
	c.expect(signature)
	if c.err != nil || len(c.data) < checksumSize {
		c.fail("is too short")
		return c
	}
	c.data = c.data[:len(c.data)-checksumSize]
	key := [2]int64{at, n}
	if _, known := f.verified.Load(key); known {
		return c
	}
	if lookup3.Sum(block[:n], 0) != binary.LittleEndian.Uint32(block[n:]) {
		c.fail("has a wrong checksum")
	} else if n >= worthRemembering {
		f.verified.Store(key, nil)
	}
	return c
}

// budget bounds the bytes that one traversal takes in. Those of a sound file are all
// distinct, so one that takes in more than the file has is going round in circles.
type budget struct {
	what string
	left int64
}

func (f *File) budget(what string) *budget { return &budget{what, f.r.Size()} }

func (b *budget) spend(n int) error {
	b.left -= int64(n)
	if b.left < 0 {
		return damaged("the HDF5 %s leads to the same bytes again and again", b.what)
	}
	return nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errs.ErrDamaged, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

func overLimit(what string) error {
	return fmt.Errorf("the size of the HDF5 %s is %w of %d bytes", what, errs.ErrLimit, maxBlockBytes)
}
