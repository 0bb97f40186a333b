package imagecodecs

import (
	"encoding"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/adler32"
	"hash/crc32"
	"math"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/lookup3"
	"github.com/gozarr/zarr/internal/sys/mem"
)

const checksumSize = 4

// checksum stores a 32-bit sum of a prefix and the data, before or after the data.
type checksum struct {
	kind   string
	sum    func([]byte) (uint32, error)
	prefix []byte
	first  bool
	order  binary.ByteOrder
}

func newChecksum(o *adapter.Options) any {
	requireInV2(o, "kind")
	c := &checksum{kind: text(o, "kind", "crc32"), order: binary.LittleEndian}
	c.sum = sumOf(o, c.kind)
	c.first = o.Bool("prepend", c.kind == "crc32" || c.kind == "adler32")
	switch text(o, "byteorder", "<") {
	case "<", "little":
	case ">", "big":
		c.order = binary.BigEndian
	default:
		o.Fail(o.Unsupported("byteorder"))
	}
	// Only the v3 class can spell a prefix in JSON.
	prefix, err := base64.StdEncoding.DecodeString(text(o, "prefix", ""))
	if err != nil || o.In.Format == 2 && o.Config["prefix"] != nil {
		o.Fail(o.Unsupported("prefix"))
	}
	c.prefix = prefix
	return c
}

// text returns a setting that decoding needs.
func text(o *adapter.Options, key, fallback string) string {
	o.Value(key)
	s, err := o.Config.String(key, fallback)
	o.Fail(err)
	return s
}

// sumOf returns the function of a kind of sum. The setting "value" starts those that can be continued.
func sumOf(o *adapter.Options, kind string) func([]byte) (uint32, error) {
	hasValue := o.Value("value") != nil
	value, err := o.Config.Float("value", 0)
	if err != nil || value < 0 || value > math.MaxUint32 || value != math.Trunc(value) {
		o.Fail(o.Unsupported("value"))
		return nil
	}
	start := uint32(value)
	switch kind {
	case "crc32":
		return func(b []byte) (uint32, error) { return crc32.Update(start, crc32.IEEETable, b), nil }
	case "h5crc":
		table := crc32.MakeTable(0x04c11db7) // HDF5 takes IEEE's polynomial without reversing it
		return func(b []byte) (uint32, error) { return crc32.Checksum(b, table), nil }
	case "lookup3":
		return func(b []byte) (uint32, error) { return lookup3.Sum(b, start), nil }
	case "adler32":
		if !hasValue {
			start = 1
		}
		// The state of the hash is its magic and the sum so far.
		state := binary.BigEndian.AppendUint32([]byte("adl\x01"), start)
		return func(b []byte) (uint32, error) {
			h := adler32.New()
			if err := h.(encoding.BinaryUnmarshaler).UnmarshalBinary(state); err != nil {
				return 0, err
			}
			_, err := h.Write(b)
			return h.Sum32(), err
		}
	case "fletcher32":
		appender, _ := builtin(o, "fletcher32", nil).(codec.BytesToBytes)
		return func(b []byte) (uint32, error) {
			scratch := mem.Borrow(len(b) + checksumSize)
			defer scratch.Release()
			summed, err := appender.Encode(scratch.B, b)
			if err != nil {
				return 0, err
			}
			return binary.LittleEndian.Uint32(summed[len(b):]), nil
		}
	}
	o.Fail(o.Unsupported("kind"))
	return nil
}

func (c *checksum) compute(data []byte) (uint32, error) {
	if len(c.prefix) == 0 {
		return c.sum(data)
	}
	joined := mem.Borrow(len(c.prefix) + len(data))
	defer joined.Release()
	copy(joined.B[copy(joined.B, c.prefix):], data)
	return c.sum(joined.B)
}

func (c *checksum) split(b []byte) (data, sum []byte) {
	if c.first {
		return b[checksumSize:], b[:checksumSize]
	}
	n := len(b) - checksumSize
	return b[:n:n], b[n:]
}

func (*checksum) EncodedBound(n int) (int, bool) { return n + checksumSize, true }

func (c *checksum) Encode(dst, src []byte) ([]byte, error) {
	dst = whole.Resize(dst, len(src)+checksumSize)
	data, field := c.split(dst)
	copy(data, src)
	sum, err := c.compute(data)
	c.order.PutUint32(field, sum)
	return dst, err
}

func (c *checksum) Decode(_, src []byte) ([]byte, error) {
	if len(src) < checksumSize {
		return nil, fmt.Errorf("%d bytes cannot hold a %s checksum", len(src), c.kind)
	}
	data, field := c.split(src)
	computed, err := c.compute(data)
	if stored := c.order.Uint32(field); err == nil && stored != computed {
		return nil, fmt.Errorf("the %s checksum is %08x, but the data sums to %08x", c.kind, stored, computed)
	}
	return data, err
}
