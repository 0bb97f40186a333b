package sweepexec

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/gozarr/zarr/sweep"
)

// output is a pipe from a program, and the last bytes that have come through it.
// It is read for as long as any process holds it, so that none dies of SIGPIPE.
type output struct {
	writer *os.File
	closed chan struct{}

	mu           sync.Mutex
	kept         []byte
	total, limit int
}

// newOutput keeps all of up to limit bytes, and else at least the last sweep.MaxLogBytes. The caller closes the writer.
func newOutput(limit int) (*output, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{writer: writer, closed: make(chan struct{}), limit: limit}
	go func() {
		defer close(o.closed)
		defer reader.Close()
		_, _ = io.Copy(o, reader) // a pipe only ends
	}()
	return o, nil
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += len(p)
	if o.total > o.limit {
		o.kept = o.kept[max(len(o.kept)-min(o.limit, sweep.MaxLogBytes), 0):]
	}
	o.kept = append(o.kept, p...)
	return len(p), nil
}

// await waits at most limit for every writer to close the pipe, and reports whether all have.
func (o *output) await(ctx context.Context, limit time.Duration) bool {
	select {
	case <-o.closed:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}

// text returns what has come so far, or the end of it if that is not whole.
func (o *output) text() (text []byte, whole bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.kept, o.total <= o.limit
}

// tail returns the last sweep.MaxLogBytes, and the number of bytes before them.
func (o *output) tail() (text []byte, cut int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	text = o.kept[max(len(o.kept)-sweep.MaxLogBytes, 0):]
	return text, o.total - len(text)
}

// discard stops keeping the bytes, and closes the writer if that is still open.
func (o *output) discard() {
	o.writer.Close()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kept, o.limit = nil, 0
}

// ending returns as much of a text as a message quotes.
func ending(text []byte) []byte { return bytes.TrimSpace(text[max(len(text)-quotedLimit, 0):]) }
