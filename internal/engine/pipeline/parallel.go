package pipeline

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/sched"
)

// parallelBytes is the size from which the workers that a call has to spare join in one chunk.
const parallelBytes = 2 << 20

// parallelCodec is a bytes-to-bytes codec whose chunks consist of blocks that are coded on their own.
type parallelCodec interface {
	codec.SizeReader
	// EncodeParallel is Encode, and gives the same bytes.
	EncodeParallel(loop sched.Loop, dst, src []byte) ([]byte, error)
	// DecodeParallel fills dst from the srcSize bytes of src, which it reads from several goroutines.
	DecodeParallel(loop sched.Loop, dst []byte, src io.ReaderAt, srcSize int) error
}

// parallel returns the codec of s if size decoded bytes are worth sharing among workers, or else nil.
// The codecs around a shard are never shared, since they run without a turn to compute.
func (c *chain) parallel(j *job, s *stage, size int) parallelCodec {
	if size < parallelBytes || c.shard != nil || j.p.GeneralPath {
		return nil
	}
	shared, _ := s.BytesToBytes.(parallelCodec)
	return shared
}

// encodeStage runs one bytes-to-bytes codec.
func (c *chain) encodeStage(j *job, s *stage, dst, src []byte) ([]byte, error) {
	if shared := c.parallel(j, s, len(src)); shared != nil {
		return shared.EncodeParallel(j.group.Share, dst, src)
	}
	return s.Encode(dst, src)
}

// decodeStage undoes one bytes-to-bytes codec, into direct unless that is nil.
func (c *chain) decodeStage(j *job, w *worker, s *stage, direct, src []byte) ([]byte, error) {
	if shared := c.parallel(j, s, s.decodedSize); shared != nil {
		if stated, ok := shared.DecodedSize(src); ok && stated == s.decodedSize {
			if direct == nil {
				direct = w.borrow(stated)
			}
			return direct[:stated], shared.DecodeParallel(j.group.Share, direct[:stated], bytes.NewReader(src), len(src))
		}
	}
	if direct != nil {
		return s.Decode(direct, src)
	}
	return s.decodeToScratch(w, src, c.decodedLimit(s))
}

// readParallel decodes a whole chunk from its store straight into the caller's memory, where the store
// answers at once. Each worker reads the blocks that it decodes. It reports whether it did so.
func (c *chain) readParallel(j *job, src source, part grid.Part) (bool, error) {
	if !c.isBytes() || len(c.stages) != 1 || c.converter.Needed() || src.object == nil || j.p.traits.Remote || j.p.traits.Reads > 0 {
		return false, nil
	}
	s := &c.stages[0]
	shared := c.parallel(j, s, c.bytes)
	if shared == nil {
		return false, nil
	}
	into, length := j.run(&c.form, part)
	if length != c.bytes {
		return false, nil
	}
	defer c.endCompute(c.beginCompute(j))
	reader := &sharedReader{reader: sourceReader{ctx: j.ctx, src: src}}
	err := shared.DecodeParallel(j.group.Share, into.Bytes, reader, int(src.size))
	if failure := reader.failure.Load(); failure != nil {
		return true, *failure
	}
	if err != nil && !j.isCancellation(err) {
		err = damaged("codec %q: %w", s.name, err)
	}
	return true, err
}

// isCancellation reports whether err only says that the call's context has ended.
func (j *job) isCancellation(err error) bool { return err != nil && errors.Is(err, j.ctx.Err()) }

// sharedReader is a sourceReader for several goroutines.
type sharedReader struct {
	reader  sourceReader
	failure atomic.Pointer[error]
}

func (r *sharedReader) ReadAt(p []byte, off int64) (int, error) {
	own := r.reader
	n, err := own.ReadAt(p, off)
	if own.err != nil {
		r.failure.CompareAndSwap(nil, new(own.err))
	}
	return n, err
}
