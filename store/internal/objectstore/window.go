package objectstore

import (
	"bytes"
	"context"
	"io"

	"golang.org/x/sync/semaphore"
)

const (
	// eagerLimit is the longest answer that Open reads at once. A longer one
	// stays on its connection until it is read, so that it takes no memory
	// before the caller has set some aside, and needs no copy.
	eagerLimit = 256 << 10
	// keepLimit bounds the bytes that one window holds for later reads.
	keepLimit = 256 << 20
	// keepStep bounds an allocation made on the word of the server.
	keepStep = 4 << 20
)

// segment is bytes of an object.
type segment struct {
	off  int64
	data []byte
}

func (s segment) end() int64 { return s.off + int64(len(s.data)) }

// window serves reads in any order from the answer to one request. Bytes that a
// read skips are kept for the reads that want them. It only saves requests:
// whatever it cannot supply is fetched afresh.
type window struct {
	cancel context.CancelFunc
	end    int64

	turn *semaphore.Weighted // a lock that can be given up on; it guards the rest
	body io.ReadCloser       // nil once it is finished or broken
	next int64               // where body stands
	kept []segment           // in order
	held int64
}

// read fills as much of the start of p as it can, and returns how much.
func (w *window) read(ctx context.Context, p []byte, off int64) (done int) {
	if off >= w.end || w.turn.Acquire(ctx, 1) != nil {
		return 0
	}
	defer w.turn.Release(1)
	for _, s := range w.kept {
		if at := off + int64(done); s.off <= at && at < s.end() {
			done += copy(p[done:], s.data[at-s.off:])
		}
	}
	p, off = p[done:], off+int64(done)
	if len(p) == 0 || w.body == nil || off < w.next || w.held+(off-w.next) > keepLimit {
		return done
	}
	defer context.AfterFunc(ctx, w.cancel)()
	if w.keepUpTo(off) != nil || w.body == nil {
		return done
	}
	n, _ := w.advance(p[:min(int64(len(p)), w.end-off)]) // the caller fetches the rest
	if n <= eagerLimit && w.held < keepLimit {
		w.keep(segment{off, bytes.Clone(p[:n])}) // an index or a header may be read again
	}
	return done + n
}

func (w *window) keepUpTo(end int64) error {
	for w.next < end {
		s := segment{w.next, make([]byte, min(end-w.next, keepStep))}
		if _, err := w.advance(s.data); err != nil {
			return err
		}
		w.keep(s)
	}
	return nil
}

func (w *window) keep(s segment) {
	w.kept = append(w.kept, s)
	w.held += int64(len(s.data))
}

func (w *window) advance(p []byte) (int, error) {
	n, err := io.ReadFull(w.body, p)
	w.next += int64(n)
	if err != nil || w.next == w.end {
		w.finish()
	}
	return n, err
}

func (w *window) finish() {
	if w.body != nil {
		_ = w.body.Close() // nothing more is wanted of it
		w.body = nil
	}
	w.cancel()
}

func (w *window) close() {
	_ = w.turn.Acquire(context.Background(), 1) // only its context can fail it
	defer w.turn.Release(1)
	w.finish()
	w.kept = nil
}
