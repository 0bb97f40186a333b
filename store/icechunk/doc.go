// Package icechunk opens the versions of an Icechunk repository as stores. It reads versions 1
// and 2 of the specification, from any store: a folder, a web server or a bucket.
// A [Transaction] changes a repository of version 2, in one step.
//
// Package store/location opens the same from a path or a URL such as "repo@v1", but links every cloud's SDK.
// It finds a remote repository in the fewest requests if the location has an "@", or its name ends in ".icechunk".
//
// # Commits
//
// A commit is rebased by Icechunk's rules, and by stricter ones where those would lose a write, as when an
// array shrinks beside a write. It needs a clock within 10 minutes of its bucket's. A repository that is
// offline is refused. One that is read-only, or has fields newer than Icechunk 2.4, is not changed.
//
// Chunks are garbage to Icechunk until they are committed. A commit is refused if a collection has removed them.
// Nothing shows that a collection is still running, so it must spare whatever is newer than the oldest transaction.
//
// # What is stored
//
// Manifests are split as the repository's configuration says, or else at about 8,192 chunks. Chunks under 1 MiB
// share files of 4 MiB, which garbage collection frees once no version needs any chunk in them. Icechunk's
// chunk_storage_stats counts only one chunk of each such file. Until a copy or a pyramid is committed, its
// journal lies in the folder .gozarr-drafts.
//
// A repository holds only Zarr v3 with the default chunk keys. A copy names the files that are no nodes, and leaves
// them out. It names the attributes that are a bare NaN or infinity, and stores them as text. Numeric CF attributes
// keep their finite numbers, and a missing_value that is not finite becomes _FillValue.
//
// # Virtual chunks
//
// The containers that gozarr records name no endpoint and no credentials, so Icechunk's readers give their own.
//
// A reference holds its file's ETag in a bucket. Elsewhere it holds a whole second that the file must not be newer than,
// and the writer waits until that second has passed. A manifest that gozarr writes also holds the exact times, unless it
// has another writer's. gozarr then refuses a file with any other time, but allows for the loss of decimal places.
//
// # Limits
//
//	Manifests in memory               a quarter of the default memory budget; a larger one is held alone
//	A decoded metadata file           a quarter of the memory, and 2 GiB
//	A node's path                     4 KiB
//	A virtual chunk's location        8 KiB
//	A value in a commit's metadata    16 MiB
//	Chunks along an axis              2³² − 1
package icechunk
