package xz

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"hash/crc64"
)

// An .xz stream is a header, blocks, an index of the blocks, and a footer. A
// block is a header that lists its filters, their output, and a check of its
// data. Every part is padded with zeros to a multiple of four bytes.
const (
	streamMagic      = "\xfd7zXZ\x00"
	footerMagic      = "YZ"
	streamHeaderSize = 12
)

// Check is a kind of checksum, numbered as in liblzma.
type Check byte

// The checks that liblzma has.
const (
	CheckNone   Check = 0
	CheckCRC32  Check = 1
	CheckCRC64  Check = 4
	CheckSHA256 Check = 10
)

// Known reports whether c is one of the constants.
func (c Check) Known() bool {
	return c == CheckNone || c == CheckCRC32 || c == CheckCRC64 || c == CheckSHA256
}

func (c Check) sum(data []byte) []byte {
	switch c {
	case CheckCRC32:
		return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
	case CheckCRC64:
		return binary.LittleEndian.AppendUint64(nil, crc64.Checksum(data, crc64.MakeTable(crc64.ECMA)))
	case CheckSHA256:
		sum := sha256.Sum256(data)
		return sum[:]
	}
	return nil
}

func padding(n int) []byte { return make([]byte, -n&3) }

func sealed(b []byte) []byte { return append(b, CheckCRC32.sum(b)...) }

func (c Check) streamHeader() []byte {
	return append([]byte(streamMagic), sealed([]byte{0, byte(c)})...)
}

// index collects the sizes of a stream's blocks.
type index struct {
	blocks  uint64
	records []byte
}

func (x *index) add(unpadded, decoded int) {
	x.blocks++
	x.records = binary.AppendUvarint(binary.AppendUvarint(x.records, uint64(unpadded)), uint64(decoded))
}

// withFooter returns all that follows the last block.
func (x *index) withFooter(check Check) []byte {
	b := append(binary.AppendUvarint([]byte{0}, x.blocks), x.records...)
	b = sealed(append(b, padding(len(b))...))
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(b)/4-1)), 0, byte(check))
	b = append(append(b, CheckCRC32.sum(footer)...), footer...)
	return append(b, footerMagic...)
}

// Encode appends src to dst as an .xz stream of one block. The chain ends in LZMA2.
func Encode(dst, src []byte, c Chain, check Check) ([]byte, error) {
	header := []byte{0, byte(len(c.Deltas))}
	for _, distance := range c.Deltas {
		header = append(header, FilterDelta, 1, byte(distance-1))
	}
	header = append(header, FilterLZMA2, 1, dictCode(dictFor(len(src), uint64(c.DictSize))))
	header = append(header, padding(len(header))...)
	header[0] = byte(len(header) / 4)

	dst = append(dst, check.streamHeader()...)
	start := len(dst)
	dst, err := EncodeRaw(append(dst, sealed(header)...), src, c)
	if err != nil {
		return nil, err
	}
	size, sum := len(dst)-start, check.sum(src)
	var blocks index
	blocks.add(size+len(sum), len(src))
	dst = append(append(dst, padding(size)...), sum...)
	return append(dst, blocks.withFooter(check)...), nil
}

func decodeStreams(dst, src []byte) (int, error) {
	total := 0
	for len(src) > 0 {
		n, rest, err := decodeStream(dst[total:], src)
		if err != nil {
			return 0, err
		}
		total += n
		for src = rest; bytes.HasPrefix(src, []byte{0, 0, 0, 0}); {
			src = src[4:]
		}
	}
	return total, nil
}

func decodeStream(dst, src []byte) (total int, rest []byte, err error) {
	if len(src) < streamHeaderSize {
		return 0, nil, corrupt("the stream header is cut short")
	}
	check := Check(src[len(streamMagic)+1])
	src, ok := bytes.CutPrefix(src, check.streamHeader())
	if !ok || !check.Known() {
		return 0, nil, corrupt("bad stream header")
	}
	var blocks index
	for len(src) > 0 && src[0] != 0 {
		deltas, headerSize, err := parseBlockHeader(src)
		if err != nil {
			return 0, nil, err
		}
		n, used, err := decodeLZMA2(dst[total:], src[headerSize:])
		if err != nil {
			return 0, nil, err
		}
		data := dst[total : total+n]
		undoDeltas(data, deltas)
		sum := check.sum(data)
		if src, ok = bytes.CutPrefix(src[headerSize+used:], append(padding(used), sum...)); !ok {
			return 0, nil, corrupt("the checksum of a block does not match")
		}
		blocks.add(headerSize+used+len(sum), n)
		total += n
	}
	if src, ok = bytes.CutPrefix(src, blocks.withFooter(check)); !ok {
		return 0, nil, corrupt("the index does not match the blocks")
	}
	return total, src, nil
}

func parseBlockHeader(src []byte) (deltas []int, size int, err error) {
	end := int(src[0]) * 4
	if len(src) < end+4 || !bytes.Equal(src[end:end+4], CheckCRC32.sum(src[:end])) || src[1]&0x3c != 0 {
		return nil, 0, corrupt("bad block header")
	}
	flags, fields := src[1], bytes.NewReader(src[2:end])
	// The index repeats the two optional sizes, and is checked.
	for _, present := range []byte{0x40, 0x80} {
		if flags&present != 0 {
			if _, err := binary.ReadUvarint(fields); err != nil {
				return nil, 0, corrupt("bad block header")
			}
		}
	}
	for left := int(flags & 3); left >= 0; left-- {
		var filter [3]byte // its number, the size of its properties, and they
		n, _ := fields.Read(filter[:])
		switch {
		case n > 0 && filter[0] != FilterDelta && filter[0] != FilterLZMA2:
			return nil, 0, fmt.Errorf("lzma: filter %#x is not supported", filter[0])
		case n < len(filter) || filter[1] != 1 || (filter[0] == FilterLZMA2) != (left == 0):
			return nil, 0, corrupt("bad list of filters")
		case left > 0:
			deltas = append(deltas, int(filter[2])+1)
		}
	}
	return deltas, end + 4, nil
}
