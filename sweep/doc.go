// Package sweep stores one result for each cell of a parameter grid, with a mask
// of the cells that are still missing, so that a sweep can be watched and resumed.
//
// A sweep is a Zarr group of two arrays, "array" and "mask", laid out as
// pipefunc's Zarr storage is. A value is written before its mask and read after
// it, so a cell that is marked done has its value, whoever is killed meanwhile.
// pipefunc's default storage, [FileArray], and the Zarr v2 of pipefunc up to 0.87
// are read and resumed too.
//
// The swept axes span the grid. Each cell holds one value, or a block of values
// if there are internal axes. A shape mask interleaves the two kinds into the
// full shape. A linear index counts cells in C order.
//
// # Coming from pipefunc
//
//	pipefunc                    Go
//	the constructor             OpenOrCreate, OpenOrCreateIn
//	dump                        Array.Dump, Array.DumpIndex
//	x[key], to_array            Array.Get
//	get_from_index, has_index   Array.GetIndex, Array.Has
//	mask, mask_linear           Array.Mask, Array.MaskLinear; true means missing
//
// pipefunc reads only pickles, unless it is given a matching object_codec. The
// NumPy arrays in those that are written here need NumPy 2. Its function graphs
// are not included.
//
// # Packed sweeps
//
// pipefunc's layout takes two files for each cell. With [Spec.Packed] a shard holds
// thousands, and dumps are committed in batches, at the latest at 65,536 cells or
// 32 MiB. Outside [Run] no timer commits them, so call [Array.Close] and check its
// error. Reads of single cells keep up to 64 MiB of shards, some as open files, and
// notice when one is replaced.
//
// Any number of Go processes may write to one packed sweep. pipefunc can read it
// and resume it serially, but its parallel writers lose each other's cells, since
// zarr-python takes no locks.
//
// # What is stored
//
// "array" has the full shape. "mask" has the swept shape, fewer than 2^31 cells, and
// the fill value true. In a sweep with a [Spec.DType], missing floats are NaN and
// missing integers 0, so only the mask decides. What pipefunc does not record is in
// the attribute gozarr_sweep of "array". A sweep that pipefunc made is given none.
//
//	version               1; any other is refused
//	shape_mask            a bool for each axis of "array"
//	axes, internal_axes   for each a name, and perhaps values of a type:
//	                      int64, float64, string or bool
//	codec                 the id and settings of the Codec
//	cells_per_file        present if the sweep is packed
//	earlier_shapes        the swept shapes that it has grown from
//
// After a kill while a sweep grows, this package reads the old grid. pipefunc and
// xarray refuse the folder until the next [OpenOrCreate] has finished the change.
//
// "gozarr sweep run" adds the attribute gozarr_program, with a version of 1, a salt
// and a hash (PBKDF2) of the command and its scripts. The command itself is not
// stored, since it may hold secrets. A sweep without that attribute gets it from the
// first program that gives it a result.
//
// A [FileArray] has that attribute in the file .gozarr_attrs.json. One that was made
// outside a pipefunc run has its record, with the full shape, in .gozarr_sweep.json.
//
// With [KeepFailures], each failed cell has a JSON file in .gozarr-failures, beside
// the values. "gozarr copy" and "gozarr serve" leave those out.
package sweep
