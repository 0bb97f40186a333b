package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/numeric/strided"
)

var errRoundsAgain = fmt.Errorf("%w: the edge cuts through it, and its lossy codec would round its other values again; "+
	"copy the array with a lossless compressor first", codec.ErrUnsupported)

func (p *Pipeline) isLossy() bool { return slices.ContainsFunc(p.Codecs, metadata.IsLossy) }

// CheckValuesStay fails if a lossy codec would keep Shrink from leaving the values inside shape as they are. It changes nothing.
func (p *Pipeline) CheckValuesStay(ctx context.Context, shape []int) error {
	if !p.isLossy() {
		return nil
	}
	return p.CheckShrink(ctx, shape)
}

// checkRestStays fails unless encoded decodes to chunk, but for the part that is being erased.
func (c *chain) checkRestStays(j *job, w *worker, chunk strided.Elements, encoded []byte, part grid.Part) error {
	decoded := w.elements(&c.form)
	if err := c.decodeInto(j, w, decoded, encoded); err != nil {
		return err
	}
	j.collect(w, &c.form, part, decoded)
	if !bytes.Equal(decoded.Bytes, chunk.Bytes) {
		return errRoundsAgain
	}
	return nil
}
