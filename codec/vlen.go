package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// A chunk of variable-length items is their count, then the length and the
// bytes of each. The count and the lengths are little-endian uint32.
const vlenWord = 4

// vlenCodec stores strings or blobs.
type vlenCodec struct {
	// text is true if the stored items must be UTF-8.
	text bool
	// strings is true if the elements are strings and not blobs.
	strings bool
}

func newVlenUTF8(_ Config, in Input) (any, error) { return newVlen(in, true) }

func newVlenBytes(_ Config, in Input) (any, error) { return newVlen(in, false) }

func newVlen(in Input, text bool) (any, error) {
	if in.DType != nd.String && in.DType != nd.Bytes {
		return nil, in.wrongType("strings or bytes of variable length")
	}
	if err := in.needElements(); err != nil {
		return nil, err
	}
	strings := in.DType == nd.String
	return &vlenCodec{text: text || strings, strings: strings}, nil
}

func (*vlenCodec) EncodedSize() int { return -1 }

func (c *vlenCodec) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	if c.strings {
		return encodeVlen(dst, src.Strings, c.text)
	}
	return encodeVlen(dst, src.Blobs, c.text)
}

func encodeVlen[T string | []byte](dst []byte, items []T, text bool) ([]byte, error) {
	size, lengthBits := vlenWord*(1+len(items)), 0
	for _, item := range items {
		size += len(item)
		lengthBits |= len(item)
	}
	// numcodecs reads both kinds of number as signed.
	if len(items) > math.MaxInt32 || lengthBits > math.MaxInt32 {
		return nil, fmt.Errorf("%w size: a chunk holds under 2^31 items, each of under 2 GiB", ErrUnsupported)
	}
	dst = whole.Resize(dst, size)
	binary.LittleEndian.PutUint32(dst, uint32(len(items)))
	rest := dst[vlenWord:]
	for _, item := range items {
		binary.LittleEndian.PutUint32(rest, uint32(len(item)))
		rest = rest[vlenWord+copy(rest[vlenWord:], item):]
	}
	// While every length is ASCII, the chunk is UTF-8 just if each item is.
	if !text || lengthBits < utf8.RuneSelf && utf8.Valid(dst[vlenWord:]) {
		return dst, nil
	}
	rest = dst[vlenWord:]
	for i, item := range items {
		end := vlenWord + len(item)
		if !utf8.Valid(rest[vlenWord:end]) {
			return nil, notUTF8(i, string(item))
		}
		rest = rest[end:]
	}
	return dst, nil
}

func notUTF8(index int, item string) error {
	return fmt.Errorf("%w: item %d of the chunk, %.40q, is not UTF-8", nd.ErrType, index, item)
}

// DecodeElements makes one copy of src, of which all the items are parts.
func (c *vlenCodec) DecodeElements(dst nd.Elements, src []byte) error {
	want := len(dst.Blobs)
	if c.strings {
		want = len(dst.Strings)
	}
	if len(src) < vlenWord {
		return fmt.Errorf("%d bytes cannot hold a count of items", len(src))
	}
	if stated := binary.LittleEndian.Uint32(src); uint64(stated) != uint64(want) {
		return fmt.Errorf("the chunk counts %d items where %d belong", stated, want)
	}
	at := vlenWord
	if c.strings {
		copied := string(src)
		for i := range dst.Strings {
			start, end := vlenItem(src, at)
			if end < 0 {
				return vlenCutShort(i)
			}
			dst.Strings[i], at = copied[start:end], end
		}
	} else {
		copied := bytes.Clone(src)
		for i := range dst.Blobs {
			start, end := vlenItem(src, at)
			if end < 0 {
				return vlenCutShort(i)
			}
			dst.Blobs[i], at = copied[start:end:end], end
		}
	}
	if at != len(src) {
		return fmt.Errorf("%d bytes follow the last item", len(src)-at)
	}
	return nil
}

// vlenItem locates the item whose length is at src[at:]. Its end is negative if src is too short.
func vlenItem(src []byte, at int) (start, end int) {
	start = at + vlenWord
	if start > len(src) {
		return 0, -1
	}
	n := binary.LittleEndian.Uint32(src[at:start])
	if uint64(n) > uint64(len(src)-start) {
		return 0, -1
	}
	return start, start + int(n)
}

func vlenCutShort(index int) error {
	return fmt.Errorf("item %d runs past the end of the chunk", index)
}

// vlenArrayCodec stores blobs that each hold an array of little-endian items.
type vlenArrayCodec struct {
	vlenCodec
	encodeCheck
	item storedType
}

func newVlenArray(config Config, in Input) (any, error) {
	if in.DType != nd.Bytes {
		return nil, in.wrongType("bytes of variable length")
	}
	item, err := config.storedType("dtype", storedType{})
	if err = cmp.Or(err, in.needElements()); err != nil {
		return nil, err
	}
	if item.Size() == 0 {
		return nil, badSetting("dtype", config["dtype"], "a type of fixed size")
	}
	return &vlenArrayCodec{encodeCheck: encodeCheck{in.onlyV2()}, item: item}, nil
}

// reorder checks that b holds whole items, and swaps them if they are stored big-endian.
func (c *vlenArrayCodec) reorder(index int, b []byte) error {
	if len(b)%c.item.Size() != 0 {
		return fmt.Errorf("%w: item %d of the chunk has %d bytes, which is no array of %v", nd.ErrType, index, len(b), c.item.DType)
	}
	if c.item.bigEndian {
		kernel.Swap(b, b, number.WordSize(c.item.DType))
	}
	return nil
}

func (c *vlenArrayCodec) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	dst, err := c.vlenCodec.EncodeElements(dst, src)
	for i, at := 0, vlenWord; err == nil && i < len(src.Blobs); i++ {
		start, end := vlenItem(dst, at)
		err, at = c.reorder(i, dst[start:end]), end
	}
	return dst, err
}

func (c *vlenArrayCodec) DecodeElements(dst nd.Elements, src []byte) error {
	err := c.vlenCodec.DecodeElements(dst, src)
	for i := 0; err == nil && i < len(dst.Blobs); i++ {
		err = c.reorder(i, dst.Blobs[i])
	}
	return err
}
