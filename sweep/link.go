package sweep

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gozarr/zarr/store"
)

// unsyncedFolder is a local store that never waits for the disk, with its absolute path.
type unsyncedFolder struct {
	*store.LocalStore
	root string
}

// markDone stores the mask chunk of one cell.
//
// Without syncing, making files is nearly all the cost of a dump. A hard link to
// an earlier chunk is as atomic, and takes no inode, block or rename. Sharing is
// safe because the chunks are alike, and writers replace files, never change them.
func (t *table) markDone(ctx context.Context, coords []int, doneChunk []byte) error {
	folder, ok := t.mask.Store().(unsyncedFolder)
	if !ok {
		return t.mask.WriteChunk(ctx, coords, doneChunk)
	}
	chunk, err := t.mask.ChunkAt(coords)
	if err != nil {
		return err
	}
	path := filepath.Join(folder.root, chunk.Key)
	if source := t.linkSource.Load(); source != nil && os.Link(*source, path) == nil {
		return nil
	}
	// The chunk exists, its folder does not, the source has all the links it can
	// take, or the file system has none.
	if err := t.mask.WriteChunk(ctx, coords, doneChunk); err != nil {
		return err
	}
	t.linkSource.Store(&path)
	return nil
}
