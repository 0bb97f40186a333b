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
package zarr
