package codec

import (
	"bytes"
	"fmt"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// storedType is an element type with a byte order.
type storedType struct {
	nd.DType
	bigEndian bool
}

func (t storedType) order() number.Order {
	return number.Order{Size: number.WordSize(t.DType), BigEndian: t.bigEndian}
}

func (t storedType) String() string {
	if t.bigEndian {
		return "big-endian " + t.DType.String()
	}
	return t.DType.String()
}

func (in Input) storedType() storedType { return storedType{in.DType, in.Encoded && in.BigEndian} }

// storedType returns a setting that is NumPy's name for a type.
func (c Config) storedType(key string, fallback storedType) (storedType, error) {
	return setting(c, key, fallback, "a NumPy type", func(value any) (storedType, bool) {
		name, _ := value.(string)
		t, bigEndian, err := number.ParseDType(name)
		return storedType{t, bigEndian}, err == nil
	})
}

// filter turns each element into one of another type. Its functions get equal
// counts of aligned, little-endian elements.
type filter struct {
	encodeCheck
	decoded, encoded storedType
	encode, decode   func(dst, src []byte) error
	// exact is true if decoding gives back the very bits, whatever they mean.
	exact bool
	// fragile is true if decode may refuse what encode made, as where rounding leaves the decoded type's range.
	fragile bool
}

// newFilter reads the two types of a numcodecs filter. The second defaults to the first.
func newFilter(config Config, in Input, decodedKey, encodedKey string) (*filter, error) {
	decoded, err := config.storedType(decodedKey, in.storedType())
	if err != nil {
		return nil, err
	}
	encoded, err := config.storedType(encodedKey, decoded)
	if err != nil {
		return nil, err
	}
	if decoded.Size() == 0 || encoded.Size() == 0 {
		return nil, in.wrongType("elements of a fixed size")
	}
	f := &filter{decoded: decoded, encoded: encoded}
	if in.Encoded {
		f.note(config.require(decodedKey))
		return f, nil
	}
	if decoded.DType != in.DType && !sameIntegerBits(decoded.DType, in.DType) {
		return nil, badSetting(decodedKey, config[decodedKey], "the type of the elements, "+in.DType.String())
	}
	// In v3 the byte order belongs to the bytes codec.
	if decoded.bigEndian || encoded.bigEndian {
		f.note(fmt.Errorf("%w setting: zarr-python misreads big-endian types in the filters of Zarr v3", ErrUnsupported))
		f.decoded.bigEndian, f.encoded.bigEndian = false, false
	}
	return f, nil
}

func sameIntegerBits(a, b nd.DType) bool {
	x, xOK := number.Of(a)
	y, yOK := number.Of(b)
	return xOK && yOK && !x.Float && !y.Float && x.Bits == y.Bits
}

// holds refuses an Encoded chunk whose bytes are not numbers of type t. A v2
// filter takes them for its own type, so rounding would ruin any others.
func (in Input) holds(t storedType) error {
	got, _, ok := number.OfParts(in.DType)
	want, _, _ := number.OfParts(t.DType)
	if size, _ := mem.Product(in.DType.Size(), in.Shape...); size != in.Size || size == 0 {
		return fmt.Errorf("%w order: it rounds numbers, and an earlier codec has made other bytes of them", ErrUnsupported)
	}
	if !ok || got.DType != want.DType && !sameIntegerBits(got.DType, want.DType) || got.Size > 1 && in.BigEndian != t.bigEndian {
		return fmt.Errorf("%w type: it rounds %v, and is given %v", ErrUnsupported, t, in.storedType())
	}
	return nil
}

// numbers returns the types of the parts of the elements, and how many each has.
func (f *filter) numbers(allowComplex bool) (decoded, encoded number.Type, parts int, err error) {
	decoded, parts, decodedOK := number.OfParts(f.decoded.DType)
	encoded, encodedParts, encodedOK := number.OfParts(f.encoded.DType)
	if !decodedOK || !encodedOK || parts != encodedParts || parts > 1 && !allowComplex {
		err = f.wrongTypes()
	}
	return decoded, encoded, parts, err
}

func (f *filter) wrongTypes() error {
	return fmt.Errorf("%w types: %v stored as %v", ErrUnsupported, f.decoded.DType, f.encoded.DType)
}

// spareFill keeps the elements that hold the fill value from being rounded, so
// that an unwritten element reads the same in a stored chunk as in an absent one.
// It suits a filter that decodes by copying.
func (f *filter) spareFill(in Input) {
	if in.Fill.IsNull() || f.decoded.DType != in.DType || f.encoded.DType != in.DType {
		return
	}
	size := in.DType.Size()
	fill := aligned(in.Fill.Bits(), size)
	rounded := mem.Aligned(size)
	round := f.encode
	if err := round(rounded, fill); err == nil && bytes.Equal(rounded, fill) {
		return
	}
	f.encode = func(dst, src []byte) error {
		if err := round(dst, src); err != nil {
			return err
		}
		for at := 0; at < len(src); at += size {
			if bytes.Equal(src[at:at+size], fill) {
				copy(dst[at:], fill)
			}
		}
		return nil
	}
}

// bind returns the kind of codec that suits the input. Like zarr-python, it
// hands the fill value on unchanged, which only a sharding codec would notice.
func (f *filter) bind(in Input) any {
	if in.Encoded {
		if !f.exact {
			f.note(in.holds(f.decoded))
		}
		return bytesFilter{f}
	}
	out := f.encoded.DType
	if out == f.decoded.DType {
		return &arrayFilter{f, output{in.Shape, in.DType, in.Fill}}
	}
	fill, err := nd.NewFill(out, in.Fill.Value())
	if err != nil {
		fill, _ = nd.NewFill(out, nil)
	}
	return &arrayFilter{f, output{in.Shape, out, fill}}
}

func (f *filter) forward(dst, src []byte) error {
	if f.err != nil {
		return f.err
	}
	if err := number.Native(f.encode, dst, f.encoded.order(), src, f.decoded.order()); err != nil || !f.fragile {
		return err
	}
	scratch := mem.Borrow(len(src))
	defer scratch.Release()
	if err := f.backward(scratch.B, dst); err != nil {
		return fmt.Errorf("the rounded chunk could not be read back: %w", err)
	}
	return nil
}

func (f *filter) backward(dst, src []byte) error {
	return number.Native(f.decode, dst, f.decoded.order(), src, f.encoded.order())
}

func copyElements(dst, src []byte) error {
	copy(dst, src)
	return nil
}

// output is the chunk that an ArrayToArray encodes to.
type output struct {
	shape []int
	dtype nd.DType
	fill  nd.Fill
}

func (o output) Output() ([]int, nd.DType, nd.Fill) { return o.shape, o.dtype, o.fill }

// arrayFilter is a filter as an ArrayToArray.
type arrayFilter struct {
	*filter
	output
}

func (f *arrayFilter) EncodeArray(dst, src nd.Elements) error { return f.forward(dst.Bytes, src.Bytes) }

func (f *arrayFilter) DecodeArray(dst, src nd.Elements) error {
	return f.backward(dst.Bytes, src.Bytes)
}

// bytesFilter is a filter as a BytesToBytes.
type bytesFilter struct{ *filter }

func (f bytesFilter) EncodedType() (nd.DType, bool) { return f.encoded.DType, f.encoded.bigEndian }

func (f bytesFilter) EncodedBound(n int) (int, bool) {
	size, ok := mem.Product(n/f.decoded.Size(), f.encoded.Size())
	if !ok {
		return mem.MaxBytes, false
	}
	return size, true
}

func (f bytesFilter) Encode(dst, src []byte) ([]byte, error) {
	size, ok := f.EncodedBound(len(src))
	if !ok || len(src)%f.decoded.Size() != 0 {
		return nil, fmt.Errorf("%w: %d bytes are no array of %v", nd.ErrType, len(src), f.decoded.DType)
	}
	dst = whole.Resize(dst, size)
	return dst, f.forward(dst, src)
}

func (f bytesFilter) Decode(dst, src []byte) ([]byte, error) {
	size, ok := mem.Product(len(src)/f.encoded.Size(), f.decoded.Size())
	if !ok || len(src)%f.encoded.Size() != 0 {
		return nil, fmt.Errorf("%d bytes are no array of %v", len(src), f.encoded.DType)
	}
	dst, err := whole.Room(dst, size)
	if err != nil {
		return nil, err
	}
	return dst, f.backward(dst, src)
}
