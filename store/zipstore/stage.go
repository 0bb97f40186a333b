package zipstore

import (
	"context"
	"io"
	"sync"

	"github.com/gozarr/zarr/internal/sys/tempfile"
	"github.com/gozarr/zarr/store"
)

// Stage implements [store.Stager]. The entry waits in a temporary file of its own, since its size is not yet known.
func (w *Writer) Stage(ctx context.Context, key string) (store.Staged, error) {
	if err := w.checkNew(ctx, key); err != nil {
		return nil, err
	}
	file, err := tempfile.New(w.spool.dir)
	if err != nil {
		return nil, err
	}
	return &stagedEntry{File: file, archive: w, key: key, discard: sync.OnceValue(file.Close)}, nil
}

type stagedEntry struct {
	*tempfile.File
	archive *Writer
	key     string
	discard func() error
}

func (s *stagedEntry) Commit(ctx context.Context, cond store.Condition) error {
	info, err := s.Stat()
	if err != nil {
		return err
	}
	return s.archive.put(ctx, s.key, io.NewSectionReader(s.File, 0, info.Size()), info.Size(), cond)
}

func (s *stagedEntry) Close() error { return s.discard() }
