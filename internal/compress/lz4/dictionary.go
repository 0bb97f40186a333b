package lz4

// DecodeWithDictionary decompresses the block src, which must hold exactly size bytes, and returns them.
// They lie in room, which needs len(dictionary)+size bytes, since matches reach into the dictionary.
func DecodeWithDictionary(room, src, dictionary []byte, size int) ([]byte, error) {
	start := copy(room, dictionary)
	end, err := decodeFrom(room[:start+size], src, start, 0)
	if err != nil || end != start+size {
		return nil, ErrCorrupt
	}
	return room[start:end], nil
}
