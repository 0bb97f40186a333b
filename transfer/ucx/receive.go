package ucx

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

// Receive waits for the next message with a tag, and puts it in memory from
// alloc, or with a nil alloc in new host memory. A message that came without a
// header is a vector of uint8. Failures are as for [Endpoint.ReceiveInto].
func (e *Endpoint) Receive(ctx context.Context, tag uint64, alloc transfer.Allocator) (transfer.Message, error) {
	if alloc == nil {
		alloc = nd.New
	}
	v, err := e.receive(ctx, tag, func(a *arrival) (*wire.Header, nd.View, error) {
		h := a.header
		if h == nil {
			h = &wire.Header{DType: nd.Uint8, Shape: []int{int(a.Length)}, Length: int(a.Length)}
		}
		target, err := h.Allocate(alloc)
		return h, target, err
	})
	return transfer.Message{View: v}, err
}

// ReceiveInto waits for the next message with a tag, and writes it to target,
// which must have its shape and type. If it came without a header, target must
// have exactly its length.
//
// A target that does not suit gives [nd.ErrShape], [nd.ErrType] or
// [nd.ErrReadOnly]. That, or the context's error, leaves target as it was and
// the message for a later call. If the connection ends inside the message, target
// holds no usable value.
//
// Over shared memory, a large message from this package goes straight to
// contiguous host or shared memory. Its sender cannot hold that up, so once begun
// it is finished even if the context ends. Any other passes through a buffer,
// unless the context cannot end.
//
// Once the peer has closed and its messages with this tag are used up, the error
// is [io.EOF]. If it has gone in another way, the error is [ErrDisconnected].
func (e *Endpoint) ReceiveInto(ctx context.Context, tag uint64, target nd.View) error {
	if !target.Buffer().Writable() {
		return fmt.Errorf("receive tag %d: %w", tag, nd.ErrReadOnly)
	}
	_, err := e.receive(ctx, tag, func(a *arrival) (h *wire.Header, _ nd.View, err error) {
		if h = a.header; h == nil {
			h, err = assumeHeader(target, int(a.Length))
		}
		return h, target, err
	})
	return err
}

// assumeHeader returns the header that a bare message would have, if it is meant for target.
func assumeHeader(target nd.View, length int) (*wire.Header, error) {
	h := &wire.Header{DType: target.DType(), Shape: target.Shape(), Length: length}
	if !h.LengthAgrees() {
		return nil, fmt.Errorf("%w: the message has %d bytes and no header, and the target is %v of %v", nd.ErrShape, length, h.Shape, h.DType)
	}
	return h, nil
}

// targetChooser returns what a message is taken to hold, and where that goes.
type targetChooser func(*arrival) (*wire.Header, nd.View, error)

func (e *Endpoint) receive(ctx context.Context, tag uint64, choose targetChooser) (nd.View, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting[tag]++
	defer func() {
		if e.waiting[tag]--; e.waiting[tag] == 0 {
			delete(e.waiting, tag)
		}
		if len(e.waiting) > 0 && len(e.unasked) > 0 {
			e.rouse() // to set aside what nobody waits for now
		}
	}()
	a, err := e.claim(ctx, tag)
	if err == io.EOF { //nolint:errorlint // only the connection's own end stays bare
		return nd.View{}, io.EOF
	}
	var target nd.View
	if err == nil {
		target, err = e.deliver(ctx, a, choose)
	}
	if err != nil {
		return nd.View{}, fmt.Errorf("receive tag %d: %w", tag, err)
	}
	return target, nil
}

// claim waits for the oldest message with a tag, and takes it.
func (e *Endpoint) claim(ctx context.Context, tag uint64) (*arrival, error) {
	if tag == ControlTag {
		return nil, errControlTag
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err := e.await(ctx, spinTime, func() bool { return e.closed || len(e.queues[tag]) > 0 || e.worker == nil })
	switch {
	case err != nil:
		return nil, err
	case e.closed:
		return nil, net.ErrClosed
	case len(e.queues[tag]) == 0:
		return nil, e.cause
	}
	return e.take(tag), nil
}

// deliver writes a claimed message to its target, drops it, or puts it back.
func (e *Endpoint) deliver(ctx context.Context, a *arrival, choose targetChooser) (target nd.View, err error) {
	taken := a.refusal != nil
	defer func() {
		if taken {
			e.forget(a)
		} else {
			e.putBack(a)
		}
	}()
	if taken {
		return target, a.refusal
	}
	var h *wire.Header
	e.unlocked(func() {
		if h, target, err = choose(a); err == nil {
			err = h.Suits(target)
		}
	})
	if err != nil {
		return target, err
	}
	b, direct := alias(target)
	direct = direct && h.Form == wire.FormC && a.request == nil && !e.stopped
	direct = direct && (ctx.Done() == nil || ctx.Err() == nil && e.willPull(a))
	if direct {
		defer runtime.KeepAlive(target)
		e.fetch(a, b)
	} else if a.request == nil && !e.stopped {
		e.stage(a)
	}
	if err := e.awaitElements(ctx, a, direct); err != nil {
		return target, err
	}
	taken = true
	if err = e.outcome(a); err != nil && e.closed {
		err = net.ErrClosed
	}
	if err != nil || direct {
		return target, err
	}
	rest := a.staged.B
	e.unlocked(func() {
		err = h.ReadElements(target, func(piece []byte) error {
			rest = rest[copy(piece, rest):]
			return nil
		})
	})
	return target, err
}

// awaitElements waits until a message's request is done, and it is known whether its sender stood by it.
// It does not give up on one that goes straight to its target.
func (e *Endpoint) awaitElements(ctx context.Context, a *arrival, direct bool) error {
	err := e.await(ctx, spinFor(int(a.Length)), func() bool { return a.request != nil && a.request.Done() })
	if err != nil && direct {
		e.finishPull(a)
		err = nil
	}
	if err != nil || a.whole {
		return err
	}
	// A sender that gives up says so before it reuses its memory, so that word has arrived by now.
	if e.worker != nil {
		e.drain()
	}
	return nil
}

func (e *Endpoint) unlocked(run func()) {
	e.mu.Unlock()
	defer e.mu.Lock()
	run()
}
