package pipeline

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/store"
)

// An uncompressed chunk is read in slabs that stay in cache until they are
// copied. A transposing copy needs deeper ones to fill whole cache lines.
const (
	slabBytes           = 256 << 10
	transposedSlabBytes = 8 << 20
)

// firstRange returns the bytes of a stored object that reading part will need first.
func (c *chain) firstRange(w *worker, part grid.Part) store.Range {
	switch {
	case c.isPlainShard() && (c.bytes > wholeFetchBytes || !part.Covers()):
		return c.shard.indexRange()
	case c.isRaw():
		first, last := w.permute(part, c.order).Range(c.strides)
		return store.Range{Offset: int64(first), Length: int64(last - first + c.unit)}
	}
	return store.Range{}
}

// readInRanges reads part from only some of a chunk's bytes, where its codecs
// allow that and it saves work. It reports whether it did.
func (c *chain) readInRanges(j *job, w *worker, src source, part grid.Part) (bool, error) {
	if !c.isBytes() || len(c.stages) > 1 || j.p.GeneralPath {
		return false, nil
	}
	if c.isRaw() {
		if src.object == nil {
			return false, nil
		}
		slab := slabBytes
		if n := len(part.Spans); n > 1 && part.Spans[0].Count > 1 && part.Spans[0].Stride < part.Spans[n-1].Stride {
			slab = transposedSlabBytes
		}
		return true, c.readRaw(j, w, src, part, 0, slab)
	}
	decoder, ok := c.stages[0].BytesToBytes.(codec.RangeDecoder)
	if !ok {
		return false, nil
	}
	first, last := part.Range(c.strides)
	if last-first >= c.bytes/2 {
		return false, nil
	}
	data := w.borrow(last - first + c.unit)
	w.reader = sourceReader{ctx: j.ctx, src: src}
	if err := decoder.DecodeRange(data, first, &w.reader, int(src.size), c.bytes); err != nil {
		if w.reader.err != nil {
			return true, w.reader.err
		}
		return true, damaged("codec %q: %w", c.stages[0].name, err)
	}
	c.converter.Convert(data, data)
	j.deliver(w, &c.form, part, strided.Elements{Bytes: data}, first, false)
	return true, nil
}

// readRaw reads a part whose spans before axis have one position each. It
// splits the part where that skips a wide gap or keeps a read within slab bytes.
func (c *chain) readRaw(j *job, w *worker, src source, part grid.Part, axis, slab int) error {
	first, last := part.Range(c.strides)
	size := last - first + c.unit
	if direct, length := j.run(&c.form, part); length > 0 {
		err := src.readAt(j.ctx, direct.Bytes, int64(first))
		c.converter.Convert(direct.Bytes, direct.Bytes)
		return err
	}
	for axis < len(part.Spans) && part.Spans[axis].Count == 1 {
		axis++
	}
	if axis < len(part.Spans) && !part.Points && !j.p.traits.Remote {
		whole := part.Spans[axis]
		reach := (whole.Position(whole.Count-1) - whole.Position(0)) * c.strides[axis]
		pitch, row := max(reach/(whole.Count-1), 1), size-reach
		rows := max((slab-row)/pitch+1, 1)
		if int64(pitch-row) > j.p.traits.MergeGap {
			rows = 1
		}
		if rows < whole.Count {
			defer func() { part.Spans[axis] = whole }()
			for lo := 0; lo < whole.Count; lo += rows {
				part.Spans[axis] = whole.Slice(lo, min(lo+rows, whole.Count))
				if err := c.readRaw(j, w, src, part, axis, slab); err != nil {
					return err
				}
			}
			return nil
		}
	}
	data := w.borrow(size)
	defer w.releaseLast()
	if err := src.readAt(j.ctx, data, int64(first)); err != nil {
		return err
	}
	c.converter.Convert(data, data)
	j.deliver(w, &c.form, part, strided.Elements{Bytes: data}, first, false)
	return nil
}
