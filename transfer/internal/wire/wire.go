// Package wire is what package transfer and its UCX transport share: a message's header, the bytes of its elements, and addresses.
package wire

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/numeric/pieces"
	"github.com/gozarr/zarr/nd"
)

// The errors that package transfer exports.
var (
	ErrTooLarge = fmt.Errorf("the message is too large, and %w", errs.ErrLimit)
	ErrProtocol = errors.New("not a valid message")
)

// The default limits of a receiver, in bytes.
const (
	DefaultMaxMessage = 1 << 30
	DefaultBacklog    = 256 << 20
)

// WithHost gives a TCP address that has no host the loopback one.
func WithHost(network, address string) string {
	host, port, err := net.SplitHostPort(address)
	switch {
	case network == "unix" || host != "" || err != nil && address != "":
		return address
	case network == "tcp6":
		return net.JoinHostPort("::1", port)
	}
	return net.JoinHostPort("127.0.0.1", port)
}

// CheckLive fails for a view whose memory has been released.
func CheckLive(v nd.View) error {
	if m, _ := v.Buffer().Memory(); m != nil {
		if _, err := m.Bytes(); !errors.Is(err, nd.ErrDeviceMemory) {
			return err
		}
	}
	return nil
}

// Describe returns the header of v in C order, without a tag.
func Describe(v nd.View) Header {
	h := Header{DType: v.DType(), Shape: v.Shape()}
	if h.DType == nd.String || h.DType == nd.Bytes {
		h.Length = variableLength(v)
	} else {
		h.Length = v.Len() * h.DType.Packed().Size()
	}
	return h
}

// WriteElements calls write with the elements of v in C order, a piece at a time.
func WriteElements(v nd.View, write func([]byte) error) error {
	if v.DType() == nd.String || v.DType() == nd.Bytes {
		return writeVariable(v, write)
	}
	return pieces.Gather(v, write)
}

// Allocate returns a view from alloc that has the message's type, shape and order.
func (h *Header) Allocate(alloc func(nd.DType, ...int) (nd.View, error)) (nd.View, error) {
	shape := slices.Clone(h.Shape)
	if h.Form == FormFortran {
		slices.Reverse(shape)
	}
	target, err := alloc(h.DType.Packed(), shape...)
	if err == nil && h.Form == FormFortran {
		return target.Transpose()
	}
	return target, err
}

// Suits fails for a target that cannot take the message.
func (h *Header) Suits(target nd.View) error {
	switch {
	case target.DType().Packed() != h.DType.Packed():
		return fmt.Errorf("%w: the message holds %v and the target %v", nd.ErrType, h.DType, target.DType())
	case !slices.Equal(target.Shape(), h.Shape):
		return fmt.Errorf("%w: the message is %v and the target %v", nd.ErrShape, h.Shape, target.Shape())
	case !target.Buffer().Writable():
		return nd.ErrReadOnly
	}
	return CheckLive(target)
}

// ReadElements sets a target that suits the message. Each call of read supplies the next piece of the elements.
func (h *Header) ReadElements(target nd.View, read func([]byte) error) (err error) {
	if h.Form == FormFortran {
		if target, err = target.Transpose(); err != nil {
			return err
		}
	}
	if h.DType.Size() == 0 {
		return readVariable(target, h.Length, read)
	}
	return pieces.Scatter(target, read)
}
