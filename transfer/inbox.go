package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/sys/shmem"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

// arrival is a message whose header has been read.
type arrival struct {
	wire.Header
	file    *os.File // of a handle
	refusal error    // of a message whose elements are skipped
	early   []byte   // elements that have been read ahead
}

// What a message costs the backlog beyond its elements. Descriptors are scarcer than bytes.
const (
	arrivalCost = 256
	handleCost  = 1 << 20
)

func (a *arrival) cost() int {
	if a.Form.IsHandle() {
		return handleCost
	}
	return a.Length + arrivalCost + wire.WordSize*len(a.Shape)
}

func (a *arrival) discard() {
	if a != nil && a.file != nil {
		_ = a.file.Close() // nothing was written through it
	}
}

// inbox is the receiving half of an endpoint. It has no goroutine: receivers
// take turns at the stream, and each reads its own elements.
type inbox struct {
	conn net.Conn
	options
	mappings shmem.Keeper

	mu      sync.Mutex
	changed chan struct{} // nil, or closed at the next change of the fields below
	waiting map[uint64]int
	aside   map[uint64][]*arrival
	cost    int      // of what is aside
	head    *arrival // the message whose elements come next in the stream
	busy    bool     // someone has the stream
	err     error    // why the stream has ended

	// These belong to whoever has the stream. They let an interrupted read go on.
	skip     int
	partial  []byte
	file     *os.File
	lastType wire.NamedType
}

func (in *inbox) announce() {
	if in.changed != nil {
		close(in.changed)
		in.changed = nil
	}
}

// claim waits for the oldest message with a tag. The caller must settle it, and
// has the stream until then if the message is the head.
func (in *inbox) claim(ctx context.Context, tag uint64) (*arrival, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiting[tag]++
	defer func() {
		if in.waiting[tag]--; in.waiting[tag] == 0 {
			delete(in.waiting, tag)
		}
		in.announce()
	}()
	for ctx.Err() == nil {
		switch queue := in.aside[tag]; {
		case len(queue) > 0:
			a := queue[0]
			queue[0], in.aside[tag] = nil, queue[1:]
			if len(queue) == 1 {
				delete(in.aside, tag)
			}
			return a, nil
		case in.err != nil:
			return nil, in.err
		case in.busy:
			in.wait(ctx)
		case in.head == nil:
			var a *arrival
			in.advance(ctx, func() (err error) { a, err = in.readHeader(); return err })
			in.head = a
		case in.head.Tag == tag:
			in.busy = true
			return in.head, nil
		case in.waiting[in.head.Tag] == 0 && in.fits(in.head):
			if a := in.head; in.advance(ctx, func() error { return in.readAhead(a) }) {
				in.aside[a.Tag] = append(in.aside[a.Tag], a)
				in.cost += a.cost()
				in.head = nil
			}
		default:
			in.wait(ctx)
		}
	}
	if a := in.head; a != nil && a.Tag != tag && !in.busy && !in.fits(a) {
		return nil, fmt.Errorf("%w behind a message of %d bytes with tag %d, which does not fit the Backlog", ctx.Err(), a.Length, a.Tag)
	}
	return nil, ctx.Err()
}

func (in *inbox) fits(a *arrival) bool {
	return a.Length <= in.backlog && a.cost() <= in.backlog-in.cost
}

func (in *inbox) wait(ctx context.Context) {
	if in.changed == nil {
		in.changed = make(chan struct{})
	}
	changed := in.changed
	in.mu.Unlock()
	defer in.mu.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
}

// advance runs a read that loses nothing when interrupted, with the stream and without the lock.
func (in *inbox) advance(ctx context.Context, read func() error) (ok bool) {
	in.busy = true
	in.mu.Unlock()
	err := interruptible(ctx, in.conn.SetReadDeadline, read)
	in.mu.Lock()
	in.busy = false
	if err != nil && !errors.Is(err, ctx.Err()) {
		in.fail(err)
	}
	in.announce()
	return in.err == nil && err == nil
}

// fail ends the stream. Unless the peer ended it, that also frees a peer that is blocked in a send.
func (in *inbox) fail(err error) {
	if in.err == nil {
		in.err = err
	}
	if !errors.Is(err, io.EOF) {
		_ = transportOf(in.conn).Close() // the first error is the one to report
	}
}

// settle ends a claim. A message that was not taken is there for the next
// receiver. One that was taken with an error has left the stream out of step.
func (in *inbox) settle(a *arrival, taken bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	defer in.announce()
	if taken || in.aside == nil {
		a.discard()
	}
	switch isHead := a == in.head; {
	case isHead && taken && err != nil:
		in.fail(fmt.Errorf("%w: an earlier message was cut short: %s", net.ErrClosed, err.Error()))
		fallthrough
	case isHead && taken:
		in.head = nil
		fallthrough
	case isHead:
		in.busy = false
	case taken:
		in.cost -= a.cost()
	case in.aside != nil:
		in.aside[a.Tag] = slices.Insert(in.aside[a.Tag], 0, a)
	}
}

func (in *inbox) close() {
	in.mappings.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, queue := range in.aside {
		for _, a := range queue {
			a.discard()
		}
	}
	if !in.busy {
		in.head.discard()
	}
	in.aside, in.err = nil, net.ErrClosed
	in.announce()
}

// readHeader reads no byte past the header, so that the elements can go straight to their target.
func (in *inbox) readHeader() (*arrival, error) {
	if in.skip > 0 {
		n, err := io.CopyN(io.Discard, in.conn, int64(in.skip))
		in.skip -= int(n)
		if err != nil {
			return nil, cutShort(err)
		}
	}
	for {
		size, err := wire.HeaderSize(in.partial)
		if err != nil {
			return nil, err
		}
		have := len(in.partial)
		if have == size {
			break
		}
		in.partial = slices.Grow(in.partial, size-have)
		n, err := readWithFile(in.conn, in.partial[have:size], &in.file)
		switch in.partial = in.partial[:have+n]; {
		case err == nil || have+n == size && errors.Is(err, io.EOF):
		case have+n == 0 && errors.Is(err, io.EOF):
			return nil, io.EOF
		default:
			return nil, cutShort(err)
		}
	}
	h, err := wire.ParseHeader(in.partial, &in.lastType)
	a := &arrival{Header: h, file: in.file}
	in.partial, in.file = in.partial[:0], nil
	if err == nil && h.Form.IsHandle() != (a.file != nil) {
		err = fmt.Errorf("%w: a handle is missing or was not announced; is this process out of file descriptors?", ErrProtocol)
	}
	if err != nil {
		a.discard()
		return nil, err
	}
	if a.Length > in.maxMessage {
		a.refusal = fmt.Errorf("%w: %v of %v takes %d bytes, and MaxMessage is %d", ErrTooLarge, a.Shape, a.DType, a.Length, in.maxMessage)
		in.skip, a.Length = a.Length, 0
	}
	return a, nil
}

func (in *inbox) readAhead(a *arrival) error {
	a.early = slices.Grow(a.early, a.Length-len(a.early))
	n, err := io.ReadFull(in.conn, a.early[len(a.early):a.Length])
	a.early = a.early[:len(a.early)+n]
	return cutShort(err)
}

// read fills b with the next elements of a claimed message.
func (in *inbox) read(a *arrival, b []byte) error {
	n := copy(b, a.early)
	a.early = a.early[n:]
	_, err := io.ReadFull(in.conn, b[n:])
	return cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the connection ended inside a message: %w", io.ErrUnexpectedEOF)
	}
	return err
}
