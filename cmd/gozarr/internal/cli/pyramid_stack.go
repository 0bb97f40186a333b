package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/images"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/virtual/tiffstore"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// buildStack makes the image of several TIFFs, which follow each other along a new first axis.
func (c *pyramidCommand) buildStack(to *location.Location, names []string, opts []dataset.Option) error {
	ctx := c.cmd.Context()
	files, err := images.Numbered(names)
	if err != nil {
		return advise(err, "Files are stacked along one axis, by a number in their names that goes in equal steps. Nothing was written.")
	}
	sources := make([]dataset.Source, len(files))
	identity := sha256.New()
	for i, file := range files {
		sources[i] = c.planeSource(to, file)
		fmt.Fprintln(identity, file.Name)
	}
	c.joinName = fmt.Sprintf("%x stacked", identity.Sum(nil))
	bar := startProgress(c.cmd, "checking", inItems)
	joined, closer, err := dataset.Concat(ctx, sources, tiffstore.PlaneAxis,
		dataset.Progress(bar.set), bar.warnings(c.cmd), dataset.MaxMemory(int(min(c.memory, math.MaxInt))))
	bar.stop()
	if err != nil {
		return err
	}
	err = c.stores.read(ctx, files[0].Name, func(first *location.Location) error {
		stack, err := zarr.OpenNode(ctx, joined.Store(), tiffstore.PlaneImage)
		if err != nil {
			return err
		}
		return c.build(to, first, stack, opts)
	})
	return cmp.Or(err, closer.Close())
}

// planeSource returns a file as one position along the axis of a stack.
func (c *pyramidCommand) planeSource(to *location.Location, file images.File) dataset.Source {
	open := func(ctx context.Context) (store.Store, string, io.Closer, error) {
		from, err := c.stores.openSource(ctx, file.Name)
		if err != nil {
			return nil, "", nil, err
		}
		plane, err := tiffstore.AsPlane(ctx, from.Store, from.Path, file.Number)
		if err == nil {
			err = c.checkEnds(to, from, nil)
		}
		if err != nil {
			return nil, "", nil, errors.Join(err, from.Discard())
		}
		return plane, "", from, nil
	}
	return dataset.Source{Name: file.Name, Open: open}
}
