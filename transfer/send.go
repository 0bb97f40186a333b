package transfer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/gozarr/zarr/internal/sys/shmem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

// Send sends v under a tag. It returns once the system has taken the whole
// message, which for a large one means that the peer is receiving it.
//
// After that v may be reused, unless it went as a handle: the peer then sees
// later writes, and can reach the whole segment that v lies in. The segment may
// be closed at once.
//
// A failure part of the way, such as a cancelled context, ends sending on this
// endpoint, and the peer reports the message as cut short.
func (e *Endpoint) Send(ctx context.Context, tag uint64, v nd.View) error {
	err := e.ready(ctx)
	if err == nil {
		err = e.out.send(ctx, tag, v)
	}
	if err != nil {
		return fmt.Errorf("send tag %d: %w", tag, err)
	}
	return nil
}

// outbox is the sending half of an endpoint. Its fields belong to whoever has the turn.
type outbox struct {
	conn     net.Conn
	sending  turn
	err      error
	lastType wire.NamedType
	// header goes out with the first elements, so that a view that cannot be read sends nothing.
	header []byte
	begun  bool
	vector [2][]byte
}

func (o *outbox) send(ctx context.Context, tag uint64, v nd.View) (err error) {
	if err := wire.CheckLive(v); err != nil {
		return err
	}
	if err := o.sending.take(ctx); err != nil {
		return err
	}
	defer o.sending.end()
	if o.err != nil {
		return o.err
	}
	h, body := o.plan(v)
	h.Tag, o.begun = tag, false
	if o.header, err = h.Append(o.header[:0], &o.lastType); err != nil {
		return err
	}
	// Whatever followed half a message would be taken for the rest of its elements.
	err = errPanicked
	defer func() {
		if err != nil && o.begun {
			o.abandon(err)
		}
	}()
	return interruptible(ctx, o.conn.SetWriteDeadline, func() error {
		if err := body(); err != nil || len(o.header) == 0 {
			return err
		}
		return o.write(nil)
	})
}

// plan chooses the form that copies least, and returns what writes it.
func (o *outbox) plan(v nd.View) (h wire.Header, body func() error) {
	h = wire.Describe(v)
	memory, offset := v.Buffer().Memory()
	mapping, isShared := memory.(*shmem.Mapping)
	if socket, ok := o.conn.(*net.UnixConn); ok && isShared {
		h.Form, h.Length = wire.FormHandle, 0
		h.Offset, h.Strides = offset+v.Offset(), v.Strides()
		if !v.Buffer().Writable() {
			h.Form = wire.FormReadOnlyHandle
		}
		return h, func() error {
			n, err := writeWithFile(socket, o.header, mapping.File)
			o.header, o.begun = o.header[n:], n > 0
			return err
		}
	}
	if h.DType.Size() > 0 && !v.Contiguous() {
		if reversed, err := v.Transpose(); err == nil && reversed.Contiguous() {
			h.Form, v = wire.FormFortran, reversed
		}
	}
	return h, func() error { return wire.WriteElements(v, o.write) }
}

// write writes what is left of the header, and then b.
func (o *outbox) write(b []byte) error {
	o.vector = [2][]byte{o.header, b}
	buffers := net.Buffers(o.vector[:])
	n, err := buffers.WriteTo(o.conn)
	_, secured := o.conn.(*tls.Conn) // where any failed write is final
	o.header = o.header[:0]
	o.vector = [2][]byte{}
	o.begun = o.begun || n > 0 || secured
	return err
}

// abandon shows the peer the end of the stream, and leaves what it has sent readable.
func (o *outbox) abandon(cause error) {
	o.err = cause
	if !errors.Is(cause, net.ErrClosed) {
		o.err = fmt.Errorf("%w: an earlier message was cut short: %s", net.ErrClosed, cause.Error())
	}
	if half, ok := transportOf(o.conn).(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // fails if the connection is gone, which does as well
	}
}
