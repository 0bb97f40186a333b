package codec

import (
	"errors"
	"io"

	"github.com/gozarr/zarr/nd"
)

// ErrUnsupported reports a codec that is not registered, or one that cannot
// encode or cannot take the given settings.
var ErrUnsupported = errors.New("unsupported codec")

// Spec names a codec and gives its settings, as metadata does.
type Spec struct {
	Name   string
	Config Config
}

// Input describes the chunks that a codec will encode.
type Input struct {
	// Format is the array's Zarr format, 2 or 3.
	Format int
	// Shape, DType and Fill describe the chunk, which is in C order. Once it
	// is Encoded they tell what the bytes hold, as far as that is known.
	Shape []int
	DType nd.DType
	Fill  nd.Fill
	// Encoded is true if an earlier codec has turned the chunk into bytes, so
	// that only a BytesToBytes codec can follow. The filters of a v2 array of
	// fixed-size elements are bound in this way.
	Encoded bool
	// Size is the number of bytes in an Encoded chunk, or -1 if it varies.
	Size int
	// BigEndian is true if the numbers in an Encoded chunk are big-endian.
	BigEndian bool
	// After names the last codec before this one, other than "bytes", "transpose"
	// and "sharding_indexed", as the metadata spells it. It is empty if there is none.
	// A lossy codec can tell by it that its input is not the array's values, as after "delta".
	After string
}

// Factory checks a codec's settings and binds them to its input. It returns an
// [ArrayToArray], an [ArrayToBytes] or a [BytesToBytes].
type Factory func(config Config, in Input) (any, error)

// ArrayToArray is a codec that changes a chunk's values, type or shape.
// Chunks are whole, packed, little-endian and in C order.
type ArrayToArray interface {
	// Output returns the shape, type and fill value of an encoded chunk.
	Output() (shape []int, dtype nd.DType, fill nd.Fill)
	EncodeArray(dst, src nd.Elements) error
	DecodeArray(dst, src nd.Elements) error
}

// ArrayToBytes is a codec that turns a chunk into bytes.
type ArrayToBytes interface {
	// EncodedSize returns the size of every encoded chunk, or -1 if it varies.
	EncodedSize() int
	// EncodeElements encodes src into dst[:0], growing it only if it is too
	// small, and returns the result.
	EncodeElements(dst []byte, src nd.Elements) ([]byte, error)
	// DecodeElements sets every element of dst, or fails. Strings and blobs
	// must not alias src.
	DecodeElements(dst nd.Elements, src []byte) error
}

// BytesToBytes is a codec that compresses, filters or checks bytes.
type BytesToBytes interface {
	// EncodedBound returns the most that n bytes encode to, and whether they
	// always encode to exactly that.
	EncodedBound(n int) (bound int, exact bool)
	// Encode encodes src into dst[:0], which has room for the bound, and
	// returns the result.
	Encode(dst, src []byte) ([]byte, error)
	// Decode returns the decoded bytes: the start of dst, or a part of src if
	// they stand there already. It writes nothing beyond len(dst), and fails
	// with [io.ErrShortBuffer] if that is too little.
	Decode(dst, src []byte) ([]byte, error)
}

// SizeReader is a [BytesToBytes] codec whose header may state the decoded size.
type SizeReader interface {
	// DecodedSize reports false unless src states a size that it could really decode to.
	DecodedSize(src []byte) (n int, ok bool)
}

// RangeDecoder is a [BytesToBytes] codec that can decode part of a chunk from part of its bytes.
type RangeDecoder interface {
	// DecodeRange fills dst with the decoded bytes from off on. src has
	// srcSize bytes and must decode to decodedSize.
	DecodeRange(dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error
}

// Retyper is a [BytesToBytes] codec whose output holds another type than its
// input. The next codec is bound to that type.
type Retyper interface {
	EncodedType() (dtype nd.DType, bigEndian bool)
}

// EncodeChecker is a codec of any kind that may be able to decode only: it has
// no encoder, or a setting that matters only for encoding is wrong. Such a
// codec is bound all the same, so that the array can be read.
type EncodeChecker interface {
	// CheckEncode returns why nothing can be encoded, or nil. It is called
	// before an array is created or written.
	CheckEncode() error
}
