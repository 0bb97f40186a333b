// Package native registers the codecs that run in their makers' C libraries: JPEG 2000, JPEG XL,
// JPEG-LS, LERC and WavPack. Import it for that effect:
//
//	import _ "github.com/gozarr/zarr/codec/native"
//
// It needs no cgo. Each library is loaded when an array first needs it, and if it is absent the
// error says what to install. A program that imports this package is no longer static. It works on
// Linux, and is built but has not been run on macOS.
//
// Headers are checked against the chunk before C sees them, but the libraries are not memory-safe.
// Do not use them on files that you do not trust.
//
// # Codecs
//
// Each is given with Debian's package for its library.
//
//   - imagecodecs_jpeg2k (libopenjp2-7) reads up to 31 bits, and writes about 24. It has no
//     palettes, and does not write "tile" or SYCC. Python reads its own chunks with leading planes
//     back scrambled, while this package returns what was written.
//   - imagecodecs_htj2k (libopenjp2-7) is only read, with up to 31 bits.
//   - imagecodecs_jpegxl (libjxl0.7) takes uint8, uint16, float16 and float32. It needs libjxl 0.7
//     to 0.12, of which those two are tested.
//   - imagecodecs_jpegls (libcharls2) takes uint8 and uint16, and is written with 1, 3 or 4
//     channels.
//   - imagecodecs_lerc and tiff_lerc (liblerc4) lack LERC 1, and the second is only read. Masked
//     floats read as NaN, as in GDAL, and masked integers as the fill value, where imagecodecs
//     gives 0. A chunk with NaN is stored uncompressed.
//   - imagecodecs_wavpack and wavpack (libwavpack1) hold the same streams. The second is the id of
//     wavpack-numcodecs, and is written only in v2.
//
// # Lossy settings
//
// Lossy JPEG XL refuses NaN. LERC, JPEG-LS and WavPack store a chunk exactly if rounding would move
// a fill value other than zero.
//
// The package imports codec and what lies below it.
package native
