package sweep

import (
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
)

// bind stores a bound codec, which must be of the kind C.
func bind[C any](into *C, spec codec.Spec, in codec.Input) error {
	bound, err := codec.Bind(spec, in)
	if err != nil {
		return err
	}
	var ok bool
	*into, ok = bound.(C)
	if !ok {
		return fmt.Errorf("%w: codec %q is out of place", ErrFormat, spec.Name)
	}
	return nil
}

// decompress decodes a chunk whose size no metadata gives.
func decompress(c codec.BytesToBytes, stored []byte) ([]byte, error) {
	size := min(4*len(stored)+256, pickleLimit)
	if sized, ok := c.(codec.SizeReader); ok {
		if stated, ok := sized.DecodedSize(stored); ok {
			size = max(stated, 1)
		}
	}
	for ; size > 0 && size <= pickleLimit; size *= 2 {
		data, err := c.Decode(make([]byte, size), stored)
		if err == nil {
			return data, nil
		} else if !errors.Is(err, io.ErrShortBuffer) {
			return nil, fmt.Errorf("%w: %w", zarr.ErrDamaged, err)
		}
	}
	return nil, fmt.Errorf("its decoded size is %w of %d bytes", zarr.ErrLimit, pickleLimit)
}

func compress(c codec.BytesToBytes, data []byte) ([]byte, error) {
	if checker, ok := c.(codec.EncodeChecker); ok {
		if err := checker.CheckEncode(); err != nil {
			return nil, err
		}
	}
	bound, _ := c.EncodedBound(len(data))
	return c.Encode(make([]byte, 0, bound), data)
}
