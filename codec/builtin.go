package codec

import (
	"cmp"
	"fmt"
	"hash/adler32"
	"hash/crc32"
	"math"

	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/sys/mem"
)

func init() {
	type entry = registry.Entry
	const prefixed, sharesID, onlyV3 = registry.PrefixedInV3, registry.SharesID, registry.OnlyV3
	const inV2 = registry.WrittenInV2

	compressor := func(name string, factory Factory, formats registry.Formats, normalize func(*Spec, int)) {
		registry.Add(name, entry{
			Factory: factory, Kind: registry.Compressor, Formats: formats, NeverRefuses: true, Normalize: normalizer(normalize),
		})
	}
	compressor("zstd", newZstd, registry.SameName, normalizeZstd)
	compressor("gzip", newGzip, registry.SameName, normalizeGzip)
	compressor("blosc", newBlosc, registry.SameName, normalizeBlosc)
	compressor("zlib", newZlib, prefixed, normalizeLevel)
	compressor("lz4", newLZ4, prefixed, normalizeLZ4)
	compressor("bz2", newBZ2, prefixed, normalizeLevel)
	compressor("lzma", newLZMA, prefixed, normalizeLZMA)

	// The other codecs refuse any setting that is not listed.
	add := func(kind registry.Kind, name string, factory Factory, e entry, settings ...string) {
		e.Kind = kind
		e.Factory = factory
		e.Settings = append([]string{}, settings...)
		registry.Add(name, e)
	}
	add(registry.Compressor, "base64", newBase64, entry{Writing: inV2, NeverRefuses: true})
	add(registry.Compressor, "hdf5_lz4", newHDF5LZ4, entry{Writing: registry.NotWritten})
	add(registry.Compressor, "hdf5_bitshuffle", newHDF5Bitshuffle, entry{Writing: registry.NotWritten}, "elementsize", "blocksize", "compressor")
	add(registry.Compressor, "conditional", newConditional, entry{Formats: onlyV3, Lossy: nestedIsLossy}, "codecs", "header_bits")
	add(registry.Shuffle, "shuffle", newShuffle, entry{Formats: prefixed, NeverRefuses: true}, "elementsize")

	add(registry.Checksum, "crc32c", checksum("crc32c", "end", crc32c), entry{NeverRefuses: true}, "location")
	add(registry.Checksum, "crc32", checksum("crc32", "start", crc32.ChecksumIEEE), entry{Formats: prefixed, NeverRefuses: true}, "location")
	add(registry.Checksum, "adler32", checksum("adler32", "start", adler32.Checksum), entry{Formats: prefixed, NeverRefuses: true}, "location")
	add(registry.Checksum, "fletcher32", newFletcher32, entry{Formats: prefixed})
	add(registry.Checksum, "jenkins_lookup3", newJenkins, entry{Formats: prefixed}, "initval", "prefix")

	add(registry.Serializer, "vlen-utf8", newVlenUTF8, entry{})
	add(registry.Serializer, "vlen-bytes", newVlenBytes, entry{NeverRefuses: true})
	add(registry.Serializer, "vlen-array", newVlenArray, entry{Writing: inV2}, "dtype")
	add(registry.Serializer, "json2", newJSON, entry{Writing: inV2}, jsonSettings...)
	add(registry.Serializer, "msgpack2", newMsgpack, entry{Writing: inV2}, "raw", "use_bin_type", "use_single_float")
	add(registry.Serializer, "categorize", newCategorize, entry{Writing: inV2}, "labels", "dtype", "astype")
	add(registry.Serializer, "packbits", newPackBits, entry{Formats: onlyV3}, "first_bit", "last_bit", "padding_encoding")
	add(registry.ArrayCompressor, "n5_default", newN5, entry{Formats: onlyV3, Lossy: nestedIsLossy}, "codecs")

	add(registry.Filter, "delta", newDelta, entry{Formats: prefixed, Lossy: deltaIsLossy}, "dtype", "astype")
	add(registry.Filter, "astype", newAsType, entry{Formats: prefixed}, "encode_dtype", "decode_dtype")
	add(registry.Filter, "quantize", newQuantize, entry{Formats: prefixed}, "digits", "dtype", "astype")
	add(registry.Filter, "fixedscaleoffset", newFixedScaleOffset, entry{Formats: prefixed, Lossy: scalingIsLossy}, "scale", "offset", "dtype", "astype")
	add(registry.Filter, "numcodecs.bitround", newNumcodecsBitRound, entry{Formats: sharesID}, "keepbits")
	add(registry.Filter, "numcodecs.packbits", newPackBools, entry{Formats: sharesID})
	add(registry.Filter, "bitround", newBitRound, entry{}, "keepbits")
	add(registry.Filter, "reshape", newReshape, entry{Formats: onlyV3}, "shape")
	add(registry.Filter, "scale_offset", newScaleOffset, entry{Formats: onlyV3}, "scale", "offset")
	add(registry.Filter, "cast_value", newCastValue, entry{Formats: onlyV3, Lossy: castIsLossy},
		"data_type", "rounding", "out_of_range", "scalar_map")
}

// encodeCheck holds what is wrong with the settings that only an encoder needs.
type encodeCheck struct{ err error }

func (c encodeCheck) CheckEncode() error { return c.err }

// note keeps the first error.
func (c *encodeCheck) note(err error) { c.err = cmp.Or(c.err, err) }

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
