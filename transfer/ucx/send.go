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

var errControlTag = fmt.Errorf("%w: that is ControlTag", os.ErrInvalid)

// Send sends v under a tag. It returns once v may be reused, which for a large
// message means that the peer has received it or set it aside.
//
// A context that ends meanwhile ends the connection, since UCX cannot take a
// message back. The peer then gets the message whole, or [ErrDisconnected].
// But a peer that does not read [ControlTag], or that of a [Bare] endpoint, may
// still read v's memory until it notices the disconnection.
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
		return e.sendBytes(ctx, &h, b)
	}
	if h.Length < 0 || h.Length > mem.MaxBytes {
		return fmt.Errorf("%w: a copy of %v", wire.ErrTooLarge, v)
	}
	staged := mem.Borrow(h.Length)
	defer staged.Release()
	rest := staged.B
	err := wire.WriteElements(v, func(piece []byte) error {
		rest = rest[copy(rest, piece):]
		return nil
	})
	if err != nil {
		return err
	}
	return e.sendBytes(ctx, &h, staged.B)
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

func (e *Endpoint) sendBytes(ctx context.Context, h *wire.Header, b []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, 0, e.connected.Done); err != nil {
		return err
	}
	if e.stopped {
		return e.sendError()
	}
	if !e.bare {
		header, err := h.Append(make([]byte, 0, 64), &e.sentType)
		if err != nil {
			return err
		}
		e.track(e.worker.Send(ControlTag, header))
	}
	number := e.sent
	e.sent++
	r := e.track(e.worker.Send(h.Tag, b))
	e.sending[number] = r
	defer delete(e.sending, number)
	cancelled := e.await(ctx, spinFor(len(b)), r.Done)
	if r.Done() && r.Err == nil && e.sending[number] != nil {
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
