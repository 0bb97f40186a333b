package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/compress/zfp"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/numeric/kernel"
)

func init() {
	registry.Add("hdf5_zfp", registry.Entry{
		Factory: Factory(newHDF5ZFP), Kind: registry.Compressor, Writing: registry.NotWritten, Settings: []string{"values"},
		Lossy: func(config map[string]any) bool {
			c, err := readHDF5ZFP(config)
			return err != nil || !c.mode.IsLossless()
		},
	})
}

// hdf5ZFP is filter 32013, H5Z-ZFP. Its chunks have no header. That stands in the filter's
// values after the first, which has versions, as the words of the machine that wrote it.
type hdf5ZFP struct {
	hdf5Only
	field zfp.Field
	mode  zfp.Mode
	size  int
	// The filter takes only data in the byte order of its machine.
	bigEndian bool
}

func newHDF5ZFP(config Config, _ Input) (any, error) { return readHDF5ZFP(config) }

func readHDF5ZFP(config Config) (c hdf5ZFP, err error) {
	values, ok := asList(config["values"])
	var header []byte
	for i := 1; ok && i < len(values); i++ {
		var word float64
		word, ok = asFloat(values[i])
		header = binary.LittleEndian.AppendUint32(header, uint32(int64(word)))
	}
	if !ok {
		return c, badSetting("values", config["values"], "a list of integers")
	}
	c.field, c.mode, _, err = zfp.FullHeader.Read(header, c.field, c.mode)
	if c.bigEndian = errors.Is(err, zfp.ErrSignature); c.bigEndian {
		kernel.Swap(header, header, 4)
		c.field, c.mode, _, err = zfp.FullHeader.Read(header, c.field, c.mode)
	}
	if err == nil {
		c.size, err = c.field.Size()
	}
	if err != nil {
		return c, fmt.Errorf(`%w setting: "values" holds no header: %w`, ErrUnsupported, err)
	}
	return c, nil
}

func (hdf5ZFP) WorkingMemory(int, bool) int { return 0 }

func (c hdf5ZFP) EncodedBound(n int) (int, bool) {
	// No chunk of another size decodes, and the header's shape must not make a buffer large.
	if n < c.size {
		return n, false
	}
	return zfp.Bound(c.field, c.mode), false
}

func (c hdf5ZFP) Encode(_, _ []byte) ([]byte, error) { return nil, c.CheckEncode() }

func (c hdf5ZFP) Decode(dst, src []byte) ([]byte, error) {
	dst, err := whole.Room(dst, c.size)
	if err != nil {
		return nil, err
	}
	if err := zfp.Decode(dst, src, 0, c.field, c.mode); err != nil {
		return nil, err
	}
	if c.bigEndian {
		kernel.Swap(dst, dst, c.field.Type.Size())
	}
	return dst, nil
}
