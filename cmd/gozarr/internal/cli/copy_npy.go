package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/blocks/scratch"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/nd/npy"
	"github.com/gozarr/zarr/store"
)

func isURL(text string) bool { return strings.Contains(text, "://") }

func isNPY(text string) bool {
	info, err := os.Stat(text)
	return strings.EqualFold(filepath.Ext(text), ".npy") && !isURL(text) && (err != nil || !info.IsDir())
}

// canonicalName returns one spelling for the ways to write a path or a URL.
func canonicalName(text string) string {
	if isURL(text) {
		return strings.TrimRight(text, "/")
	}
	if absolute, err := filepath.Abs(text); err == nil {
		text = absolute
	}
	if resolved, err := filepath.EvalSymlinks(text); err == nil {
		text = resolved
	}
	return text
}

func withNPY(ctx context.Context, path string, use func(copySource) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	a, err := npystore.Open(ctx, file, info.Size())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return use(copySource{node: a, name: fmt.Sprint(canonicalName(path), " ", info.ModTime().Unix())})
}

// toNPY writes a file that appears in one step, once it is whole.
func (c *copyCommand) toNPY(from copySource, path string, opts []dataset.Option) error {
	ctx := c.cmd.Context()
	src, isArray := from.node.(*zarr.Array)
	exists := advise(fmt.Errorf("%s: %w", path, fs.ErrExist), "Choose another target, or replace the file with --overwrite.")
	_, statErr := os.Lstat(path)
	switch l := c.layout; {
	case l.chunks.Given() || l.shards.Given() || l.compressor != nil || l.format != 0:
		return usagef("a .npy file has no chunks, shards, compressor or Zarr format")
	case c.isShared() || c.resume:
		return usagef("a .npy file is written in one piece, so its copy cannot be resumed or shared among parts")
	case !isArray:
		_, err := openArray(ctx, from.at)
		return err
	case statErr == nil && !c.overwrite:
		return exists
	}
	if err := src.Check(); err != nil {
		return err
	}
	header := npy.Header{DType: src.DType(), Shape: src.Shape()}
	if c.dryRun {
		var head strings.Builder
		err := npy.WriteHeader(&head, header)
		if err == nil {
			_, err = fmt.Fprintf(c.cmd.OutOrStdout(), "Writes %v of shape %s to %s.\n", header.DType, display.Shape(header.Shape), display.Text(path))
		}
		return err
	}
	var local []store.LocalOption
	if c.stores.noSync {
		local = append(local, store.NoSync())
	}
	dir := filepath.Dir(path)
	file, err := store.Local(dir, local...).Stage(ctx, filepath.Base(path))
	if err != nil {
		return err
	}
	defer file.Close()
	dst, err := npystore.Create(ctx, file, header)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	bar := startProgress(c.cmd, "copying", inBytes)
	defer bar.stop()
	// The system's temporary folder may be small, or in memory.
	temp := scratch.New(dir)
	defer temp.Close()
	opts = append([]dataset.Option{dataset.Temp(temp), dataset.Progress(bar.set)}, opts...)
	if err := dataset.CopyValues(ctx, dst, src, opts...); err != nil {
		return err
	}
	c.copied = []copiedArray{{"", src.Spec(), spellChunks(src.Spec()), inNPY}}
	if from.at == nil {
		c.copied[0].from = inNPY
	}
	if err = file.Commit(ctx, store.Condition{IfAbsent: !c.overwrite}); errors.Is(err, store.ErrConflict) {
		return exists
	}
	return err
}
