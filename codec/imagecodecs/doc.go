// Package imagecodecs registers codecs of the Python package of that name, as "imagecodecs_png",
// "imagecodecs_lzw" and so on. Import it for that effect:
//
//	import _ "github.com/gozarr/zarr/codec/imagecodecs"
//
// A setting that is not implemented is refused: when the array is opened if it could change the
// decoded values, and otherwise when it is written. Settings under which Python misreads its own
// chunks are not written either. Package native has six more codecs, and "gozarr codecs" says what
// each of the rest would need. The names below leave out "imagecodecs_".
//
// # Compressors
//
//   - zlib, zlibng, isal, zstd, blosc, bz2, lzma, lz4, lz4f, lz4h5, snappy, lzw, packbits, chunked
//     and checksum are read and written.
//   - deflate is not written "raw", lzf not without "header", and brotli not with a "mode".
//   - zopfli is written as zlib at level 9, pglz with "header", and zstd1 without "samples".
//   - blosc2 can decode part of a chunk. It has no plugin compressors, ndcell or ndmean, and
//     trunc_prec is not written.
//   - aec is written in whole blocks at ratios under 8:1, and szip with "header".
//   - zfp is described in package codec.
//   - b2nd, pcodec and lzo are only read.
//
// # Filters and packed numbers
//
//   - bitorder, byteshuffle, floatpred, delta and xor are read and written. In v2 the last four
//     need "shape" and "dtype". delta takes only "dist" 1.
//   - bitshuffle of items of several bytes is not written in v3, since Python reads those back only
//     in v2 with a compressor after them.
//   - packints, rcomp, plio, bfloat16, float24 and quantize refuse a value that does not fit.
//
// # Images
//
//   - png and spng have 8 or 16 bits and 1 to 4 channels, and are written with "level" and
//     "filter".
//   - qoi, gif, uncompressed bmp, and apng of whole frames are read and written.
//   - webp has one frame. It is written only lossless, without "level" or "method", and larger than
//     libwebp makes it.
//   - jpeg is read also if it is lossless or has 12 bits, with 1 to 4 channels, "tables", "header"
//     and colour spaces. Lossy samples differ from libjpeg's by a few steps. It is written with 8
//     bits, as gray or 4:2:0.
//   - ljpeg is written with one channel.
//   - dicomrle, eer, ccittfax3 and ccittfax4 are only read. "t4options" is refused, and so is an
//     incomplete EER frame.
//
// # Order F
//
// For a v2 array in order F, most codecs of imagecodecs store a chunk in order C, so Python reads
// its own arrays back scrambled. A chunk is refused if its header states a shape that shows this.
// Nothing shows it in a square image of one channel, or under a plain compressor such as zstd. Those
// are read as the metadata says, which is also how Python reads them, and is right for other writers.
//
// The package imports codec and what lies below it, and the image libraries that package zarr must
// not link.
package imagecodecs
