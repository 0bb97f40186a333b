// Package zipstore keeps a store in a zip archive, which is itself an object of any other store.
//
// # Reading
//
// [Open] reads the directory, and each read then takes a range. So a window of a shard in a remote
// zip fetches little more than that window. Entries may be stored, or compressed with Deflate,
// Deflate64, bzip2, LZMA or Zstandard, with or without zip64. A compressed entry is read whole.
//
// If a node was zipped from outside, its enclosing folder is the root. Names may be in UTF-8, in
// Info-ZIP's Unicode Path field or in code page 437, and may be Windows paths. Reading a symbolic
// link is an error. So is listing one that lies where a node or chunks could be, unless it leads to
// a file of the archive.
//
// # Checksums
//
// An entry's CRC is checked as soon as all of it has been read, in however many pieces, so the read
// that completes a damaged entry fails. Nobody reads the padding of an uncompressed chunk at an
// array's edge. So a read from an entry's first byte also fetches the rest for the check, if that
// is at most 64 MiB, or 4 MiB in a remote zip. A local entry is also completed once four fifths of
// it have been read. A zip has no checksum for less than an entry, so any other window of a stored
// entry is checked only by the array's own codecs.
//
// # Writing
//
// After [Edit], changes wait in a temporary file, beside the archive if that is local.
// [Writer.Commit] writes a whole new archive with one entry for each key, and replaces the old one
// in one step. So a change costs a copy of the archive. The copy checks the CRC of each entry that
// it carries over, so a damaged entry must be replaced or deleted first. Every zarr.json comes
// first, as OME-Zarr's .ozx asks.
//
// The package imports package store, and no store in particular.
package zipstore
