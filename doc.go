// Package zarr reads and writes Zarr v2 and v3: N-dimensional arrays that are
// stored as compressed chunks.
//
// [Create] and [Open] give an [Array] in a store from package store. [Read] and
// [Write] move Go slices; [Array.Read] and [Array.Write] move the untyped views of
// package nd, which also has the element types and the selections.
//
// Arrays and groups are safe for concurrent use, and no call touches the caller's
// memory after it returns. Writers to one chunk or shard lose nothing, whether they
// are goroutines, processes or machines. A write is atomic for each stored object,
// and not across several.
//
// It imports no HTTP client, cloud SDK or image codec: a program links those that it imports itself.
//
// # Handles that are out of date
//
// A handle keeps the metadata that it was opened with, until [Node.Reload] or a change
// through it. Each write checks the stored metadata before and after. A read does
// so only if it meets an absent chunk, so reload a handle whose array may have been replaced.
//
//   - If the array has grown, a write spares what was added, and [Array.Resize] refuses to cut that off by mistake.
//   - If it has shrunk, the check gives [ErrChanged] for elements outside the new shape.
//   - If it was deleted, migrated or replaced by another layout, the check gives [ErrChanged].
//
// [Array.Append] alone works on whatever array is stored, if the type and the shape suit it.
//
// # Memory
//
// [MaxMemory] bounds the scratch memory of one call, that of the codecs included. The default
// is 1 GiB, or half of what the lowest of these limits leaves after 64 MiB. The rest is for
// garbage, the page cache and the caller's own values.
//
//   - The limit of the cgroup, v1 or v2, as in a container or a Slurm job.
//   - GOMEMLIMIT, or [runtime/debug.SetMemoryLimit].
//   - RLIMIT_DATA (ulimit -d), less the threads' stacks.
//   - Of RLIMIT_AS (ulimit -v), half of what the runtime has not yet reserved, less the threads' stacks.
//
// The package changes none of them, and reads those of the system only once.
//
// # Open files
//
// All calls and stores of a process share its limit on open files, RLIMIT_NOFILE, so a low
// limit makes them slower. After 32 are set aside:
//
//   - Half are for workers, each with up to four files.
//   - Three eighths are for the connections of all remote stores.
//   - An eighth, and at most 128, are for shards that are kept open for their cached indexes.
//
// A stream keeps a file for each unfinished shard of its row, up to three eighths
// of the limit, and holds the other shards in memory.
package zarr
