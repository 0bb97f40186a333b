package icestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/icechunk"
)

// Changes travel as changesMagic, a byte for the version, the base's ID, the records, and the CRC-32 of all that.
// A record is its operation and its fields. A number is an unsigned varint, and text has its length before it.
const (
	changesMagic   = "gozarr icechunk changes\n"
	changesVersion = 1
)

type operation uint8

const (
	opPut operation = iota + 1
	opDelete
	// opRenew parts the node whose document has the key from the base's node.
	opRenew
	opRename
	opContainer
)

// record is one change. Its operation decides which fields count.
type record struct {
	op        operation
	key, to   string
	ref       *icechunk.ChunkRef
	container *icechunk.Container
}

// coder writes or reads fields, so that one function states their order for both.
type coder struct {
	data    []byte
	reading bool
	failed  bool
}

func number[T ~uint8 | ~uint32 | ~int64](c *coder, n *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*n))
		return
	}
	value, size := binary.Uvarint(c.data)
	*n = T(value)
	if size <= 0 || uint64(*n) != value || *n < 0 {
		*n, c.failed = 0, true
		return
	}
	c.data = c.data[size:]
}

func text[T string | []byte](c *coder, value *T) {
	length := int64(len(*value))
	number(c, &length)
	switch {
	case !c.reading:
		c.data = append(c.data, *value...)
	case length > int64(len(c.data)):
		c.failed = true
	default:
		*value, c.data = T(string(c.data[:length])), c.data[length:]
	}
}

func (c *coder) flag(value *bool) {
	var n uint8
	if *value {
		n = 1
	}
	number(c, &n)
	*value = n != 0
}

func (c *coder) record(r *record) {
	number(c, &r.op)
	text(c, &r.key)
	switch r.op {
	case opDelete, opRenew:
	case opRename:
		text(c, &r.to)
	case opPut:
		r.ref = copyOf(r.ref)
		c.ref(r.ref)
	case opContainer:
		r.container = copyOf(r.container)
		for _, field := range []*string{&r.container.Name, &r.container.Prefix, &r.container.Region, &r.container.Endpoint, &r.container.Account} {
			text(c, field)
		}
		c.flag(&r.container.Anonymous)
		c.flag(&r.container.RequesterPays)
	default:
		c.failed = true
	}
}

// copyOf takes nil for the zero value.
func copyOf[T any](value *T) *T {
	if value == nil {
		return new(T)
	}
	return new(*value)
}

func (c *coder) ref(ref *icechunk.ChunkRef) {
	// These kinds are icechunk.Virtual with OwnTime. Modified follows the second.
	const withOwnTime, withExactTime icechunk.ChunkKind = 4, 5
	switch {
	case ref.Modified != 0:
		ref.Kind = withExactTime
	case ref.OwnTime:
		ref.Kind = withOwnTime
	}
	number(c, &ref.Kind)
	if ref.Kind == withExactTime {
		number(c, &ref.Modified)
	}
	if ref.Kind == withOwnTime || ref.Kind == withExactTime {
		ref.Kind, ref.OwnTime = icechunk.Virtual, true
	}
	switch ref.Kind {
	case icechunk.Inline:
		text(c, &ref.Data)
		ref.Length = int64(len(ref.Data))
		return
	case icechunk.Native:
		id := ref.File[:]
		text(c, &id)
		c.failed = c.failed || copy(ref.File[:], id) != len(ref.File)
	case icechunk.Virtual:
		text(c, &ref.Location)
		text(c, &ref.ETag)
		number(c, &ref.NotAfter)
	default:
		c.failed = true
	}
	number(c, &ref.Offset)
	number(c, &ref.Length)
}

func encodeChanges(base icechunk.ID, records []record) []byte {
	c := coder{data: append(append([]byte(changesMagic), changesVersion), base[:]...)}
	for _, r := range records {
		c.record(&r)
	}
	return binary.LittleEndian.AppendUint32(c.data, crc32.ChecksumIEEE(c.data))
}

// parseChanges takes memory in proportion to data, and keeps none of it.
func parseChanges(data []byte) (base icechunk.ID, records []record, err error) {
	rest, isChanges := bytes.CutPrefix(data, []byte(changesMagic))
	if !isChanges || len(rest) < 1+len(base)+crc32.Size {
		return base, nil, fmt.Errorf("%w: they lack their header", errs.ErrDamaged)
	}
	if rest[0] != changesVersion {
		return base, nil, fmt.Errorf("%w: they have version %d, so another release of gozarr wrote them", errors.ErrUnsupported, rest[0])
	}
	end := len(data) - crc32.Size
	if crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return base, nil, fmt.Errorf("%w: their checksum is wrong", errs.ErrDamaged)
	}
	c := coder{data: rest[1+len(base) : len(rest)-crc32.Size], reading: true}
	for len(c.data) > 0 {
		var r record
		if c.record(&r); c.failed {
			return base, nil, fmt.Errorf("%w: record %d is malformed", errs.ErrDamaged, len(records))
		}
		records = append(records, r)
	}
	return icechunk.ID(rest[1:]), records, nil
}
