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

var errPartRoundsAgain = fmt.Errorf("%w: only part of the chunk is written, and its lossy codec would round its other values again; "+
	"write whole chunks, or copy the array with a lossless compressor first", codec.ErrUnsupported)

func (p *Pipeline) isLossy() bool { return slices.ContainsFunc(p.Codecs, metadata.IsLossy) }

// CheckValuesStay fails if a lossy codec would keep Shrink from leaving the values inside shape as they are. It changes nothing.
func (p *Pipeline) CheckValuesStay(ctx context.Context, shape []int) error {
	if !p.isLossy() {
		return nil
	}
	return p.CheckShrink(ctx, shape)
}

// fillsChunks reports whether a part of the array is sure to leave no chunk
// partly written, not counting what lies beyond the array's edge.
func (p *Pipeline) fillsChunks(part grid.Part) bool {
	for axis, s := range part.Spans {
		if s.Count == 0 {
			return true
		}
		if s.At != nil || s.Step != 1 && s.Count > 1 {
			return false
		}
		end := s.Start + s.Count
		_, first, _ := p.innerGrid[axis].Locate(s.Start)
		_, last, size := p.innerGrid[axis].Locate(end - 1)
		if first != s.Start || end < min(last+size, p.Shape[axis]) {
			return false
		}
	}
	return true
}

// checkRestStays fails with refusal unless encoded decodes to chunk, but for the part that is being written.
func (c *chain) checkRestStays(j *job, w *worker, chunk strided.Elements, encoded []byte, part grid.Part, refusal error) error {
	decoded := w.elements(&c.form)
	if err := c.decodeInto(j, w, decoded, encoded); err != nil {
		return err
	}
	j.collect(w, &c.form, part, decoded)
	if !bytes.Equal(decoded.Bytes, chunk.Bytes) {
		return refusal
	}
	return nil
}
