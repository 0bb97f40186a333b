package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/shmem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

// Allocator returns a writable view of a type and shape, as [nd.New] does.
// What it allocates stays its caller's to release, also after a failure.
type Allocator func(t nd.DType, shape ...int) (nd.View, error)

// Message is a received view.
type Message struct {
	View    nd.View
	mapping *shmem.Mapping
}

// Close releases the shared memory of a view that came as a handle, as
// shm.Segment.Close does. For any other message it does nothing.
//
// On Linux, nameless memory that has come before stays mapped elsewhere for a second,
// or until the endpoint is closed, so that it costs no page faults if it is sent again.
func (m Message) Close() error {
	if m.mapping == nil {
		return nil
	}
	return m.mapping.Close()
}

// Receive waits for the next message with a tag, and puts it in memory from
// alloc. With a nil alloc, a handle is mapped, so that the view aliases the
// sender's memory, and any other message goes to new host memory.
//
// A view sent in Fortran order keeps it: alloc is asked for the reversed shape,
// and the result is transposed. Failures are as for [Endpoint.ReceiveInto].
func (e *Endpoint) Receive(ctx context.Context, tag uint64, alloc Allocator) (Message, error) {
	return e.receive(ctx, tag, func(h *wire.Header) (*nd.View, error) {
		if alloc == nil && h.Form.IsHandle() {
			return nil, nil
		}
		if alloc == nil {
			alloc = nd.New
		}
		if size, _ := mem.Product(h.DType.Packed().Size(), h.Shape...); size > e.in.maxMessage {
			return nil, fmt.Errorf("%w: a copy of the handle's %d bytes is over MaxMessage; map it with a nil Allocator", ErrTooLarge, size)
		}
		target, err := h.Allocate(alloc)
		return &target, err
	})
}

// ReceiveInto waits for the next message with a tag, and writes it to target,
// which must have its shape and type. A handle's elements are copied.
//
// A target that does not suit gives [nd.ErrShape], [nd.ErrType] or
// [nd.ErrReadOnly]. That, or a context that ends before the message begins,
// leaves the message for a later call. A failure in the middle of the elements
// ends the connection, and target then holds no usable value. Once the peer has
// closed and its messages with this tag are used up, the error is [io.EOF].
func (e *Endpoint) ReceiveInto(ctx context.Context, tag uint64, target nd.View) error {
	if !target.Buffer().Writable() {
		return fmt.Errorf("receive tag %d: %w", tag, nd.ErrReadOnly)
	}
	_, err := e.receive(ctx, tag, func(*wire.Header) (*nd.View, error) { return &target, nil })
	return err
}

// targetChooser returns where a message goes, or nil to alias a handle.
type targetChooser func(*wire.Header) (*nd.View, error)

func (e *Endpoint) receive(ctx context.Context, tag uint64, choose targetChooser) (Message, error) {
	var m Message
	err := e.ready(ctx)
	if err == nil {
		m, err = e.in.receive(ctx, tag, choose)
	}
	if err == nil {
		return m, nil
	}
	if err == io.EOF { //nolint:errorlint // only the stream's own end stays bare
		return Message{}, io.EOF
	}
	return Message{}, fmt.Errorf("receive tag %d: %w", tag, err)
}

func (in *inbox) receive(ctx context.Context, tag uint64, choose targetChooser) (Message, error) {
	a, err := in.claim(ctx, tag)
	if err != nil {
		return Message{}, err
	}
	var taken bool
	var streamErr error
	defer func() { in.settle(a, taken, streamErr) }()
	taken = a.refusal != nil
	if taken {
		return Message{}, a.refusal
	}
	target, err := choose(&a.Header)
	if err == nil && target != nil {
		err = a.Suits(*target)
	}
	if err != nil {
		return Message{}, err
	}
	taken = true
	if a.Form.IsHandle() {
		return a.open(&in.mappings, target)
	}
	read := func(b []byte) error { return in.read(a, b) }
	streamErr = errPanicked
	if len(a.early) == a.Length {
		streamErr = a.ReadElements(*target, read) // without the stream, which may be another's
	} else {
		streamErr = interruptible(ctx, in.conn.SetReadDeadline, func() error { return a.ReadElements(*target, read) })
	}
	return Message{View: *target}, streamErr
}

// open maps a handle, and copies it to target if there is one.
func (a *arrival) open(mappings *shmem.Keeper, target *nd.View) (Message, error) {
	mapping, err := mappings.NewMapping(a.file, a.Form == wire.FormHandle)
	a.file = nil // the mapping has taken it over
	if err != nil {
		return Message{}, err
	}
	buffer := nd.BufferOf(mapping)
	if a.Form == wire.FormReadOnlyHandle {
		buffer = buffer.ReadOnly()
	}
	v, err := buffer.StridedView(a.DType, a.Shape, a.Strides, a.Offset)
	switch {
	case err != nil:
		return Message{}, errors.Join(fmt.Errorf("%w: %w", ErrProtocol, err), mapping.Close())
	case target != nil:
		return Message{View: *target}, errors.Join(nd.Copy(*target, v), mapping.Close())
	}
	return Message{v, mapping}, nil
}
