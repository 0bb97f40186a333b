package codec

import (
	"errors"
	"fmt"
	"math"

	"github.com/gozarr/zarr/internal/mem"
)

func init() {
	registry.entries = map[string]entry{
		"zstd":  {factory: newZstd},
		"gzip":  {factory: newGzip},
		"zlib":  {factory: newZlib},
		"blosc": {factory: newBlosc},
		"lz4":   {factory: newLZ4},
		"bz2":   {factory: newBZ2},
		"lzma":  {factory: newLZMA},

		"crc32c":          {factory: newCRC32C},
		"crc32":           {factory: newCRC32},
		"adler32":         {factory: newAdler32},
		"fletcher32":      {factory: newFletcher32},
		"jenkins_lookup3": {factory: newJenkins},

		"vlen-utf8":  {factory: newVlenUTF8},
		"vlen-bytes": {factory: newVlenBytes},
		"vlen-array": {factory: newVlenArray},
		"json2":      {factory: newJSON},
		"msgpack2":   {factory: newMsgpack},
		"categorize": {factory: newCategorize},

		"shuffle":            {factory: newShuffle},
		"base64":             {factory: newBase64},
		"delta":              {factory: newDelta, lossy: deltaIsLossy},
		"astype":             {factory: newAsType},
		"quantize":           {factory: newQuantize},
		"fixedscaleoffset":   {factory: newFixedScaleOffset},
		"numcodecs.bitround": {factory: newNumcodecsBitRound},
		"numcodecs.packbits": {factory: newPackBools},

		"bitround":     {factory: newBitRound},
		"packbits":     {factory: newPackBits},
		"reshape":      {factory: newReshape},
		"scale_offset": {factory: newScaleOffset},
		"cast_value":   {factory: newCastValue},
	}
}

// errDamaged is wrapped by the errors that blame a chunk's bytes.
var errDamaged = errors.New("damaged data")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errDamaged, fmt.Sprintf(format, args...))
}

// encodeCheck holds what is wrong with the settings that only an encoder needs.
type encodeCheck struct{ err error }

func (c encodeCheck) CheckEncode() error { return c.err }

// note keeps the first error.
func (c *encodeCheck) note(err error) {
	if c.err == nil {
		c.err = err
	}
}

// tuning returns an integer setting that only an encoder needs.
func (c *encodeCheck) tuning(config Config, key string, fallback, lo, hi int) int {
	n, err := config.intIn(key, fallback, lo, hi)
	c.note(err)
	return n
}

// count returns the number of elements in a chunk, or the largest int if there are more.
func (in Input) count() int {
	if n, ok := mem.Product(1, in.Shape...); ok {
		return n
	}
	return math.MaxInt
}

// needElements refuses a place in the chain at which the chunk is bytes already.
func (in Input) needElements() error {
	if in.Encoded {
		return fmt.Errorf("%w order: it takes an array, and an earlier codec has made bytes of it", ErrUnsupported)
	}
	return nil
}

// wrongType refuses the type of the input.
func (in Input) wrongType(want string) error {
	return fmt.Errorf("%w type: it takes %s, not %v", ErrUnsupported, want, in.DType)
}

// onlyV2 refuses to write a v3 array with a codec that has no v3 name in Python.
func (in Input) onlyV2() error {
	if in.Format == 2 {
		return nil
	}
	return fmt.Errorf("%w for writing in Zarr v3, where zarr-python cannot read it", ErrUnsupported)
}
