package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/nd"
)

// write returns the stored form of the chunk or shard that results from writing
// part over old, or nil if it need not be stored. old may be left absent if part
// covers it. The result is valid until w.free.
func (c *chain) write(j *job, w *worker, old source, part grid.Part) ([]byte, error) {
	if j.erasure != nil && !old.present {
		return nil, nil
	}
	if old.present {
		if err := c.checkStoredSize(old.size); err != nil {
			return nil, err
		}
	}
	part = w.permute(part, c.order)
	if c.splits() {
		old, err := c.unwrap(j, w, old)
		if err != nil {
			return nil, err
		}
		data, err := c.shard.writeInMemory(j, w, old, part, j.keepsEmptyShard())
		if data == nil {
			return nil, err
		}
		return c.encodeStages(j, w, data)
	}
	var stored []byte
	if old.present {
		var err error
		if stored, err = old.load(j.ctx, w); err != nil {
			return nil, err
		}
	}
	defer c.endCompute(c.beginCompute(j))
	var chunk strided.Elements
	var err error
	if j.erasure == nil {
		chunk, err = c.assemble(j, w, stored, part)
	} else if chunk, err = c.reset(j, w, stored, part); errors.Is(err, errAlreadyFill) {
		return stored, nil
	}
	// What a null fill reads as is up to the reader, so zeros are stored.
	if err != nil || !j.p.KeepFill && !c.nullFill && c.isFill(chunk) {
		return nil, err
	}
	data, err := c.encode(j, w, chunk)
	if errors.Is(err, nd.ErrType) && stored == nil && !c.isWhole(part) {
		err = fmt.Errorf("%w; the rest of the chunk holds the fill value, which the codecs must be able to store too", err)
	}
	if err == nil && j.erasure != nil && j.erasure.trial && j.p.isLossy() {
		err = c.checkRestStays(j, w, chunk, data, part, errRoundsAgain)
	}
	if err == nil && j.erasure == nil && j.mayRoundAgain && stored != nil {
		err = c.checkRestStays(j, w, chunk, data, part, errPartRoundsAgain)
	}
	return data, err
}

// assemble returns the whole chunk: part, over what was stored or else the fill.
func (c *chain) assemble(j *job, w *worker, stored []byte, part grid.Part) (strided.Elements, error) {
	if chunk, length := j.run(&c.form, part); length == c.count*c.unit {
		return chunk, nil
	}
	chunk := w.elements(&c.form)
	switch {
	case stored != nil:
		if err := c.decodeInto(j, w, chunk, stored); err != nil {
			return chunk, err
		}
	case j.keepsFields || !c.isWhole(part):
		c.setFill(chunk)
	}
	j.collect(w, &c.form, part, chunk)
	return chunk, nil
}

func (c *chain) isWhole(part grid.Part) bool {
	for i := range part.Spans {
		if s := &part.Spans[i]; s.At != nil || s.Count != c.shape[i] {
			return false
		}
	}
	return true
}

func (c *chain) setFill(chunk strided.Elements) {
	for i := range chunk.Strings {
		chunk.Strings[i] = c.fill.Strings[0]
	}
	for i := range chunk.Blobs {
		chunk.Blobs[i] = c.fill.Blobs[0]
	}
	strided.Repeat(chunk.Bytes, c.fill.Bytes)
}

// isFill compares bit for bit, so that -0 and the payloads of NaNs are stored.
func (c *chain) isFill(chunk strided.Elements) bool {
	return strided.IsRepeat(chunk.Bytes, c.fill.Bytes) &&
		!slices.ContainsFunc(chunk.Strings, func(s string) bool { return s != c.fill.Strings[0] }) &&
		!slices.ContainsFunc(chunk.Blobs, func(b []byte) bool { return !bytes.Equal(b, c.fill.Blobs[0]) })
}

// encode returns the stored form of a whole chunk, which it may alias.
func (c *chain) encode(j *job, w *worker, chunk strided.Elements) (data []byte, err error) {
	for i := range c.filters {
		f := &c.filters[i]
		encoded := w.elements(&f.out)
		if err := f.EncodeArray(nd.Elements(encoded), nd.Elements(chunk)); err != nil {
			return nil, fmt.Errorf("codec %q: %w", f.name, err)
		}
		chunk = encoded
	}
	switch data = chunk.Bytes; {
	case c.shard != nil:
		// The filters may have turned other values into the fill, so even an empty shard means something.
		data, err = c.shard.writeInMemory(j.on(chunk), w, source{}, grid.Whole(c.serial.shape, c.serial.strides), true)
	case c.serializer != nil:
		data, err = c.serializer.EncodeElements(w.borrow(c.serialBytes(chunk))[:0], nd.Elements(chunk))
	case c.converter.Needed():
		data = w.borrow(len(chunk.Bytes))
		c.converter.Convert(data, chunk.Bytes)
	}
	if err != nil || data == nil {
		return nil, err
	}
	return c.encodeStages(j, w, data)
}

// serialBytes estimates what the serializer will make of a chunk.
func (c *chain) serialBytes(chunk strided.Elements) int {
	const lengthBytes = 4
	size := lengthBytes + len(chunk.Bytes)
	for _, s := range chunk.Strings {
		size += lengthBytes + len(s)
	}
	for _, b := range chunk.Blobs {
		size += lengthBytes + len(b)
	}
	return max(size, c.serializer.EncodedSize())
}

func (c *chain) encodeStages(j *job, w *worker, data []byte) (_ []byte, err error) {
	if len(data) > c.maxBytes {
		return nil, c.tooLargeToRead(len(data))
	}
	for i := range c.stages {
		s := &c.stages[i]
		bound, _ := s.EncodedBound(len(data))
		if data, err = c.encodeStage(j, s, w.borrow(bound)[:0], data); err != nil {
			return nil, fmt.Errorf("codec %q: %w", s.name, err)
		}
	}
	return data, nil
}

func (c *chain) tooLargeToRead(size int) error {
	return fmt.Errorf("a chunk of %d bytes is %w of %d, and could not be read back", size, errs.ErrLimit, c.maxBytes)
}
