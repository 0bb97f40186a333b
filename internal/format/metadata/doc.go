// Package metadata turns the documents of Zarr v2 and v3 into one model, and back.
// The differences between the formats end here.
//
// Its functions are pure: package hierarchy loads and saves what they make. It
// imports the codec registry, and nothing that reads a store.
//
// # What is read leniently
//
// A spelling that has one meaning is accepted, wherever it occurs. An array that is spelled
// so can be written to, and its metadata stays as it is. A copy gets the standard spelling.
//
//   - Text: UTF-8 with or without a byte order mark, and UTF-16 with one; any line ends.
//   - JSON: bare NaN and Infinity; null for an optional key; null or [] for no attributes.
//   - Numbers: in quotes, or as 5.0 for an integer.
//   - Fill values: 0 for any type; "NaT"; a missing key; base64 without its trailing zeros; a list of
//     one value (netCDF-C 4.8.0); plain text for bytes (netCDF-C); {"re": 1, "im": 2} (Zarr.jl).
//     A number beyond a float's range is an infinity.
//   - Types: bytes, r64 and structured; complexf32 and complexf64 (Zarr.jl); NumPy's letters of
//     a fixed size, such as "<d" and "?"; a field that is an array of arrays.
//   - Codecs in v3: a bare name; endian for bytes; an empty list; the transpose order "F" or "C";
//     zlib for numcodecs.zlib and the like; a setting beside "configuration" instead of in it.
//   - Compressors in v2: raw (n5-zarr) and null (JZarr) for none; N5's "type" for "id", and its "useZlib".
//   - Settings of compressors: "YES" and "NO", Blosc's shuffles NONE, BYTE and BIT, and lzma's
//     "delta" (GDAL); byteshuffle (Java); a level above the highest.
//   - Consolidated metadata: paths with backslashes; zmetadata without its dot (zarr-python 2 with nested keys).
//   - Text in v2: "<U5" or "|S5" with the filter vlen-utf8 or vlen-bytes, as text or bytes of any length.
//   - A shuffle in v2: netCDF-C's "elementsize": "0", or 0 beside the attribute _nczarr_array, as the size of an element.
//   - Keys in v2: nested folders without "dimension_separator".
//   - Shapes: a chunk length of 0 on an empty axis; a bare number for a list of one (Rarr).
//   - Hierarchies: folders without metadata between groups; files that are no nodes.
//
// What would need a guess is refused: a fill value that does not fit its type, a byte order that is not
// stated, a chunk of the wrong size. So is any other shuffle with "elementsize": 0, which netCDF-C 4.10
// writes for whole elements and numcodecs takes for no shuffle. To read such an array from netCDF-C,
// put the element's size in bytes in its place.
//
// # What is not understood
//
// These are ignored:
//
//   - A key, codec, setting or storage transformer with "must_understand": false.
//   - A setting whose value is null.
//   - A setting of zstd, gzip, zlib, blosc, lz4, bz2, or lzma in a container, since each chunk states how to decode it.
//   - A key of .zarray or .zgroup, as v2 prescribes.
//
// With any other unknown codec or setting of one, an array can be described but not read or written.
// With any other unknown key, storage transformer, grid, key encoding or data type, or with
// a record that holds objects, it is refused when it is opened.
//
// Such an array does not stop work on its neighbours. It is listed, a copy carries its files as they are and
// says so if another layout was asked for, and a comparison looks at its stored bytes. A change of format is refused.
//
// # What is written
//
// Metadata is ASCII JSON with sorted keys. A rewrite keeps unknown keys and the exact digits of numbers.
// Where the specification and zarr-python name a type differently, the name is the one that zarr-python reads.
// Settings are spelled as every reader knows them: in v2, zstd has no "checksum", although its frames carry one.
//
// A null fill value in v2 reads as zeros, and the fill value 0 of v2 text as empty. Their chunks are always
// stored, since other readers may show an absent one differently. A NaN with a payload can be a fill value only in v3.
//
// A listed axis of a rectilinear grid grows by one chunk that holds all the new elements
// or, in a sharded array, by repeating its last length.
package metadata
