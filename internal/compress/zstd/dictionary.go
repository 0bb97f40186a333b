package zstd

import "github.com/cespare/xxhash/v2"

// dictionaryMagic begins a dictionary that has tables (RFC 8878, 5). Any other is only content.
const dictionaryMagic = 0xEC30A437

// DecodeWithDictionary decompresses the one frame of src, which must hold exactly size bytes, and returns
// them. They lie in room, which needs len(dictionary)+size bytes, since matches reach into the dictionary.
func DecodeWithDictionary(room, src, dictionary []byte, size int) ([]byte, error) {
	d := decoders.Get().(*decoder)
	out, err := d.decodeAfterDictionary(room, src, dictionary, size)
	d.sequences.out, d.sequences.in, d.sequences.literals = nil, nil, nil
	decoders.Put(d)
	return out, err
}

func (d *decoder) decodeAfterDictionary(room, src, dictionary []byte, size int) ([]byte, error) {
	h, src, err := readFrameHeader(src)
	if err != nil {
		return nil, err
	}
	if h.skippable || h.hasSize && h.size != uint64(size) {
		return nil, errWrongSize
	}
	d.forgetTables()
	content, err := d.readDictionary(dictionary)
	if err != nil {
		return nil, err
	}
	start := copy(room, content)
	end, src, err := d.decodeBlocks(room[:start+size:start+size], start, src)
	switch {
	case err != nil:
		return nil, err
	case end != start+size:
		return nil, errWrongSize
	case !h.hasChecksum && len(src) > 0, h.hasChecksum && len(src) != checksumSize:
		return nil, corrupt("the frame does not end with its input")
	case h.hasChecksum && le.Uint32(src) != uint32(xxhash.Sum64(room[start:end])):
		return nil, corrupt("checksum mismatch")
	}
	return room[start:end], nil
}

// readDictionary sets the tables and repeat offsets with which a frame begins, and returns the content.
func (d *decoder) readDictionary(src []byte) (content []byte, err error) {
	const headerSize, repeatsSize = 8, 12
	if len(src) < headerSize || le.Uint32(src) != dictionaryMagic {
		return src, nil
	}
	src, err = d.huffman.readTree(src[headerSize:])
	if err != nil {
		return nil, err
	}
	for _, field := range [...]int{fieldOffset, fieldMatch, fieldLiterals} {
		src, err = d.sequences.tables[field].readTable(src, field, modeDescribed)
		if err != nil {
			return nil, err
		}
	}
	if len(src) < repeatsSize {
		return nil, errTruncated
	}
	content = src[repeatsSize:]
	for i := range d.sequences.repeats {
		offset := uint64(le.Uint32(src[4*i:]))
		if offset == 0 || offset > uint64(len(content)) {
			return nil, corrupt("a repeat offset lies outside the dictionary")
		}
		d.sequences.repeats[i] = offset
	}
	return content, nil
}
