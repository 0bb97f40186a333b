package codec

import (
	"encoding/binary"
	"hash/crc32"
)

const checksumSize = 4

// checksumCodec stores a little-endian 32-bit sum before or after the data.
type checksumCodec struct {
	name  string
	sum   func([]byte) uint32
	first bool
}

// newChecksum binds a sum whose place the setting "location" gives.
func newChecksum(config Config, name, location string, sum func([]byte) uint32) (any, error) {
	place, err := config.choice("location", location, "start", "end")
	if err != nil {
		return nil, err
	}
	return &checksumCodec{name: name, sum: sum, first: place == 0}, nil
}

func newCRC32C(config Config, _ Input) (any, error) {
	table := crc32.MakeTable(crc32.Castagnoli)
	return newChecksum(config, "crc32c", "end", func(b []byte) uint32 { return crc32.Checksum(b, table) })
}

func (*checksumCodec) EncodedBound(n int) (int, bool) { return n + checksumSize, true }

func (*checksumCodec) DecodedSize(src []byte) (int, bool) {
	return len(src) - checksumSize, len(src) >= checksumSize
}

func (c *checksumCodec) split(b []byte) (data, sum []byte) {
	if c.first {
		return b[checksumSize:], b[:checksumSize]
	}
	n := len(b) - checksumSize
	return b[:n:n], b[n:]
}

func (c *checksumCodec) Encode(dst, src []byte) ([]byte, error) {
	dst = resized(dst, len(src)+checksumSize)
	data, sum := c.split(dst)
	copy(data, src)
	binary.LittleEndian.PutUint32(sum, c.sum(data))
	return dst, nil
}

func (c *checksumCodec) Decode(_, src []byte) ([]byte, error) {
	if len(src) < checksumSize {
		return nil, damaged("%d bytes cannot hold a %s checksum", len(src), c.name)
	}
	data, sum := c.split(src)
	if stored, computed := binary.LittleEndian.Uint32(sum), c.sum(data); stored != computed {
		return nil, damaged("the %s checksum is %08x, but the data sums to %08x", c.name, stored, computed)
	}
	return data, nil
}
