// Package dataset runs jobs on whole arrays and hierarchies, in bounded memory.
//
//   - [Copy] converts, rechunks and takes subsets, and [Concat] joins its sources. [PlanCopy] is its dry run.
//   - [Append] and [CreateOrAppend] extend a dataset along one axis.
//   - [Pyramid] and [CreatePyramid] make multiscale images.
//   - [Migrate], [Move], [Remove] and [Resize] change a hierarchy in place.
//   - [Verify], [Diff] and [Stats] only read.
//
// A job checks what it can before it changes anything, and can be finished after a kill. It tells [Warn] of
// what it cannot keep, and refuses an [Option] that does not apply to it. One job at a time owns a
// target; another fails with [zarr.ErrBusy], which comes with [ErrUnfinished].
//
// Jobs go by each node's own metadata. They refuse a hierarchy in which an array
// that has chunks is described only by consolidated metadata.
//
// # How a copy moves values
//
// [MethodRaw] applies where the grid, the codecs and the fill value stay. Each chunk is decoded to check it and
// keeps its bytes, and absent chunks stay absent. [MethodDirect] applies where blocks that fit the budget decode the source
// at most three times. Otherwise, as from maps to time series, [MethodSpread] moves the values three times
// whatever the budget: out of the source, into the temporary store and out of it.
//
// The target is written once, in whole objects. The least budget holds one target chunk or shard, and a chunk of
// each side twice; a smaller one fails with a [BudgetError]. In an array that is mostly absent, only
// the parts that hold stored chunks are visited, if the source can be listed.
//
// # Resuming a copy
//
// Until a copy ends, its target has no metadata, and holds a folder .gozarr-copy with the plan, a journal
// of finished blocks, and the temporary store. An overwrite removes the old metadata before the old chunks.
//
// [Resume] and [Part] refuse another layout, conversion, budget or source with [ErrMismatch]. A source is known by its
// [SourceName], its metadata, the sizes of its chunks, and the version of each chunk that the copy has read: its ETag or
// generation, or a file's inode, size and time of modification. If it has no listing, or an array has over 2²⁰ objects,
// resuming asks for each object that was read. If it gives no versions, that work is done again, and a copy
// in parts warns that it could not see a change between them.
//
// The journal also tallies the chunks that were stored. If the target has lost one, that
// part's share of the array is written again, and until then the copy does not finish.
//
// # Side files
//
// A side file is any file below the source that is no node's document or chunk, also in an array's folder. [Copy]
// carries them, following symbolic links, and [Diff] compares their bytes. Chunks beyond an array's edge,
// .DS_Store and names that begin with .gozarr- are not side files. [Append] and a copy to a .npy file or a TIFF take none,
// and name them. A copy also names one that it may not read, or that is no regular file.
//
// A web server has no listing, so only these are looked for: OME/METADATA.ome.xml of bioformats2raw,
// GDAL's pam.aux.xml, and SpatialData's shapes.parquet and points.parquet.
package dataset

import (
	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/handle"
)

var (
	// ErrUnfinished reports a job that was begun and has not ended: one that is in
	// the way of a new job, or the stages before the one that was asked for.
	ErrUnfinished = job.ErrUnfinished
	// ErrMismatch reports two things that do not belong together: a resumed copy
	// and another source or plan, or two datasets that cannot be joined.
	ErrMismatch = job.ErrMismatch
	// ErrOverlap reports a target and a source of which one lies in the other.
	ErrOverlap = job.ErrOverlap
)

// BudgetError reports a [MaxMemory] in which a job cannot work. Its field Least is
// the smallest number of bytes that would do. It wraps [zarr.ErrLimit].
type BudgetError = blocks.BudgetError

// handleOf returns the handle that an array shares with package zarr.
func handleOf(a *zarr.Array) *handle.Node { return (*handle.Ref)(a).Current() }
