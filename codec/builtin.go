package codec

import (
	"errors"
	"fmt"
	"math"

	"github.com/gozarr/zarr/internal/sys/mem"
)

func init() {
	registry.entries = map[string]entry{
		"zstd":  {factory: newZstd, normalize: normalizeZstd},
		"gzip":  {factory: newGzip, normalize: normalizeGzip},
		"zlib":  {factory: newZlib, normalize: normalizeLevel},
		"blosc": {factory: newBlosc, normalize: normalizeBlosc},
		"lz4":   {factory: newLZ4, normalize: normalizeLZ4},
		"bz2":   {factory: newBZ2, normalize: normalizeLevel},
		"lzma":  {factory: newLZMA, normalize: normalizeLZMA},

		"crc32c":          {factory: newCRC32C, settings: []string{"location"}},
		"crc32":           {factory: newCRC32, settings: []string{"location"}},
		"adler32":         {factory: newAdler32, settings: []string{"location"}},
		"fletcher32":      {factory: newFletcher32, settings: []string{}},
		"jenkins_lookup3": {factory: newJenkins, settings: []string{"initval", "prefix"}},

		"vlen-utf8":  {factory: newVlenUTF8, settings: []string{}},
		"vlen-bytes": {factory: newVlenBytes, settings: []string{}},
		"vlen-array": {factory: newVlenArray, settings: []string{"dtype"}},
		"json2":      {factory: newJSON, settings: jsonSettings},
		"msgpack2":   {factory: newMsgpack, settings: []string{"raw", "use_bin_type", "use_single_float"}},
		"categorize": {factory: newCategorize, settings: []string{"labels", "dtype", "astype"}},

		"shuffle":            {factory: newShuffle, settings: []string{"elementsize"}},
		"base64":             {factory: newBase64, settings: []string{}},
		"delta":              {factory: newDelta, settings: []string{"dtype", "astype"}, lossy: deltaIsLossy},
		"astype":             {factory: newAsType, settings: []string{"encode_dtype", "decode_dtype"}},
		"quantize":           {factory: newQuantize, settings: []string{"digits", "dtype", "astype"}},
		"fixedscaleoffset":   {factory: newFixedScaleOffset, settings: []string{"scale", "offset", "dtype", "astype"}},
		"numcodecs.bitround": {factory: newNumcodecsBitRound, settings: []string{"keepbits"}},
		"numcodecs.packbits": {factory: newPackBools, settings: []string{}},

		"bitround":     {factory: newBitRound, settings: []string{"keepbits"}},
		"packbits":     {factory: newPackBits, settings: []string{"first_bit", "last_bit", "padding_encoding"}},
		"reshape":      {factory: newReshape, settings: []string{"shape"}},
		"scale_offset": {factory: newScaleOffset, settings: []string{"scale", "offset"}},
		"cast_value":   {factory: newCastValue, settings: []string{"data_type", "rounding", "out_of_range", "scalar_map"}},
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
