// Package convention knows what a hierarchy means to the programs that build on
// Zarr: xarray and CF, OME-Zarr, NCZarr, GDAL and VCF Zarr. Each has a file here.
//
// A job makes a [Dataset] of its nodes, and asks it what the axes are, what is
// missing, and what else must change when a node is converted, recut, grown or cut down.
// What cannot be kept is noted, and the job passes [Dataset.Warnings] on.
//
// The package does no I/O. It imports the metadata model and package cf.
//
// # Between formats
//
// A copy to v2 has a regular grid and no shards. Codecs that the other format lacks give way to zstd. Keys of
// a document that its format does not define survive a rechunk, and are named when the format changes.
//
// # xarray and CF
//
// The missing value is fill_value in v2, where null means none. In v3 it is the attribute _FillValue: a number, or for
// floats the base64 of a little-endian float64. For text it is the attribute missing_value. Without one, the v3 fill value is zero.
//
// This applies to arrays whose axes all have names, and to scalars in a group. Others keep their fill value.
// So does an array with a fill value other than zero that is copied to v2 without its group.
//
//   - A v3 fill value that xarray would take for missing in v2 is dropped, and named unless it is zero. Every element keeps its value.
//   - Where the fill value becomes null, the absent chunks are stored, since zarr-python 2 leaves them undefined. They stay
//     absent, with a warning, under a lossy codec, or if more than 65,536 chunks and more than half of the array are absent.
//   - xarray has no missing value for bytes or datetime64 in v3, so such a fill value is named. Empty text counts as a writer's default.
//
// # OME-Zarr
//
// A change of format converts between 0.4 and 0.5. Levels keep their fill value, and get dimension_names in v3 and nested chunk
// keys in v2. With any other version, a copy leaves the attributes as they are and says so, and a migration is refused. An append
// must grow all the levels of an image. It names the labels and the omero channels that stay behind.
//
// # NCZarr
//
// netCDF-C's metadata is read as versions 4.8, 4.9 and later spell it, and its dimension references name the axes. A rechunk
// keeps it, with the type char, the plain-text fill value of strings, and the one chunk of a scalar. An append stores the
// dimension's new length in the group that declares it, and is refused if an array that shares the dimension would not grow.
//
// # GDAL
//
// GDAL takes the fill value for nodata in both formats, so an array with the attribute _CRS keeps its fill value. One
// without nodata needs a fill value in v3. A copy of floats gets NaN. Otherwise it is 0, and the job says so.
//
// # VCF Zarr
//
// region_index holds chunk numbers. A copy that changes the chunks along variants makes it anew, so a diff then finds it changed.
// If the arrays end up cut unalike, or variant_length is absent, the copy names it instead. An append
// renews it, and refuses variants out of order, or one array alone beside the index.
package convention
