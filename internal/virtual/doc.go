// Package virtual shows a file of another format as a read-only Zarr hierarchy.
//
// The reader of a format parses only metadata. As a [Source], it describes each
// node and says where each chunk lies. [Store] makes documents and objects of
// that, so values take the one read path: in parallel, and by ranges.
//
// It imports the metadata model and the stores' interfaces.
//
// # Opening a file
//
// A remote location is first asked for as a file if one of its elements has the suffix of a known format, and none
// ends in ".zarr". Any other is tried as a file only if no Zarr node is there, so plain Zarr costs no further request.
// The request that opens a file brings its first 256 KiB. Other metadata comes in blocks of 64 KiB, of which
// 32 MiB are kept. A change to a local file is detected by its size and time.
//
// Contiguous values are shown as chunks of up to 256 KiB, or 1 MiB if remote, which a copy does not carry over.
// Where a copy keeps both chunks and codecs, each chunk is checked and keeps its bytes.
//
// A name that no Zarr node can have is escaped as in a URL, with a warning: "a/b" becomes "a%2Fb". An array of
// structs with a field that is an array is shown in Zarr v2, so its group can be copied only to that format.
// A file may have 1,048,576 groups and arrays, nested 100 deep.
//
// # Attributes
//
// One number or text is a JSON number or string, and several are a list. A float32 gets the digits of the float64
// that equals it. Text is UTF-8 without NULs; other bytes become U+FFFD, with a warning.
//
// _FillValue becomes the fill value, and stays an attribute in the form that xarray reads from v3. In a copy to v2 it
// is the fill value alone. That of a string becomes missing_value too, and that of a char only the fill value.
// One that the variable's type cannot hold is left out, with a warning.
//
// # NetCDF-3
//
// The type char is S1. A dimension without a variable is not shown, nor is which one is unlimited. A streamed file
// has as many records as its size holds. A file is refused if it lacks a value that its header promises, or if two variables
// overlap. The header may take 64 MiB, with 1,048,576 dimensions, variables and attributes, and 4,194,304 numbers in attributes.
//
// # HDF5 and NetCDF-4
//
// Every superblock, object header, group format, layout and chunk index is read, and metadata checksums are checked.
// Filters may come in any order, and single chunks may skip them.
//
//   - Integers, IEEE floats, bitfields and opaque data keep their type. Other floats become the smallest IEEE type that holds them.
//   - A string is S<n>, or string if its length varies.
//   - An enum is its base type, with a warning that the names are lost. h5py's bools are bool.
//   - A compound is a struct without padding. h5py's r and i are a complex number. An array type adds axes.
//   - Dimension scales name the axes. Their bookkeeping attributes, and NetCDF-4's, are hidden.
//     Named types, and NetCDF dimensions without a variable, are no members.
//   - A NetCDF variable that is shorter than its unlimited dimension is padded with its fill value.
//   - _FillValue is the fill value, unless unwritten chunks might then read differently than in HDF5.
//
// These are left out and named: external links, external storage and virtual datasets; links that lead nowhere, in a
// loop or to a group above them; references, variable-length sequences, compounds with variable-length strings, time types,
// numbers over 64 bits and null dataspaces; groups whose links are compressed; and attributes that JSON cannot hold.
//
// A file is refused if its superblock says that it is longer, or that the family or multi driver has split it. So is one that
// is marked as open for writing, without SWMR. As in HDF5, that mark counts before version 3 of the superblock only
// together with the writer's lock, which shows only on a local file.
//
// One metadata structure may take 1 GiB, a node's attributes 128 MiB, and a chunk that must be converted 512 MiB.
// Types nest 32 deep, and a name may lead through 16 soft links.
//
// # TIFF
//
// Series come from the description that tifffile, OME or ImageJ wrote, or from a MetaMorph stack. Otherwise like pages
// form a series, along the axis i. An unknown axis is q. Reduced pages, pyramid levels and SubIFDs are left out with a
// warning, and so is a description that does not fit the pages.
//
// Strips and tiles are read in both planar and byte orders, with both predictors. Samples may be integers, floats, complex
// floats, single bits, or unsigned with depths such as 4 and 12. Of fax, Group 4 is read, and Group 3 without options.
// These are refused by name: JPEG XR, old-style JPEG, LogLuv and other compressions; 24-bit samples, mixed depths, complex
// integers, and subsampled YCbCr outside JPEG; and classic files over 4 GiB, except a stack with one directory.
//
// White-is-zero is not applied. JPEG's YCbCr becomes RGB, and so does JPEG 2000's if it is subsampled. A pixel that LERC masks
// is NaN, transparent or the no-data value, or else an error. An absent tile, or an OME plane that was never
// written, reads as the fill value. A copy keeps tiles as its chunks, but not strips. The attributes are:
//
//   - pixel_size and pixel_unit: the step along each axis, and its unit as OME-Zarr spells it.
//   - name, channel_names and channel_colors, and ome_xml on the group: what OME, ImageJ or GDAL states.
//   - photometric, colormap, resolution, description, software and others: the fields of the series' first page.
//   - _CRS, crs, proj:code, spatial:transform and geotiff_keys: georeferencing.
//   - _FillValue, scale_factor, add_offset, units and gdal_metadata: GDAL's nodata and band metadata.
//
// A rotated grid has no coordinates x and y. A coordinate system without an EPSG code is written as WKT if its datum and
// projection are common ones. Any other stays only in geotiff_keys, with a warning. Control points and RPCs stay in attributes.
//
// A file may have 16,777,216 pages, 256 MiB in one field, and 2 GiB in a strip or tile that no codec chain describes.
//
// # NumPy
//
// A .npz is a zip with .npy files and no Zarr document. A slash in a name makes a group, and other entries are named
// and left out. An uncompressed array is read by ranges. Up to 16 MiB of expanded arrays stay in memory.
//
// # kerchunk
//
// A key without a reference reads as the fill value, and so do the chunks of a Parquet record that has no file.
// A target that changes while ranges of it are in use is an error. Overwriting refuses to remove what the references lead to.
// The option Allow of package location says which targets may be reached, and where credentials go.
//
// Templates and "gen" may use whole numbers, quoted text, variables, brackets, the operators + - * // % and ~, formats such as
// '%03d' % i, and calls such as f(c='text'). Other Jinja is refused. So are compressed JSON, chained URLs such as
// zip://...::s3://..., web targets with %2F or a backslash, Zarr v3 in Parquet, and Parquet compression other than zstd and Snappy.
//
//	JSON                             a quarter of the memory; it is held as text, with 24 more bytes for each reference
//	"gen"                            4,194,304 references, and 512 MiB of text
//	A Parquet record                 16,777,216 rows, and 1 GiB
//	Cached Parquet records           an eighth of the default memory budget
//	Listing an array over HTTP       65,536 Parquet records
package virtual
