package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// The MessagePack tags that an array of strings needs.
const (
	msgpackFixArray = 0x90 // plus a length below 16
	msgpackFixStr   = 0xa0 // plus a length below 32
	msgpackNil      = 0xc0
	msgpackUint8    = 0xcc // then those of 16, 32 and 64 bits
	msgpackUint64   = 0xcf
	msgpackStr8     = 0xd9
	msgpackStr16    = 0xda
	msgpackStr32    = 0xdb
	msgpackArray16  = 0xdc
	msgpackArray32  = 0xdd
)

// msgpackMaxDepth is above the largest rank that NumPy has.
const msgpackMaxDepth = 70

// appendMsgpack appends a string, an int that is not negative, or a list of these.
func appendMsgpack(dst []byte, value any) []byte {
	header := func(n, fixLimit int, fix, tag16 byte) []byte {
		switch {
		case n < fixLimit:
			return append(dst, fix+byte(n))
		case n <= math.MaxUint16:
			return binary.BigEndian.AppendUint16(append(dst, tag16), uint16(n))
		}
		return binary.BigEndian.AppendUint32(append(dst, tag16+1), uint32(n))
	}
	switch v := value.(type) {
	case int:
		dst = header(v, 128, 0, msgpackUint8+1)
	case string:
		dst = append(header(len(v), 32, msgpackFixStr, msgpackStr16), v...)
	case []any:
		dst = header(len(v), 16, msgpackFixArray, msgpackArray16)
		for _, item := range v {
			dst = appendMsgpack(dst, item)
		}
	}
	return dst
}

func parseMsgpack(src []byte) (any, error) {
	r := msgpackReader{rest: string(src)}
	value := r.value(0)
	if r.err == nil && r.rest != "" {
		return nil, fmt.Errorf("%d bytes follow the last item", len(r.rest))
	}
	return value, r.err
}

// msgpackReader stops at its first error.
type msgpackReader struct {
	rest string
	err  error
}

func (r *msgpackReader) take(n uint64) (b string) {
	if r.err == nil && n > uint64(len(r.rest)) {
		r.err = errors.New("an item runs past the end of the chunk")
	}
	if r.err == nil {
		b, r.rest = r.rest[:n], r.rest[n:]
	}
	return b
}

func (r *msgpackReader) uint(size uint64) (n uint64) {
	for _, b := range []byte(r.take(size)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *msgpackReader) value(depth int) any {
	switch tag := r.uint(1); {
	case tag < 0x80:
		return float64(tag)
	case tag&0xf0 == msgpackFixArray:
		return r.list(tag&0x0f, depth)
	case tag&0xe0 == msgpackFixStr:
		return r.take(tag & 0x1f)
	case tag >= msgpackUint8 && tag <= msgpackUint64:
		return float64(r.uint(1 << (tag - msgpackUint8)))
	case tag >= msgpackStr8 && tag <= msgpackStr32:
		return r.take(r.uint(1 << (tag - msgpackStr8)))
	case tag == msgpackArray16 || tag == msgpackArray32:
		return r.list(r.uint(2<<(tag-msgpackArray16)), depth)
	case tag != msgpackNil:
		r.err = notAString(fmt.Sprintf("a value with the tag %#x", tag))
	}
	return nil
}

func (r *msgpackReader) list(n uint64, depth int) (items []any) {
	if r.err == nil && depth > msgpackMaxDepth {
		r.err = fmt.Errorf("lists are nested over %d deep", msgpackMaxDepth)
	}
	for ; n > 0 && r.err == nil; n-- {
		items = append(items, r.value(depth+1))
	}
	return items
}
