package blocks

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/numeric/pieces"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	offsetBytes = 8
	// spillBytes bounds the memory of one Put, or of the Gets that getLimits allows at once.
	spillBytes = 8 << 20
	// leastWaiting holds for a local store too, since temporary objects outgrow the page cache.
	leastWaiting = 4
)

// spill is one array's values in a temporary store, cut so that each side moves
// every value once.
//
// Each block of From is one object, named by its number. The object holds a
// piece for each block of To that it touches, in order. It begins with the
// offset of each piece and of the end, as little-endian uint64s. A piece holds, in
// frames, the values in C order; each string or blob follows its length, again
// as a uint64. A piece that nobody needs is empty.
type spill struct {
	Store    store.Writer
	Dir      string
	From, To *Blocks
}

func (s *spill) key(from int) string { return keypath.Join(s.Dir, strconv.Itoa(from)) }

// Put stores the values of block from, for those blocks of To that are needed.
func (s *spill) Put(ctx context.Context, from int, values nd.View, needed func(to int) bool) error {
	f := framePool.Get().(*frames)
	defer framePool.Put(f)
	object, err := objects.Stage(ctx, s.Store, s.key(from))
	if err != nil {
		return err
	}
	defer object.Close()
	box := s.From.Box(from)
	targets := slices.Collect(s.To.Touching(box))
	body := io.NewOffsetWriter(object, 0)
	at, _ := body.Seek(int64(len(targets)+1)*offsetBytes, io.SeekStart)
	index := binary.LittleEndian.AppendUint64(nil, uint64(at))
	f.writeTo(body)
	for _, to := range targets {
		if err := ctx.Err(); err != nil {
			return err
		}
		if needed(to) {
			piece, err := box.Slice(values, box.Intersect(s.To.Box(to)))
			if err != nil {
				return err
			}
			f.begin(to, piece.DType().Size())
			if err := errors.Join(f.writePiece(piece), f.endFrame()); err != nil {
				return err
			}
		}
		at, _ = body.Seek(0, io.SeekCurrent)
		index = binary.LittleEndian.AppendUint64(index, uint64(at)+uint64(f.out.Buffered()))
	}
	if err := f.out.Flush(); err != nil {
		return err
	}
	if _, err := object.WriteAt(index, 0); err != nil {
		return err
	}
	return object.Commit(ctx, store.Condition{})
}

// getLimits returns how many Gets may fill one block at once.
func (s *spill) getLimits(elementBytes int) sched.Limits {
	piece, to := elementBytes, s.To.Largest()
	for i, extent := range s.From.Largest() {
		piece *= min(extent, to[i])
	}
	// A Get holds its piece as read, as a frame before and after decoding, and on its way into the block.
	each := min(2*piece, readBytes) + 2*min(piece, frameBytes) + min(piece, pieces.StagingBytes)
	return sched.Limits{Waiting: max(store.TraitsOf(s.Store).Reads, leastWaiting), Total: max(spillBytes/each, 1)}
}

// Get sets the elements of block to that came from block from. values is all of block to.
func (s *spill) Get(ctx context.Context, from, to int, values nd.View) error {
	if err := s.get(ctx, from, to, values); err != nil {
		return fmt.Errorf("temporary object %s: %w", s.key(from), err)
	}
	return nil
}

func (s *spill) get(ctx context.Context, from, to int, values nd.View) error {
	f := framePool.Get().(*frames)
	defer framePool.Put(f)
	source, box := s.From.Box(from), s.To.Box(to)
	piece, err := box.Slice(values, box.Intersect(source))
	if err != nil {
		return err
	}
	var entry [2 * offsetBytes]byte
	at := int64(s.To.place(to, source)) * offsetBytes
	object, err := s.Store.Open(ctx, s.key(from), store.Range{Offset: at, Length: int64(len(entry))})
	if err != nil {
		return err
	}
	defer object.Close()
	if err := object.ReadAt(ctx, entry[:], at); err != nil {
		return err
	}
	start, end := binary.LittleEndian.Uint64(entry[:]), binary.LittleEndian.Uint64(entry[offsetBytes:])
	if start >= end || end > uint64(object.Size()) {
		return errDamaged
	}
	f.readFrom(objects.Section(ctx, object, int64(start), int64(end-start)), end-start)
	f.begin(to, piece.DType().Size())
	return readPiece(f, piece)
}

func (f *frames) writePiece(piece nd.View) error {
	var word [offsetBytes]byte
	writeInt := func(n int) error { return f.write(binary.LittleEndian.AppendUint64(word[:0], uint64(n))) }
	if piece.DType().Size() > 0 {
		return pieces.Gather(piece, f.write)
	}
	return eachVariable(piece, func(e nd.Elements, at int) error {
		if e.Strings != nil {
			return errors.Join(writeInt(len(e.Strings[at])), f.write([]byte(e.Strings[at])))
		}
		return errors.Join(writeInt(len(e.Blobs[at])), f.write(e.Blobs[at]))
	})
}

func readPiece(r io.Reader, piece nd.View) error {
	var word [offsetBytes]byte
	read := func(b []byte) error {
		_, err := io.ReadFull(r, b)
		return err
	}
	if piece.DType().Size() > 0 {
		return pieces.Scatter(piece, read)
	}
	var element bytes.Buffer
	return eachVariable(piece, func(e nd.Elements, at int) error {
		if err := read(word[:]); err != nil {
			return err
		}
		// The buffer grows only as bytes arrive, whatever the length claims.
		element.Reset()
		if _, err := io.CopyN(&element, r, int64(binary.LittleEndian.Uint64(word[:]))); err != nil {
			return err
		}
		if e.Strings != nil {
			e.Strings[at] = element.String()
		} else {
			e.Blobs[at] = bytes.Clone(element.Bytes())
		}
		return nil
	})
}

// eachVariable visits, in C order, the places of a view's strings or blobs.
func eachVariable(v nd.View, visit func(e nd.Elements, at int) error) error {
	e, err := v.Elements()
	if err != nil {
		return err
	}
	shape, strides := v.Shape(), v.Strides()
	var walk func(axis, at int) error
	walk = func(axis, at int) error {
		if axis == len(shape) {
			return visit(e, at)
		}
		for i := range shape[axis] {
			if err := walk(axis+1, at+i*strides[axis]); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(0, v.Offset())
}
