// Package codec defines how chunks are encoded, and holds the built-in codecs.
//
// A chain of codecs turns a chunk into bytes: any number of [ArrayToArray] codecs, one
// [ArrayToBytes], and any number of [BytesToBytes]. A [Spec] names one and gives its settings. The
// command "gozarr codecs" lists them all. The packages imagecodecs and native add those of Python's
// imagecodecs.
//
// A codec of numcodecs has its id as its name in Zarr v2, and "numcodecs." before that in v3. Two
// ids are also the names of different v3 codecs, so in a Spec of either format "bitround" and
// "packbits" are the v3 codecs, and "numcodecs.bitround" and "numcodecs.packbits" are those of
// numcodecs.
//
// The codecs "bytes", "transpose" and "sharding_indexed" are part of the engine. "pickle" is
// refused, since reading a pickle can run any code.
//
// # Compressors
//
//   - zstd reads several frames in a row, skippable frames, frames that state no size, and any
//     window size, but no frame that needs a dictionary. In v2 its checksum is on unless "checksum"
//     is false.
//   - gzip and zlib read each other's streams, and several gzip members, but no stream that needs a
//     dictionary. For these two and zstd, truncated input, trailing bytes and a wrong checksum are
//     errors.
//   - blosc has blosclz, lz4, lz4hc, snappy, zlib and zstd, with byte and bit shuffle. It can
//     decode part of a chunk.
//   - lz4 and bz2 are those of numcodecs. GDAL's lz4 with "header": "NO" is refused.
//   - lzma has the xz, alone and raw formats and the delta filter, but no BCJ filters. A preset
//     sets only the dictionary size. "filters" are written only with "format" 3.
//   - blosc2, the id of ocf_blosc2 and python-blosc2, is only read.
//   - pcodec is only read, in every mode but the withdrawn GCD. It takes no big-endian type.
//   - hdf5_lz4, hdf5_bitshuffle, hdf5_zfp and hdf5_blosc2 are HDF5's filters, and are only read.
//
// # zfp
//
// zfpy, the v3 codec zfp and imagecodecs_zfp have every mode, for chunks of 1 to 4 axes. The v3
// codec reads but does not write narrow floats, unsigned values beyond the signed range,
// "fixed_accuracy" of integers, and "fixed_rate" without three axes, where zarrs counts the bits
// differently.
//
// In a lossy mode, a write is refused if a chunk has NaN or an infinity, if the tolerance would be
// broken, or if a fill value other than zero would read back as another number. So a NaN fill value
// fails wherever it pads a chunk.
//
// # Checksums
//
// crc32c, crc32 and adler32 may have either "location". fletcher32 and jenkins_lookup3 have no
// "prefix".
//
// # Filters
//
// The filters of numcodecs are shuffle, packbits, astype, fixedscaleoffset, delta, quantize and
// bitround. Those of v3 are packbits, bitround, scale_offset, cast_value and reshape.
//
//   - delta of floats is lossy, and a number after a NaN or an infinity is an error.
//   - fixedscaleoffset leaves a rounded value as it is when its chunk is encoded again, unless the
//     values' type cannot hold its steps: they are about as fine as a float's last bit, the stored
//     type is a narrower float, or the values are integers and the scale is a fraction above 0.5.
//   - quantize with a different "astype" is written only in v2.
//   - bitround keeps NaN, and rounds nothing out of its type's range. The v3 codec also takes
//     integers and complex numbers.
//   - The v3 packbits has another format than that of numcodecs. A value with bits above "last_bit"
//     is an error.
//   - cast_value is written only with a fill value that the cast preserves.
//
// The filters compute in the types that NumPy does, and give the same bits. Where NumPy would wrap
// or overflow a value that is too large for the stored type, the write fails with [nd.ErrType]. It
// also fails where a rounded value could not be read back, as when the largest int32 is stored as a
// float32.
//
// A v2 filter takes the bytes that reach it for its own "dtype". So one that rounds is written only
// where they are numbers of that type and byte order, and not after a shuffle, a checksum or a
// compressor. An integer delta may stand anywhere.
//
// A chunk that is partly written, or that passes the edge of the array, is padded with the fill
// value. So with fixedscaleoffset, a narrowing delta or astype, or categorize, choose a fill value
// that the filter can store. bitround, and quantize without another "astype", leave the elements
// that equal the fill value as they are, although numcodecs rounds them. A lossy codec that cannot
// store an exact fill value rounds it like any other, unless its description says otherwise.
//
// # Strings and objects
//
//   - vlen-utf8 and vlen-bytes are the usual ones. Writing a string that is not UTF-8 is an error.
//   - vlen-array gives each element as a []byte of little-endian items.
//   - json2 and msgpack2 hold only strings. 0 and null read as empty strings, unless the fill value
//     is other text. "gozarr cat" shows other objects of json2 as their JSON text.
//   - categorize refuses to write a string that is neither a label nor empty.
//
// vlen-array, json2, msgpack2, categorize and base64 are written only in v2, since zarr-python has
// no v3 name for them.
//
// # Codecs that hold other codecs
//
//   - conditional is written with all its codecs, except a compressor that does not make the chunk
//     smaller.
//   - n5_default reads blocks on the edge that are padded or cut, and writes them padded.
//
// Both exist only in v3. zarr-python lacks them, and also zfp, reshape and the v3 packbits and
// bitround. For cast_value it needs the package cast-value-rs.
//
// # Settings
//
// A setting that only the encoder needs, such as a level, never stops an array from being read. If
// it is wrong or not implemented, creating or writing the array fails. An unknown setting stops
// both reading and writing, unless it can only have tuned one of the built-in compressors. [Config]
// says how values may be spelled.
//
// # Memory
//
// Beside a chunk and its encoded form, each worker needs memory for the codecs. A call or a job
// runs only as many codecs at once as fit its budget, and always one. It goes by these estimates,
// which "go test ./codec -run WorkingMemory -v" compares with what a first call allocates:
//
//	Codec               To encode                           To decode
//	zstd to level 4     2.5 MiB                             512 KiB
//	zstd 5 and 6        6 MiB                               512 KiB
//	zstd 7 to 9         14 MiB                              512 KiB
//	zstd 10 to 15       56 MiB                              512 KiB
//	zstd from 16        34 MiB + 9 chunks, at most 106 MiB  512 KiB
//	gzip, zlib          3 MiB                               64 KiB
//	lz4                 512 KiB                             none
//	blosc               3 or 5 blocks + its compressor      3 blocks + its compressor
//	bz2                 2 MiB + 6.4 MB a level              1 MiB + 0.8 MB a level
//	lzma                2 MiB + 20 dictionaries             6 chunks
//	Brotli              8 windows + up to 32 MiB            4 chunks, at most 33 MiB
//	LZ4 frames          1 MiB + 4 blocks                    the same
//	pcodec                                                  4 MiB
//	checksums, shuffle  none                                none
//	filters, strings    1 chunk                             1 chunk
//	any other           1 MiB + 2 chunks                    the same
//
// Blosc needs five blocks for a chunk of several that is over 1 MiB, and its level 6 of zstd is
// zstd's own 11. An lzma dictionary is never larger than the chunk. From level 5, Brotli needs 160
// MiB. bz2, lzma, Brotli and LZ4 frames allocate for each call, so their figures allow for as much
// garbage again.
//
// # How far a chunk may expand
//
// A few stored bytes cannot claim more memory than their chunk needs.
//
//   - Bytes whose size follows from the chunk's must have exactly that size, or the error is
//     zarr.ErrDamaged.
//   - A stored chunk, what lies between two compressors, and a shard inside a compressor may have
//     twice the most that this project's encoders could make of the chunk, and 1 MiB more. Beyond
//     that, the error is zarr.ErrDamaged.
//   - Strings and bytes of variable length may have zarr.MaxChunkBytes, and under a limit on the
//     process's memory a quarter of that limit. Beyond that, the error is zarr.ErrLimit. Their
//     buffer grows as the stored bytes prove to need it.
//
// The same bounds apply to a compressed entry of a zip, and to an answer with a Content-Encoding. A
// shard gets 64 MiB more there, for gaps.
//
// # Your own codec
//
// Write one of the three kinds of codec, and [Register] a [Factory] for it before opening an array.
// The factory binds the codec to its [Input] once, when an array is opened, and should refuse
// settings that it does not know. [Bind] gives it another codec to build on. If decoded values may
// change when they are encoded again, pass [Lossy] to Register. A codec may also be an
// [EncodeChecker], a [SizeReader], a [RangeDecoder] or a [Retyper].
//
// A bound codec is used by many goroutines at once. It writes into memory that the caller supplies,
// and neither changes nor keeps its source.
//
// The package imports nd and the internal compressors and helpers, and no store or metadata.
package codec
