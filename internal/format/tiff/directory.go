// Package tiff reads the metadata of classic TIFF and BigTIFF files: their pages, the image
// series that the pages form, and their georeferencing. It also writes the head of an OME-TIFF. It touches no pixels.
//
// It is written from TIFF 6.0, the BigTIFF, GeoTIFF and OME-TIFF specifications, since the
// Go libraries decode whole images and give no offsets. Series are those that tifffile finds.
package tiff

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
)

// Limits on what a file may state.
const (
	maxPages      = 1 << 24
	maxEntries    = 1 << 16
	maxFieldBytes = 256 << 20
	// maxNumbers bounds a field that is read as a list. The longest real one is a 16-bit palette.
	maxNumbers = 3 << 16
	// maxOverlap is how often directories and the fields that describe pages may cover the file.
	// Only a file whose directories overlap comes near it.
	maxOverlap = 16
)

// Source gives the bytes of a file. It is safe for concurrent use.
type Source interface {
	// Name ends in the name of the file.
	Name() string
	Size() int64
	// Metadata returns n bytes from off, or says that the file is cut short.
	Metadata(ctx context.Context, off, n int64) ([]byte, error)
}

// File is the chain of pages of a TIFF file. It is safe for concurrent use.
type File struct {
	// Pages has at least one page.
	Pages     []*Page
	BigEndian bool

	source Source
	order  binary.ByteOrder
	// word is the size of an offset: 4, or 8 in BigTIFF.
	word int64
}

// Recognize reports whether a file that begins with head is a TIFF.
func Recognize(head []byte) bool {
	for _, magic := range []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return true
		}
	}
	return false
}

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w TIFF: %s", errs.ErrDamaged, fmt.Sprintf(format, args...))
}

func unsupportedf(format string, args ...any) error {
	return fmt.Errorf("%w: TIFF with %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

func overLimit(what string, limit int) error {
	return fmt.Errorf("TIFF: the %s is %w of %d", what, errs.ErrLimit, limit)
}

// Open reads the header and every directory of the main chain.
func Open(ctx context.Context, source Source) (*File, error) {
	head, err := source.Metadata(ctx, 0, 8)
	if err != nil {
		return nil, err
	}
	if !Recognize(head) {
		return nil, damagedf("the file does not begin as one")
	}
	f := &File{source: source, order: binary.LittleEndian, word: 4, BigEndian: head[0] == 'M'}
	if f.BigEndian {
		f.order = binary.BigEndian
	}
	first := head[4:]
	if f.order.Uint16(head[2:]) == '+' {
		if size := f.order.Uint16(head[4:]); size != 8 {
			return nil, damagedf("a BigTIFF header states offsets of %d bytes", size)
		}
		f.word = 8
		first, err = source.Metadata(ctx, 8, 8)
		if err != nil {
			return nil, err
		}
	}
	if err := f.readPages(ctx, f.unsigned(first)); err != nil {
		return nil, err
	}
	if len(f.Pages) == 0 {
		return nil, damagedf("the file has no image; its writer may not have finished")
	}
	return f, nil
}

func (f *File) readPages(ctx context.Context, offset int64) error {
	seen := map[int64]bool{}
	layouts := map[Layout]*Layout{}
	var parsed int64
	for offset != 0 {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case seen[offset]:
			return damagedf("the chain of directories loops back to offset %d", offset)
		case len(seen) == maxPages:
			return overLimit("number of pages", maxPages)
		case parsed/maxOverlap > f.source.Size():
			return damagedf("its directories overlap")
		}
		seen[offset] = true
		d, err := f.directory(ctx, offset)
		if err != nil {
			return fmt.Errorf("directory %d: %w", len(seen)-1, err)
		}
		page := d.page(layouts)
		if d.err != nil {
			return fmt.Errorf("directory %d: %w", len(seen)-1, d.err)
		}
		if page != nil {
			f.Pages = append(f.Pages, page)
		}
		parsed += d.parsed
		offset = d.next
	}
	return nil
}

// unsigned decodes an integer of 1, 2, 4 or 8 bytes. One too large for an int64 becomes the largest.
func (f *File) unsigned(b []byte) int64 {
	switch len(b) {
	case 1:
		return int64(b[0])
	case 2:
		return int64(f.order.Uint16(b))
	case 4:
		return int64(f.order.Uint32(b))
	}
	return int64(min(f.order.Uint64(b), math.MaxInt64))
}

// The field types that need more than their size to be read.
const (
	typeRational       = 5
	typeSignedRational = 10
	typeFloat          = 11
	typeDouble         = 12
)

// typeSizes has the bytes of one value of each field type, and 0 for unknown types.
var typeSizes = [...]int64{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8}

// field is an entry of a directory. The zero field is an absent one.
type field struct {
	count int64
	// value holds the values if they fit an offset, and otherwise their offset.
	value [8]byte
	kind  uint16
}

func (e field) size() int64 { return typeSizes[e.kind] }

// values returns the bytes of n values of a field, from the value first on.
func (f *File) values(ctx context.Context, e *field, first, n int64) ([]byte, error) {
	size := e.size()
	if e.count*size <= f.word {
		return e.value[first*size:][:n*size], nil
	}
	if n*size > maxFieldBytes {
		return nil, overLimit("size of a field", maxFieldBytes)
	}
	start := min(f.unsigned(e.value[:f.word]), math.MaxInt64/2)
	return f.source.Metadata(ctx, start+first*size, n*size)
}

// directory reads the fields of one image file directory. Its methods
// return zero values after a failure, and err keeps the first.
type directory struct {
	file    *File
	read    func(e *field, n int64) ([]byte, error)
	entries []byte
	// offset is where the directory begins, and next where the following one does, or 0.
	offset, next int64
	// parsed counts the bytes that have been read.
	parsed int64
	err    error
}

func (f *File) directory(ctx context.Context, offset int64) (*directory, error) {
	countSize := int64(2)
	if f.word == 8 {
		countSize = 8
	}
	if offset < 2*f.word {
		return nil, damagedf("a directory lies in the header")
	}
	head, err := f.source.Metadata(ctx, offset, countSize)
	if err != nil {
		return nil, err
	}
	count := f.unsigned(head)
	if count > maxEntries {
		return nil, damagedf("a directory states %d entries", count)
	}
	size := count * (4 + 2*f.word)
	body, err := f.source.Metadata(ctx, offset+countSize, size+f.word)
	if err != nil {
		return nil, err
	}
	return &directory{
		file: f, entries: body[:size], offset: offset, next: f.unsigned(body[size:]), parsed: size,
		read: func(e *field, n int64) ([]byte, error) { return f.values(ctx, e, 0, n) },
	}, nil
}

// nth returns one of the entries that have a tag, counted from 0. It skips those of unknown types, as the specification asks.
func (d *directory) nth(tag uint16, n int) field {
	f := d.file
	for rest := d.entries; len(rest) > 0; rest = rest[4+2*f.word:] {
		// Comparing bytes first spares most entries a call through the byte order.
		if rest[0]^rest[1] != byte(tag)^byte(tag>>8) || f.order.Uint16(rest) != tag {
			continue
		}
		e := field{kind: f.order.Uint16(rest[2:]), count: f.unsigned(rest[4:][:f.word])}
		if int(e.kind) >= len(typeSizes) || e.size() == 0 {
			continue
		}
		if n > 0 {
			n--
			continue
		}
		e.count = min(e.count, math.MaxInt64/32) // so that no size overflows
		copy(e.value[:], rest[4+f.word:][:f.word])
		return e
	}
	return field{}
}

func (d *directory) field(tag uint16) field { return d.nth(tag, 0) }

func (d *directory) has(tag uint16) bool { return d.field(tag).count > 0 }

// bytes returns the bytes of the first n values of a field, or of all if it has fewer.
func (d *directory) bytes(e field, n int64) []byte {
	if e.count == 0 || d.err != nil {
		return nil
	}
	var b []byte
	b, d.err = d.read(&e, min(n, e.count))
	if d.err != nil {
		return nil
	}
	d.parsed += int64(len(b))
	return b
}

// integer returns the first value of a field.
func (d *directory) integer(tag uint16, fallback int) int {
	e := d.field(tag)
	if e.count == 0 {
		return fallback
	}
	b := d.bytes(e, 1)
	if b == nil {
		return fallback
	}
	return int(min(max(d.file.number(e.kind, b), 0), math.MaxInt32))
}

// numbers returns the values of a field, or nil.
func (d *directory) numbers(tag uint16) []float64 {
	e := d.field(tag)
	if e.count > maxNumbers && d.err == nil {
		d.err = overLimit(fmt.Sprintf("number of values of tag %d", tag), maxNumbers)
	}
	var list []float64
	for b := d.bytes(e, e.count); len(b) > 0; b = b[e.size():] {
		list = append(list, d.file.number(e.kind, b[:e.size()]))
	}
	return list
}

// number decodes one value. No tag that is read has negative integers. NaN, which no tag has a use for, becomes 0.
func (f *File) number(kind uint16, b []byte) (x float64) {
	switch kind {
	case typeRational:
		x = float64(f.order.Uint32(b)) / float64(f.order.Uint32(b[4:]))
	case typeSignedRational:
		x = float64(int32(f.order.Uint32(b))) / float64(int32(f.order.Uint32(b[4:])))
	case typeFloat:
		x = float64(math.Float32frombits(f.order.Uint32(b)))
	case typeDouble:
		x = math.Float64frombits(f.order.Uint64(b))
	default:
		x = float64(f.unsigned(b))
	}
	if math.IsNaN(x) {
		return 0
	}
	return x
}

// text returns a field as UTF-8, without its terminator.
func (d *directory) text(e field) string {
	if e.size() != 1 {
		return ""
	}
	return validText(bytes.TrimRight(d.bytes(e, e.count), "\x00"))
}

func validText(b []byte) string { return strings.ToValidUTF8(string(b), "\uFFFD") }
