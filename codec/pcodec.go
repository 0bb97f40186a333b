package codec

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gozarr/zarr/internal/compress/pco"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

func init() {
	entry := registry.Entry{
		Factory: Factory(newPcodec), Kind: registry.ArrayCompressor, Formats: registry.PrefixedInV3, Writing: registry.NotWritten,
	}
	registry.Add("pcodec", entry)
	entry.Formats = registry.OnlyV3
	registry.Add("https://codec.zarrs.dev/array_to_bytes/pcodec", entry) // the name that zarrs wrote at first
}

var errPcodecEncode = fmt.Errorf("%w for writing: it can only be read", ErrUnsupported)

// pcodec checks that a stream has the chunk's type.
type pcodec struct {
	encodeCheck
	want pco.Type
	// bitRounded is true after bitround, which in Python hands floats on as integers of their size.
	bitRounded bool
}

// newPcodec ignores its settings. They only tuned the encoder, and differ between its releases.
func newPcodec(_ Config, in Input) (any, error) {
	want, ok := pcodecType(in.DType)
	if !ok || in.BigEndian {
		return nil, in.wrongType("little-endian numbers")
	}
	c := pcodec{encodeCheck{errPcodecEncode}, want, strings.TrimPrefix(in.After, registry.Prefix) == "bitround"}
	if in.Encoded {
		return pcodecStage{c}, nil
	}
	return pcodecSerializer{c}, nil
}

// pcodecType returns the type of the stream that holds a chunk. Where pcodec lacks
// the chunk's own, zarrs stores the parts of complex numbers, and the bits of any other.
func pcodecType(dtype nd.DType) (t pco.Type, ok bool) {
	if dtype.Kind() == nd.KindComplex {
		dtype, _ = dtype.Elem()
	}
	t = pco.Type{Kind: 'u', Size: dtype.Size()}
	switch dtype.Kind() {
	case nd.KindInt, nd.KindDatetime, nd.KindTimedelta:
		t.Kind = 'i'
	case nd.KindFloat:
		if dtype == nd.Float16 || t.Size > 2 {
			t.Kind = 'f'
		}
	case nd.KindUint:
	default:
		return t, false
	}
	return t, dtype.Bits() == 8*t.Size
}

// WorkingMemory allows for the largest tables, and for the windows that encoders choose.
func (pcodec) WorkingMemory(size int, _ bool) int { return 2*mib + min(2*size, 2*mib) }

func (c pcodec) decode(dst, src []byte) (int, error) {
	n, got, err := pco.Decode(dst, src)
	asIntegers := c.bitRounded && c.want.Kind == 'f' && got == pco.Type{Kind: 'i', Size: c.want.Size}
	if got != c.want && got != (pco.Type{}) && !asIntegers {
		return 0, fmt.Errorf("the pcodec stream holds %v instead of %v", got, c.want)
	}
	return n, err
}

// pcodecSerializer is pcodec in Zarr v3.
type pcodecSerializer struct{ pcodec }

func (pcodecSerializer) EncodedSize() int { return -1 }

func (c pcodecSerializer) EncodeElements([]byte, nd.Elements) ([]byte, error) { return nil, c.err }

func (c pcodecSerializer) DecodeElements(dst nd.Elements, src []byte) error {
	n, err := c.decode(dst.Bytes, src)
	if errors.Is(err, io.ErrShortBuffer) || err == nil && n != len(dst.Bytes) {
		return fmt.Errorf("the pcodec stream does not hold the chunk's %d numbers", len(dst.Bytes)/c.want.Size)
	}
	return err
}

// pcodecStage is pcodec in Zarr v2.
type pcodecStage struct{ pcodec }

// EncodedBound allows for pages of few numbers, each with its own metadata.
func (pcodecStage) EncodedBound(n int) (int, bool) { return 2*n + kib, false }

func (pcodecStage) EncodedType() (nd.DType, bool) { return nd.Uint8, false }

func (c pcodecStage) Encode(_, _ []byte) ([]byte, error) { return nil, c.err }

func (c pcodecStage) Decode(dst, src []byte) ([]byte, error) {
	n, err := c.decode(dst, src)
	return whole.First(dst, n, err)
}
