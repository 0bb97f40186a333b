package codec_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// setup is one codec and the chunks that it is for.
type setup struct {
	Format int
	Name   string
	Config codec.Config
	DType  string // NumPy's name, or "string" or "bytes"
	Shape  []int
}

// describe makes a setup from text like `delta {"dtype":"<i4"}`.
func describe(format int, spec, dtype string, shape ...int) setup {
	name, config, _ := strings.Cut(spec, " ")
	s := setup{Format: format, Name: name, DType: dtype, Shape: shape}
	if config != "" {
		if err := unmarshal([]byte(config), &s.Config); err != nil {
			panic(err)
		}
	}
	return s
}

func unmarshal(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (s setup) String() string {
	return fmt.Sprintf("v%d %s %.150v %s%v", s.Format, s.Name, fmt.Sprint(s.Config), s.DType, s.Shape)
}

// bound gives the three kinds of codec one form. A chunk is its little-endian
// elements, or if they vary in length, the layout of vlen-bytes.
type bound struct {
	codec any
	in    codec.Input
	count int
}

func (s setup) tryBind(fill any) (*bound, error) {
	dtype, bigEndian, err := number.ParseDType(s.DType)
	if err != nil {
		return nil, err
	}
	count, _ := mem.Product(1, s.Shape...)
	in := codec.Input{Format: s.Format, Shape: s.Shape, DType: dtype, Size: count * dtype.Size(), BigEndian: bigEndian}
	in.Encoded = s.Format == 2 && dtype.Size() > 0
	if in.Fill, err = nd.NewFill(dtype, fill); err != nil {
		return nil, err
	}
	c, err := codec.Bind(codec.Spec{Name: s.Name, Config: s.Config}, in)
	return &bound{c, in, count}, err
}

func (s setup) bind(t testing.TB) *bound {
	t.Helper()
	b, err := s.tryBind(nil)
	if err != nil {
		t.Fatalf("%v: %v", s, err)
	}
	return b
}

func (b *bound) checkEncode() error {
	if c, ok := b.codec.(codec.EncodeChecker); ok {
		return c.CheckEncode()
	}
	return nil
}

// stored turns a chunk to the array's byte order, or back.
func (b *bound) stored(chunk []byte) []byte {
	if b.in.BigEndian {
		chunk = bytes.Clone(chunk)
		numpy.NewConverter(b.in.DType, numpy.ByteOrder{true}).Convert(chunk, chunk)
	}
	return chunk
}

func (b *bound) elements(chunk []byte) (e nd.Elements) {
	if b.in.DType.Size() > 0 {
		return nd.Elements{Bytes: chunk}
	}
	for rest := chunk[4:]; len(rest) > 0; {
		item := rest[4:][:binary.LittleEndian.Uint32(rest)]
		if rest = rest[4+len(item):]; b.in.DType == nd.String {
			e.Strings = append(e.Strings, string(item))
		} else {
			e.Blobs = append(e.Blobs, item)
		}
	}
	return e
}

func items[T string | []byte](list ...T) []byte {
	chunk := binary.LittleEndian.AppendUint32(nil, uint32(len(list)))
	for _, item := range list {
		chunk = append(binary.LittleEndian.AppendUint32(chunk, uint32(len(item))), item...)
	}
	return chunk
}

func numbers[T any](values ...T) []byte { return mem.Bytes(values) }

const guardByte = 0xa5

// dirty returns n bytes that are neither zero nor aligned, with spare capacity.
func dirty(n int) []byte { return bytes.Repeat([]byte{guardByte}, n+33)[1 : 1+n : 33+n] }

func (b *bound) encodedArraySize() int {
	shape, dtype, _ := b.codec.(codec.ArrayToArray).Output()
	size, _ := mem.Product(dtype.Size(), shape...)
	return size
}

// encode panics if the codec breaks the contract of its interface.
func (b *bound) encode(chunk []byte) (out []byte, err error) {
	if err := b.checkEncode(); err != nil {
		return nil, err
	}
	src, limit, exact := append(dirty(0), b.stored(chunk)...), 0, false
	switch c := b.codec.(type) {
	case codec.BytesToBytes:
		limit, exact = c.EncodedBound(len(src))
		out, err = c.Encode(dirty(limit)[:0], src)
	case codec.ArrayToBytes:
		out, err = c.EncodeElements(dirty(7), b.elements(src))
		if limit, exact = c.EncodedSize(), true; limit < 0 {
			limit = len(out)
		}
	case codec.ArrayToArray:
		limit = b.encodedArraySize()
		out = dirty(limit)
		err = c.EncodeArray(nd.Elements{Bytes: out}, b.elements(src))
	}
	if err == nil && (len(out) > limit || exact && len(out) != limit) || !bytes.Equal(src, b.stored(chunk)) {
		panic(fmt.Sprintf("encoding changed its source, or gave %d bytes for a bound of %d", len(out), limit))
	}
	return out, err
}

// decode panics if the codec breaks the contract of its interface.
func (b *bound) decode(encoded []byte) (out []byte, err error) {
	src, dst := bytes.Clone(encoded), dirty(b.in.Size)
	out = dst
	switch c := b.codec.(type) {
	case codec.BytesToBytes:
		if out, err = c.Decode(dst, src); err == nil && len(out) != len(dst) {
			err = fmt.Errorf("decoded %d bytes for %d", len(out), len(dst))
		}
	case codec.ArrayToBytes:
		switch b.in.DType {
		case nd.String:
			list := slices.Repeat([]string{"old"}, b.count)
			err = c.DecodeElements(nd.Elements{Strings: list}, src)
			out = items(list...)
		case nd.Bytes:
			list := slices.Repeat([][]byte{{1}}, b.count)
			err = c.DecodeElements(nd.Elements{Blobs: list}, src)
			out = items(list...)
		default:
			err = c.DecodeElements(nd.Elements{Bytes: dst}, src)
		}
	case codec.ArrayToArray:
		if err = fmt.Errorf("%d bytes are no encoded chunk", len(src)); len(src) == b.encodedArraySize() {
			err = c.DecodeArray(nd.Elements{Bytes: dst}, nd.Elements{Bytes: src})
		}
	}
	if spare := dst[len(dst):cap(dst)]; bytes.Count(spare, []byte{guardByte}) != len(spare) || !bytes.Equal(src, encoded) {
		panic("decoding wrote outside its target")
	}
	if err != nil {
		return nil, err
	}
	return b.stored(out), nil
}
