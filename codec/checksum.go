package codec

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/lookup3"
)

const checksumSize = 4

// checksumCodec stores a little-endian 32-bit sum before or after the data.
type checksumCodec struct {
	name  string
	sum   func([]byte) uint32
	first bool
}

// checksum returns the factory of a sum whose place the setting "location" gives.
func checksum(name, location string, sum func([]byte) uint32) Factory {
	return func(config Config, _ Input) (any, error) {
		place, err := config.choice("location", location, "start", "end")
		return &checksumCodec{name: name, sum: sum, first: place == 0}, err
	}
}

func crc32c(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

func newFletcher32(Config, Input) (any, error) {
	return &checksumCodec{name: "fletcher32", sum: fletcher32}, nil
}

func newJenkins(config Config, _ Input) (any, error) {
	if config["prefix"] != nil {
		return nil, badSetting("prefix", config["prefix"], "null")
	}
	seed, err := config.Float("initval", 0)
	if err != nil || seed < 0 || seed > math.MaxUint32 || seed != math.Trunc(seed) {
		return nil, badSetting("initval", config["initval"], "a uint32")
	}
	return &checksumCodec{name: "jenkins_lookup3", sum: func(b []byte) uint32 { return lookup3.Sum(b, uint32(seed)) }}, nil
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
	dst = whole.Resize(dst, len(src)+checksumSize)
	data, sum := c.split(dst)
	copy(data, src)
	binary.LittleEndian.PutUint32(sum, c.sum(data))
	return dst, nil
}

func (c *checksumCodec) Decode(_, src []byte) ([]byte, error) {
	if len(src) < checksumSize {
		return nil, fmt.Errorf("%d bytes cannot hold a %s checksum", len(src), c.name)
	}
	data, sum := c.split(src)
	if stored, computed := binary.LittleEndian.Uint32(sum), c.sum(data); stored != computed {
		return nil, fmt.Errorf("the %s checksum is %08x, but the data sums to %08x", c.name, stored, computed)
	}
	return data, nil
}

// fletcher32 is HDF5's variant: words are big-endian, and a sum is 0 only if all its terms are.
func fletcher32(b []byte) uint32 {
	const runBytes = 1 << 20 // too few to overflow the sums
	reduce := func(sum uint64) uint64 {
		if sum == 0 {
			return 0
		}
		return (sum-1)%math.MaxUint16 + 1
	}
	var low, high uint64
	for len(b) > 0 {
		run := b[:min(len(b), runBytes)]
		for b = b[len(run):]; len(run) >= 2; run = run[2:] {
			low += uint64(binary.BigEndian.Uint16(run))
			high += low
		}
		if len(run) == 1 {
			low += uint64(run[0]) << 8
			high += low
		}
		low, high = reduce(low), reduce(high)
	}
	return uint32(high<<16 | low)
}
