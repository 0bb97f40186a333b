package ucx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

// greetingPatience is how long the first large send waits to learn that it needs no copy.
const greetingPatience = 20 * time.Millisecond

var errControlTag = fmt.Errorf("%w: that is ControlTag", os.ErrInvalid)

// Send sends v under a tag. It returns once v may be reused, which for a large
// message means that the peer has received it or set it aside.
//
// A context that ends meanwhile ends the connection, since UCX cannot take a
// message back. The peer then gets the message whole, or [ErrDisconnected].
// A peer that does not read [ControlTag], or that of a [Bare] endpoint, would not
// learn that v had been taken back. So if it can read this process's memory, it
// is sent a copy.
func (e *Endpoint) Send(ctx context.Context, tag uint64, v nd.View) error {
	if err := e.send(ctx, tag, v); err != nil {
		return fmt.Errorf("send tag %d: %w", tag, err)
	}
	return nil
}

func (e *Endpoint) send(ctx context.Context, tag uint64, v nd.View) error {
	if tag == ControlTag {
		return errControlTag
	}
	if err := errors.Join(ctx.Err(), wire.CheckLive(v)); err != nil {
		return err
	}
	h := wire.Describe(v)
	h.Tag = tag
	if b, ok := alias(v); ok {
		defer runtime.KeepAlive(v)
		return e.sendBytes(ctx, &h, b, nil)
	}
	if h.Length < 0 || h.Length > mem.MaxBytes {
		return fmt.Errorf("%w: a copy of %v", wire.ErrTooLarge, v)
	}
	staged := mem.Borrow(h.Length)
	rest := staged.B
	err := wire.WriteElements(v, func(piece []byte) error {
		rest = rest[copy(rest, piece):]
		return nil
	})
	if err != nil {
		staged.Release()
		return err
	}
	return e.sendBytes(ctx, &h, staged.B, staged)
}

// alias returns the memory of v, if the host can address it and it is laid out as a message is.
func alias(v nd.View) (b []byte, ok bool) {
	if t := v.DType(); t.Size() == 0 || t != t.Packed() {
		return nil, false
	}
	b, err := v.Bytes()
	return b, err == nil
}

// spinFor returns how long to poll for a message: also for about as long as the peer takes to copy it.
func spinFor(length int) time.Duration {
	return spinTime + min(time.Duration(length/2), time.Millisecond)
}

// greet tells the peer, once, that this endpoint reads control messages. It reports whether it did so now.
func (e *Endpoint) greet() bool {
	if e.greeted || e.bare || e.stopped {
		return false
	}
	e.greeted = true
	e.track(e.worker.Send(ControlTag, nil))
	return true
}

// mayLend reports whether a message may be sent from its caller's memory.
func (e *Endpoint) mayLend(ctx context.Context, length int) bool {
	if !e.readsEnd() && length > largestEager && e.mayRead() && e.greet() {
		ctx, cancel := context.WithTimeout(ctx, greetingPatience)
		defer cancel()
		_ = e.await(ctx, spinTime, e.readsEnd) // without an answer, the message is copied
	}
	return e.readsEnd() || !e.mayRead()
}

// sendBytes sends b, which is that of staged, or with a nil staged the caller's.
// It releases staged only after success, since otherwise the peer may still read it.
func (e *Endpoint) sendBytes(ctx context.Context, h *wire.Header, b []byte, staged *mem.Scratch) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, 0, e.connected.Done); err != nil {
		return err
	}
	if staged == nil && !e.stopped && !e.mayLend(ctx, len(b)) {
		e.unlocked(func() {
			staged = mem.Borrow(len(b))
			b = staged.B[:copy(staged.B, b)]
		})
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if e.stopped {
		return e.sendError()
	}
	if !e.bare {
		header, err := h.Append(make([]byte, 0, 64), &e.sentType)
		if err != nil {
			return err
		}
		e.greeted = true
		e.track(e.worker.Send(ControlTag, header))
	}
	number := e.sent
	e.sent++
	r := e.track(e.worker.Send(h.Tag, b))
	if staged != nil && !r.Done() && e.mayRead() {
		e.exposed[staged] = struct{}{}
		defer delete(e.exposed, staged)
	}
	e.sending[number] = r
	defer delete(e.sending, number)
	cancelled := e.await(ctx, spinFor(len(b)), r.Done)
	if r.Done() && r.Err == nil && e.sending[number] != nil {
		staged.Release()
		return nil
	}
	if cancelled != nil {
		e.end(fmt.Errorf("%w: an earlier send was given up: %s", net.ErrClosed, cancelled.Error()), stepPatience)
	} else if r.Err != nil {
		e.end(fmt.Errorf("%w: %w", ErrDisconnected, r.Err), 0)
	}
	e.awaitEnd()
	if cancelled != nil {
		return cancelled
	}
	return e.sendError()
}

func (e *Endpoint) sendError() error {
	switch {
	case e.closed:
		return net.ErrClosed
	case errors.Is(e.cause, io.EOF):
		return ErrDisconnected
	}
	return e.cause
}
