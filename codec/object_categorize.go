package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// categories numbers labels from 1. Any other number stands for the empty string.
type categories struct {
	labels []string
	codes  map[string]int64
	code   number.Type
}

func newCategorize(config Config, in Input) (any, error) {
	text, textErr := config.storedType("dtype", in.storedType())
	stored, codeErr := config.storedType("astype", storedType{DType: nd.Uint8})
	if err := cmp.Or(textErr, codeErr); err != nil {
		return nil, err
	}
	code, ok := number.Of(stored.DType)
	if !ok || code.Float {
		return nil, badSetting("astype", config["astype"], "an integer type")
	}
	c := &categories{code: code, codes: map[string]int64{"": 0}}
	labels, ok := asList(config["labels"])
	_, largest := code.Limits()
	for i := 0; ok && i < len(labels); i++ {
		var label string
		label, ok = asString(labels[i])
		c.labels = append(c.labels, label)
	}
	if !ok || uint64(len(labels)) > largest {
		return nil, badSetting("labels", config["labels"], fmt.Sprintf("a list of up to %d strings", largest))
	}
	check := encodeCheck{cmp.Or(in.onlyV2(), config.require("dtype"))}
	if text.DType == nd.String && in.DType == nd.String && !in.Encoded {
		c.index()
		return &categorizeStrings{check, c, stored.order(), in.count()}, nil
	}
	if text.Kind() != nd.KindFixedString || !in.Encoded && text.DType != in.DType {
		return nil, in.wrongType(`the text that "dtype" names`)
	}
	f := &filter{encodeCheck: check, decoded: text, encoded: stored, exact: true}
	f.encode, f.decode = c.forFixedStrings(text.Size())
	return f.bind(in), nil
}

func (c *categories) index() {
	for i, label := range c.labels {
		c.codes[label] = int64(i + 1)
	}
}

// forFixedStrings translates the labels as UTF-32 without trailing zero bytes,
// and returns the functions of a filter for elements of a size.
func (c *categories) forFixedStrings(size int) (encode, decode func(dst, src []byte) error) {
	trimmed := func(b []byte) string { return string(bytes.TrimRight(b, "\x00")) }
	for i, label := range c.labels {
		c.labels[i] = trimmed(mem.Bytes([]rune(label)))
	}
	c.index()
	encode = func(dst, src []byte) error {
		if i := c.encode(dst, func(i int) string { return trimmed(src[i*size:][:size]) }); i >= 0 {
			return noLabel(strings.TrimRight(string(number.As[rune](src[i*size:][:size])), "\x00"))
		}
		return nil
	}
	decode = func(dst, src []byte) error {
		clear(dst)
		c.decode(src, func(i int, label string) { copy(dst[i*size:][:size], label) })
		return nil
	}
	return encode, decode
}

// encode returns the index of the first element that is no label, or -1.
func (c *categories) encode(dst []byte, label func(int) string) (unknown int) {
	var block [number.Block]int64
	for i := 0; i*c.code.Size < len(dst); i += number.Block {
		part := c.code.Part(dst, i)
		codes := block[:len(part)/c.code.Size]
		for j := range codes {
			var ok bool
			codes[j], ok = c.codes[label(i+j)]
			if !ok {
				return i + j
			}
		}
		c.code.PutInts(part, codes)
	}
	return -1
}

func (c *categories) decode(src []byte, set func(int, string)) {
	var block [number.Block]int64
	for i := 0; i*c.code.Size < len(src); i += number.Block {
		for j, code := range c.code.Ints(&block, c.code.Part(src, i)) {
			label := ""
			if code > 0 && code <= int64(len(c.labels)) {
				label = c.labels[code-1]
			}
			set(i+j, label)
		}
	}
}

func noLabel(text string) error {
	return fmt.Errorf("%w: %.40q is not among the labels", nd.ErrType, text)
}

// categorizeStrings stores strings of variable length as their numbers.
type categorizeStrings struct {
	encodeCheck
	*categories
	order number.Order
	count int
}

func (c *categorizeStrings) EncodedSize() int {
	if size, ok := mem.Product(c.count, c.code.Size); ok {
		return size
	}
	return -1
}

func (c *categorizeStrings) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	dst = whole.Resize(dst, len(src.Strings)*c.code.Size)
	return dst, number.Native(func(codes, _ []byte) error {
		if i := c.encode(codes, func(i int) string { return src.Strings[i] }); i >= 0 {
			return noLabel(src.Strings[i])
		}
		return nil
	}, dst, c.order, nil, number.Order{Size: 1})
}

func (c *categorizeStrings) DecodeElements(dst nd.Elements, src []byte) error {
	if len(src) != len(dst.Strings)*c.code.Size {
		return fmt.Errorf("%d bytes are not %d numbers of type %v", len(src), len(dst.Strings), c.code.DType)
	}
	return number.Native(func(_, codes []byte) error {
		c.decode(codes, func(i int, label string) { dst.Strings[i] = label })
		return nil
	}, nil, number.Order{Size: 1}, src, c.order)
}
