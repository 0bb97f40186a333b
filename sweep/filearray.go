package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/pickleop"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

const (
	// pickleLimit bounds the bytes of a file that is one pickle.
	pickleLimit = math.MaxInt32
	// parquetMagic begins and ends the file in which pipefunc stores a polars DataFrame.
	parquetMagic = "PAR1"
)

// cellFiles is pipefunc's storage file_array: a folder with one pickle for each
// cell that is done, and no mask. pipefunc writes the files in place, so one that
// is cut short counts as missing. Lists of cells are sorted and distinct.
type cellFiles struct {
	store store.Store
	dir   string
	// readOnly says why nothing may be stored, or is nil.
	readOnly error
}

func (f *cellFiles) key(cell int) string { return keypath.Join(f.dir, pipefunc.CellName(cell)) }

// each calls task for some cells side by side, and names the file in its error.
func (f *cellFiles) each(ctx context.Context, waiting int, cells []int, task func(i int, key string) error) error {
	named := func(i int) error {
		key := f.key(cells[i])
		return errs.InChunk(key, task(i, key))
	}
	if len(cells) == 1 {
		return named(0)
	}
	return sched.Each(ctx, waiting, len(cells), named)
}

// fetch returns those of cells that are done, with their files.
func (f *cellFiles) fetch(ctx context.Context, cells []int) (done []int, blobs [][]byte, err error) {
	blobs = make([][]byte, len(cells))
	err = f.each(ctx, store.TraitsOf(f.store).Reads, cells, func(i int, key string) error {
		data, err := objects.Read(ctx, f.store, key, pickleLimit)
		if err != nil {
			return unlessAbsent(err)
		}
		cut, err := isCutShort(bytes.NewReader(data), int64(len(data)))
		if !cut {
			blobs[i] = data
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for i, cell := range cells {
		if blobs[i] != nil {
			done = append(done, cell)
		}
	}
	return done, slices.DeleteFunc(blobs, func(blob []byte) bool { return blob == nil }), nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// read returns the files of cells that are known to be done.
func (f *cellFiles) read(ctx context.Context, cells []int) ([][]byte, error) {
	done, blobs, err := f.fetch(ctx, cells)
	if err == nil && len(done) < len(cells) {
		return nil, fmt.Errorf("the file of a cell has gone: %w", store.ErrConflict)
	}
	return blobs, err
}

// done returns those of cells that are done. It reads little of a large file.
func (f *cellFiles) done(ctx context.Context, cells []int) ([]int, error) {
	const firstRead = 16 << 10
	done := slices.Repeat([]int{-1}, len(cells))
	err := f.each(ctx, store.TraitsOf(f.store).Reads, cells, func(i int, key string) error {
		return objects.Retry(ctx, func() error {
			object, err := f.store.Open(ctx, key, store.Range{Length: firstRead})
			if err != nil {
				return unlessAbsent(err)
			}
			defer object.Close()
			cut, err := isCutShort(objects.Section(ctx, object, 0, object.Size()), object.Size())
			if err == nil && !cut {
				done[i] = cells[i]
			}
			return err
		})
	})
	return slices.DeleteFunc(done, func(cell int) bool { return cell < 0 }), err
}

// isCutShort reports whether a file is a pickle or a Parquet table that lacks its end.
func isCutShort(file io.ReaderAt, size int64) (bool, error) {
	cut, err := pickleop.IsCutShort(file, size)
	if cut || err != nil {
		return cut, err
	}
	const smallestParquet = 12
	word := make([]byte, min(int64(len(parquetMagic)), size))
	if _, err := file.ReadAt(word, 0); err != nil || string(word) != parquetMagic[:len(word)] {
		return false, err
	}
	_, err = file.ReadAt(word, size-int64(len(word)))
	return size < smallestParquet || string(word) != parquetMagic, err
}

// list returns the cells that have a file, whole or not.
func (f *cellFiles) list(ctx context.Context) (cells []int, _ error) {
	for entry, err := range objects.List(ctx, f.store, f.dir, false) {
		if err != nil && entry.Link == "" {
			return nil, err
		}
		if cell, ok := pipefunc.ParseCellName(path.Base(entry.Key)); ok {
			cells = append(cells, cell)
		}
	}
	return sortedSet(cells), nil
}

// missing returns the mask of a sweep with size cells.
func (f *cellFiles) missing(ctx context.Context, size int) ([]bool, error) {
	cells, err := f.list(ctx)
	if objects.CannotList(err) {
		cells = make([]int, size)
		for i := range cells {
			cells[i] = i
		}
	} else if err != nil {
		return nil, err
	}
	done, err := f.done(ctx, slices.DeleteFunc(cells, func(cell int) bool { return cell >= size }))
	if err != nil {
		return nil, err
	}
	missing := slices.Repeat([]bool{true}, size)
	for _, cell := range done {
		missing[cell] = false
	}
	return missing, nil
}

// write stores each file in one step.
func (f *cellFiles) write(ctx context.Context, cells []int, blobs [][]byte) error {
	w, err := objects.Writer(f.store)
	if err := errors.Join(f.readOnly, err); err != nil {
		return err
	}
	return f.each(ctx, store.TraitsOf(w).Writes, cells, func(i int, key string) error {
		err := w.Put(ctx, key, blobs[i], store.Condition{IfAbsent: true})
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
		return objects.Update(ctx, w, key, pickleLimit, func(old []byte) ([]byte, error) {
			return blobs[i], checkReplaceable(old)
		})
	})
}

// checkReplaceable refuses to lose what the caller cannot have seen.
func checkReplaceable(old []byte) error {
	if cut, err := isCutShort(bytes.NewReader(old), int64(len(old))); cut || err != nil {
		return err
	}
	if err := Pickle().Decode(old, new(any)); err != nil {
		return fmt.Errorf("what cannot be read is not overwritten, so remove the file first: %w", err)
	}
	return nil
}
